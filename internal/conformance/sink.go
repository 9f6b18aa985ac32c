package conformance

import (
	"context"
	"errors"
	"fmt"
)

var sinkRules = []rule{
	{"delivers a batch, and leaves it as it is", sinkDelivers},
	{"delivers or rejects odd events", sinkTakesOddEvents},
	{"confirms several batches in flight, in order", sinkConfirmsInOrder},
	{"keeps nothing of a batch that it has confirmed", sinkKeepsNothing},
	{"closes with batches in flight, and takes them again when it is reopened", sinkReopens},
	{"returns when its context is done", sinkObeysContext},
	{"shows a transaction only once it is committed", sinkTransacts},
}

func sinkDelivers(t *trial) error {
	s, err := t.openSink()
	if err != nil {
		return err
	}
	l := t.ordinary(10)
	if err := s.deliver(l); err != nil {
		return err
	}
	if l.rejected == l.Len() {
		return fmt.Errorf("it has rejected every ordinary event, so it may need samples that it understands: %w", l.reason)
	}
	return nil
}

func sinkTakesOddEvents(t *trial) error {
	s, err := t.openSink()
	if err != nil {
		return err
	}
	for _, l := range t.odd() {
		if err := s.deliver(l); err != nil {
			return l.blame(notForEvents(err, "return Rejected for those that can never be delivered"))
		}
	}
	return nil
}

func sinkConfirmsInOrder(t *trial) error {
	s, err := t.openSink()
	if err != nil {
		return err
	}
	type flight struct {
		*loan
		finish func() error
	}
	var loans []*loan
	for i := range 8 {
		loans = append(loans, t.ordinary(1+i*20))
	}
	// As in the engine, the Waits are called while later batches are being sent.
	flights := make(chan flight, len(loans))
	var unsent error
	go func() {
		defer close(flights)
		for _, l := range loans {
			var finish func() error
			if finish, unsent = s.send(l); unsent != nil {
				return
			}
			flights <- flight{l, finish}
		}
	}()
	for f := range flights {
		if err == nil {
			err = f.finish()
		}
		if err == nil && s.transactor == nil {
			err = s.settle(f.loan)
		}
	}
	if err := errors.Join(err, unsent); err != nil {
		return err
	}
	return s.settle(loans...)
}

func sinkKeepsNothing(t *trial) error {
	s, err := t.openSink()
	if err != nil {
		return err
	}
	var loans []*loan
	for range 3 {
		l := t.ordinary(10)
		if err := s.deliver(l); err != nil {
			return err
		}
		l.reuse()
		loans = append(loans, l)
	}
	if err := s.close(); err != nil {
		return err
	}
	for _, l := range loans {
		if l.edited() {
			return errors.New("it has edited a batch after confirming it")
		}
	}
	if t.ReadBack == nil {
		return skipped("its destination cannot be read back")
	}
	_, err = t.destination()
	return err
}

func sinkReopens(t *trial) error {
	s, err := t.openSink()
	if err != nil {
		return err
	}
	confirmed := t.ordinary(10)
	if err := s.deliver(confirmed); err != nil {
		return err
	}
	loans := []*loan{t.ordinary(10), t.ordinary(10)}
	for _, l := range loans {
		if _, err := s.send(l); err != nil {
			return err
		}
	}
	if _, broken := errors.AsType[breach](s.close()); broken {
		return s.close()
	}
	t.closers = nil // Close may say that it gave up batches
	if s, err = t.openSink(); err != nil {
		return fmt.Errorf("the second time: %w", err)
	}
	for _, l := range loans {
		again := l.copy()
		l.reuse()
		if err := s.deliver(again); err != nil {
			return fmt.Errorf("the second time: %w", err)
		}
	}
	return s.settle(confirmed)
}

func sinkObeysContext(t *trial) error {
	s, err := t.openSink()
	if err != nil {
		return err
	}
	l := t.ordinary(10)
	succeeded, err := t.callCancelled("Send or its Wait", func(ctx context.Context) error {
		wait, err := s.sink.Send(ctx, l.Batch)
		if wait != nil && err == nil {
			return wait(ctx)
		}
		return err
	})
	if err != nil {
		return err
	}
	if succeeded {
		return s.settle(l)
	}
	if _, broken := errors.AsType[breach](s.close()); !broken {
		t.closers = nil
	}
	return nil
}

func sinkTransacts(t *trial) error {
	s, err := t.openSink()
	if err != nil {
		return err
	}
	if s.transactor == nil {
		return skipped("it has no transactions")
	}
	committed, abandoned := t.ordinary(10), t.ordinary(10)
	if err := s.deliver(committed); err != nil {
		return err
	}
	finish, err := s.send(abandoned)
	if err != nil {
		return err
	}
	if err := finish(); err != nil {
		return err
	}
	want := s.checkpoint
	if err := s.recoverCheckpoint(); err != nil {
		return err
	}
	if s.checkpoint != want {
		return fmt.Errorf("it has committed checkpoint %d, but Recover returns %d", want, s.checkpoint)
	}
	if err := s.deliver(t.ordinary(1)); err != nil || t.ReadBack == nil {
		return err
	}
	found, err := t.destination()
	for _, id := range abandoned.ids {
		if found[id] > 0 {
			return errors.New("events that were never committed are at the destination")
		}
	}
	return err
}
