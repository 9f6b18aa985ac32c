// Package replace is the processor that replaces text in an event, and masks what must not leave the host.
package replace

import (
	"context"
	"fmt"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/subject"
	"github.com/millrace-io/millrace/processors/replace/internal/secrets"
)

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("replace", "Replaces text or the matches of a pattern, or masks e-mail addresses, card numbers and tokens.", open)
}

type processor struct {
	*Settings
	editor editor
	masker *secrets.Masker // nil for a pattern or a text

	// These hold what is made for one event. They are only appended to, so that all of it stays valid.
	texts   []byte
	builder event.Builder
	edits   []edit

	number  []byte
	tooLong bool
}

// An edit is a top-level field to set, once the fields have all been read.
type edit struct {
	oldName, name []byte
	value         event.Value
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Processor, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	p := &processor{Settings: s, texts: []byte{}} // never nil, which as a key means none
	switch {
	case s.Pattern != "":
		p.editor = regexEditor(s.Pattern, []byte(*s.With), s.Adjacent)
	case s.Text != "":
		p.editor = literalEditor([]byte(s.Text), []byte(*s.With))
	default:
		p.masker = secrets.NewMasker(s.Mask, s.With)
		p.editor = p.masker.Append
	}
	return p, nil
}

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		if err := p.replace(e); err != nil {
			e.Fail(err)
		}
	}
	return nil
}

func (p *processor) replace(e event.Event) error {
	p.texts, p.tooLong = p.texts[:0], false
	p.builder.Reset()
	var err error
	switch {
	case p.masker != nil:
		err = p.mask(e)
	case len(p.Fields) > 0:
		err = p.editListed(e)
	default:
		p.editAll(e)
	}
	if p.tooLong {
		return fmt.Errorf("a text would grow by more than %d MiB: match less, or shorten with", maxGrowth>>20)
	}
	return err
}

// mask looks at all of the event before it edits any, because one part may show that a text in another
// is a secret: the field password, for a column of the body.
func (p *processor) mask(e event.Event) error {
	defer p.masker.Forget()
	found := p.masker.Look(e.Body())
	found = p.masker.Look(e.Key()) || found
	for name, v := range e.Fields() {
		if !p.spares(name) {
			found = p.lookAt(name, v, false) || found
		}
	}
	if err := p.masker.Err(); err != nil || !found {
		return err
	}
	p.editAll(e)
	return p.masker.Err()
}

func (p *processor) spares(field []byte) bool {
	return slices.ContainsFunc(p.Except, func(name string) bool { return name == string(field) })
}

func (p *processor) editListed(e event.Event) error {
	for _, field := range p.Fields {
		switch {
		case subject.IsBody(e, field):
			p.editBody(e)
		case field.String() == "key":
			p.editKey(e)
		default:
			if v, changed := p.value(e.Get(field), false); changed {
				if err := e.Set(field, v); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

func (p *processor) editAll(e event.Event) {
	p.editBody(e)
	p.editKey(e)
	for oldName, old := range e.Fields() {
		if p.spares(oldName) {
			continue
		}
		name, renamed := p.name(oldName)
		if v, changed := p.value(old, p.isSecret(oldName)); changed || renamed {
			p.edits = append(p.edits, edit{oldName, name, v})
		}
	}
	for _, edit := range p.edits {
		if string(edit.name) != string(edit.oldName) {
			e.Delete(event.Field(string(edit.oldName)))
		}
		e.SetField(edit.name, edit.value)
	}
	clear(p.edits)
	p.edits = p.edits[:0]
}

func (p *processor) editBody(e event.Event) {
	if body, changed := p.text(e.Body()); changed {
		e.SetBody(body)
	}
}

func (p *processor) editKey(e event.Event) {
	if e.Key() == nil {
		return
	}
	if key, changed := p.text(e.Key()); changed {
		e.SetKey(key)
	}
}

func (p *processor) text(text []byte) (_ []byte, changed bool) {
	start := len(p.texts)
	if p.texts, changed = p.editor(p.texts, text); !changed {
		return text, false
	}
	p.tooLong = p.tooLong || len(p.texts)-start > len(text)+maxGrowth
	return p.texts[start:], true
}
