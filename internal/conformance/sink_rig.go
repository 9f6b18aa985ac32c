package conformance

import (
	"context"
	"errors"
	"strings"

	"github.com/millrace-io/millrace/component"
)

// openedSink is an instance of a sink.
type openedSink struct {
	*trial
	sink       component.Sink
	transactor component.Transactor // nil unless it has transactions
	checkpoint int64
	close      func() error
}

func (t *trial) openSink() (*openedSink, error) {
	sink, err := open[component.Sink](t, false)
	if err != nil {
		return nil, err
	}
	s := &openedSink{trial: t, sink: sink, close: t.closer(sink)}
	if d, ok := t.configured.Settings.(component.Describer); !ok || !d.Describe().ExactlyOnce {
		return s, nil
	}
	if s.transactor, _ = sink.(component.Transactor); s.transactor == nil {
		return nil, errors.New("it is described as ExactlyOnce, but is no Transactor")
	}
	return s, s.recoverCheckpoint()
}

func (s *openedSink) recoverCheckpoint() error {
	return s.call("Recover", func(ctx context.Context) (err error) {
		s.checkpoint, err = s.transactor.Recover(ctx)
		return err
	})
}

// send starts a delivery, and returns what waits for its end. The ids of rejected events are then gone from the loan.
func (s *openedSink) send(l *loan) (finish func() error, _ error) {
	var wait component.Wait
	// Send's context lasts, since the delivery may go on under it.
	sent := await("Send", s.Patience, start(s.ctx, "Send", func(ctx context.Context) (err error) {
		wait, err = s.sink.Send(ctx, l.Batch)
		return err
	}))
	if _, rejects := errors.AsType[component.Rejected](sent); sent != nil && !rejects {
		return nil, sent
	}
	if sent != nil && wait != nil {
		return nil, breachf("Send returned both a Wait and Rejected")
	}
	return func() error {
		if wait != nil {
			sent = s.call("Wait", wait)
		}
		rejected, rejects := errors.AsType[component.Rejected](sent)
		if sent != nil && !rejects {
			return sent
		}
		if l.edited() {
			return breachf("it has edited the batch, which other sinks may be reading")
		}
		if err := l.checkFailures(rejected); err != nil {
			return breach{err}
		}
		for _, f := range rejected {
			l.ids[f.Index], l.rejected, l.reason = "", l.rejected+1, f.Err
		}
		return nil
	}, nil
}

// settle commits if the sink needs that, and looks for the events at the destination.
func (s *openedSink) settle(loans ...*loan) error {
	if s.transactor != nil {
		s.checkpoint++
		if err := s.call("Commit", func(ctx context.Context) error { return s.transactor.Commit(ctx, s.checkpoint) }); err != nil {
			return err
		}
	}
	if s.ReadBack == nil {
		return nil
	}
	found, err := s.destination()
	if err != nil {
		return err
	}
	for _, l := range loans {
		for i, id := range l.ids {
			if id != "" && found[id] == 0 {
				return breachf("it has confirmed the event with index %d (%s), which is not at the destination", i, id)
			}
		}
	}
	return nil
}

func (t *trial) destination() (map[string]int, error) {
	text, err := t.ReadBack(t.ctx, t.dir)
	if err != nil {
		return nil, breachf("read the destination back: %w", err)
	}
	if strings.Contains(text, poison) {
		return nil, breachf("it has read a batch after its loan had ended: copy what must be kept")
	}
	return idsIn(text), nil
}

func (s *openedSink) deliver(l *loan) error {
	finish, err := s.send(l)
	if err != nil {
		return err
	}
	if err := finish(); err != nil {
		return err
	}
	return s.settle(l)
}
