package stored

import (
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// entryBytes is the most in an entry of several events.
const entryBytes = 256 << 10

// The key "n" has the next serial number while the queue is not empty, and 'q' with a serial number has events.
var serialKey = []byte{'n'}

// Queue keeps events in a State by time, and those of one time in the order they came. Neighbours with the same
// time share an entry. It takes one of the timers, and the keys that start with n or q, for itself.
type Queue struct {
	Timer component.Timer

	events     event.Batch
	key, value []byte
	serial     int64
}

// Add keeps those events of a batch for which when returns a time and true. It fails any that does not fit.
func (q *Queue) Add(s component.State, in *event.Batch, when func(event.Event) (time.Time, bool)) error {
	q.serial = 0
	if _, err := CutNumbers(s.Get(serialKey), &q.serial); err != nil {
		return err
	}
	before, from := q.serial, 0
	var shared time.Time
	for i := range in.Len() {
		at, keep := when(in.At(i))
		if keep && at.Equal(shared) {
			continue
		}
		q.put(s, in, from, i, shared)
		if from, shared = i, at; !keep {
			from++
		}
	}
	if q.put(s, in, from, in.Len(), shared); q.serial == before {
		return nil
	}
	q.value = AppendNumbers(q.value[:0], q.serial)
	return s.Put(serialKey, q.value)
}

func (q *Queue) put(s component.State, in *event.Batch, from, to int, at time.Time) {
	if from == to {
		return
	}
	q.events.Reset()
	q.events.AppendFrom(in, from, to)
	if q.value, _ = q.events.AppendEvents(q.value[:0]); len(q.value) > entryBytes && to-from > 1 {
		q.put(s, in, from, (from+to)/2, at)
		q.put(s, in, (from+to)/2, to, at)
		return
	}
	q.key = component.AppendOrdered(append(q.key[:0], 'q'), q.serial)
	if err := s.Put(q.key, q.value); err != nil {
		for i := from; i < to; i++ {
			in.At(i).Fail(err)
		}
		return
	}
	s.SetTimer(q.key, q.Timer, at)
	q.serial++
}

// Release takes out the events whose time is not after until, and lends each to emit. Like State.Due, it may stop early.
func (q *Queue) Release(s component.State, until time.Time, emit func(event.Event)) error {
	for key, value := range s.Due(q.Timer, until) {
		if err := q.events.DecodeEvents(value); err != nil {
			return err
		}
		s.Delete(key)
		for i := range q.events.Len() {
			emit(q.events.At(i))
		}
	}
	if _, some := s.Next(q.Timer); !some {
		s.Delete(serialKey)
	}
	return nil
}

// HasDue reports whether Release would have anything to give.
func (q *Queue) HasDue(s component.State, until time.Time) bool {
	next, some := s.Next(q.Timer)
	return some && !next.After(until)
}
