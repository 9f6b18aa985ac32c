// Package topology runs a topology: spouts that read Kafka topics, a graph of bolts, and sinks. An
// offset is committed only after every sink has confirmed what came of the records before it.
package topology

import (
	"cmp"
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
	"github.com/millrace-io/millrace/internal/monitor"
	kafkasink "github.com/millrace-io/millrace/sinks/kafka"
)

// maxLetterBytes lets a dead letter fit Kafka's default limit of 1 MiB. The whole record is still at its origin.
const maxLetterBytes = 1000 << 10

// Options say how to run a topology.
type Options = daemon.Options

// Totals sums up a runner's work.
type Totals = monitor.Totals

// Reload asks a running topology to change its configuration.
type Reload = daemon.Reload

// Run runs a topology until ctx is done or, with Once, until what its topics hold now is processed. It
// returns within 10 s of ctx's end. On a reload it stops as it would then, and starts anew.
func Run(ctx context.Context, c *config.Topology, options Options) (totals Totals, err error) {
	r, err := newRunner(ctx, c, options)
	for r != nil && err == nil {
		running, stop := context.WithCancel(ctx)
		successor := make(chan *runner)
		go func() {
			next := r.awaitSuccessor(running, options)
			stop()
			successor <- next
		}()
		options.Log.Info().Str("name", c.Name).Msg("starting the topology")
		err = r.Run(running, c.Admin, r.start, r.reader.Run)
		stop()
		totals = totals.Plus(r.Monitor.Totals())
		if r = <-successor; ctx.Err() != nil {
			break
		}
	}
	return totals, err
}

// A runner is one configuration of a topology at work.
type runner struct {
	*graph
	config *config.Topology
	reader *consumer.Consumer
}

func (r *runner) start(context.Context) {
	for _, duty := range r.duties {
		r.Start(duty)
	}
}

func newRunner(ctx context.Context, c *config.Topology, options Options) (*runner, error) {
	d, err := daemon.New(options, "")
	if err != nil {
		return nil, err
	}
	if err := setDeadLetters(d, c); err != nil {
		return nil, err
	}
	g, err := newGraph(ctx, d, c)
	if err != nil {
		return nil, err
	}

	starts := map[string]kafka.Start{}
	for _, spout := range c.Spouts {
		for _, topic := range spout.Topics {
			starts[topic] = spout.Start
		}
	}
	group := d.Monitor.Part(monitor.Group, c.Name)
	reader := consumer.New(kafka.NewClient(&c.Kafka), g, consumer.Options{
		Group: cmp.Or(c.Group, c.Name), Topics: starts, Once: options.Once, Part: group, Log: group.Log,
	})
	for topic, spout := range g.spouts {
		d.Monitor.ExportLag(spout.part.Name, topic, func() int64 { return reader.Lag(topic) })
	}
	return &runner{g, c, reader}, nil
}

func setDeadLetters(d *daemon.Daemon, c *config.Topology) error {
	settings := &kafkasink.Settings{Kafka: c.Kafka, Encoding: component.Raw, Compression: "snappy", CreateTopics: &kafka.NewTopic{}}
	if err := settings.Topic.UnmarshalText([]byte(c.DeadLetterTopic())); err != nil {
		return err
	}
	sink := component.Configured{Definition: kafkasink.Definition(), Settings: settings}
	d.SetDeadLetters("topic "+c.DeadLetterTopic(), maxLetterBytes, func(ctx context.Context, env component.Env) (component.Sink, error) {
		return component.Open[component.Sink](ctx, sink, env)
	})
	return nil
}
