package flow

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/guard"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/state"
)

const tickTrouble = "its tick"

// A worker is one instance of a bolt or a processor, for one goroutine at a time. It implements component.Task.
type worker struct {
	graph   *Graph
	part    *monitor.Part
	stage   delivery.Stage
	bolt    component.Bolt // nil for a processor
	streams streams
	order   []string // of the streams
	letters *delivery.DeadLetters

	// These are for a bolt with state.
	store    *state.Store
	log      string // of its rows
	combined bool   // its input was counted before the shuffle

	// These are for the current call.
	unit    *Unit
	from    string // the stream
	clock   component.Clock
	emitted map[string]*event.Batch
	inRows  map[string]bool // the batch's last run is one of rows
	passed  *event.Batch
}

// processFunc is a component.Processor.
type processFunc func(context.Context, *event.Batch) error

func (f processFunc) Process(ctx context.Context, b *event.Batch) error { return f(ctx, b) }

// newBareWorker returns a worker with no instance.
func (g *Graph) newBareWorker(b config.Bolt, to streams) *worker {
	w := &worker{
		graph: g, part: g.Monitor.Part(monitor.Bolt, b.Name), streams: to, log: b.Name,
		order: append([]string{component.DefaultStream}, b.Streams...), emitted: map[string]*event.Batch{}, inRows: map[string]bool{},
	}
	w.stage.Policy, w.letters = delivery.Policy{OnError: b.OnError, Part: w.part}, g.DeadLetters
	if g.DeadLetters.Channel == nil {
		w.letters = &delivery.DeadLetters{
			Place: g.DeadLetters.Place, MaxBytes: g.DeadLetters.MaxBytes,
			Hold: func(letters *event.Batch) { w.unit.hold([]string{DeadLetters}, letters) },
		}
	}
	return w
}

func (g *Graph) newWorker(ctx context.Context, b config.Bolt, i int, to streams) (*worker, error) {
	w := g.newBareWorker(b, to)
	env := g.Env(w.part)
	env.Place = g.placeOf(b, i)
	err := guard.Call(func() (err error) {
		if b.Definition.Kind == component.KindProcessor {
			w.stage.Processor, err = component.Open[component.Processor](ctx, b.Configured, env)
		} else if w.bolt, err = component.Open[component.Bolt](ctx, b.Configured, env); err == nil {
			w.drive(w.bolt.Process)
		}
		return err
	})
	if err != nil {
		return nil, w.stage.Blame(err)
	}
	return w, nil
}

// drive has the stage call one of the bolt's methods.
func (w *worker) drive(method func(context.Context, *event.Batch, component.Task) error) {
	w.stage.Undo = w.undo
	w.stage.Passed = func(e event.Event) {
		if w.passed == nil {
			w.passed = w.graph.Pool.Get()
		}
		w.passed.Append(e)
	}
	w.stage.Processor = processFunc(func(ctx context.Context, b *event.Batch) error {
		w.begin()
		return method(ctx, b, w)
	})
}

func (w *worker) close() {
	var instance any = w.stage.Processor
	if w.bolt != nil {
		instance = w.bolt
	}
	if closer, ok := instance.(component.Closer); ok {
		delivery.CloseComponent(closer, w.part)
	}
}

func (w *worker) begin() {
	w.clock.Now = w.graph.Now()
	for _, b := range w.emitted {
		b.Mark()
	}
	if w.store != nil {
		w.store.Begin(w.clock.Now)
	}
}

func (w *worker) undo() {
	for _, b := range w.emitted {
		b.Rollback()
	}
	if clear(w.inRows); w.store != nil {
		w.store.Undo()
	}
}

func (w *worker) call(u *Unit, work func() error) error {
	if w.unit, w.stage.DeadLetters = u, w.letters; u.wanted&mainBranch == 0 {
		w.stage.DeadLetters = &delivery.DeadLetters{Place: w.letters.Place, Hold: w.graph.Pool.Put} // they have been written before
	}
	w.graph.calls.Store(w, time.Now())
	defer w.graph.calls.Delete(w)
	return work()
}

// Working names the bolts that are in a call which has taken so long already.
func (g *Graph) Working(longer time.Duration) (bolts []string) {
	for w, since := range g.calls.Range {
		if time.Since(since.(time.Time)) >= longer {
			bolts = append(bolts, w.(*worker).part.Name)
		}
	}
	slices.Sort(bolts)
	return slices.Compact(bolts)
}

// process takes a batch over, and sends on what comes of it.
func (w *worker) process(u *Unit, b *event.Batch) error {
	if w.bolt == nil {
		if err := w.call(u, func() error { return w.stage.Run(u.ctx, b) }); err != nil {
			return err
		}
		w.part.Step()
		return w.graph.emit(u, w.streams[component.DefaultStream], b)
	}
	if err := w.consume(u, b); err != nil {
		return err
	}
	return w.sendOn(u)
}

// consume takes a batch over, and shows it to the bolt.
func (w *worker) consume(u *Unit, b *event.Batch) error {
	if !w.combined {
		w.part.In.AddBatch(b)
	}
	if err := w.call(u, func() error { return w.stage.Apply(u.ctx, b) }); err != nil {
		w.discard()
		return err
	}
	w.graph.Pool.Put(b)
	w.part.Step()
	return nil
}

// tick reports false if the bolt has failed. That is undone and reported, and is left to the next tick.
func (w *worker) tick(u *Unit) (ok bool, err error) {
	w.from = ""
	w.begin()
	switch err := w.call(u, func() error { return guard.Call(func() error { return w.bolt.Tick(u.ctx, w) }) }); {
	case u.ctx.Err() != nil:
		w.discard()
		return false, u.ctx.Err()
	case err != nil:
		w.undo()
		w.discard()
		w.part.Trouble(tickTrouble, fmt.Errorf("%w; retrying until it works", err))
		return false, nil
	}
	w.part.Recovered(tickTrouble)
	return true, w.sendOn(u)
}

func (w *worker) discard() {
	clear(w.emitted)
	clear(w.inRows)
	w.passed = nil
}

// take returns what the bolt has emitted on a stream, or nil.
func (w *worker) take(stream string) *event.Batch {
	b := w.emitted[stream]
	if b != nil {
		b.Sweep()
		delete(w.emitted, stream)
		delete(w.inRows, stream)
	}
	return b
}

func (w *worker) sendOn(u *Unit) error {
	defer w.discard()
	for _, name := range w.order {
		if err := w.send(u, name, w.take(name)); err != nil {
			return err
		}
	}
	return w.send(u, component.DefaultStream, w.passed)
}

func (w *worker) send(u *Unit, name string, b *event.Batch) error {
	if b == nil {
		return nil
	}
	to := w.streams[name]
	if to.copies(allBranches) == 0 {
		w.part.Dropped.AddBatch(b)
	} else {
		w.part.Out.AddBatch(b)
	}
	return w.graph.emit(u, to, b)
}

func (w *worker) output(stream string) *event.Batch {
	b := w.emitted[stream]
	if b == nil {
		if w.streams[stream] == nil {
			panic(fmt.Sprintf("the bolt has not declared the stream %q", stream))
		}
		b = w.graph.Pool.Get()
		w.emitted[stream] = b
	}
	return b
}

func (w *worker) Emit(stream string, e event.Event) event.Event {
	if len(w.inRows) > 0 {
		delete(w.inRows, stream)
	}
	return w.output(stream).Append(e)
}

func (w *worker) Row(stream string) event.Event {
	b := w.output(stream)
	if !w.inRows[stream] {
		w.inRows[stream] = true
		b.Begin(w.log, "", w.clock.Now)
	}
	row := b.Add(nil, 0, 0)
	row.SetRow()
	return row
}

func (w *worker) From() (feeder, stream string) {
	feeder, stream, _ = strings.Cut(w.from, ".")
	return feeder, stream
}

func (w *worker) State() component.State {
	if w.store == nil {
		return nil
	}
	return w.store
}

func (w *worker) Clock() component.Clock { return w.clock }
