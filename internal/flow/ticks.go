package flow

import (
	"context"
	"time"

	"github.com/millrace-io/millrace/internal/backoff"
)

func (c *crew) keepTicking(ctx context.Context, i int) {
	for ticks := time.Tick(c.Tick); c.graph.admit(ctx) == nil; {
		select {
		case <-ticks:
			c.tick(ctx, i, false)
		case <-ctx.Done():
		}
	}
}

// orphan begins a unit that is of no task, and calls then once it has been handed on.
func (g *Graph) orphan(ctx context.Context, then func()) *Unit {
	u := g.newUnit(ctx, &account{budget: &g.budget})
	u.finish = func() {
		g.Finished(u)
		then()
	}
	return u
}

// tick returns once a worker has had its tick. It gives a channel that is closed when the results are finished,
// and reports false if the bolt has failed.
func (c *crew) tick(ctx context.Context, i int, final bool) (finished <-chan struct{}, ok bool) {
	outcome, handedOn := make(chan bool, 1), make(chan struct{})
	call := func(w *worker) {
		u := c.graph.orphan(ctx, func() { close(handedOn) })
		w.clock.Final = final
		ok, err := w.tick(u)
		w.clock.Final = false
		u.end(err)
		outcome <- ok
	}
	if c.queued() && !c.graph.simulated {
		c.queue.put(job{worker: i, tick: call})
	} else {
		select {
		case c.turn <- struct{}{}:
			call(c.workers[i])
			<-c.turn
		case <-ctx.Done():
		}
	}
	select {
	case ok = <-outcome:
	case <-ctx.Done():
	}
	return handedOn, ok
}

// FinalTick gives a bolt without state that has ticks its last one, and waits until the results are finished.
func (g *Graph) FinalTick(ctx context.Context, bolt string) error {
	for _, c := range g.bolts {
		for i := 0; i < len(c.workers) && c.Name == bolt && c.Tick > 0; i++ {
			if err := c.finalTick(ctx, i); err != nil {
				return err
			}
		}
	}
	return nil
}

func (c *crew) finalTick(ctx context.Context, i int) error {
	finished, ok := c.tick(ctx, i, true)
	for retries := new(backoff.Backoff); !ok; finished, ok = c.tick(ctx, i, true) {
		if err := retries.Sleep(ctx); err != nil {
			return err
		}
	}
	for {
		select {
		case <-finished:
			return nil
		case <-time.After(hurryEvery):
			c.graph.Hurry()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
