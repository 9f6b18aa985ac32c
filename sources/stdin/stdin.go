// Package stdin is the source that reads lines from the agent's standard input.
package stdin

import (
	"context"
	"fmt"
	"syscall"

	"golang.org/x/term"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/stream"
)

// Settings configure the source.
type Settings struct {
	framing.Limit `yaml:",inline"`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("stdin", "Reads lines from the agent's standard input, and ends when that does.", open)
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Claims: []string{"standard input"}}
}

type source struct{ stream.Lines }

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	return &source{stream.Lines{Env: env, Limit: s.Limit}}, nil
}

func (s *source) Run(ctx context.Context, in component.Intake) error {
	if err := ctx.Err(); err != nil {
		return err // the input is left for the source that runs in this one's place
	}
	if term.IsTerminal(syscall.Stdin) {
		s.Env.Log.Info().Msg("reading from the terminal; Ctrl-D ends it")
	}
	r, err := stream.NewReader(ctx, syscall.Stdin)
	if err == nil {
		defer r.Close()
		err = s.Send(ctx, in, r)
	}
	if err != nil {
		return fmt.Errorf("read standard input: %w", err)
	}
	if ctx.Err() == nil {
		s.Env.Log.Info().Msg("standard input has ended")
	}
	return ctx.Err()
}
