package conformance

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

const feeder = "input"

var boltRules = append(stepRules(func(t *trial) (step, error) {
	b, err := t.openBolt()
	if err != nil {
		return nil, err
	}
	return b.process, nil
}), rule{"takes ticks before, between and after batches", boltTakesTicks})

func (t *trial) boltDescription() (d component.BoltDescription) {
	if describer, ok := t.configured.Settings.(component.BoltDescriber); ok {
		d = describer.DescribeBolt()
	}
	return d
}

type openedBolt struct {
	bolt        component.Bolt
	description component.BoltDescription
	state       component.State // nil if it keeps none
	clock       component.Clock
}

func (t *trial) openBolt() (*openedBolt, error) {
	bolt, err := open[component.Bolt](t, false)
	if err != nil {
		return nil, err
	}
	t.closer(bolt)
	b := &openedBolt{bolt: bolt, description: t.boltDescription(), clock: component.Clock{Now: time.Now()}}
	if b.description.State != nil {
		b.state = state{}
	}
	return b, nil
}

func (b *openedBolt) newTask(from string, s component.State) *task {
	return &task{bolt: b, from: from, state: s, streams: map[string]*event.Batch{}, emitted: map[event.Event]bool{}}
}

func (b *openedBolt) process(ctx context.Context, l *loan) ([]*event.Batch, error) {
	t := b.newTask(feeder, b.state)
	if b.state != nil {
		t.from = ""
	}
	if combiner, ok := b.bolt.(component.Combiner); ok && b.state != nil {
		before := b.newTask(feeder, nil)
		if err := before.run(ctx, l, combiner.Combine); err != nil {
			return nil, err
		}
		combined := before.streams[component.DefaultStream]
		if combined == nil {
			return nil, nil
		}
		l = &loan{Batch: combined, ids: make([]string, combined.Len())}
	}
	err := t.run(ctx, l, b.bolt.Process)
	return slices.Collect(maps.Values(t.streams)), err
}

func boltTakesTicks(t *trial) error {
	b, err := t.openBolt()
	if err != nil {
		return err
	}
	tick := func(after time.Duration, final bool) error {
		b.clock.Now, b.clock.Final = b.clock.Now.Add(after), final
		if s := b.description.State; s != nil && s.EventTime && after > 0 {
			b.clock.Watermark, b.clock.Latest = b.clock.Now, b.clock.Now
		}
		return t.call("Tick", func(ctx context.Context) error { return b.bolt.Tick(ctx, b.newTask("", b.state)) })
	}
	for i, after := range []time.Duration{0, time.Second, 24 * time.Hour} {
		if i > 0 {
			if _, err := t.process(b.process, t.ordinary(10)); err != nil {
				return err
			}
		}
		if err := tick(after, false); err != nil {
			return err
		}
	}
	return tick(0, true)
}

// task is the engine during one call of a bolt.
type task struct {
	bolt    *openedBolt
	from    string
	state   component.State
	streams map[string]*event.Batch
	emitted map[event.Event]bool
}

func (t *task) run(ctx context.Context, l *loan, process func(context.Context, *event.Batch, component.Task) error) error {
	l.Mark()
	if err := process(ctx, l.Batch, t); err != nil {
		return err
	}
	if err := l.checkFailures(l.Failures()); err != nil {
		return breach{err}
	}
	for _, f := range l.Failures() {
		if t.emitted[l.At(f.Index)] {
			return breachf("it has failed the event with index %d after emitting it", f.Index)
		}
	}
	for _, b := range t.streams {
		b.Sweep()
	}
	return nil
}

func (t *task) stream(name string) *event.Batch {
	if name != component.DefaultStream && !slices.Contains(t.bolt.description.Streams, name) {
		panic(fmt.Sprintf("the stream %q is not in the bolt's description", name))
	}
	if t.streams[name] == nil {
		t.streams[name] = new(event.Batch)
	}
	return t.streams[name]
}

func (t *task) Emit(stream string, e event.Event) event.Event {
	t.emitted[e] = true
	return t.stream(stream).Append(e)
}

func (t *task) Row(stream string) event.Event {
	b := t.stream(stream)
	b.Begin("conformance", "", t.bolt.clock.Now)
	e := b.Add(nil, 0, 0)
	e.SetRow()
	return e
}

func (t *task) From() (feeder, stream string) { return t.from, component.DefaultStream }
func (t *task) State() component.State        { return t.state }
func (t *task) Clock() component.Clock        { return t.bolt.clock }
