package shell

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

const (
	// postSize is about the most that an answer with task ids waits behind.
	postSize                 = 16 << 10
	firstPause, longestPause = 200 * time.Millisecond, 5 * time.Second
)

// A call is one batch on its way through the child.
type call struct {
	*bolt
	batch    *event.Batch
	task     component.Task
	input    *input
	failures map[int]int // of each event so far
}

// Process implements component.Bolt.
func (b *bolt) Process(ctx context.Context, in *event.Batch, t component.Task) error {
	feeder, stream := t.From()
	c := call{b, in, t, b.layout.inputs[[2]string{feeder, stream}], map[int]int{}}
	all := make([]int, in.Len())
	for i := range all {
		all[i] = i
	}
	for rounds := [][]int{all}; len(rounds) > 0; {
		again, err := c.play(ctx, rounds[0])
		if err != nil {
			return err
		}
		rounds = append(slices.DeleteFunc(again, func(events []int) bool { return len(events) == 0 }), rounds[1:]...)
	}
	return nil
}

// play makes a round of some events, and returns the rounds that must follow it.
func (c *call) play(ctx context.Context, events []int) (again [][]int, err error) {
	if err := c.revive(ctx, c.task); err != nil {
		return nil, err
	}
	r := c.newRound(len(events))
	c.send(r.first, events)
	r.finish(ctx)
	if r.judge(); r.death != nil {
		r.death = r.because(r.death)
		c.bury(r.death)
	}
	if ctx.Err() != nil {
		return nil, ctx.Err()
	}
	c.release(r, c.task, func(i int) event.Event { return c.batch.At(events[i]) })
	if r.death != nil {
		return c.afterDeath(r, events), nil //nolint:nilerr // a death is no outage: the next child goes on
	}
	c.restarts.Reset()

	var replays []int
	var cause error
	most := 0
	for i, e := range events {
		err := r.tuples[i].err
		if r.stands(i) || err != nil && c.blame(e, err) {
			continue
		}
		if replays = append(replays, e); err != nil {
			cause, most = err, max(most, c.failures[e])
		}
	}
	if cause != nil {
		c.env.Report.Warn("replay", fmt.Errorf("a tuple is replayed: %w", cause))
		select {
		case <-time.After(min(firstPause<<min(most-1, 10), longestPause)):
		case <-ctx.Done():
		}
	}
	return [][]int{replays}, ctx.Err()
}

func (c *call) send(first int64, events []int) {
	var text []byte
	for i, e := range events {
		if text == nil {
			text = make([]byte, 0, min(2*postSize, 512*(len(events)-i)))
		}
		if text = c.input.appendTuple(text, first+int64(i), c.batch.At(e)); len(text) >= postSize || i == len(events)-1 {
			c.child.post(text)
			text = nil
		}
	}
}

// afterDeath closes in on a tuple that kills the child. Only one that was alone can be failed for that, and
// the fails of a dying child do not count: pystorm fails all that it holds. Where the child works in order, the
// first open tuple is the one; halving the rest finds it where it does not.
func (c *call) afterDeath(r *round, events []int) [][]int {
	var suspects []int
	for i, e := range events {
		if !r.stands(i) {
			suspects = append(suspects, e)
		}
	}
	switch {
	case len(suspects) == 0:
		return nil
	case len(events) > 1:
		c.failures[suspects[0]]++
	case c.blame(events[0], fmt.Errorf("the program does not survive it: %w", r.death)):
		return nil
	}
	half := (len(suspects) + 1) / 2
	return [][]int{suspects[:1], suspects[1:half], suspects[half:]}
}

// blame counts a failure, and reports whether it was the event's last.
func (c *call) blame(e int, err error) bool {
	if c.failures[e]++; c.failures[e] <= c.Retries {
		return false
	}
	c.batch.At(e).Fail(fmt.Errorf("attempt %d at the tuple: %w", c.failures[e], err))
	return true
}
