// Package set is the processor that gives values to fields, and to an event's body, key and time.
package set

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/component/expression"
	"github.com/millrace-io/millrace/event"
)

// Settings are the settings of a set processor.
type Settings struct {
	Defaults component.Mapping[event.Path, any]                   `yaml:"defaults" help:"Fields and the constants to give them in events that lack them. They are set first, and body, key and time are plain fields here."`
	Values   component.Mapping[event.Path, any]                   `yaml:"values" help:"Fields and the constants to give them, such as env: prod. They are set before those under fields."`
	Fields   component.Mapping[event.Path, expression.Expression] `yaml:"fields" help:"Fields and the expressions that compute them, in order: later ones see earlier ones. The names body, key and time set the event's own parts."`
}

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("set", "Sets fields, or the body, key or time, to constants or to the results of expressions.", open)
}

// Validate checks that something is set, and that each constant fits its place.
func (s *Settings) Validate() error {
	if len(s.Defaults)+len(s.Values)+len(s.Fields) == 0 {
		return component.Invalid("fields", "set needs fields (expressions) or values (constants)")
	}
	var errs []error
	for _, entry := range s.Values {
		if _, err := constantFor(entry.Key, entry.Value); err != nil {
			errs = append(errs, component.Invalid("values", "%s: %w", entry.Key, err))
		}
	}
	for _, entry := range s.Defaults {
		name := entry.Key.String()
		ownPart := name == "body" || name == "key" || name == "time" // under values, and so another thing
		if !ownPart && slices.ContainsFunc(s.Values, func(v component.Entry[event.Path, any]) bool { return v.Key.String() == name }) {
			errs = append(errs, component.Invalid("defaults", "%s is under values too, which always overwrites it: remove one of the two", name))
		}
	}
	return errors.Join(errs...)
}

// FieldUse returns what the expressions read, and the fields that are set.
func (s *Settings) FieldUse() component.FieldUse {
	var use component.FieldUse
	for _, entry := range slices.Concat(s.Defaults, s.Values) {
		use.Writes = append(use.Writes, entry.Key.Root())
	}
	for _, entry := range s.Fields {
		use.Reads = append(use.Reads, entry.Value.Reads()...)
		use.Writes = append(use.Writes, entry.Key.Root())
	}
	return use
}

type assignment struct {
	target    event.Path
	computed  *expression.Evaluator // nil for a constant
	constant  event.Value
	isDefault bool
}

type processor struct {
	assignments []assignment
	text        []byte
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Processor, error) {
	p := &processor{text: []byte{}} // never nil, which as a key means none
	for i, entry := range slices.Concat(s.Defaults, s.Values) {
		isDefault, target := i < len(s.Defaults), entry.Key
		if isDefault {
			target = event.Path{} // a field takes any constant, whatever its name
		}
		v, err := constantFor(target, entry.Value)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", entry.Key, err)
		}
		p.assignments = append(p.assignments, assignment{target: entry.Key, constant: v, isDefault: isDefault})
	}
	for _, entry := range s.Fields {
		p.assignments = append(p.assignments, assignment{target: entry.Key, computed: entry.Value.NewEvaluator()})
	}
	return p, nil
}

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		for j := range p.assignments {
			if err := p.apply(&p.assignments[j], e); err != nil {
				e.Fail(err)
				break
			}
		}
	}
	return nil
}

func (p *processor) apply(a *assignment, e event.Event) (err error) {
	if a.isDefault {
		if _, has := e.Lookup(a.target); has {
			return nil
		}
		return e.Set(a.target, a.constant)
	}
	v := a.constant
	if a.computed != nil {
		if v, err = a.computed.Value(e); err != nil {
			return fmt.Errorf("cannot set %s: %w", a.target, err)
		}
	}
	switch a.target.String() {
	case "body":
		if v.IsNull() {
			return errors.New("cannot set body to null: add ?? body to keep it when a field is missing")
		}
		e.SetBody(p.asText(v))
		// The fields do not stand for the new body, which the JSON encoding would otherwise leave out.
		e.SetParsed(false)
	case "key":
		if v.IsNull() {
			e.SetKey(nil)
		} else {
			e.SetKey(p.asText(v))
		}
	case "time":
		if v.Kind() != event.KindTime {
			return fmt.Errorf("cannot set time to a value of kind %s: use date(), or parse's time_field", v.Kind())
		}
		e.SetTime(v.Time())
	default:
		return e.Set(a.target, v)
	}
	return nil
}

func (p *processor) asText(v event.Value) []byte {
	if text := v.Bytes(); len(text) > 0 {
		return text // a part of the batch is shared, not copied
	}
	p.text = v.AppendTo(p.text[:0])
	return p.text
}
