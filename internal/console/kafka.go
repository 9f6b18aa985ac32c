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

func (a *api) topicOf(r *http.Request, s *cluster.Snapshot) (*cluster.Topic, error) {
	name := r.PathValue("topic")
	if t := s.Topic(name); t != nil {
		return t, nil
	}
	if a.cluster.TopicForbidden(r.Context(), name) {
		return nil, forbidden("topic", name, "Describe")
	}
	return nil, refuse(http.StatusNotFound, "topic %.250q does not exist, as of the last measurement", name)
}

func (a *api) topic(r *http.Request, s *cluster.Snapshot) (any, error) {
	t, err := a.topicOf(r, s)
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

func (a *api) group(r *http.Request, s *cluster.Snapshot) (any, error) {
	name := r.PathValue("group")
	g := s.Group(name)
	if g == nil {
		if a.cluster.GroupForbidden(r.Context(), name) {
			return nil, forbidden("group", name, "Describe")
		}
		return nil, refuse(http.StatusNotFound, "group %.250q does not exist, as of the last measurement", name)
	}
	return stamped(s, object{"group": g, "members": g.Members(), "topics": g.Readings, "partitions": g.Partitions}), nil
}
