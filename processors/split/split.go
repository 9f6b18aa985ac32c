// Package split is the processor that makes many events of one.
package split

import (
	"bytes"
	"context"
	"errors"
	"fmt"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/jsontext"
	"github.com/millrace-io/millrace/processors/internal/subject"
)

const (
	maxParts = 10_000
	// maxRepeated bounds the bytes that an event's parts have in common, counted once for each part.
	maxRepeated = 16 << 20
	// maxGrowth bounds the memory that all parts add to one batch.
	maxGrowth = 128 << 20
	// fieldCost is about what a field takes besides its name and its value.
	fieldCost = 24
)

// Settings are the settings of a split processor.
type Settings struct {
	By         string      `yaml:"by" enum:"lines,items" help:"Make an event of each line, or of each item of a list or a JSON array. Give either by or separator."`
	Separator  string      `yaml:"separator" help:"Make an event of each piece between two of this text."`
	Field      *event.Path `yaml:"field" help:"Split this field instead of the body. In each part it holds one piece."`
	IndexField *event.Path `yaml:"index_field" help:"Set this field to each part's number, from 0."`
}

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("split", "Makes many events of one: by lines, at a separator, or of the items of a list.", open)
}

// Validate checks that there is one way to split.
func (s *Settings) Validate() error {
	switch {
	case s.By == "" && s.Separator == "":
		return component.Invalid("by", "split needs by: lines, by: items, or a separator")
	case s.By != "" && s.Separator != "":
		return component.Invalid("separator", "give by or separator, not both")
	case s.Field != nil && s.IndexField != nil && s.Field.String() == s.IndexField.String():
		return component.Invalid("index_field", "it would overwrite the piece in %s: choose another name", s.Field)
	}
	return nil
}

// FieldUse returns what is split, and what the parts differ in.
func (s *Settings) FieldUse() component.FieldUse {
	use := component.FieldUse{Reads: []string{"body"}, Writes: []string{"body"}}
	if s.Field != nil {
		use.Reads[0], use.Writes = s.Field.Root(), append(use.Writes, s.Field.Root())
	}
	if s.IndexField != nil {
		use.Writes = append(use.Writes, s.IndexField.Root())
	}
	return use
}

type processor struct {
	*Settings
	separator []byte
	pieces    []event.Value
	json      jsontext.Reader
	text      []byte
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Processor, error) {
	p := &processor{Settings: s, separator: []byte(s.Separator)}
	if s.By == "lines" {
		p.separator = []byte("\n")
	}
	return p, s.Validate()
}

var errBatchFull = fmt.Errorf("the events that were read with it have made over %d MiB of parts: drop fields with select first", maxGrowth>>20)

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	limit := b.Size() + maxGrowth
	for i := range b.Len() {
		e := b.At(i)
		if b.Size() > limit {
			e.Fail(errBatchFull)
		} else if err := p.split(e); err != nil {
			e.Fail(err)
		}
		clear(p.pieces)
		p.pieces = p.pieces[:0]
	}
	return nil
}

func (p *processor) split(e event.Event) error {
	whole := event.Bytes(e.Body())
	if p.Field != nil {
		var found bool
		if whole, found = e.Lookup(*p.Field); !found {
			return subject.Missing(e, *p.Field, "split")
		}
	}
	if err := p.cut(whole); err != nil || len(p.pieces) == 0 {
		return err
	}

	// What is split goes first, or each part would have a copy of all of it. A parsed body has it too.
	newBody := p.Field == nil || e.Parsed()
	if newBody {
		e.SetBody(nil)
	}
	if p.Field == nil {
		e.SetParsed(false)
	} else if err := e.Set(*p.Field, event.Value{}); err != nil {
		return err
	}
	if size := p.sizeOf(e); size > maxRepeated/len(p.pieces) && len(p.pieces) > 1 {
		return fmt.Errorf("its %d parts would each repeat %d bytes, over %d MiB in all: drop large fields with select first", len(p.pieces), size, maxRepeated>>20)
	}

	origin := e.Origin()
	for i, piece := range p.pieces {
		part := e.AddPart(share(origin, i, len(p.pieces)))
		if newBody {
			part.SetBody(p.textOf(piece))
		}
		if err := errors.Join(set(part, p.Field, piece), set(part, p.IndexField, event.Int(int64(i)))); err != nil {
			return err
		}
	}
	e.Drop()
	return nil
}

func set(e event.Event, field *event.Path, v event.Value) error {
	if field == nil {
		return nil
	}
	return e.Set(*field, v)
}

// share divides an origin evenly among n parts. One that is too short, such as a Kafka offset, is
// left whole to each.
func share(o event.Origin, i, n int) (start, end int64) {
	width := (o.End - o.Start) / int64(n)
	switch start = o.Start + int64(i)*width; {
	case width <= 0:
		return o.Start, o.End
	case i == n-1:
		return start, o.End
	}
	return start, start + width
}

// textOf lends the value's text until the next call.
func (p *processor) textOf(v event.Value) []byte {
	if v.Kind() == event.KindString {
		return v.Bytes()
	}
	p.text = v.AppendJSON(p.text[:0])
	return p.text
}

func (p *processor) sizeOf(e event.Event) int {
	size := len(e.Body()) + len(e.Key())
	for name, v := range e.Fields() {
		if size += fieldCost + len(name); v.Kind() >= event.KindString {
			size += len(p.textOf(v))
		}
	}
	return size
}

// cut finds the pieces. Null and empty text have none.
func (p *processor) cut(whole event.Value) error {
	text := bytes.TrimPrefix(whole.Bytes(), []byte("\ufeff"))
	switch kind := whole.Kind(); {
	case kind == event.KindList && p.By == "items":
		for _, item := range whole.Items() {
			if err := p.add(item); err != nil {
				return err
			}
		}
		return nil
	case kind == event.KindList:
		return fmt.Errorf("the field %q is a list: split it with by: items", p.Field)
	case kind != event.KindString && kind != event.KindNull:
		return fmt.Errorf("cannot split the field %q: it is of kind %s", p.Field, kind)
	case p.By == "items" && len(text) > 0:
		return p.json.Items(text, p.addItem)
	}
	for len(text) > 0 {
		var piece []byte
		if piece, text, _ = bytes.Cut(text, p.separator); p.By == "lines" {
			piece = bytes.TrimSuffix(piece, []byte("\r"))
		}
		if len(piece) == 0 {
			continue
		}
		if err := p.add(event.Bytes(piece)); err != nil {
			return err
		}
	}
	return nil
}

// addItem gives a body an item as it was written, but a string without its quotes.
func (p *processor) addItem(text []byte, v event.Value) error {
	if p.Field == nil && text[0] != '"' {
		v = event.Bytes(text)
	}
	return p.add(v)
}

func (p *processor) add(piece event.Value) error {
	if len(p.pieces) == maxParts {
		return fmt.Errorf("it has more than %d parts: have its sender write smaller events", maxParts)
	}
	p.pieces = append(p.pieces, piece)
	return nil
}
