package shell

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"time"
)

const (
	// maxHeld bounds a round's emits, each of which counts emitOverhead besides its data.
	maxHeld, emitOverhead = 128 << 20, 96
	maxAbandoned          = 1 << 20
	heartbeatEvery        = time.Second
	// holdTime is how long after it has read its tuples a child must ack them, not to be taken for one that batches.
	holdTime = time.Second
)

var (
	errOverflow  = errors.New("it has emitted over 128 MiB for the tuples that it was given together")
	errAbandoned = errors.New("the program has anchored an emit both to it and to a tuple that had failed or timed out")
)

// A tuple is one attempt at an event.
type tuple struct {
	closed bool  // by an ack or a fail
	err    error // why it has failed
	// Tuples that share an emit stand or fall together. They form a tree, whose root is its own parent.
	parent int
	fallen bool // of a root
}

// A round is some tuples that the child is given together, perhaps none, and what comes of them.
type round struct {
	*bolt
	first  int64 // the id of tuples[0]
	tuples []tuple
	open   int
	emits  []message // in each, id has become the index of its last anchor, or -1
	held   int

	greeted, tickClosed bool
	failed              bool      // a fail has come since the last heartbeat
	moved               bool      // an ack or a fail has come since the clock was read
	lastError           []byte    // that the child has reported
	readAt              time.Time // when the child had read all tuples, if it has closed none since
	death               error
}

func (b *bolt) newRound(tuples int) *round {
	r := &round{bolt: b, first: b.lastID + 1, tuples: make([]tuple, tuples), open: tuples}
	b.lastID += int64(tuples)
	for i := range r.tuples {
		r.tuples[i].parent = i
	}
	return r
}

// await takes the child's messages until done, or until it has died or made no progress for too long.
// It reports whether done came true.
func (r *round) await(ctx context.Context, limit time.Duration, done func() bool) bool {
	deadline := time.NewTimer(limit)
	defer deadline.Stop()
	var beats, ticks <-chan time.Time
	if r.open > 0 {
		beats, ticks = time.Tick(heartbeatEvery), time.Tick(r.env.Place.Tick)
	}
	for r.death == nil && !done() {
		select {
		case burst, alive := <-r.child.inbox:
			if !alive {
				r.death = r.child.ended
			}
			for i := 0; i < len(burst) && r.death == nil; i++ {
				r.take(&burst[i])
			}
			if r.moved {
				r.moved = false
				deadline.Reset(limit)
			}
		case <-beats:
			if r.child.unanswered == 0 {
				r.child.ask()
			}
		case <-ticks:
			r.sendTick()
			r.tickedAt = time.Now()
		case <-deadline.C:
			return false
		case <-ctx.Done():
			return false
		}
	}
	return r.death == nil
}

// catchUp waits until the child has read all that it was sent.
func (r *round) catchUp(ctx context.Context) {
	r.child.ask()
	if !r.await(ctx, r.Timeout, func() bool { return r.child.unanswered == 0 }) && r.death == nil && ctx.Err() == nil {
		r.death = r.hang()
	}
}

func (r *round) hang() error {
	return fmt.Errorf("it hangs: it has not answered within %s (if it is only slow, raise timeout)", r.Timeout)
}

// finish waits for the fate of the tuples, which have been sent.
func (r *round) finish(ctx context.Context) {
	r.child.ask()
	switch closed := r.await(ctx, r.Timeout, func() bool { return r.open == 0 }); {
	case closed && r.failed:
		r.catchUp(ctx) // pystorm exits after a fail, which must not be laid to the next round
	case closed || r.death != nil || ctx.Err() != nil:
	case r.child.unanswered > 0 && time.Since(r.child.askedAt) >= r.Timeout/2:
		r.death = r.hang()
	default:
		err := fmt.Errorf("the program has neither acked nor failed it within %s (a batching bolt needs tick, and a timeout above its period)", r.Timeout)
		for i := range r.tuples {
			if !r.tuples[i].closed {
				r.tuples[i].err = err
			}
		}
	}
}

func (r *round) take(m *message) {
	switch m.command {
	case pid:
		r.greeted = true
	case emit:
		r.hold(m)
	case ack, fail:
		r.close(m)
	case synced:
		if r.child.unanswered = max(r.child.unanswered-1, 0); r.child.unanswered == 0 && r.open > 0 && r.readAt.IsZero() {
			r.readAt = time.Now()
		}
	case complaint:
		text := bytes.TrimSpace(m.data)
		r.lastError = text[bytes.LastIndexByte(text, '\n')+1:] // a Python traceback ends with the exception
	case metrics:
		r.note("the program reports metrics, which are ignored")
	}
}

func (r *round) indexOf(id int64) (int, bool) {
	return int(id - r.first), id >= r.first && id < r.first+int64(len(r.tuples))
}

func (r *round) close(m *message) {
	i, ours := r.indexOf(m.id)
	if m.id < 0 {
		r.tickClosed = r.tickClosed || m.id == r.lastTick
		return
	}
	if _, late := r.child.abandoned[m.id]; late {
		delete(r.child.abandoned, m.id)
		r.moved = true
		return
	}
	if !ours || r.tuples[i].closed {
		r.note("the program has acked or failed a tuple that is not open, which is ignored")
		return
	}
	r.tuples[i].closed, r.open, r.moved = true, r.open-1, true
	if m.command == fail {
		r.tuples[i].err, r.failed = r.because(errors.New("the program has failed it")), true
		return
	}
	if r.lastError = nil; !r.readAt.IsZero() {
		waited := time.Since(r.readAt)
		r.holds(waited >= holdTime || r.tickedAt.After(r.readAt) && waited >= r.env.Place.Tick/2)
		r.readAt = time.Time{}
	}
}

// because adds the error that the child has reported.
func (r *round) because(err error) error {
	if len(r.lastError) == 0 {
		return err
	}
	return fmt.Errorf("%w, after reporting %.300q", err, r.lastError)
}

func (r *round) hold(m *message) {
	if r.held += emitOverhead + len(m.data) + 8*len(m.anchors); r.held > maxHeld {
		r.death, r.emits = errOverflow, nil
		for i := range r.tuples { // those that were acked have lost their emits too
			r.tuples[i].closed = false
		}
		return
	}
	if m.direct {
		r.note("the program emits directly to a task; such tuples go to all that take the stream, by their groupings")
	}
	last, void := -1, false
	for _, id := range m.anchors {
		if i, ours := r.indexOf(id); !ours {
			_, abandoned := r.child.abandoned[id]
			void = void || abandoned
		} else if last < 0 {
			last = i
		} else if i != last {
			r.tuples[r.root(i)].parent = r.root(last)
			last = max(last, i)
			r.holds(true)
		}
	}
	if !void {
		m.id = int64(last)
		r.emits = append(r.emits, *m)
	} else if last >= 0 {
		r.tuples[last].err = errAbandoned
	}
}

func (r *round) root(i int) int {
	for t := r.tuples; t[i].parent != i; i = t[i].parent {
		t[i].parent = t[t[i].parent].parent
	}
	return i
}

// judge decides which tuples stand. The child may yet emit for those that it has not acked, and that is to be discarded.
func (r *round) judge() {
	if len(r.child.abandoned) > maxAbandoned {
		clear(r.child.abandoned)
	}
	for i, t := range r.tuples {
		if !t.closed || t.err != nil {
			r.tuples[r.root(i)].fallen = true
			r.child.abandoned[r.first+int64(i)] = struct{}{}
		}
	}
}

func (r *round) stands(i int) bool { return !r.tuples[r.root(i)].fallen }
