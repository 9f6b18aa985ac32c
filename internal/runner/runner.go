// Package runner runs a topology on Kafka. It feeds package flow from the consumer group's partitions, restores
// state from its changelog, and commits what flow has finished.
//
// Invariants:
//   - A transaction holds whole units, in each task's order, and the offsets of all the tasks that they are of.
//   - It is fenced by the group's generation, and committed only while all those tenures last.
//   - After any error in a transaction, nothing is guessed and nothing in memory is kept: every task starts anew
//     from the group's stable offsets and from its changelog.
package runner

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
	"github.com/millrace-io/millrace/internal/monitor"
	kafkasink "github.com/millrace-io/millrace/sinks/kafka"
)

const (
	// maxLetterBytes lets a dead letter fit Kafka's default limit of 1 MiB. The whole record is still at its origin.
	maxLetterBytes = 1000 << 10
	// sinkRoom is how many bytes may wait for each sink's confirmation before reading is held back.
	sinkRoom = 8 << 20
)

// Run runs a topology until ctx is done or, with Once, until what its topics hold now is processed. It
// returns within 10 s of ctx's end. On a reload it stops as it would then, and starts anew.
func Run(ctx context.Context, c *config.Topology, options daemon.Options, hooks []Hooks) (totals monitor.Totals, err error) {
	r, err := newRunner(ctx, c, options, hooks)
	for r != nil && err == nil {
		running, stop := context.WithCancel(ctx)
		successor := make(chan *runner)
		go func() {
			next := r.awaitSuccessor(running)
			stop()
			successor <- next
		}()
		options.Log.Info().Str("name", c.Name).Msg("starting the topology")
		err = r.Run(running, c.Admin, r.start, r.read)
		stop()
		totals = totals.Plus(r.Monitor.Totals())
		if r = <-successor; ctx.Err() != nil {
			break
		}
	}
	if r != nil {
		r.graph.Close()
	}
	return totals, err
}

// A runner is one configuration of a topology at work.
type runner struct {
	*daemon.Daemon
	config  *config.Topology
	options daemon.Options
	hooks   []Hooks
	client  *kafka.Client
	group   *monitor.Part
	duties  []daemon.Duty
	graph   *flow.Graph
	// shuffles has those whose tasks run here, by topic.
	shuffles  map[string]*flow.Shuffle
	reader    *consumer.Consumer
	committer *committer // nil without transactions
	landers   []*lander
	tenures   sync.WaitGroup
}

func newRunner(ctx context.Context, c *config.Topology, options daemon.Options, hooks []Hooks) (*runner, error) {
	d, err := daemon.New(options, "")
	if err != nil {
		return nil, err
	}
	r := &runner{
		Daemon: d, config: c, options: options, hooks: hooks, client: kafka.NewClient(&c.Kafka),
		group: d.Monitor.Part(monitor.Group, c.Name), shuffles: map[string]*flow.Shuffle{},
	}
	letterSink, err := deadLetterSink(c)
	if err != nil {
		return nil, err
	}
	letters := d.SetDeadLetters("topic "+c.DeadLetterTopic(), maxLetterBytes, func(ctx context.Context, env component.Env) (component.Sink, error) {
		return component.Open[component.Sink](ctx, letterSink, env)
	})
	surroundings := flow.Options{
		Monitor: d.Monitor, Pool: &d.Pool, Env: d.Env, Channels: r.addSinks(), Landers: r.addLanders(letters), DeadLetters: letters,
		Inputs: r.inputs, Finished: confirm, Hurry: d.Flush, Fail: d.Fail, Now: time.Now,
	}
	if c.Transactional() {
		r.committer = newCommitter(r, letterSink)
		surroundings.Finished = r.committer.take
		surroundings.DeadLetters = &delivery.DeadLetters{Place: letters.Place, MaxBytes: letters.MaxBytes}
	}
	if r.graph, err = flow.New(ctx, c, surroundings); err != nil {
		return nil, err
	}
	r.reader = consumer.New(r.client, r, r.subscribe())
	r.export()
	d.Describe(&config.File{Topology: c})
	return r, nil
}

func deadLetterSink(c *config.Topology) (component.Configured, error) {
	settings := &kafkasink.Settings{
		Kafka: c.Kafka, Encoding: component.Raw, Compression: "snappy", CreateTopics: &kafka.NewTopic{}, MaxInFlight: kafka.MaxInFlight,
	}
	return component.Configured{Definition: kafkasink.Definition(), Settings: settings}, settings.Topic.UnmarshalText([]byte(c.DeadLetterTopic()))
}

// addSinks returns the channels of the sinks that neither write in the transactions nor keep offsets of their own.
func (r *runner) addSinks() map[string]*delivery.Channel {
	channels := map[string]*delivery.Channel{}
	for _, s := range r.config.Sinks {
		if r.config.InTransaction(s) || r.config.Lands(s) {
			continue
		}
		channel := delivery.NewChannel(sinkRoom)
		outlet := r.NewOutlet(s, channel)
		r.duties = append(r.duties, daemon.Duty{Channel: channel, Drain: outlet, Sinks: []*monitor.Part{outlet.Part}})
		r.Monitor.ExportChannel(monitor.Sink, s.Name, sinkRoom, channel.Used)
		channels[s.Name] = channel
	}
	return channels
}

func (r *runner) subscribe() consumer.Options {
	o := consumer.Options{
		Group: r.groupName(), Topics: map[string]consumer.Subscription{},
		Once: r.options.Once, Finish: r.finish, OnCommit: r.committed, Part: r.group, Log: r.group.Log,
	}
	match := func(topic string) (consumer.Subscription, bool) {
		spout, found := r.config.SpoutOf(topic)
		return consumer.Subscription{Start: spout.Start, MaxEvents: spout.MaxEvents}, found
	}
	for _, spout := range r.config.Spouts {
		for _, topic := range spout.Topics {
			o.Topics[topic], _ = match(topic)
		}
		if spout.Pattern != nil {
			o.Match = match
		}
	}
	for _, s := range r.graph.Shuffles() {
		if r.config.Group == "" {
			o.Topics[s.Topic], r.shuffles[s.Topic] = consumer.Subscription{Endless: true}, s
		}
	}
	return o
}

func (r *runner) groupName() string { return cmp.Or(r.config.Group, r.config.Name) }

func (r *runner) export() {
	r.Monitor.ExportPending(int64(r.config.MaxPending), r.graph.Pending)
	for _, spout := range r.config.Spouts {
		for _, topic := range spout.Topics {
			r.exportInput(r.Monitor.Part(monitor.Spout, spout.Name), topic)
		}
	}
	for _, s := range r.shuffles {
		r.exportInput(r.Monitor.Part(monitor.Bolt, s.Bolt.Name), s.Topic)
		r.Monitor.ExportState(s.Bolt.Name, s.Quota.Limit, s.Quota.Used, s.Quota.Keys)
	}
}

func (r *runner) exportInput(part *monitor.Part, topic string) *monitor.Latency {
	return part.ExportInput(topic, func() int64 { return r.reader.Lag(topic) })
}

func (r *runner) inputs(spout string) (partitions []flow.Partition, known bool) {
	counts, known := r.reader.Partitions()
	for topic, count := range counts {
		if s, found := r.config.SpoutOf(topic); found && s.Name == spout {
			for id := range int32(count) {
				partitions = append(partitions, flow.Partition{Topic: topic, ID: id})
			}
		}
	}
	return partitions, known
}

func (r *runner) start(context.Context) {
	for _, duty := range r.duties {
		r.Start(duty)
	}
}

// read returns once nothing puts events in the sinks' channels any more.
func (r *runner) read(ctx context.Context) error {
	defer r.graph.Close()
	if err := r.prepareTopics(ctx); err != nil {
		return err
	}
	// These go on while the consumer hands its partitions over.
	working, stop := context.WithCancel(r.Delivering())
	var helpers sync.WaitGroup
	defer helpers.Wait()
	defer stop()
	r.graph.Start(working)
	if r.committer != nil {
		helpers.Go(func() { r.Fail(r.committer.run(working)) })
	}
	landing, stopLanding := context.WithCancel(context.WithoutCancel(working))
	defer stopLanding()
	for _, l := range r.landers {
		helpers.Go(func() { r.Fail(l.run(landing, r.Env(l.Part))) })
	}
	defer r.tenures.Wait()
	return r.reader.Run(ctx)
}
