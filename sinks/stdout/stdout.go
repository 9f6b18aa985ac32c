// Package stdout is the sink that prints events.
package stdout

import (
	"context"
	"fmt"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Settings configure the sink.
type Settings struct {
	Encoding component.Encoding `yaml:"encoding" default:"raw" enum:"raw,json" help:"raw is the body; json is the fields and the time."`
}

// FieldUse implements component.FieldUser.
func (s *Settings) FieldUse() component.FieldUse {
	return component.FieldUse{Reads: s.Encoding.Reads()}
}

// Definition returns the sink's definition.
func Definition() component.Definition {
	return component.DefineSink("stdout", "Prints each event on standard output, followed by a newline.", open)
}

func open(_ context.Context, s *Settings, env component.Env) (component.Sink, error) {
	var text []byte
	return component.SinkFunc(func(ctx context.Context, b *event.Batch) error {
		text = text[:0]
		for i := range b.Len() {
			text = append(s.Encoding.Append(text, b.At(i)), '\n')
		}
		// A write to a full pipe cannot be interrupted, only left behind. After an error the sink is not used again.
		written := make(chan error, 1)
		go func() {
			_, err := env.Stdout.Write(text)
			written <- err
		}()
		select {
		case err := <-written:
			if err != nil {
				return fmt.Errorf("print events: %w", err)
			}
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}), nil
}
