// Package state holds a bolt's keyed state for one partition, and is the stored form of its changelog.
//
// Invariants:
//   - A value is never changed in place, so a Change can refer to it for as long as it likes.
//   - Every change goes through set, which Undo and Restore use too.
//   - Restoring the records of all Changes, in order, gives the same keys, values and timers.
package state

import (
	"fmt"
	"iter"
	"math"
	"slices"
	"sync/atomic"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Never stands for no time, in nanoseconds since 1970.
const Never = math.MinInt64

const (
	// keyOverhead is about what a key costs besides its bytes: its entry, and its places in the map and the timers.
	keyOverhead = 144
	// These bound what Due yields in one call of a bolt, and what one Expire deletes.
	dueKeys, dueBytes = 4096, 1 << 20
	expireKeys        = 32768
)

// Quota is the memory that the stores of one bolt share.
type Quota struct {
	Limit int64
	// Soft lets Put pass the limit. The caller then holds the input back.
	Soft       bool
	used, keys atomic.Int64
}

// Used returns about how many bytes the stores take.
func (q *Quota) Used() int64 { return q.used.Load() }

// Keys returns how many keys they have.
func (q *Quota) Keys() int64 { return q.keys.Load() }

// A version is all that is known of a key at one time. With a nil value, the key does not exist.
type version struct {
	key     string
	value   []byte
	written int64
	timers  [2]int64
}

func (v *version) size() int64 {
	if v.value == nil {
		return 0
	}
	return int64(len(v.key)+len(v.value)) + keyOverhead
}

func absent(key string) version { return version{key: key, timers: [2]int64{Never, Never}} }

type entry struct {
	version
	places [2]int32 // in the timers' heaps
}

// Progress is how far event time has got, in nanoseconds.
type Progress struct{ Watermark, Latest int64 }

// Store implements component.State, for one goroutine at a time.
type Store struct {
	// Progress is the engine's to set. It is stored with the keys.
	Progress Progress

	quota   *Quota
	expiry  time.Duration
	entries map[string]*entry
	timers  [2]timerHeap
	size    int64

	now      int64
	former   []version // of each change since TakeChanges
	begun    int       // how many of those came before the current call
	taken    Progress
	yielded  struct{ keys, bytes int }
	cutShort bool
}

// NewStore returns an empty store. Unless expiry is 0, a key is gone so long after its last Put.
func NewStore(quota *Quota, expiry time.Duration) *Store {
	unknown := Progress{Never, Never}
	return &Store{
		Progress: unknown, taken: unknown, quota: quota, expiry: expiry,
		entries: map[string]*entry{}, timers: [2]timerHeap{{timer: 0}, {timer: 1}},
	}
}

// Close gives the store's share of the quota back.
func (s *Store) Close() {
	s.quota.used.Add(-s.size)
	s.quota.keys.Add(-int64(len(s.entries)))
	*s = *NewStore(s.quota, s.expiry)
}

// Len returns the number of keys.
func (s *Store) Len() int { return len(s.entries) }

// Begin comes before each call of the bolt.
func (s *Store) Begin(now time.Time) {
	s.now, s.begun, s.cutShort = now.UnixNano(), len(s.former), false
	s.yielded.keys, s.yielded.bytes = 0, 0
}

// Undo takes back the changes since Begin.
func (s *Store) Undo() {
	for _, v := range slices.Backward(s.former[s.begun:]) {
		s.set(s.entries[v.key], v)
	}
	s.former, s.cutShort = s.former[:s.begun], false
}

// CutShort reports whether Due has left some keys for the next call.
func (s *Store) CutShort() bool { return s.cutShort }

// set makes v the key's version. e is its entry, or nil.
func (s *Store) set(e *entry, v version) {
	if e == nil {
		if v.value == nil {
			return
		}
		e = &entry{version: absent(v.key)}
		s.entries[v.key] = e
		s.quota.keys.Add(1)
	}
	if grown := v.size() - e.size(); grown != 0 {
		s.size += grown
		s.quota.used.Add(grown)
	}
	e.value, e.written = v.value, v.written
	for i := range s.timers {
		s.timers[i].move(e, v.timers[i])
	}
	if v.value == nil {
		delete(s.entries, v.key)
		s.quota.keys.Add(-1)
	}
}

func (s *Store) change(e *entry, v version) {
	if e == nil {
		s.former = append(s.former, absent(v.key))
	} else {
		s.former = append(s.former, e.version)
	}
	s.set(e, v)
}

func (s *Store) expired(e *entry) bool { return s.expiry > 0 && s.now-e.written >= int64(s.expiry) }

func (s *Store) find(key []byte) *entry {
	e := s.entries[string(key)]
	if e != nil && s.expired(e) {
		s.change(e, absent(e.key))
		return nil
	}
	return e
}

// Get implements component.State.
func (s *Store) Get(key []byte) []byte {
	if e := s.find(key); e != nil {
		return slices.Clip(e.value)
	}
	return nil
}

// Put implements component.State.
func (s *Store) Put(key, value []byte) error {
	if size := len(key) + len(value); size > component.MaxStateValue {
		return fmt.Errorf("a key and its value have %d bytes, and the limit is %s", size, component.Size(component.MaxStateValue))
	}
	var v version
	e := s.find(key)
	if e == nil {
		v = absent(string(key))
	} else {
		v = e.version
	}
	before := v.size()
	v.value, v.written = append(make([]byte, 0, len(value)), value...), s.now
	if grown := v.size() - before; grown > 0 && !s.quota.Soft && s.quota.Used()+grown > s.quota.Limit {
		return fmt.Errorf("%w at %s: raise max_state, or add runners", component.ErrStateFull, component.Size(s.quota.Limit))
	}
	s.change(e, v)
	return nil
}

// Delete implements component.State.
func (s *Store) Delete(key []byte) {
	if e := s.find(key); e != nil {
		s.change(e, absent(e.key))
	}
}

// SetTimer implements component.State.
func (s *Store) SetTimer(key []byte, timer component.Timer, at time.Time) {
	if e := s.find(key); e != nil {
		s.setTimer(e, timer, toNanos(at))
	}
}

func (s *Store) setTimer(e *entry, timer component.Timer, at int64) {
	if v := e.version; v.timers[timer] != at {
		v.timers[timer] = at
		s.change(e, v)
	}
}

// Next implements component.State.
func (s *Store) Next(timer component.Timer) (time.Time, bool) {
	if heap := s.timers[timer].entries; len(heap) > 0 {
		return Time(heap[0].timers[timer]), true
	}
	return time.Time{}, false
}

// Due implements component.State.
func (s *Store) Due(timer component.Timer, until time.Time) iter.Seq2[[]byte, []byte] {
	return func(yield func([]byte, []byte) bool) {
		for heap, limit := &s.timers[timer], toNanos(until); len(heap.entries) > 0 && heap.entries[0].timers[timer] <= limit; {
			if s.cutShort = s.yielded.keys >= dueKeys || s.yielded.bytes >= dueBytes; s.cutShort {
				return
			}
			e := heap.entries[0]
			s.yielded.keys++
			s.yielded.bytes += len(e.value)
			if s.expired(e) {
				s.change(e, absent(e.key))
				continue
			}
			if s.setTimer(e, timer, Never); !yield([]byte(e.key), slices.Clip(e.value)) {
				return
			}
		}
	}
}

// Expire deletes keys whose time is up, and reports whether there may be more.
func (s *Store) Expire(now time.Time) (more bool) {
	s.now = now.UnixNano()
	left := expireKeys
	for _, e := range s.entries {
		if !s.expired(e) {
			continue
		}
		s.change(e, absent(e.key))
		if left--; left == 0 {
			return true
		}
	}
	return false
}

// toNanos returns Never for the zero time, and else the nearest time that nanoseconds can hold.
func toNanos(t time.Time) int64 {
	if t.IsZero() {
		return Never
	}
	return max(event.Time(t).Time().UnixNano(), Never+1)
}

// Time undoes toNanos.
func Time(nanos int64) time.Time {
	if nanos == Never {
		return time.Time{}
	}
	return time.Unix(0, nanos).UTC()
}
