// Package unwrap is the processor that takes apart a body with embedded headers.
package unwrap

import (
	"context"
	"fmt"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/jsontext"
	"github.com/millrace-io/millrace/internal/wire"
)

// Settings are the settings of an unwrap processor.
type Settings struct {
	Format string      `yaml:"format" required:"true" enum:"spring,spring-legacy,flume" help:"The wrapping: Spring Cloud Stream's embedded headers, those and their older form without a marker, or Flume's Avro event."`
	Target *event.Path `yaml:"target" help:"Put the headers in this field, as an object, instead of at the top level."`
}

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("unwrap", "Turns the headers that Spring Cloud Stream or Flume embed in a body into fields, and leaves the payload as the body.", open)
}

// FieldUse returns the body, and where the headers go.
func (s *Settings) FieldUse() component.FieldUse {
	headers := component.AnyField
	if s.Target != nil {
		headers = s.Target.Root()
	}
	return component.FieldUse{Reads: []string{"body"}, Writes: []string{"body", headers}}
}

type processor struct {
	*Settings
	json    jsontext.Reader
	builder event.Builder
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Processor, error) {
	return &processor{Settings: s}, nil
}

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		if err := p.unwrap(e); err != nil {
			e.Fail(err)
		}
	}
	return nil
}

func (p *processor) unwrap(e event.Event) error {
	in := wire.Cursor{Data: e.Body()}
	if len(in.Data) == 0 { // a tombstone
		return nil
	}
	p.builder.Reset()
	p.builder.OpenObject()
	var payload []byte
	var what string
	switch {
	case p.Format == "flume":
		payload, what = p.flume(&in, e), "a Flume Avro event"
	case in.Data[0] == springMarker:
		payload, what = p.spring(&in, e), "Spring Cloud Stream's embedded headers"
	case p.Format == "spring-legacy":
		payload, what = p.springLegacy(&in, e), "Spring Cloud Stream's old embedded headers"
	default:
		return nil // as in Spring, a body without the marker has no headers
	}
	if in.Err != nil {
		return fmt.Errorf("not %s: %w; check that every sender wraps its events in this format", what, in.Err)
	}
	e.SetBody(payload)
	e.SetParsed(false)
	if p.Target != nil {
		return e.Set(*p.Target, p.builder.Close())
	}
	return nil
}

func (p *processor) flume(in *wire.Cursor, e event.Event) (payload []byte) {
	payload = in.FlumeEvent(e, func(name []byte, v event.Value) { p.setHeader(e, name, v) })
	if left := len(in.Rest()); left > 0 {
		in.Fail("%d bytes follow the event", left)
	}
	return payload
}

func (p *processor) setHeader(e event.Event, name []byte, v event.Value) {
	if p.Target == nil {
		e.SetField(name, v)
		return
	}
	p.builder.Key(name)
	p.builder.Add(v)
}
