package cluster

import (
	"context"
	"errors"
	"slices"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// Kafka leaves what is forbidden out of its lists without a word, and refuses only when it is asked by name.

// TopicForbidden reports whether Kafka refuses to describe a topic, which need not exist. With no answer it is false.
func (w *Watcher) TopicForbidden(ctx context.Context, name string) bool {
	if w.Latest().Failure != "" || kafka.CheckTopic(name) != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	layouts, err := w.client.Layouts(ctx, []string{name}, false)
	return err == nil && errors.Is(layouts[name].Err, sarama.ErrTopicAuthorizationFailed)
}

// GroupForbidden is TopicForbidden for a group. Any broker checks the ACLs, and looking for the coordinator could
// create the topic of offsets.
func (w *Watcher) GroupForbidden(ctx context.Context, name string) bool {
	if w.Latest().Failure != "" {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var resp *sarama.DescribeGroupsResponse
	err := w.client.Ask(ctx, func(conn *kafka.Conn) (err error) {
		resp, err = conn.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 4, Groups: []string{name}})
		return err
	})
	return err == nil && slices.ContainsFunc(resp.Groups, func(g *sarama.GroupDescription) bool { return g.Err == sarama.ErrGroupAuthorizationFailed })
}
