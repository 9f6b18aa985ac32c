// Package dedupe is the bolt that drops repeated events.
package dedupe

import (
	"context"
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/keys"
)

// Settings are the settings of a dedupe.
type Settings struct {
	By     []event.Path  `yaml:"by" help:"The fields that make two events the same. The default is the whole body. An event that has none of them always goes on."`
	Within time.Duration `yaml:"within" required:"true" min:"1ms" max:"87600h" help:"For how long after an event has gone on its repeats are dropped, by the clock."`
}

// Definition defines the bolt.
func Definition() component.Definition {
	return component.DefineBolt("dedupe", "Drops events whose key was seen a short time before.", open)
}

func (s *Settings) by() []event.Path {
	if len(s.By) == 0 {
		return []event.Path{event.Field("body")}
	}
	return s.By
}

// FieldUse returns the fields of the key.
func (s *Settings) FieldUse() component.FieldUse {
	return component.FieldUse{Reads: keys.Roots(s.by())}
}

// DescribeBolt has the engine forget the keys.
func (s *Settings) DescribeBolt() component.BoltDescription {
	d := &component.StateDescription{By: s.by(), Expiry: s.Within}
	if len(s.By) == 0 {
		d.Layout = "the whole body"
	}
	return component.BoltDescription{State: d}
}

// The state has each shortened key, with an empty value.
type bolt struct {
	by  []event.Path
	key []byte
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Bolt, error) {
	return &bolt{by: s.By}, nil
}

func (b *bolt) Process(_ context.Context, in *event.Batch, t component.Task) error {
	state := t.State()
	for i := range in.Len() {
		e := in.At(i)
		if b.identify(e) {
			if state.Get(b.key) != nil {
				e.Drop()
				continue
			}
			if err := state.Put(b.key, nil); err != nil {
				e.Fail(err)
				continue
			}
		}
		t.Emit(component.DefaultStream, e)
	}
	return nil
}

// identify sets key. It reports false for an event that has none, since two of those are not the same.
func (b *bolt) identify(e event.Event) bool {
	switch {
	case len(b.by) == 0: // not through ValueOf, which would prefer a field named body
		b.key = append(b.key[:0], e.Body()...)
	case slices.ContainsFunc(b.by, func(p event.Path) bool { return !component.ValueOf(e, p).IsNull() }):
		b.key = component.AppendKey(b.key[:0], e, b.by)
	default:
		return false
	}
	b.key = keys.Shorten(b.key)
	return true
}

func (*bolt) Tick(context.Context, component.Task) error { return nil }
