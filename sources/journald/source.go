package journald

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os/exec"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/backoff"
)

// healthyAfter is how long journalctl must have run for a trouble to be over.
const healthyAfter = 2 * time.Second

type source struct {
	*Settings
	env     component.Env
	program string
	filter  filter

	placed  bool   // start has been applied, in this run or an earlier one
	sent    cursor // the last that the intake has taken
	doubted cursor // the last that was incomplete
}

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	program, err := exec.LookPath("journalctl")
	if err != nil {
		return nil, errors.New("journalctl is not on the PATH: install systemd, which has it")
	}
	return &source{Settings: s, env: env, program: program, filter: newFilter(s)}, nil
}

// refusal is an error of the intake.
type refusal struct{ error }

func (s *source) Run(ctx context.Context, in component.Intake) (err error) {
	s.placed = s.Start != "latest"
	for _, p := range in.Saved() {
		if p.Key == s.key() {
			if s.sent, err = readPosition(p); err != nil {
				return err
			}
			s.placed = true
		}
	}
	var retries backoff.Backoff
	for {
		started := time.Now()
		err := s.read(ctx, in)
		if refused, is := errors.AsType[refusal](err); is {
			return refused.error
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		if errors.Is(err, errReadAgain) {
			_ = new(backoff.Backoff).Sleep(ctx) // the next read looks at ctx
			continue
		}
		if s.env.Once {
			return err
		}
		if err == nil {
			err = errors.New("journalctl has ended")
		}
		s.env.Report.Trouble(s.describe(), fmt.Errorf("%w; retrying until it works", err))
		if time.Since(started) >= healthyAfter {
			retries.Reset()
		}
		_ = retries.Sleep(ctx) // the next read looks at ctx
	}
}

// read runs one journalctl from where the last has left off.
func (s *source) read(ctx context.Context, in component.Intake) error {
	if err := s.checkAccess(ctx); err != nil {
		return err
	}
	newest, err := s.find(ctx, "--lines=1")
	if err != nil {
		return err
	}
	r := &reading{source: s, in: in, maker: maker{log: s.env.Host + ":" + s.env.Name, limit: int(s.MaxEventSize)}}
	if !s.placed {
		r.at = newest
		if err := r.send(ctx); err != nil {
			return err
		}
		s.placed = true
	}
	start, err := s.seek(ctx, newest)
	if err != nil {
		return err
	}
	r.at, r.resuming = append(cursor(nil), s.sent...), len(s.sent) > 0

	args := append(from(start), "--output=export", "--all", "--no-tail")
	switch {
	case !s.env.Once:
		args = append(args, "--follow")
		defer time.AfterFunc(healthyAfter, func() { s.env.Report.Recovered(s.describe()) }).Stop()
	case len(newest) == 0:
		return nil
	default:
		r.last = newest
	}
	s.env.Log.Info().Str("cursor", string(start)).Msg("reading " + s.describe())
	return s.journalctl(ctx, func(stdout io.Reader) error { return r.run(ctx, stdout) }, args...)
}

// seek returns where journalctl is to start. It finds the place of a cursor that is gone by the time of
// day, which skips entries of a later boot if the clock was behind then: such a journal is read whole.
func (s *source) seek(ctx context.Context, newest cursor) (cursor, error) {
	if len(s.sent) == 0 || len(newest) == 0 {
		return nil, nil
	}
	if newest.shares(s.sent, boot) || newest.shares(s.sent, series) {
		return s.sent, nil
	}
	if found, err := s.find(ctx, from(s.sent)...); err != nil || found.shares(s.sent, boot) {
		return s.sent, err
	}
	oldest, err := s.find(ctx)
	if oldest.shares(newest, boot) || newest.number(realtime) < s.sent.number(realtime) {
		return nil, err
	}
	return s.sent, err
}
