// Package repartition is the bolt that brings the events of each key to one runner.
package repartition

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/keys"
)

// Settings are the settings of a repartition.
type Settings struct {
	By []event.Path `yaml:"by" required:"true" help:"The fields that make the key. key and body are the event's own."`
}

// Definition defines the bolt.
func Definition() component.Definition {
	return component.DefineBolt("repartition", "Brings the events of each key to one runner, unchanged.",
		func(context.Context, *Settings, component.Env) (component.Bolt, error) { return bolt{}, nil })
}

// FieldUse returns the fields of the key.
func (s *Settings) FieldUse() component.FieldUse { return component.FieldUse{Reads: keys.Roots(s.By)} }

// DescribeBolt asks for state only to get the shuffle that comes with it.
func (s *Settings) DescribeBolt() component.BoltDescription {
	return component.BoltDescription{State: &component.StateDescription{By: s.By}}
}

type bolt struct{}

func (bolt) Process(_ context.Context, in *event.Batch, t component.Task) error {
	for i := range in.Len() {
		t.Emit(component.DefaultStream, in.At(i))
	}
	return nil
}

func (bolt) Tick(context.Context, component.Task) error { return nil }
