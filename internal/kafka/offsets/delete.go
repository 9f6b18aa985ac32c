package offsets

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/backoff"
)

const deleteTime = time.Minute

// DeleteTopic deletes a topic, unless the group is in use by now. It waits until the topic is gone, and the
// group's offsets for it too: those would skip records of a new topic with the same name.
func (g *Group) DeleteTopic(ctx context.Context, topic string) error {
	now, err := Describe(ctx, g.client, g.Name)
	if err != nil {
		return err
	}
	if err := now.CheckIdle(); err != nil {
		return err
	}
	if err := g.askToDelete(ctx, topic); err != nil {
		return fmt.Errorf("delete topic %s: %w", topic, err)
	}
	var pause backoff.Backoff
	for deadline := time.Now().Add(deleteTime); time.Now().Before(deadline); {
		if gone, err := g.isGone(ctx, topic); gone || err != nil {
			return err
		}
		if err := pause.Sleep(ctx); err != nil {
			return err
		}
	}
	return fmt.Errorf("topic %s or its offsets are still there a minute after its deletion: "+
		"bring back any broker that is down, and stop any client that creates it again", topic)
}

func (g *Group) askToDelete(ctx context.Context, topic string) error {
	conn, err := g.client.Controller(ctx, topic)
	if err != nil {
		return err
	}
	defer conn.Close()
	resp, err := conn.DeleteTopics(&sarama.DeleteTopicsRequest{Version: 3, Topics: []string{topic}, Timeout: settleTime})
	if err != nil {
		return err
	}
	switch code := resp.TopicErrorCodes[topic]; code {
	case sarama.ErrNoError, sarama.ErrUnknownTopicOrPartition, sarama.ErrRequestTimedOut: // after a timeout the deletion goes on
		return nil
	case sarama.ErrTopicAuthorizationFailed:
		return errors.New("that is forbidden: grant Delete on the topic")
	case sarama.ErrTopicDeletionDisabled:
		return errors.New("the brokers do not delete topics: set their delete.topic.enable, or give the bolt a new name")
	default:
		return code
	}
}

func (g *Group) isGone(ctx context.Context, topic string) (bool, error) {
	layouts, err := g.client.Layouts(ctx, []string{topic}, false)
	if err != nil || !errors.Is(layouts[topic].Err, sarama.ErrUnknownTopicOrPartition) {
		return false, err
	}
	now, err := Describe(ctx, g.client, g.Name)
	return err == nil && !slices.Contains(now.Topics(), topic), err
}
