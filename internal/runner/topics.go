package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/producer"
	"github.com/millrace-io/millrace/internal/state"
)

const (
	topicsTrouble = "the topology's own topics"
	// A bolt gets as many partitions as the spouts read, within these limits, or someInputs if none exists yet.
	mostPartitions, someInputs = 16, 4
	usualReplication           = 3
)

// ownSettings returns Kafka's settings for a state or a shuffle topic. Only closed segments are compacted or deleted.
func ownSettings(isState bool) map[string]string {
	settings := map[string]string{
		"cleanup.policy": "delete", "retention.ms": "-1", "retention.bytes": "-1",
		"max.message.bytes": strconv.Itoa(flow.MaxRecordBytes), "segment.bytes": strconv.Itoa(64 << 20), "segment.ms": "3600000",
	}
	if isState {
		settings["cleanup.policy"] = "compact"
	}
	return settings
}

// prepareTopics makes sure that the stored state fits the topology, and that its topics exist. It retries
// every error that may pass.
func (r *runner) prepareTopics(ctx context.Context) error {
	defer r.group.Forget(topicsTrouble)
	for retries := new(backoff.Backoff); ; {
		err := r.checkStored(ctx)
		for _, s := range r.graph.Shuffles() {
			if err == nil {
				err = r.prepare(ctx, s)
			}
		}
		if err == nil {
			r.group.Recovered(topicsTrouble)
		}
		if err == nil || daemon.IsMisconfigured(err) {
			return err
		}
		if retries.Lasting() && ctx.Err() == nil {
			r.group.Trouble(topicsTrouble, fmt.Errorf("%w; retrying until it works", err))
		}
		if err := retries.Sleep(ctx); err != nil {
			return err
		}
	}
}

func (r *runner) prepare(ctx context.Context, s *flow.Shuffle) (err error) {
	changelog := r.config.StateTopic(s.Bolt.Name)
	// Of runners that start together, the one that creates the changelog decides the number of partitions.
	if s.Partitions, err = r.ensure(ctx, changelog, true, s.Bolt.Partitions); err != nil {
		return err
	}
	switch count, err := r.ensure(ctx, s.Topic, false, s.Partitions); {
	case err != nil:
		return err
	case count != s.Partitions:
		return r.misfit(s.Bolt.Name, "topic %s has %d partitions and topic %s has %d, which must be the same", s.Topic, count, changelog, s.Partitions)
	}
	found, err := r.checkHeader(ctx, s, s.Partitions)
	if err != nil || found {
		return err
	}
	if err := r.writeHeader(ctx, changelog, r.headerOf(s, s.Partitions)); err != nil {
		return err
	}
	_, err = r.checkHeader(ctx, s, s.Partitions) // another runner's may have come first
	return err
}

// ensure creates a topic unless it exists, checks its settings, and returns its number of partitions.
func (r *runner) ensure(ctx context.Context, topic string, isState bool, partitions int) (int, error) {
	layouts, err := r.client.Layouts(ctx, []string{topic}, false)
	if err != nil {
		return 0, err
	}
	if errors.Is(layouts[topic].Err, sarama.ErrUnknownTopicOrPartition) {
		if err := r.create(ctx, topic, isState, partitions); err != nil {
			return 0, err
		}
		// The brokers learn of a new topic a moment after the controller.
		for pause, deadline := new(backoff.Backoff), time.Now().Add(fitTimeout); err == nil && time.Now().Before(deadline); err = pause.Sleep(ctx) {
			if layouts, err = r.client.Layouts(ctx, []string{topic}, false); err != nil || layouts[topic].Err == nil {
				break
			}
		}
		if err != nil {
			return 0, err
		}
		return len(layouts[topic].Leaders), layouts[topic].Err
	}
	if err := layouts[topic].Err; err != nil {
		return 0, err
	}
	return len(layouts[topic].Leaders), r.checkSettings(ctx, topic, isState)
}

func (r *runner) create(ctx context.Context, topic string, isState bool, partitions int) error {
	brokers, err := r.client.Brokers(ctx)
	if err != nil {
		return err
	}
	inputs, err := r.inputLayouts(ctx)
	if err != nil {
		return err
	}
	read := 0
	for _, layout := range inputs {
		// Brokers that are down are not listed, but the inputs still have their replicas there.
		read, brokers = read+len(layout.Leaders), max(brokers, layout.Replicas)
	}
	shape := kafka.NewTopic{
		Partitions:  cmp.Or(partitions, min(cmp.Or(read, someInputs), mostPartitions)),
		Replication: cmp.Or(r.config.Replication, min(brokers, usualReplication)),
	}
	if err = r.client.CreateTopic(ctx, topic, shape, ownSettings(isState)); err == nil {
		r.group.Log.Info().Str("topic", topic).Int("partitions", shape.Partitions).Int("replicas", shape.Replication).Msg("created a topic")
	}
	return err
}

func (r *runner) inputLayouts(ctx context.Context) (map[string]kafka.Layout, error) {
	all, err := r.client.Topics(ctx)
	if err != nil {
		return nil, err
	}
	return r.client.Layouts(ctx, slices.DeleteFunc(all, func(topic string) bool {
		_, read := r.config.SpoutOf(topic)
		return !read
	}), false)
}

// checkSettings is for a topic that was made beforehand, or changed since.
func (r *runner) checkSettings(ctx context.Context, topic string, isState bool) error {
	has, err := r.client.TopicSettings(ctx, topic)
	if errors.Is(err, sarama.ErrTopicAuthorizationFailed) {
		r.group.Log.Warn().Msgf("the settings of topic %s are not checked: that takes the ACL DescribeConfigs", topic)
		return nil
	} else if err != nil {
		return err
	}
	wanted := ownSettings(isState)
	if policy := has["cleanup.policy"]; strings.TrimSpace(policy) != wanted["cleanup.policy"] {
		return daemon.Misconfigured(fmt.Errorf("topic %s has cleanup.policy=%s, so Kafka would remove or refuse what the topology needs: set it to %s",
			topic, policy, wanted["cleanup.policy"]))
	}
	for _, setting := range []string{"retention.ms", "retention.bytes"} {
		if value := has[setting]; !isState && value != "" && value != wanted[setting] {
			r.group.Log.Warn().Msgf("topic %s has %s=%s, so Kafka may delete events that wait in it: set that to -1", topic, setting, value)
		}
	}
	return nil
}

func (r *runner) writeHeader(ctx context.Context, changelog string, h state.Header) error {
	p, err := producer.Open(ctx, r.client, producer.Options{MustExist: true, Report: r.group})
	if err != nil {
		return err
	}
	defer p.Close()
	first := &parcel{Shipment: new(producer.Shipments).Get(), now: time.Now().UnixMilli()}
	key, value := h.Record()
	first.add(changelog, 0, key, value)
	return p.Send(first.Shipment)(ctx)
}
