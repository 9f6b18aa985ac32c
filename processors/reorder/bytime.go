package reorder

import (
	"context"
	"math"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/stored"
)

// maxLead is how far ahead of all others an event may be, and still make late those that come after it has gone.
const maxLead = 10 * time.Minute

// Besides the queue, the state has:
//
//	"r":              the highest time that has been released
//	'd', a time:      for the events that arrived together and whose highest time that is, a wall timer that ends their wait
var releasedKey = []byte{'r'}

type byTime struct {
	outlet
	maxWait time.Duration
	queue   stored.Queue
	scratch []byte
}

func readReleased(s component.State) (int64, error) {
	released := int64(math.MinInt64)
	_, err := stored.CutNumbers(s.Get(releasedKey), &released)
	return released, err
}

func (b *byTime) Process(_ context.Context, in *event.Batch, t component.Task) error {
	state := t.State()
	released, err := readReleased(state)
	if err != nil {
		return err
	}
	highest, some := released, false
	err = b.queue.Add(state, in, func(e event.Event) (time.Time, bool) {
		at := e.Time()
		if at.UnixNano() < released {
			b.emit(t, e, true)
			return at, false
		}
		highest, some = max(highest, at.UnixNano()), true
		return at, true
	})
	if err != nil || !some {
		return err
	}
	b.scratch = component.AppendOrdered(append(b.scratch[:0], 'd'), highest)
	if state.Get(b.scratch) != nil {
		return nil // an earlier deadline releases these too
	}
	err = state.Put(b.scratch, nil)
	state.SetTimer(b.scratch, component.WallTimer, t.Clock().Now.Add(b.maxWait))
	return err
}

func (b *byTime) Tick(_ context.Context, t component.Task) error {
	state, clock := t.State(), t.Clock()
	reached := clock.Watermark
	if clock.Quiet.After(reached) {
		reached = clock.Quiet
	}
	if clock.Final {
		return b.release(t, forever)
	}
	// The watermark is the highest time of the slowest partition, so it leaves no room for disorder within that one.
	if !reached.IsZero() {
		if err := b.release(t, reached.Add(-b.maxWait)); err != nil {
			return err
		}
	}
	for key := range state.Due(component.WallTimer, clock.Now) {
		until := time.Unix(0, component.Ordered(key[1:]))
		if err := b.release(t, until); err != nil {
			return err
		}
		if b.queue.HasDue(state, until) {
			state.SetTimer(key, component.WallTimer, clock.Now)
			break
		}
		state.Delete(key)
	}
	return nil
}

func (b *byTime) release(t component.Task, until time.Time) error {
	state, believable := t.State(), t.Clock().Latest
	if believable.IsZero() {
		believable = t.Clock().Now
	}
	believable = believable.Add(maxLead)
	before, err := readReleased(state)
	if err != nil {
		return err
	}
	released := before
	err = b.queue.Release(state, until, func(e event.Event) {
		if b.emit(t, e, false); !e.Time().After(believable) {
			released = max(released, e.Time().UnixNano())
		}
	})
	if err != nil || released == before {
		return err
	}
	b.scratch = stored.AppendNumbers(b.scratch[:0], released)
	return state.Put(releasedKey, b.scratch)
}
