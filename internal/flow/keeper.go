package flow

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/state"
)

// A keeper is the part of a shuffle's task that has the bolt and its state. The task's mu guards it.
type keeper struct {
	*Task
	worker *worker
	store  *state.Store
	tide   tide
	bound  int64 // for its marks
	behind bool  // the bolt is owed a tick

	tickedAt, expiredAt time.Time
	gathered            *event.Batch // events of several records, for one call
	decoded             event.Batch
}

// OpenShuffle is OpenSpout for a shuffle. OpenBolt and Restore come before all else.
func (g *Graph) OpenShuffle(ctx context.Context, s *Shuffle, id int32, input Input) *Task {
	t := g.newTask(ctx, &s.root, Partition{Topic: s.Topic, ID: id}, input)
	t.Shuffle, t.keeper = s, &keeper{
		Task: t, store: state.NewStore(&s.Quota, s.Bolt.State.Expiry),
		tide: tide{heard: map[Partition]*mark{}, quiet: never}, bound: never, tickedAt: g.Now(),
	}
	return t
}

// OpenBolt opens the instance of a shuffle's task.
func (t *Task) OpenBolt() error {
	k, s := t.keeper, t.Shuffle
	w, err := t.graph.newWorker(t.ctx, s.Bolt, int(t.ID), s.streams)
	if err == nil {
		k.worker, w.store, w.log, w.combined = w, k.store, fmt.Sprintf("%s/%d", s.Topic, t.ID), s.combiner != nil
	}
	return err
}

// Keys returns how many keys have been restored.
func (t *Task) Keys() int { return t.keeper.store.Len() }

// Restore applies a record of the changelog.
func (t *Task) Restore(key, value []byte) error { return t.keeper.store.Restore(key, value) }

// Full reports whether the task's input must wait until time has emptied some of its bolt's state.
func (t *Task) Full() bool {
	s := t.Shuffle
	return s != nil && s.Quota.Soft && s.Quota.Used() >= s.Quota.Limit
}

func (k *keeper) close() {
	if k.worker != nil {
		k.worker.close()
	}
	k.store.Close()
}

// finish adds to a unit what the state knows at its end.
func (k *keeper) finish(u *Unit) {
	u.mu.Lock()
	defer u.mu.Unlock()
	u.Changes = k.store.TakeChanges()
	u.charge(u.Changes.Size())
	// Until the bolt has had all that is due, it may yet emit what is older than its watermark allows.
	if !k.behind {
		k.bound = k.tide.boundOf(k.store.Progress, k.Shuffle.Bolt.State.Lag)
	}
	u.pulse.bound = k.bound
}

// receive takes a batch whose bodies are shuffle records.
func (k *keeper) receive(b *event.Batch, next int64) error {
	records := 0
	if b != nil {
		defer k.graph.Pool.Put(b)
		records = b.Len()
	}
	if k.Shuffle.marked {
		k.tide.survey(k.Shuffle)
	}
	for at := 0; ; at++ {
		err := k.step(func(u *Unit) (err error) {
			if at, err = k.read(u, b, at, records); at < records {
				k.next = b.At(at).Origin().Start
			} else {
				k.next = next
			}
			return err
		})
		if err == nil {
			err = k.catchUp()
		}
		if err != nil || at == records {
			return err
		}
		// The offset stays before a flush until all of it is done.
		if err := k.flush(); err != nil {
			return err
		}
	}
}

// read handles the records from one index up to the end or to a flush, and returns where it has stopped.
func (k *keeper) read(u *Unit, b *event.Batch, at, end int) (int, error) {
	for ; at < end; at++ {
		kind, rest, err := k.Shuffle.cutHeader(b.At(at).Body())
		switch {
		case err != nil:
		case kind == flushRecord:
			return at, k.processGathered(u)
		case kind == eventsRecord:
			err = k.gather(rest)
		case kind == markRecord:
			// A watermark must not overtake the events before it.
			if err := k.processGathered(u); err != nil {
				return at, err
			}
			err = k.hear(rest)
		default:
			err = errForeign
		}
		if err != nil {
			return at, fmt.Errorf("the record at %d in %s cannot be read: %w", b.At(at).Origin().Start, k.Partition, err)
		}
	}
	return at, k.processGathered(u)
}

func (k *keeper) gather(events []byte) error {
	if k.gathered == nil {
		k.gathered = k.graph.Pool.Get()
		return k.gathered.DecodeEvents(events)
	}
	err := k.decoded.DecodeEvents(events)
	k.gathered.AppendFrom(&k.decoded, 0, k.decoded.Len())
	return err
}

func (k *keeper) processGathered(u *Unit) error {
	b := k.gathered
	if k.gathered = nil; b == nil || b.Len() == 0 {
		return nil
	}
	k.setClock(false)
	err := k.worker.process(u, b)
	k.behind = k.behind || k.store.CutShort()
	return err
}

func (k *keeper) hear(record []byte) error {
	from, m, err := readMark(record)
	if err == nil {
		before, quiet := k.store.Progress.Watermark, k.tide.quiet
		k.tide.hear(from, m, &k.store.Progress)
		moved := k.store.Progress.Watermark > before || k.tide.quiet > quiet
		k.behind = k.behind || moved && k.Shuffle.Bolt.State.EventTime
	}
	return err
}

func (k *keeper) setClock(final bool) {
	c, p := &k.worker.clock, k.store.Progress
	if c.Final = final; k.Shuffle.Bolt.State.EventTime {
		c.Watermark, c.Latest, c.Quiet = state.Time(p.Watermark), state.Time(p.Latest), state.Time(k.tide.quiet)
	}
}

// tick ticks until the bolt has had all that is due, or has failed.
func (k *keeper) tick(final bool) (ok bool, err error) {
	for first := true; first || ok && k.behind; first = false {
		if !first {
			k.worker.part.Step()
			if err := k.graph.admit(k.ctx); err != nil {
				return false, err
			}
		}
		err = k.step(func(u *Unit) (err error) {
			k.setClock(final)
			ok, err = k.worker.tick(u)
			k.behind = !ok || k.store.CutShort()
			return err
		})
		if err != nil {
			return false, err
		}
	}
	return ok, nil
}

func (k *keeper) catchUp() (err error) {
	if k.behind {
		_, err = k.tick(false)
	}
	return err
}

func (k *keeper) flush() error {
	for retries := new(backoff.Backoff); ; {
		if ok, err := k.tick(true); ok || err != nil {
			return err
		}
		if err := retries.Sleep(k.ctx); err != nil {
			return err
		}
	}
}

func (k *keeper) tickIfDue(now time.Time) (err error) {
	if every := k.Shuffle.Bolt.Tick; every > 0 && isDue(&k.tickedAt, now, every) {
		k.behind = true
	}
	err = k.catchUp()
	expiry := k.Shuffle.Bolt.State.Expiry
	for more := expiry > 0 && isDue(&k.expiredAt, now, min(max(expiry/10, time.Second), time.Minute)); more && err == nil; {
		if err = k.graph.admit(k.ctx); err == nil {
			err = k.step(func(*Unit) error {
				more = k.store.Expire(now)
				return nil
			})
		}
	}
	return err
}
