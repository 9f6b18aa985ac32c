// Package parse is the processor that turns text into typed fields, and finds the event's time in it.
package parse

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/subject"
	"github.com/millrace-io/millrace/processors/internal/timestamp"
)

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("parse", "Turns access logs, JSON, logfmt, CSV or text that follows a pattern into typed fields.", open)
}

// A format reads one kind of text.
type format interface {
	// parse sets the text's fields on e. It may have set some when it fails.
	parse(text []byte, e event.Event) error
	// names returns the fields that parse can set, or nil if they depend on the text.
	names() []string
}

// errNoData is a format's answer to a line that only lays a file out, such as a header.
var errNoData = errors.New("the line holds no data")

type processor struct {
	*Settings
	format  format
	times   *timestamp.Parser
	text    []byte
	staging event.Batch
	builder event.Builder
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Processor, error) {
	zone := time.UTC
	if s.Timezone != nil {
		zone = s.Timezone.Location()
	}
	times := timestamp.NewParser(s.TimeFormat, zone)
	f, err := s.newFormat(times)
	if err != nil {
		return nil, err
	}
	return &processor{Settings: s, format: f, times: times}, nil
}

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		switch err := p.parse(e); {
		case err == nil:
		case errors.Is(err, errNoData):
			e.Drop()
		default:
			e.Fail(err)
		}
	}
	return nil
}

func (p *processor) parse(e event.Event) error {
	text := e.Body()
	if p.Field == nil {
		e.SetParsed(true)
	} else {
		v, found := e.Lookup(*p.Field)
		if !found {
			return subject.Missing(e, *p.Field, "parse")
		}
		if v.Kind() != event.KindString {
			return fmt.Errorf("cannot parse the field %q: it is of kind %s, not string", p.Field, v.Kind())
		}
		text = v.Bytes()
	}
	if p.Target != nil {
		return p.parseUnderTarget(text, e)
	}
	return p.parseInto(text, e)
}

func (p *processor) parseInto(text []byte, e event.Event) error {
	if err := p.format.parse(text, e); err != nil {
		return err
	}
	return p.interpret(e)
}

// parseUnderTarget parses into an event of its own, where names mean what they do without a target,
// and then makes an object of that event's fields.
func (p *processor) parseUnderTarget(text []byte, e event.Event) error {
	p.staging.Reset()
	p.staging.Begin("", "", e.ReadTime())
	staged := p.staging.Add(nil, 0, 0)
	staged.SetTime(e.Time())

	if json, ok := p.format.(*jsonFormat); ok && json.First(text) != '{' && p.TimeField == nil {
		v, err := json.Value(text)
		if err != nil {
			return err
		}
		return e.Set(*p.Target, v)
	}
	if err := p.parseInto(text, staged); err != nil {
		return err
	}
	p.builder.Reset()
	p.builder.OpenObject()
	for name, v := range staged.Fields() {
		p.builder.Key(name)
		p.builder.Add(v)
	}
	e.SetTime(staged.Time())
	return e.Set(*p.Target, p.builder.Close())
}

// interpret applies time_field and types. The time comes first, so that it is read as it was logged.
func (p *processor) interpret(e event.Event) error {
	if p.TimeField != nil {
		v := e.Get(*p.TimeField)
		if v.IsNull() {
			return fmt.Errorf("the event has no field %q to take its time from", p.TimeField)
		}
		t, err := p.timeOf(v, e)
		if err != nil {
			return fmt.Errorf("field %q: %w", p.TimeField, err)
		}
		e.SetTime(t)
	}
	for i := range p.Types {
		path, to := p.Types[i].Key, p.Types[i].Value
		v := e.Get(path)
		if v.IsNull() || v.Kind() == event.Kind(to) {
			continue
		}
		v, err := p.convert(v, to, e)
		if err != nil {
			return fmt.Errorf("field %q: %w", path, err)
		}
		if err := e.Set(path, v); err != nil {
			return err
		}
	}
	return nil
}

// setNested falls back on a flat name, which the path finds just as well: host.name and source.ip are
// usual, where the agent's host and source are strings.
func setNested(e event.Event, field event.Path, v event.Value) {
	if e.Set(field, v) != nil {
		e.SetField([]byte(field.String()), v)
	}
}

// bareLine removes what a line keeps when it did not come from a file source: a byte order mark, and its ending.
func bareLine(text []byte) []byte {
	text = bytes.TrimPrefix(text, []byte("\ufeff"))
	return bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r"))
}

// syntaxError says what is wrong with the text, and at which byte, counted from 1.
func syntaxError(format string, at int, problem string) error {
	return fmt.Errorf("not %s: %s at byte %d", format, problem, at+1)
}
