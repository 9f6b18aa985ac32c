package agent

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/positions"
	"github.com/millrace-io/millrace/internal/wake"
)

// A source is one instance of a source, from its opening until all that it has sent is confirmed.
type source struct {
	*intake
	agent  *agent
	config config.Source
	// predecessors have its name or its port. It starts after them.
	predecessors []*source
	component    component.Source // nil until it is open

	stop    func()
	stopped bool          // by a reload
	alone   chan struct{} // closed when its predecessors send no more
	done    chan struct{} // closed when it sends no more either
	settled chan struct{} // closed when all that they have sent is confirmed, too
}

func (a *agent) newSource(c config.Source, w *wiring) *source {
	return &source{
		intake: a.newIntake(c, w), agent: a, config: c,
		alone: make(chan struct{}), done: make(chan struct{}), settled: make(chan struct{}),
	}
}

func (s *source) open(ctx context.Context) error {
	opened, err := component.Open[component.Source](ctx, s.config.Configured, s.agent.Env(s.part))
	if err == nil {
		s.component = opened
	}
	return err
}

// free has a source that will never read let go of what its opening took.
func (s *source) free() {
	if s.component == nil {
		return
	}
	over, cancel := context.WithCancel(context.Background())
	cancel()
	s.close()
	_ = s.component.Run(over, s.intake) // it has nothing to report
}

// holdsClaimOf reports whether it may still have a port or the like that another source needs.
func (s *source) holdsClaimOf(other *source) bool {
	return !wake.IsClosed(s.done) && config.MayCollide(s.config.Describe().Claims, other.config.Describe().Claims)
}

// start runs the source in the background. reading ends when the agent stops reading.
func (s *source) start(reading context.Context) {
	// What can be read again is not worth a wait for room at the agent's end.
	if s.sending = s.agent.Delivering(); s.config.Describe().Resumes {
		s.sending = reading
	}
	ctx, stop := context.WithCancelCause(reading)
	s.stop = func() { stop(component.ErrReplaced) }
	if s.sender.Volatile {
		// What a processor holds back at the agent's end would be lost.
		context.AfterFunc(ctx, func() {
			for _, stage := range s.wiring.Load().stages {
				stage.Replace()
			}
		})
	}
	go func() {
		for _, earlier := range s.predecessors {
			<-earlier.done
		}
		close(s.alone)
		if err := s.prepare(ctx); err != nil {
			s.free()
		} else {
			s.fail(s.component.Run(ctx, s.intake))
		}
		s.close()
		close(s.done)
		s.agent.ended <- struct{}{}
		if s.awaitPredecessors(reading) == nil && s.awaitConfirmations(reading) == nil {
			s.predecessors = nil
			close(s.settled)
		}
	}()
}

// prepare waits until the source is open and its positions are final. Its error is ctx's.
func (s *source) prepare(ctx context.Context) error {
	const opening = "opening"
	if len(s.predecessors) > 0 {
		s.part.ForgetTroubles("")
	}
	for retries := new(backoff.Backoff); s.component == nil; {
		if err := s.open(ctx); err != nil {
			s.part.Trouble(opening, fmt.Errorf("%w; retrying until it works", err))
			if err := retries.Sleep(ctx); err != nil {
				return err
			}
		}
	}
	s.part.Recovered(opening)
	if !s.config.Describe().Resumes {
		return nil
	}
	name, former := s.config.Name, s.config.RenamedFrom
	if err := errors.Join(s.awaitPredecessors(ctx), s.agent.doubts[name].wait(ctx), s.agent.doubts[former].wait(ctx)); err != nil {
		return err
	}
	if former != "" {
		s.store.Edit(func() { s.agent.takeOverPositions(s.config) })
		// After a crash, one frame with the new name would else hide all that is stored under the former.
		_ = s.store.Save() // the next save tries again, and reports
	}
	own, chains := positions.SplitChains(s.store.Current(name).Saved(name))
	s.saved = own
	s.chains.Restore(chains)
	return nil
}

func (s *source) awaitPredecessors(ctx context.Context) error {
	for _, earlier := range s.predecessors {
		earlier.Flush()
		select {
		case <-earlier.settled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

// rewire gives the source another way for its next batch, or with nil stops it.
func (s *source) rewire(w *wiring) {
	former := s.wiring.Load()
	for _, stage := range former.stages {
		if w == nil || !slices.Contains(w.stages, stage) {
			stage.Replace()
		}
	}
	if w != nil {
		s.wiring.Store(w)
	} else if !s.stopped {
		s.stopped = true
		s.stop()
	}
}

// rewired returns a function that waits until neither the source nor a predecessor uses a wiring from before the call.
func (s *source) rewired() (wait func()) {
	if s.stopped {
		return func() { <-s.done }
	}
	return func() {
		<-s.alone
		_ = s.turn.Acquire(context.Background(), 1) // it cannot fail
		s.turn.Release(1)
	}
}
