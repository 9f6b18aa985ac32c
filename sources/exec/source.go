package exec

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/child"
	"github.com/millrace-io/millrace/sources/internal/stream"
)

const (
	longestDelay = time.Minute
	// healthyAfter is how long a run must last for earlier failures to be forgotten.
	healthyAfter = 10 * time.Second

	trouble = "the command"
)

type source struct {
	*Settings
	stream.Lines
	args []string // never logged, as they may hold a secret
}

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	args := s.Command
	if s.Shell != "" {
		args = []string{"/bin/sh", "-c", s.Shell}
	}
	if info, err := os.Stat(s.Dir); err != nil || !info.IsDir() {
		return nil, fmt.Errorf("dir: %s is not a folder that the agent can enter", s.Dir)
	}
	program := args[0]
	if strings.Contains(program, "/") && !filepath.IsAbs(program) {
		program = filepath.Join(s.Dir, program)
	}
	if _, err := exec.LookPath(program); err != nil {
		if name, _, several := strings.Cut(args[0], " "); several && len(args) == 1 {
			return nil, fmt.Errorf("no shell splits the command %s... into words: %s", name, listOrShell)
		}
		return nil, fmt.Errorf("cannot run %s: %w; install it, or give its whole path", args[0], errors.Unwrap(err))
	}
	return &source{s, stream.Lines{Env: env, Limit: s.Limit}, args}, nil
}

func (s *source) Run(ctx context.Context, in component.Intake) error {
	var delay time.Duration // after the latest failure, or 0
	for {
		started := time.Now()
		err := s.runOnce(ctx, in)
		if time.Since(started) >= healthyAfter {
			delay = 0
		}
		switch {
		case ctx.Err() != nil:
			return ctx.Err()
		case errors.Is(err, stream.ErrRefused):
			return err
		case s.Env.Once:
			return failOnceDelivered(ctx, in, err)
		case err == nil:
			s.Env.Report.Recovered(trouble)
			if delay = 0; s.Restart != "always" {
				s.Env.Log.Info().Msgf("%s has ended", s.args[0])
				return nil
			}
		case s.Restart == "never":
			s.Env.Report.Trouble(trouble, fmt.Errorf("%w; it is not run again, as restart is never", err))
			return nil
		default:
			delay = max(s.RestartDelay, min(2*delay, longestDelay))
			s.Env.Report.Trouble(trouble, fmt.Errorf("%w; running it again in %s", err, delay))
		}
		select {
		case <-time.After(max(delay, s.RestartDelay)):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *source) runOnce(ctx context.Context, in component.Intake) error {
	defer time.AfterFunc(healthyAfter, func() { s.Env.Report.Recovered(trouble) }).Stop()
	var lastWords string
	command := child.Command{Args: s.args, Dir: s.Dir, Forks: true, Stderr: func(line string) {
		lastWords = line
		s.Env.Report.Warn("stderr", errors.New(s.args[0]+" says: "+line))
	}}
	err := command.Run(ctx, func(stdout io.Reader) error { return s.Send(ctx, in, stdout) })
	switch {
	case err == nil:
		return nil
	case lastWords != "":
		return fmt.Errorf("%s has failed: %w, after saying: %s", s.args[0], err, lastWords)
	}
	return fmt.Errorf("%s has failed: %w", s.args[0], err)
}

// failOnceDelivered holds a failure back, since it ends the daemon and the output cannot be read again.
func failOnceDelivered(ctx context.Context, in component.Intake, failure error) error {
	if failure == nil {
		return nil
	}
	delivered := make(chan struct{})
	if in.Send(ctx, in.NewBatch(), func() { close(delivered) }) == nil {
		in.Flush()
		select {
		case <-delivered:
		case <-ctx.Done():
		}
	}
	return failure
}
