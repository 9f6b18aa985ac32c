package agent

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/inorder"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/positions"
)

// intake takes one source's batches through its processors into its channels, and stores their
// positions in order as they are confirmed. It implements component.Intake.
type intake struct {
	source   component.Source
	typ      string
	part     *monitor.Part
	pool     *delivery.Pool
	store    *positions.Store
	saved    []event.Position
	fields   component.Mapping[string, event.Value]
	memories []*delivery.Channel
	disks    []*diskChannel
	doubt    doubt // of the saved positions

	turn   *semaphore.Weighted // one Send at a time, for the stages and the order
	stages []*delivery.Stage
	order  inorder.Queue

	unconfirmed atomic.Int64 // batches
}

func (a *agent) newIntake(ctx context.Context, c config.Source) (*intake, error) {
	in := &intake{
		typ: c.Definition.Type, part: a.Monitor.Part(monitor.Source, c.Name), pool: &a.Pool,
		store: a.store, doubt: a.doubts[c.Name], turn: semaphore.NewWeighted(1),
	}
	env := a.Env(in.part)
	// The first to set a field wins, so the configuration can replace host and source.
	for _, f := range append(slices.Clone(c.Fields), component.Mapping[string, any]{{Key: "host", Value: env.Host}, {Key: "source", Value: c.Name}}...) {
		in.fields = append(in.fields, component.Entry[string, event.Value]{Key: f.Key, Value: scalar(f.Value)})
	}
	for _, name := range c.Channels {
		if ch := a.channels[name]; ch.disk != nil {
			in.disks = append(in.disks, ch.disk)
		} else {
			in.memories = append(in.memories, ch.memory)
		}
	}
	for _, p := range c.Processors {
		stage, err := a.NewStage(ctx, monitor.Processor, p)
		if err != nil {
			return nil, err
		}
		in.stages = append(in.stages, stage)
	}
	var err error
	if in.source, err = component.Open[component.Source](ctx, c.Configured, env); err != nil {
		return nil, fmt.Errorf("source %s: %w", c.Name, err)
	}
	return in, nil
}

func scalar(v any) event.Value {
	switch v := v.(type) {
	case bool:
		return event.Bool(v)
	case int64:
		return event.Int(v)
	case float64:
		return event.Float(v)
	case string:
		return event.String(v)
	}
	return event.Value{}
}

func (in *intake) run(ctx context.Context) error {
	if err := in.doubt.wait(ctx); err != nil {
		return err
	}
	in.saved = in.store.Current(in.part.Name).Saved(in.part.Name)
	if err := in.source.Run(ctx, in); err != nil {
		return fmt.Errorf("source %s: %w", in.part.Name, err)
	}
	return nil
}

func (in *intake) Saved() []event.Position { return in.saved }
func (in *intake) NewBatch() *event.Batch  { return in.pool.Get() }
func (in *intake) Flush() {
	for _, c := range in.memories {
		c.Flush()
	}
}
func (in *intake) SetBehind(bytes int64) { in.part.Behind.Store(bytes) }
func (in *intake) SetPinned(bytes int64) { in.part.Pinned.Store(bytes) }

func (in *intake) Send(ctx context.Context, b *event.Batch, confirmed func()) error {
	if err := in.turn.Acquire(ctx, 1); err != nil {
		return err
	}
	defer in.turn.Release(1)

	// The batch takes its place first: if it gets no further, no later position passes it.
	reached := slices.Clone(b.Positions())
	in.unconfirmed.Add(1)
	confirm := in.order.Begin(func() {
		in.unconfirmed.Add(-1)
		in.store.Set(in.part.Name, in.typ, reached)
		if confirmed != nil {
			confirmed()
		}
	})
	in.part.In.AddBatch(b)
	in.part.Step()
	for _, f := range in.fields {
		b.SetDefault(f.Key, f.Value)
	}
	for _, stage := range in.stages {
		if err := stage.Run(ctx, b); err != nil {
			return err
		}
	}
	// Positions alone need not wait for a sink that is away. Behind other batches they go through the
	// channels, which bound how many pile up.
	if b.Len() == 0 && in.unconfirmed.Load() == 1 {
		in.pool.Put(b)
		confirm()
		return nil
	}
	in.part.Out.AddBatch(b)
	return in.dispatch(ctx, b, reached, confirm)
}

func (in *intake) dispatch(ctx context.Context, b *event.Batch, reached []event.Position, confirm func()) error {
	if len(in.disks)+len(in.memories) > 1 {
		reached = nil // one channel's having a batch says nothing of the others
	}
	confirm = delivery.Countdown(len(in.disks)+min(len(in.memories), 1), confirm)
	for _, ch := range in.disks {
		if err := ch.append(ctx, in.part.Name, b, reached, confirm); err != nil {
			return err
		}
	}
	if len(in.memories) == 0 {
		in.pool.Put(b)
		return nil
	}
	return in.pool.Dispatch(ctx, in.part.Name, b, in.memories, confirm)
}
