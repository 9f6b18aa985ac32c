package flow

import (
	"context"
	"slices"

	"github.com/millrace-io/millrace/component"
)

// work takes a worker's jobs until the queue is closed.
func (c *crew) work(ctx context.Context, i int) {
	w := c.workers[i]
	for j, ok := c.queue.next(i, 0); ok; j, ok = c.queue.next(i, j.lane) {
		var more []job
		if gatherer, gathers := w.bolt.(component.Gatherer); gathers && j.tick == nil && gatherer.Gather() {
			more = c.queue.takeOwn(i, func(other job) bool { return other.tick == nil && other.from == j.from })
		}
		if len(more) == 0 {
			c.run(w, j)
		} else {
			c.runTogether(ctx, w, slices.Insert(more, 0, j))
		}
	}
}

// runTogether makes one call of several jobs. Its results cannot be told apart by unit, so they make a unit
// of their own, which those of the jobs wait for.
func (c *crew) runTogether(ctx context.Context, w *worker, jobs []job) {
	b := c.graph.Pool.Get()
	var units []*Unit
	for _, j := range jobs {
		if j.unpack(b) == nil {
			units = append(units, j.unit)
		}
	}
	joint := c.graph.orphan(ctx, func() {
		for _, u := range units {
			u.done()
		}
	})
	var err error
	if w.from = jobs[0].from; b.Len() > 0 {
		err = w.process(joint, b)
	}
	joint.end(err)
}
