package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
	"github.com/millrace-io/millrace/internal/state"
)

func (r *runner) headerOf(s *flow.Shuffle, partitions int) state.Header {
	return state.Header{Topology: r.config.Name, Bolt: s.Bolt.Name, Partitions: partitions, Layout: s.Layout()}
}

func (r *runner) misfit(bolt, format string, args ...any) error {
	return daemon.Misconfigured(fmt.Errorf("bolt %s does not fit its stored state: %s. Undo the change; or, to start it with no state, "+
		"stop all runners (after a run of the former file with --once, which empties its shuffle and flushes its windows) and run `millrace state drop -c FILE %[1]s`",
		bolt, fmt.Sprintf(format, args...)))
}

// checkStored refuses a topology that does not fit the state which it has in Kafka. It changes nothing.
func (r *runner) checkStored(ctx context.Context) error {
	topics, err := r.client.Topics(ctx)
	if err != nil {
		return err
	}
	topics = slices.DeleteFunc(topics, func(topic string) bool {
		return !strings.HasPrefix(topic, r.config.Name+"-") || !strings.HasSuffix(topic, "-state")
	})
	layouts, err := r.client.Layouts(ctx, topics, false)
	if err != nil {
		return err
	}
	for _, topic := range topics {
		i := slices.IndexFunc(r.graph.Shuffles(), func(s *flow.Shuffle) bool { return r.config.StateTopic(s.Bolt.Name) == topic })
		if i >= 0 {
			s, partitions := r.graph.Shuffles()[i], len(layouts[topic].Leaders)
			if _, err = r.checkHeader(ctx, s, partitions); err == nil && r.config.Group == "" {
				err = r.checkOffsets(ctx, s.Bolt.Name, partitions)
			}
		} else if r.config.Group == "" {
			err = r.checkOrphan(ctx, topic)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// checkOffsets refuses state that has outlived the group's offsets: its input would be counted a second time.
func (r *runner) checkOffsets(ctx context.Context, bolt string, partitions int) error {
	// Offsets are committed before any state, so they are looked at after it.
	used := false
	for id := 0; id < partitions && !used; id++ {
		err := r.replayAll(ctx, kafka.Partition{Topic: r.config.StateTopic(bolt), ID: int32(id)}, func(_ int64, key, value []byte) error {
			if _, err := state.ReadHeader(key, value); err != nil {
				return errEnough
			}
			return nil
		})
		if used = errors.Is(err, errEnough); !used && err != nil {
			return err
		}
	}
	if !used {
		return nil
	}
	group, err := offsets.Describe(ctx, r.client, r.config.Name)
	if err != nil || group.HasOffsets() {
		return err
	}
	return daemon.Misconfigured(fmt.Errorf("bolt %s has stored state, but group %s has no offsets: it was deleted, or has had no member for longer than "+
		"Kafka's offsets.retention.minutes. Say where to go on with `millrace offsets -c FILE --to TIME --keep-state`, "+
		"or start with no state after `millrace state drop -c FILE %[1]s`", bolt, r.config.Name))
}

func (r *runner) replayAll(ctx context.Context, p kafka.Partition, visit consumer.Visit) error {
	from, until, err := consumer.Range(ctx, r.client, p, sarama.ReadCommitted)
	if err == nil {
		_, err = consumer.Replay(ctx, r.client, p, from, until, visit)
	}
	return err
}

// checkOrphan is for a topic that is named like the state of a bolt which the topology does not have. It may be anybody's.
func (r *runner) checkOrphan(ctx context.Context, topic string) error {
	h, found, err := r.readHeader(ctx, topic)
	switch {
	case found && h.Topology == r.config.Name:
		return r.misfit(h.Bolt, "it has state in topic %s, and the file has no bolt with state of that name", topic)
	case daemon.IsMisconfigured(err), errors.Is(err, sarama.ErrTopicAuthorizationFailed), errors.Is(err, sarama.ErrUnknownTopicOrPartition):
		return nil
	}
	return err
}

func (r *runner) checkHeader(ctx context.Context, s *flow.Shuffle, partitions int) (found bool, err error) {
	topic, wanted := r.config.StateTopic(s.Bolt.Name), r.headerOf(s, partitions)
	stored, found, err := r.readHeader(ctx, topic)
	switch {
	case err != nil:
	case found && (stored.Topology != wanted.Topology || stored.Bolt != wanted.Bolt):
		err = daemon.Misconfigured(fmt.Errorf("topic %s holds the state of bolt %s in topology %s: give bolt %s another name", topic, stored.Bolt, stored.Topology, wanted.Bolt))
	case found && stored.Layout != wanted.Layout:
		err = r.misfit(wanted.Bolt, "that was made with {%s}, and the file has {%s}", stored.Layout, wanted.Layout)
	case found && stored.Partitions != partitions:
		err = r.misfit(wanted.Bolt, "its keys are spread over %d partitions, and topic %s now has %d", stored.Partitions, topic, partitions)
	case s.Bolt.Partitions != 0 && s.Bolt.Partitions != partitions:
		err = r.misfit(wanted.Bolt, "topic %s has %d partitions, and the bolt is to have %d", topic, partitions, s.Bolt.Partitions)
	}
	return found, err
}

var errEnough = errors.New("no more records are wanted")

// readHeader reports false for an empty topic.
func (r *runner) readHeader(ctx context.Context, topic string) (h state.Header, found bool, err error) {
	err = r.replayAll(ctx, kafka.Partition{Topic: topic}, func(_ int64, key, value []byte) (err error) {
		if h, err = state.ReadHeader(key, value); err != nil {
			return daemon.Misconfigured(fmt.Errorf("the first record of topic %s cannot be read: %w", topic, err))
		}
		return errEnough
	})
	if errors.Is(err, errEnough) {
		return h, true, nil
	}
	return h, false, err
}
