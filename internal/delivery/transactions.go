package delivery

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Checkpoints keeps the local half of exactly-once: which positions belong to the checkpoint number
// that a transaction commits.
type Checkpoints interface {
	// Prepare makes it durable that the next checkpoint has these positions, by source, and returns its number.
	Prepare(positions map[string][]event.Position) (int64, error)
	// Settle takes the latest checkpoint that the sink knows to be committed, and reports whether
	// that is the prepared one. If not, the prepared one is dropped.
	Settle(committed int64) (landed bool, err error)
	// Confirm notes that the prepared checkpoint is committed, and its batches are confirmed.
	Confirm()
}

const (
	// firstLimit is little enough for a slow link, and is outgrown within a few transactions on a fast one.
	firstLimit = 1 << 20
	// slowCommit is well below a transaction's timeout, less the longest commit interval.
	slowCommit = 2 * time.Second
)

// transactions delivers to an exactly-once sink. A transaction's batches stay in their channel until it
// has committed, so an aborted one is sent again from memory. Whether a commit that has failed took
// place is never guessed: the sink is asked, as it is at the start.
type transactions struct {
	session
	transactor component.Transactor
	// limit is how much of the channel one transaction may take. It follows the sink's speed, since a
	// transaction that outlasts its timeout is wasted.
	limit int64

	open    []flight // sent, and at the front of the outlet's queue
	weight  int64    // of the latest transaction
	outcome tally
}

// A doubt is a transaction that a Drain has left open. The next one learns whether it has landed.
type doubt struct {
	loads   int // the first in the channel
	outcome tally
}

func newTransactions(o *Outlet) *transactions {
	t := &transactions{session: session{Outlet: o}, outcome: o.Channel.doubt.outcome}
	for range o.Channel.doubt.loads {
		l := o.Channel.poll()
		t.queue, t.open = append(t.queue, l), append(t.open, flight{load: l})
	}
	return t
}

func (t *transactions) close(ctx context.Context) {
	t.Channel.doubt = doubt{len(t.open), t.outcome}
	if t.sink != nil {
		t.closeSink(ctx)
	}
}

func (t *transactions) run(ctx, taking context.Context) error {
	if err := t.recover(taking); err != nil {
		return err
	}
	for {
		more, err := t.fill(ctx, taking)
		filled := time.Now()
		if err == nil {
			err = t.commit(ctx)
		}
		switch took := time.Since(filled); {
		case err != nil || took > slowCommit:
			t.limit = t.weight / 2
		case took < slowCommit/2:
			t.limit = min(max(t.limit, 2*t.weight), t.Channel.capacity.Load()/2)
		}
		if err != nil || !more || taking.Err() != nil {
			return err
		}
	}
}

func (t *transactions) recover(ctx context.Context) error {
	if t.sink == nil {
		sink, err := t.Open(ctx)
		if err != nil {
			return err
		}
		t.sink, t.limit = sink, min(firstLimit, t.Channel.capacity.Load()/2)
		var ok bool
		if t.transactor, ok = sink.(component.Transactor); !ok {
			return component.Fatal(errors.New("the sink says that it is exactly-once, but has no transactions"))
		}
	}
	committed, err := t.transactor.Recover(ctx)
	if err != nil {
		return err
	}
	landed, err := t.Checkpoints.Settle(committed)
	if err != nil {
		return component.Fatal(err)
	}
	if landed {
		t.confirmOpen()
		t.Checkpoints.Confirm()
	}
	t.open = nil
	t.started()
	return nil
}

// fill sends batches until the transaction is due. It reports false once the channel is closed and empty.
func (t *transactions) fill(ctx, taking context.Context) (more bool, err error) {
	receiving := taking
	for t.weight = 0; len(t.open) == 0 || t.weight < t.limit && len(t.open) < maxQueued && receiving.Err() == nil; {
		if len(t.open) == len(t.queue) {
			l, err := t.sizer.next(receiving)
			if err != nil {
				return err != io.EOF, ctx.Err() //nolint:errorlint // never wrapped
			}
			t.Part.In.AddBatch(l.batch)
			t.queue = append(t.queue, l)
		}
		if len(t.open) == 0 {
			var cancel func()
			receiving, cancel = context.WithDeadline(taking, time.Now().Add(t.CommitEvery))
			defer cancel()
		}
		l := t.queue[len(t.open)]
		wait, broken := t.send(ctx, l.batch)
		if broken {
			return true, wait(ctx)
		}
		t.open, t.weight = append(t.open, flight{l, wait}), t.weight+l.weight
	}
	return true, nil
}

func (t *transactions) commit(ctx context.Context) error {
	positions, events := map[string][]event.Position{}, 0
	for _, f := range t.open {
		positions[f.Name] = append(positions[f.Name], f.batch.Positions()...)
		events += f.batch.Len()
	}
	t.outcome = tally{}
	if events == 0 { // nothing could be counted twice
		t.confirmOpen()
		return nil
	}
	// The checkpoint is written while the last batches are still on their way.
	checkpoint, err := t.Checkpoints.Prepare(positions)
	if err != nil {
		return err
	}
	for _, f := range t.open {
		delivered, err := t.await(ctx, f)
		if err != nil {
			return err
		}
		t.outcome.events += delivered.events
		t.outcome.bytes += delivered.bytes
	}
	if err := t.transactor.Commit(ctx, checkpoint); err != nil {
		return err
	}
	t.confirmOpen()
	t.Checkpoints.Confirm()
	t.working()
	return nil
}

func (t *transactions) confirmOpen() {
	t.Part.Out.Add(t.outcome.events, t.outcome.bytes)
	t.Part.Step()
	for _, f := range t.open {
		t.Part.Confirmed(f.batch)
		f.done()
	}
	t.queue, t.open = t.queue[len(t.open):], nil
}
