// Package discard is the sink that throws events away.
package discard

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Settings configure the sink, which has none.
type Settings struct{}

// FieldUse implements component.FieldUser.
func (*Settings) FieldUse() component.FieldUse { return component.FieldUse{} }

// Definition returns the sink's definition.
func Definition() component.Definition {
	return component.DefineSink("discard", "Confirms each event, and keeps none.", open)
}

func open(context.Context, *Settings, component.Env) (component.Sink, error) {
	return component.SinkFunc(func(context.Context, *event.Batch) error { return nil }), nil
}
