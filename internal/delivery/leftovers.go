package delivery

import (
	"context"
	"errors"
	"fmt"
	"iter"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

func failAll(b *event.Batch, reason error) component.Rejected {
	failures := make(component.Rejected, b.Len())
	for i := range failures {
		failures[i] = event.Failure{Index: i, Err: reason}
	}
	return failures
}

// Refusing returns a Drain that applies a policy to all that a channel holds or gets.
func Refusing(c *Channel, p Policy, reason error) Drain {
	sink := component.SinkFunc(func(_ context.Context, b *event.Batch) error { return failAll(b, reason) })
	return &Outlet{Policy: p, Channel: c, Open: func(context.Context) (component.Sink, error) { return sink, nil }}
}

var errStopped = errors.New("the daemon was stopped before the sink had confirmed it, and its source cannot read it again")

// Salvage is for a channel that has no Drain and no sender any more. It writes dead letters for the
// events that would else be lost, and fails if some are lost all the same. It confirms nothing.
func (p *Policy) Salvage(ctx context.Context, c *Channel) error {
	var replayable bool
	var volatile []*event.Batch
	for _, l := range c.takeAll() {
		if l.Volatile {
			volatile = append(volatile, l.batch)
		} else if l.batch.Len() > 0 {
			replayable = true
		}
	}
	// In pieces, so that what there is no time for is known and counted.
	var saved, lost int
	for b := range pieces(append(volatile, c.stranded...)) {
		if ctx.Err() != nil || p.DeadLetters.write(ctx, p.Part, b, failAll(b, errStopped)) != nil {
			lost += b.Len()
			continue
		}
		saved += b.Len()
		p.Part.DeadLettered.AddBatch(b)
	}
	if saved > 0 {
		p.Part.Log.Warn().Msgf("%d events that the sink has not confirmed are set aside in %s; `millrace dead-letters resend` sends them", saved, p.DeadLetters.Place)
	}
	if replayable {
		p.Part.Log.Warn().Msg("not everything that was read has been confirmed; the next run sends it again")
	}
	if lost == 0 {
		return nil
	}
	err := fmt.Errorf("%d events were neither delivered nor set aside in time: use a disk channel", lost)
	p.Part.LostEvents("stopped", int64(lost), err)
	return p.Blame(err)
}

// pieces lends the batches' events in batches that are worth an fsync each, and quick to write.
func pieces(batches []*event.Batch) iter.Seq[*event.Batch] {
	const events = 8192
	return func(yield func(*event.Batch) bool) {
		piece := new(event.Batch)
		for i, b := range batches {
			piece.AppendFrom(b, 0, b.Len())
			if piece.Len() >= events || piece.Len() > 0 && i == len(batches)-1 {
				if !yield(piece) {
					return
				}
				piece.Reset()
			}
		}
	}
}

// Discard is Salvage for an optional channel. It counts what is left as dropped.
func (c *Channel) Discard() {
	drops := c.drops.Load()
	for _, l := range c.takeAll() {
		if drops != nil {
			drops.Dropped.AddBatch(l.batch)
			drops.Warn("stopped", errors.New("the optional channel drops the events that its sink has not confirmed by the end"))
		}
	}
}
