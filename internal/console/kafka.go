package console

import (
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/millrace-io/millrace/internal/console/cluster"
)

func stamped(s *cluster.Snapshot, answer object) object {
	answer["sampled"], answer["warnings"] = s.Sampled, s.Warnings
	return answer
}

// withSettings adds what read returns to an answer, or else why it cannot.
func withSettings(s *cluster.Snapshot, answer object, read func() ([]cluster.Setting, error)) object {
	if answer["settings"] = []cluster.Setting{}; s.Failure != "" {
		return answer
	}
	if settings, err := read(); err != nil {
		answer["warnings"] = append(slices.Clone(s.Warnings), fmt.Sprintf("settings are left out: %v", err))
	} else if settings != nil {
		answer["settings"] = settings
	}
	return answer
}

func brokers(_ *http.Request, s *cluster.Snapshot) (any, error) {
	return stamped(s, object{"cluster_id": s.ID, "brokers": s.Brokers}), nil
}

func (a *api) broker(r *http.Request, s *cluster.Snapshot) (any, error) {
	id, err := strconv.ParseInt(r.PathValue("broker"), 10, 32)
	b := s.Broker(int32(id))
	if err != nil || b == nil {
		return nil, refuse(http.StatusNotFound, "no broker with the id %.20q is up", r.PathValue("broker"))
	}
	return withSettings(s, stamped(s, object{"broker": b}), func() ([]cluster.Setting, error) {
		return a.cluster.BrokerSettings(r.Context(), b)
	}), nil
}

func topics(_ *http.Request, s *cluster.Snapshot) (any, error) {
	return stamped(s, object{"topics": s.Topics}), nil
}

func topicOf(r *http.Request, s *cluster.Snapshot) (*cluster.Topic, error) {
	if t := s.Topic(r.PathValue("topic")); t != nil {
		return t, nil
	}
	return nil, refuse(http.StatusNotFound, "topic %.250q does not exist, or this login may not describe it", r.PathValue("topic"))
}

func (a *api) topic(r *http.Request, s *cluster.Snapshot) (any, error) {
	t, err := topicOf(r, s)
	if err != nil {
		return nil, err
	}
	return withSettings(s, stamped(s, object{"topic": t, "partitions": t.Partitions, "groups": t.Readings}), func() ([]cluster.Setting, error) {
		return a.cluster.TopicSettings(r.Context(), t.Name)
	}), nil
}

func groups(_ *http.Request, s *cluster.Snapshot) (any, error) {
	return stamped(s, object{"groups": s.Groups}), nil
}

func group(r *http.Request, s *cluster.Snapshot) (any, error) {
	g := s.Group(r.PathValue("group"))
	if g == nil {
		return nil, refuse(http.StatusNotFound, "group %.250q does not exist, or this login may not describe it", r.PathValue("group"))
	}
	return stamped(s, object{"group": g, "members": g.Members(), "topics": g.Readings, "partitions": g.Partitions}), nil
}
