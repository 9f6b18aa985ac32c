package console

import (
	"cmp"
	"net/http"
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/console/cluster"
	"github.com/millrace-io/millrace/internal/console/fleet"
	"github.com/millrace-io/millrace/internal/version"
)

// topCount is the length of the overview's lists.
const topCount = 5

type overview struct {
	cluster.Stamp
	Build     string   `json:"build"`
	Seeds     []string `json:"seeds"`
	Interval  float64  `json:"interval_seconds"`
	Connected bool     `json:"connected"`
	Error     string   `json:"error,omitempty"`

	ClusterID       string  `json:"cluster_id"`
	Brokers         int     `json:"brokers"`
	Topics          int     `json:"topics"`
	Partitions      int     `json:"partitions"`
	UnderReplicated int     `json:"under_replicated"`
	Offline         int     `json:"offline"`
	SizeBytes       *int64  `json:"size_bytes,omitempty"`
	Groups          int     `json:"groups"`
	Lag             int64   `json:"lag"`
	Produced        float64 `json:"produced_per_second"`
	Consumed        float64 `json:"consumed_per_second"`

	Daemons     map[string]int `json:"daemons"`
	Topologies  int            `json:"topologies"`
	DeadLetters float64        `json:"dead_letters"` // a sum of strangers' numbers must not overflow

	Busiest []*cluster.Topic `json:"busiest_topics"`
	Lagging []*cluster.Group `json:"lagging_groups"`
	History []cluster.Point  `json:"history"`
}

func (a *api) overview(*http.Request) (any, error) {
	s, f := a.cluster.Latest(), a.fleet.Summary(time.Now())
	o := overview{
		Stamp: s.Stamp, Build: version.Short(), Seeds: a.seeds, Interval: a.interval.Seconds(), Connected: s.Failure == "", Error: s.Failure,
		ClusterID: s.ID, Brokers: len(s.Brokers), Topics: len(s.Topics), Groups: len(s.Groups), Topologies: len(f.Topologies),
		Daemons: map[string]int{fleet.Running: 0, fleet.Trouble: 0, fleet.Stopped: 0, fleet.Silent: 0},
		Busiest: []*cluster.Topic{}, Lagging: []*cluster.Group{}, History: s.Total(),
	}
	for _, b := range s.Brokers {
		if b.SizeBytes != nil {
			o.SizeBytes = new(*cmp.Or(o.SizeBytes, new(int64)) + *b.SizeBytes)
		}
	}
	for _, t := range s.Topics {
		o.Partitions, o.UnderReplicated, o.Offline = o.Partitions+t.PartitionCount, o.UnderReplicated+t.UnderReplicated, o.Offline+t.Offline
		if !t.Internal && t.Produced > 0 {
			o.Produced, o.Busiest = o.Produced+t.Produced, append(o.Busiest, t)
		}
	}
	for _, g := range s.Groups {
		if o.Consumed += g.Consumed; g.Lag > 0 {
			o.Lag, o.Lagging = o.Lag+g.Lag, append(o.Lagging, g)
		}
	}
	for _, d := range f.Daemons {
		o.Daemons[d.State]++
		o.DeadLetters += float64(d.DeadLetters)
	}
	slices.SortStableFunc(o.Busiest, func(a, b *cluster.Topic) int { return cmp.Compare(b.Produced, a.Produced) })
	slices.SortStableFunc(o.Lagging, func(a, b *cluster.Group) int { return cmp.Compare(b.Lag, a.Lag) })
	o.Busiest, o.Lagging = o.Busiest[:min(len(o.Busiest), topCount)], o.Lagging[:min(len(o.Lagging), topCount)]
	return o, nil
}
