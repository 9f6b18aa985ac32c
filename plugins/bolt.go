package plugins

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/guard"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

func (c *call) runProcessor(p component.Processor) {
	var encoder wire.Encoder
	for r := range c.requests {
		b := r.batch
		if b == nil {
			c.answer(resultOf(errUnfit))
			continue
		}
		b.Mark()
		result := resultOf(guard.Call(func() error { return p.Process(c.ctx, b) }))
		if result.Error == "" {
			result.Failures = wire.FailuresOf(b.Failures())
			kept, sources := survivors(b)
			result.Outputs = []*wire.Output{{Batch: encoder.EncodeEvents(kept), Sources: sources}}
		}
		c.answer(result)
		c.recycle(b)
	}
}

// survivors returns the events that go on, and for each the index of the one that it was made of.
func survivors(b *event.Batch) (kept []event.Event, sources []uint32) {
	failed := map[int]bool{}
	for _, f := range b.Failures() {
		failed[f.Index] = true
	}
	for i := range b.Len() {
		if e := b.At(i); !e.Dropped() && !failed[e.Whole().Index()] {
			kept, sources = append(kept, e), append(sources, uint32(e.Whole().Index()))
		}
	}
	return kept, sources
}

// task implements component.Task.
type task struct {
	work    *wire.Work
	streams []string
	outputs []output
}

type output struct {
	batch   event.Batch
	inRows  bool // its last run is one of rows
	encoder wire.Encoder
}

func (c *call) runBolt(bolt component.Bolt, settings any) {
	t := &task{streams: []string{component.DefaultStream}}
	if describer, ok := settings.(component.BoltDescriber); ok {
		t.streams = append(t.streams, describer.DescribeBolt().Streams...)
	}
	t.outputs = make([]output, len(t.streams))
	for r := range c.requests {
		var result *wire.Result
		if t.work = r.GetTick(); t.work != nil {
			result = resultOf(guard.Call(func() error { return bolt.Tick(c.ctx, t) }))
		} else if t.work = r.GetWork(); t.work != nil {
			result = c.process(bolt, r.batch, t)
		} else {
			result = resultOf(errUnfit)
		}
		for i, name := range t.streams {
			out := &t.outputs[i]
			if out.batch.Sweep(); out.batch.Len() > 0 && result.Error == "" {
				result.Outputs = append(result.Outputs, &wire.Output{Stream: name, Batch: out.encoder.Encode(&out.batch)})
			}
		}
		c.answer(result)
		for i := range t.outputs {
			t.outputs[i].batch.Reset()
			t.outputs[i].inRows = false
		}
	}
}

func (c *call) process(bolt component.Bolt, b *event.Batch, t *task) *wire.Result {
	defer c.recycle(b)
	events := b.Len()
	b.Mark()
	result := resultOf(guard.Call(func() error { return bolt.Process(c.ctx, b, t) }))
	result.Failures = wire.FailuresOf(b.Failures())
	for i := range events {
		if b.At(i).Dropped() {
			result.Dropped = append(result.Dropped, uint32(i))
		}
	}
	return result
}

func (t *task) output(stream string) *output {
	i := slices.Index(t.streams, stream)
	if i < 0 {
		panic(fmt.Sprintf("the bolt has not declared the stream %q", stream))
	}
	return &t.outputs[i]
}

func (t *task) Emit(stream string, e event.Event) event.Event {
	out := t.output(stream)
	out.inRows = false
	return out.batch.Append(e)
}

func (t *task) Row(stream string) event.Event {
	out := t.output(stream)
	if !out.inRows {
		out.inRows = true
		out.batch.Begin("", "", t.Clock().Now)
	}
	row := out.batch.Add(nil, 0, 0)
	row.SetRow()
	return row
}

func (t *task) From() (feeder, stream string) { return t.work.Feeder, t.work.Stream }
func (*task) State() component.State          { return nil }

func (t *task) Clock() component.Clock {
	return component.Clock{Now: time.Unix(0, t.work.Now), Final: t.work.Final}
}
