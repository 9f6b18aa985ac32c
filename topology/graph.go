package topology

import (
	"context"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/monitor"
)

// sinkRoom is how many bytes may wait for each sink's confirmation before reading is held back.
const sinkRoom = 8 << 20

// graph takes each batch through the bolts, depth first, on the goroutine that fetched it. It
// implements consumer.Receiver.
type graph struct {
	*daemon.Daemon
	spouts map[string]*spout // by topic
	duties []daemon.Duty
	turn   *semaphore.Weighted // one batch at a time, for the bolts
}

// outputs is what a spout or a bolt feeds.
type outputs struct {
	bolts []*bolt
	sinks []*delivery.Channel
}

type spout struct {
	outputs
	part *monitor.Part
}

type bolt struct {
	outputs
	stage *delivery.Stage
}

func newGraph(ctx context.Context, d *daemon.Daemon, c *config.Topology) (*graph, error) {
	g := &graph{Daemon: d, spouts: map[string]*spout{}, turn: semaphore.NewWeighted(1)}
	named := map[string]*outputs{}
	for _, s := range c.Spouts {
		node := &spout{part: d.Monitor.Part(monitor.Spout, s.Name)}
		named[s.Name] = &node.outputs
		for _, topic := range s.Topics {
			g.spouts[topic] = node
		}
	}
	for _, b := range c.Bolts {
		stage, err := d.NewStage(ctx, monitor.Bolt, b.Processor)
		if err != nil {
			return nil, err
		}
		node := &bolt{stage: stage}
		named[b.Name] = &node.outputs
		for _, from := range b.From {
			named[from.Stream].bolts = append(named[from.Stream].bolts, node)
		}
	}
	for _, s := range c.Sinks {
		channel := delivery.NewChannel(sinkRoom)
		outlet := d.NewOutlet(s, channel)
		g.duties = append(g.duties, daemon.Duty{Channel: channel, Drain: outlet, Sinks: []*monitor.Part{outlet.Part}})
		d.Monitor.ExportChannel(s.Name, sinkRoom, channel.Used)
		for _, from := range s.From {
			named[from].sinks = append(named[from].sinks, channel)
		}
	}
	return g, nil
}

func (g *graph) NewBatch() *event.Batch { return g.Pool.Get() }

func (g *graph) Receive(ctx context.Context, topic string, b *event.Batch, confirm func()) error {
	if err := g.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer g.turn.Release(1)
	s := g.spouts[topic]
	s.part.In.AddBatch(b)
	s.part.Out.AddBatch(b)
	return g.emit(ctx, &s.outputs, b, confirm)
}

// emit takes a batch over. Bolts edit in place, so each branch but the last gets a copy; the sinks,
// which only read, are one branch together. An empty batch travels too, so that the sinks' channels
// bound how many wait to be confirmed.
func (g *graph) emit(ctx context.Context, to *outputs, b *event.Batch, confirm func()) error {
	branches := len(to.bolts) + min(len(to.sinks), 1)
	confirm = delivery.Countdown(branches, confirm)
	for i, next := range to.bolts {
		own := b
		if i < branches-1 {
			own = g.Pool.Get()
			own.CopyFrom(b)
		}
		if err := next.stage.Run(ctx, own); err != nil {
			return err
		}
		if err := g.emit(ctx, &next.outputs, own, confirm); err != nil {
			return err
		}
	}
	if len(to.sinks) == 0 {
		return nil
	}
	return g.Pool.Dispatch(ctx, delivery.Sender{}, b, to.sinks, confirm)
}
