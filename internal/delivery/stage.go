package delivery

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/guard"
	"github.com/millrace-io/millrace/internal/monitor"
)

const (
	// errorField marks an event that was passed on after it had failed.
	errorField   = "_error"
	stageTrouble = "processing"
	replaceTime  = 2 * time.Second
)

// Stage runs one processor, on a source or as a bolt, for one goroutine at a time.
type Stage struct {
	Policy
	Processor component.Processor
	// Undo, unless nil, is called whenever the edits of a call are undone.
	Undo func()
	// Passed, unless nil, is shown each event that goes on after it has failed.
	Passed func(event.Event)

	calling sync.Mutex
	closed  bool

	mu        sync.Mutex
	replaced  bool
	interrupt context.CancelCauseFunc // of the latest Run
}

// Replace says that the stage must hold no batch for long: a reload has replaced it, perhaps to mend what
// it keeps retrying, or the agent is stopping. What it has not got through a little later becomes dead
// letters. It may be called from any goroutine.
func (s *Stage) Replace() { time.AfterFunc(replaceTime, s.replaceNow) }

func (s *Stage) replaceNow() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.replaced = true; s.interrupt != nil {
		s.interrupt(component.ErrReplaced)
	}
}

// Close is for a stage that is to get no more batches. It interrupts a Run, and closes the processor. A later
// Run makes dead letters. It may be called again, and from any goroutine.
func (s *Stage) Close() {
	closer, closes := s.Processor.(component.Closer)
	if !closes {
		return
	}
	s.replaceNow()
	s.calling.Lock()
	defer s.calling.Unlock()
	if !s.closed {
		s.closed = true
		CloseComponent(closer, s.Part)
	}
}

// CloseComponent closes a component, and warns if that fails.
func CloseComponent(closer component.Closer, part *monitor.Part) {
	ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
	defer cancel()
	if err := guard.Call(func() error { return closer.Close(ctx) }); err != nil {
		part.Warn("close", fmt.Errorf("close the %s: %w", part.Kind, err))
	}
}

func (s *Stage) call(ctx context.Context, b *event.Batch) error {
	s.calling.Lock()
	defer s.calling.Unlock()
	if s.closed {
		return component.ErrReplaced
	}
	return guard.Call(func() error { return s.Processor.Process(ctx, b) })
}

func (s *Stage) interruptible(ctx context.Context) (context.Context, context.CancelCauseFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if ctx, s.interrupt = context.WithCancelCause(ctx); s.replaced {
		s.interrupt(component.ErrReplaced)
	}
	return ctx, s.interrupt
}

// Run processes a batch in place. It returns an error only for on_error: stop, or when ctx is done.
func (s *Stage) Run(ctx context.Context, b *event.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	s.Part.In.AddBatch(b)
	err := s.Apply(ctx, b)
	if err == nil {
		s.Part.Out.AddBatch(b)
	}
	return err
}

// Apply is Run for a caller that counts what goes in and out.
func (s *Stage) Apply(ctx context.Context, b *event.Batch) error {
	events, bytes := b.Len(), b.BodyBytes()
	b.Mark()
	policy := s.Policy
	if err := s.process(ctx, b); err != nil && ctx.Err() != nil {
		return ctx.Err()
	} else if errors.Is(err, guard.ErrPanic) {
		return s.applyInHalves(ctx, b)
	} else if err != nil {
		policy.OnError = config.DeadLetter
	}

	if failures := b.Failures(); len(failures) > 0 && policy.OnError == config.Pass {
		s.pass(b, failures)
	} else if len(failures) > 0 {
		if err := policy.Settle(ctx, b, failures); err != nil {
			return s.Blame(err)
		}
		for _, f := range failures {
			b.At(f.Index).Drop()
		}
		events, bytes = events-len(failures), bytes-failedBytes(b, failures)
	}

	b.Sweep()
	if b.Len() < events {
		s.Part.Dropped.Add(events-b.Len(), max(bytes-b.BodyBytes(), 0))
	}
	return nil
}

// applyInHalves closes in on the event that causes a panic.
func (s *Stage) applyInHalves(ctx context.Context, b *event.Batch) error {
	var halves [2]event.Batch
	halves[0].AppendFrom(b, 0, b.Len()/2)
	halves[1].AppendFrom(b, b.Len()/2, b.Len())
	for i := range halves {
		if err := s.Apply(ctx, &halves[i]); err != nil {
			return err
		}
	}
	for i := range b.Len() {
		b.At(i).Drop()
	}
	b.Sweep()
	for i := range halves {
		b.AppendFrom(&halves[i], 0, halves[i].Len())
	}
	return nil
}

func (s *Stage) rollBack(b *event.Batch) {
	if b.Rollback(); s.Undo != nil {
		s.Undo()
	}
}

// process calls the processor until it gets through the batch. If it is interrupted, the events that it has
// not got through are failed.
func (s *Stage) process(ctx context.Context, b *event.Batch) error {
	ctx, release := s.interruptible(ctx)
	defer release(nil)
	var retries backoff.Backoff
	counted, troubled := false, false
	defer func() {
		if troubled { // no later batch would end it, unless that had an outage too
			s.Part.Forget(stageTrouble)
		}
	}()
	for {
		err := s.call(ctx, b)
		if errors.Is(err, guard.ErrPanic) {
			if s.rollBack(b); b.Len() > 1 {
				return err
			}
			b.At(0).Fail(err)
			err = nil
		}
		outage := err
		if failures := b.Failures(); err == nil && len(failures) > 0 && s.OnError == config.Retry {
			if !counted {
				counted = true
				s.Part.Failed.Add(int64(len(failures)))
			}
			err = retried(b, failures[0])
		}
		if err == nil {
			if troubled {
				troubled = false
				s.Part.Recovered(stageTrouble)
			}
			return nil
		}
		if ctx.Err() == nil {
			troubled = true
			s.Part.Trouble(stageTrouble, err)
		}
		if retries.Sleep(ctx) == nil {
			s.rollBack(b)
			continue
		}
		if outage != nil {
			s.rollBack(b)
			for i := range b.Len() {
				b.At(i).Fail(outage)
			}
		}
		return ctx.Err()
	}
}

func (s *Stage) pass(b *event.Batch, failures []event.Failure) {
	for _, f := range failures {
		b.At(f.Index).SetField([]byte(errorField), event.String(fmt.Sprintf("%s: %v", s.Part.Name, f.Err)))
		if s.Passed != nil {
			s.Passed(b.At(f.Index))
		}
	}
	s.Part.Failed.Add(int64(len(failures)))
	s.Part.Warn("failed", describe(b, failures[0], "it goes on unchanged, with the field "+errorField+" (on_error: pass)"))
}
