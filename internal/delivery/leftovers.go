package delivery

import (
	"context"
	"errors"
	"fmt"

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
// events that would else be lost, and reports whether others are left. It confirms nothing.
func (p *Policy) Salvage(ctx context.Context, c *Channel) (replayable bool) {
	rescued := new(event.Batch)
	for _, l := range c.takeAll() {
		if l.Volatile {
			rescued.AppendFrom(l.batch, 0, l.batch.Len())
		} else if l.batch.Len() > 0 {
			replayable = true
		}
	}
	for _, b := range c.stranded {
		rescued.AppendFrom(b, 0, b.Len())
	}
	if rescued.Len() == 0 {
		return replayable
	}
	if err := p.DeadLetters.write(ctx, p.Part, rescued, failAll(rescued, errStopped)); err != nil {
		p.Part.LostEvents("stopped", int64(rescued.Len()), fmt.Errorf("%d events were neither delivered nor set aside in time: use a disk channel", rescued.Len()))
		return replayable
	}
	p.Part.DeadLettered.AddBatch(rescued)
	p.Part.Log.Warn().Msgf("%d events that the sink has not confirmed are set aside in %s; `millrace dead-letters resend` sends them", rescued.Len(), p.DeadLetters.Place)
	return replayable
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
