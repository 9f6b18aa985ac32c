package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

// worker is what a processor and a bolt have in common.
type worker struct {
	*instance
	decoded event.Batch
}

// exchange makes a request about a batch, which may be nil, and has apply see to the result's outputs.
func (w *worker) exchange(ctx context.Context, req *wire.Request, b *event.Batch, apply func(*wire.Result) error) error {
	if err := w.revive(ctx); err != nil {
		return err
	}
	r, err := w.session.call(ctx, req)
	if err != nil {
		return err
	}
	events := 0
	if b != nil {
		events = b.Len()
	}
	failures, err := r.Failed(events)
	if err == nil {
		err = apply(r)
	}
	if err != nil {
		return w.session.expel(err)
	}
	for _, f := range failures {
		b.At(f.Index).Fail(f.Err)
	}
	return nil
}

func (w *worker) decode(out *wire.Output) error {
	w.decoded.Reset()
	if err := out.GetBatch().AppendTo(&w.decoded); err != nil {
		return fmt.Errorf("a batch is faulty: %w", err)
	}
	return nil
}

type processor struct{ worker }

func openProcessor(ctx context.Context, s *Settings, env component.Env) (component.Processor, error) {
	in, err := newInstance(ctx, s, env)
	return &processor{worker{instance: in}}, err
}

func (p *processor) Process(ctx context.Context, b *event.Batch) error {
	req := &wire.Request{What: &wire.Request_Work{Work: &wire.Work{Batch: p.encoder.Encode(b)}}}
	return p.exchange(ctx, req, b, func(r *wire.Result) error {
		events := b.Len()
		for i := range events {
			b.At(i).Drop()
		}
		if len(r.Outputs) == 0 {
			return nil
		}
		sources := r.Outputs[0].GetSources()
		if err := p.decode(r.Outputs[0]); err != nil {
			return err
		}
		if len(r.Outputs) > 1 || len(sources) != p.decoded.Len() || len(sources) > 0 && uint64(slices.Max(sources)) >= uint64(events) {
			return errors.New("a processor has one output, and the sources in that name an event of the input for each of its own")
		}
		for i, source := range sources {
			become(b.At(int(source)), p.decoded.At(i))
		}
		return nil
	})
}

// become gives an event a part that is like another.
func become(whole, like event.Event) {
	e := whole.AddPart(like.Origin().Start, like.Origin().End)
	e.SetBody(like.Body())
	e.SetKey(like.Key())
	e.SetTime(like.Time())
	if e.SetParsed(like.Parsed()); like.IsRow() {
		e.SetRow()
	}
	e.ClearFields()
	for name, v := range like.Fields() {
		e.SetField(name, v)
	}
}

type bolt struct {
	worker
	streams []string
}

func openBolt(ctx context.Context, s *Settings, env component.Env) (component.Bolt, error) {
	in, err := newInstance(ctx, s, env)
	return &bolt{worker{instance: in}, append([]string{component.DefaultStream}, s.DescribeBolt().Streams...)}, err
}

func workFor(t component.Task) *wire.Work {
	w := &wire.Work{Now: t.Clock().Now.UnixNano(), Final: t.Clock().Final}
	w.Feeder, w.Stream = t.From()
	return w
}

func (p *bolt) Process(ctx context.Context, in *event.Batch, t component.Task) error {
	work := workFor(t)
	work.Batch = p.encoder.Encode(in)
	return p.exchange(ctx, &wire.Request{What: &wire.Request_Work{Work: work}}, in, func(r *wire.Result) error {
		for _, i := range r.Dropped {
			if uint64(i) >= uint64(in.Len()) {
				return fmt.Errorf("it drops the event %d of %d", i, in.Len())
			}
			in.At(int(i)).Drop()
		}
		return p.emit(r, t)
	})
}

func (p *bolt) Tick(ctx context.Context, t component.Task) error {
	return p.exchange(ctx, &wire.Request{What: &wire.Request_Tick{Tick: workFor(t)}}, nil, func(r *wire.Result) error { return p.emit(r, t) })
}

func (p *bolt) emit(r *wire.Result, t component.Task) error {
	for _, out := range r.Outputs {
		if !slices.Contains(p.streams, out.GetStream()) {
			return fmt.Errorf("it emits on the stream %q, which it has not declared", out.GetStream())
		}
		if err := p.decode(out); err != nil {
			return err
		}
		for i := range p.decoded.Len() {
			t.Emit(out.GetStream(), p.decoded.At(i))
		}
	}
	return nil
}
