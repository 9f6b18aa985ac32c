package console

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/console/cluster"
	"github.com/millrace-io/millrace/internal/console/fleet"
)

// maxCharted is how many groups a topic's history has.
const maxCharted = 50

type history struct {
	Warnings    []string             `json:"warnings"`
	Produced    []cluster.Point      `json:"produced"`
	Groups      []groupHistory       `json:"groups"`
	Latency     []fleet.LatencyPoint `json:"latency"`
	SinkLatency []fleet.LatencyPoint `json:"sink_latency"`
}

type groupHistory struct {
	Group  string          `json:"group"`
	Points []cluster.Point `json:"points"`
}

func (a *api) topicHistory(r *http.Request, s *cluster.Snapshot) (any, error) {
	t, err := a.topicOf(r, s)
	if err != nil {
		return nil, err
	}
	topics, readings := []string{t.Name}, slices.Clone(t.Readings)
	h := history{
		Warnings: append(a.fleet.Warnings(), s.Warnings...), Produced: s.Produced(topics), Groups: []groupHistory{},
		Latency: a.fleet.TopicLatency(t.Name), SinkLatency: a.fleet.SinkLatency(t.Name),
	}
	if len(readings) > maxCharted {
		h.Warnings = append(h.Warnings, fmt.Sprintf("only %d of the topic's %d groups are charted, those with members first", maxCharted, len(readings)))
		slices.SortStableFunc(readings, func(a, b cluster.Reading) int { return cmp.Compare(min(b.Members, 1), min(a.Members, 1)) })
		readings = readings[:maxCharted]
	}
	for _, reading := range readings {
		h.Groups = append(h.Groups, groupHistory{reading.Group, s.Consumed(reading.Group, topics)})
	}
	return h, nil
}

// topologyHistory needs no reports, as a topology's group has its name. With them it leaves out the shuffle
// topics, and those that the group no longer reads.
func (a *api) topologyHistory(r *http.Request, s *cluster.Snapshot) (any, error) {
	name := r.PathValue("topology")
	t, g := a.fleet.Topology(name, time.Now()), s.Group(name)
	var topics []string
	switch {
	case t != nil && len(t.Inputs) > 0:
		for _, in := range t.Inputs {
			topics = append(topics, in.Topic)
		}
		slices.Sort(topics)
		topics = slices.Compact(topics)
	case g != nil:
		topics = g.Topics
	case t == nil && a.cluster.GroupForbidden(r.Context(), name):
		return nil, forbidden("group", name, "Describe")
	case t == nil:
		return nil, a.noTopology(r)
	}
	return history{
		Warnings: append(a.fleet.Warnings(), s.Warnings...), Produced: s.Produced(topics), Groups: []groupHistory{{name, s.Consumed(name, topics)}},
		Latency: a.fleet.TopologyLatency(name), SinkLatency: []fleet.LatencyPoint{},
	}, nil
}
