package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/config"
)

const (
	closeTimeout = time.Second
	// sinkTrouble is what an outlet's own trouble is filed under, beside those that its sink reports.
	sinkTrouble = "delivery"
)

// Outlet gets a channel's batches into a sink, whatever it takes.
type Outlet struct {
	Policy
	Channel *Channel
	Batch   config.Batch
	Open    func(context.Context) (component.Sink, error)
	// These are set for an exactly-once sink.
	Checkpoints Checkpoints
	CommitEvery time.Duration

	sizer   *sizer
	queue   []load // taken from the sizer, and not in flight
	retries backoff.Backoff
}

type flight struct {
	load
	wait component.Wait
}

// session is the life of one instance of the sink.
type session struct {
	*Outlet
	sink    component.Sink
	sending sync.Mutex
	flights chan flight
}

// Run implements Drain.
func (o *Outlet) Run(ctx, taking context.Context) error {
	o.begin()
	o.Part.ForgetTroubles(sinkTrouble)
	defer o.giveBack()
	attempt := o.runSession
	if o.Checkpoints != nil {
		t := newTransactions(o)
		defer t.close(ctx)
		attempt = t.run
	}
	for {
		err := attempt(ctx, taking)
		switch {
		case err == nil:
			return nil
		case component.IsFatal(err):
			return o.Blame(err)
		case taking.Err() != nil:
			return ctx.Err()
		}
		o.Part.ForgetTroubles(sinkTrouble)
		o.Part.Trouble(sinkTrouble, fmt.Errorf("%w; retrying until it works", err))
		if o.finished() || o.retries.Sleep(taking) != nil {
			return ctx.Err()
		}
	}
}

func (o *Outlet) begin() { o.sizer = &sizer{channel: o.Channel, limits: o.Batch} }

func (o *Outlet) giveBack() {
	o.Channel.giveBack(append(o.queue, o.sizer.leftovers()...))
	o.queue = nil
}

// finished reports whether there is nothing left to open the sink for.
func (o *Outlet) finished() bool {
	return len(o.queue) == 0 && o.sizer.output == nil && o.sizer.input.batch == nil && o.Channel.Exhausted()
}

func (o *Outlet) runSession(ctx, taking context.Context) error {
	sink, err := o.Open(taking)
	if err != nil {
		return err
	}
	s := &session{Outlet: o, sink: sink, flights: make(chan flight, maxQueued)}
	defer s.closeSink(ctx)
	o.started()

	working, cancel := context.WithCancel(ctx)
	defer cancel()
	taking, stopTaking := context.WithCancel(taking)
	defer stopTaking()
	go s.sendAll(working, taking)

	var unconfirmed []load
	for f := range s.flights {
		if err == nil {
			err = s.confirm(working, f)
		}
		if err != nil {
			stopTaking()
			cancel()
			unconfirmed = append(unconfirmed, f.load)
		}
	}
	o.queue = slices.Concat(unconfirmed, o.queue)
	if err == nil {
		err = s.flush(ctx)
	}
	return err
}

// flush ends the work of a sink that holds events after it has confirmed them.
func (s *session) flush(ctx context.Context) error {
	flusher, holds := s.sink.(component.Flusher)
	if !holds || ctx.Err() != nil {
		return ctx.Err()
	}
	switch err := flusher.Flush(ctx); {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		s.Part.Log.Warn().Msg("the sink has not passed on all that it holds; it does so when it runs again")
		return ctx.Err()
	default:
		return component.Fatal(fmt.Errorf("pass on what it holds, which stays for its next run: %w", err))
	}
}

func (s *session) closeSink(ctx context.Context) {
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	if err := s.sink.Close(closing); err != nil {
		s.Part.Warn("close", fmt.Errorf("close the sink: %w", err))
	}
}

// started notes that the sink is open. With batches to send again, it works only once one has gone through.
func (o *Outlet) started() {
	o.Part.Started()
	if len(o.queue) == 0 {
		o.Part.Recovered(sinkTrouble)
	}
}

func (o *Outlet) working() {
	o.Part.Recovered(sinkTrouble)
	o.retries.Reset()
}

// sendAll owns the queue and the sizer until it closes flights.
func (s *session) sendAll(ctx, taking context.Context) {
	defer close(s.flights)
	for taking.Err() == nil {
		var l load
		if len(s.queue) > 0 {
			l, s.queue = s.queue[0], s.queue[1:]
		} else {
			var err error
			if l, err = s.sizer.next(taking); err != nil {
				return
			}
			s.Part.In.AddBatch(l.batch)
		}
		s.sending.Lock()
		wait, broken := s.send(ctx, l.batch)
		s.sending.Unlock()
		s.flights <- flight{l, wait}
		if broken {
			return
		}
	}
}

// send puts Send's error into the Wait, so that the batches before this one are still confirmed.
func (s *session) send(ctx context.Context, b *event.Batch) (wait component.Wait, broken bool) {
	var err error
	if b.Len() > 0 {
		wait, err = s.sink.Send(ctx, b)
	}
	if err == nil && wait != nil {
		return wait, false
	}
	_, rejected := errors.AsType[component.Rejected](err)
	return func(context.Context) error { return err }, err != nil && !rejected
}

func (s *session) confirm(ctx context.Context, f flight) error {
	delivered, err := s.await(ctx, f)
	if err != nil {
		return err
	}
	s.Part.Out.Add(delivered.events, delivered.bytes)
	s.Part.Confirmed(f.batch)
	s.Part.Step()
	if f.batch.Len() > 0 {
		s.working()
	}
	f.done()
	return nil
}

type tally struct{ events, bytes int }

// await waits for a batch, applies on_error to the events that were rejected, and counts the rest.
func (s *session) await(ctx context.Context, f flight) (tally, error) {
	rejected, err := outcome(ctx, f.batch, f.wait)
	delivered := tally{f.batch.Len(), f.batch.BodyBytes()}
	switch {
	case err != nil || len(rejected) == 0:
	case s.OnError == config.Retry:
		err = s.insist(ctx, f.batch, rejected)
	default:
		err = s.Settle(ctx, f.batch, rejected)
		delivered = tally{delivered.events - len(rejected), delivered.bytes - failedBytes(f.batch, rejected)}
	}
	return delivered, err
}

// outcome waits for a batch, and tells its rejected events from an error of the sink.
func outcome(ctx context.Context, b *event.Batch, wait component.Wait) (component.Rejected, error) {
	err := wait(ctx)
	rejected, ok := errors.AsType[component.Rejected](err)
	if !ok {
		return nil, err
	}
	for _, f := range rejected {
		if f.Index < 0 || f.Index >= b.Len() || f.Err == nil {
			return nil, fmt.Errorf("the sink rejected event %d of %d, with the reason %v", f.Index, b.Len(), f.Err) //nolint:errorlint // it may be nil
		}
	}
	return rejected, nil
}

// insist sends the rejected events again until the sink takes them, and holds new batches back meanwhile.
func (s *session) insist(ctx context.Context, b *event.Batch, rejected component.Rejected) error {
	s.Part.Failed.Add(int64(len(rejected)))
	s.sending.Lock()
	defer s.sending.Unlock()
	for len(rejected) > 0 {
		s.Part.Trouble(sinkTrouble, retried(b, rejected[0]))
		if err := s.retries.Sleep(ctx); err != nil {
			return err
		}
		again := new(event.Batch)
		for _, f := range rejected {
			again.AppendFrom(b, f.Index, f.Index+1)
		}
		b = again
		wait, _ := s.send(ctx, b)
		var err error
		if rejected, err = outcome(ctx, b, wait); err != nil {
			return err
		}
	}
	return nil
}
