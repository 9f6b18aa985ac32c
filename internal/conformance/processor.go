package conformance

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

var processorRules = append(stepRules(openProcessor), rule{"writes only the fields that it declares", processorDeclaresFields})

// A step is one call of a processor or a bolt. It returns what goes on.
type step func(ctx context.Context, l *loan) ([]*event.Batch, error)

// stepRules are the rules that processors and bolts share.
func stepRules(openStep func(*trial) (step, error)) []rule {
	with := func(check func(*trial, step) error) func(*trial) error {
		return func(t *trial) error {
			s, err := openStep(t)
			if err != nil {
				return err
			}
			return check(t, s)
		}
	}
	return []rule{
		{"handles a batch", with(func(t *trial, s step) error {
			_, err := t.process(s, t.ordinary(10))
			return err
		})},
		{"handles or fails odd events", with(stepTakesOddEvents)},
		{"keeps nothing that was lent to it", with(stepKeepsNothing)},
		{"returns when its context is done", with(func(t *trial, s step) error {
			l := t.ordinary(10)
			_, err := t.callCancelled("Process", func(ctx context.Context) error {
				_, err := s(ctx, l)
				return err
			})
			return err
		})},
		{"can be opened twice", with(func(t *trial, first step) error {
			second, err := openStep(t)
			for _, s := range []step{first, second} {
				if err == nil {
					_, err = t.process(s, t.ordinary(10))
				}
			}
			return err
		})},
	}
}

func (t *trial) process(s step, l *loan) ([]*event.Batch, error) {
	var out []*event.Batch
	err := t.call("Process", func(ctx context.Context) (err error) {
		out, err = s(ctx, l)
		return err
	})
	if err != nil {
		return nil, err
	}
	return out, nil
}

func stepTakesOddEvents(t *trial, s step) error {
	for _, l := range t.odd() {
		if _, err := t.process(s, l); err != nil {
			return l.blame(notForEvents(err, "call Fail on those that can never be handled"))
		}
	}
	return nil
}

func stepKeepsNothing(t *trial, s step) error {
	var earlier []*loan
	for range 3 {
		l := t.ordinary(10)
		out, err := t.process(s, l)
		if err != nil {
			return err
		}
		if slices.ContainsFunc(out, func(b *event.Batch) bool { return bytes.Contains(snapshot(b), []byte(poison)) }) {
			return errors.New("it has used bytes of an earlier batch: copy what must be kept")
		}
		if slices.ContainsFunc(earlier, (*loan).edited) {
			return errors.New("it has edited an earlier batch")
		}
		l.reuse()
		earlier = append(earlier, l)
	}
	return nil
}

func openProcessor(t *trial) (step, error) {
	p, err := open[component.Processor](t, false)
	if err != nil {
		return nil, err
	}
	t.closer(p)
	return func(ctx context.Context, l *loan) ([]*event.Batch, error) {
		l.Mark()
		if err := p.Process(ctx, l.Batch); err != nil {
			return nil, err
		}
		if l.Len() < len(l.ids) {
			return nil, breachf("it has emptied the batch: call Drop on each event instead")
		}
		if err := l.checkFailures(l.Failures()); err != nil {
			return nil, breach{err}
		}
		l.Sweep()
		return []*event.Batch{l.Batch}, nil
	}, nil
}

func processorDeclaresFields(t *trial) error {
	user, declares := t.configured.Settings.(component.FieldUser)
	// To read everything and no more is what a plugin that says nothing is taken to do.
	if !declares || reflect.DeepEqual(user.FieldUse(), component.FieldUse{Reads: []string{component.AnyField}}) {
		return skipped("it declares none")
	}
	writes := user.FieldUse().Writes
	s, err := openProcessor(t)
	if err != nil {
		return err
	}
	l := t.ordinary(10)
	if _, err := t.process(s, l); err != nil || slices.Contains(writes, component.AnyField) {
		return err
	}
	for i := range l.Len() {
		for name := range l.At(i).Fields() {
			if !slices.Contains(writes, string(name)) {
				return fmt.Errorf("it has written %q, which is not in its FieldUse", name)
			}
		}
	}
	return nil
}
