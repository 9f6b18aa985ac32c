package cases

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/monitor"
)

type topologyEngine struct {
	ctx        context.Context
	sinks      []config.Sink
	simulation *flow.Simulation
}

func startTopology(ctx context.Context, c *Case, log zerolog.Logger) (engine, error) {
	s, err := flow.Simulate(ctx, c.config.Topology, c.partitions(), c.start, log)
	if err != nil {
		s.Close()
		return nil, err
	}
	return &topologyEngine{ctx, c.config.Topology.Sinks, s}, nil
}

// partitions gives each topic that the case feeds as many partitions as the case names.
func (c *Case) partitions() map[string][]flow.Partition {
	bySpout, known := map[string][]flow.Partition{}, map[string]int32{}
	for _, s := range c.steps {
		for _, r := range s.records {
			for topic := r.partition.Topic; known[topic] <= r.partition.ID; known[topic]++ {
				bySpout[r.name] = append(bySpout[r.name], flow.Partition{Topic: topic, ID: known[topic]})
			}
		}
	}
	return bySpout
}

func (t *topologyEngine) feed(to inlet, records []record) error {
	p, b := to.partition, new(event.Batch)
	stream := fmt.Sprintf("%s/%d", p.Topic, p.ID)
	for i := range records {
		offset := t.simulation.Offset(p) + int64(i)
		place := object{{Key: "topic", Value: p.Topic}, {Key: "partition", Value: int64(p.ID)}, {Key: "offset", Value: offset}}
		records[i].add(b, stream, offset, t.simulation.Now()).SetField([]byte("kafka"), valueOf(place))
	}
	return t.simulation.Feed(p, b)
}

func (t *topologyEngine) advance(by time.Duration) error { return t.simulation.Advance(by) }
func (t *topologyEngine) restart() error                 { return t.simulation.Restart() }
func (t *topologyEngine) flush() error                   { return t.simulation.Flush() }
func (t *topologyEngine) close()                         { t.simulation.Close() }

func (t *topologyEngine) take() (map[string][]string, error) {
	// A tick that fails holds nothing up, so the step ends without what the bolt should have emitted.
	if troubles := t.simulation.Monitor.Troubles(); len(troubles) > 0 {
		return nil, errors.New(strings.Join(troubles, "; "))
	}
	outputs, taken := t.simulation.Outputs, map[string][]string{}
	defer clear(outputs)
	letters := &delivery.DeadLetters{Place: "the dead letters", Hold: func(b *event.Batch) {
		for i := range b.Len() {
			taken[deadLetters] = append(taken[deadLetters], string(b.At(i).Body()))
		}
	}}
	if b := outputs[deadLetters]; b != nil {
		letters.Hold(b)
	}
	for _, sink := range t.sinks {
		if outputs[sink.Name] == nil {
			continue
		}
		texts, rejected := render(sink, outputs[sink.Name])
		if taken[sink.Name] = texts; len(rejected) == 0 {
			continue
		}
		policy := delivery.Policy{OnError: sink.OnError, Part: t.simulation.Monitor.Part(monitor.Sink, sink.Name), DeadLetters: letters}
		if sink.OnError == config.Retry {
			return nil, policy.Blame(fmt.Errorf("%w; it would be retried without end (on_error: retry)", rejected[0].Err))
		}
		if err := policy.Settle(t.ctx, outputs[sink.Name], rejected); err != nil {
			return nil, policy.Blame(err)
		}
	}
	return taken, nil
}
