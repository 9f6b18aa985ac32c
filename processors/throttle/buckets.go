package throttle

import (
	"math"
	"time"
)

const (
	maxKeys = 100_000
	// sweepEvery bounds the work of looking for room while there is none.
	sweepEvery = 250 * time.Millisecond
)

// A bucket holds a token for each event that may pass now. Below zero, events are waiting for theirs.
type bucket struct {
	tokens float64
	filled time.Duration
}

// buckets keeps a token bucket for each key. Only a full one is ever forgotten, as a new one is the
// same, so no number of keys gets one of them past its rate.
type buckets struct {
	perSecond, burst float64
	now, nextSweep   time.Duration

	slots  map[uint64]int
	all    []bucket
	free   []int
	shared bucket // for the keys that find no room
}

func newBuckets(perSecond, burst float64) *buckets {
	return &buckets{perSecond: perSecond, burst: burst, slots: map[uint64]int{}, shared: bucket{tokens: burst}}
}

func (s *buckets) advance(now time.Duration) { s.now = now }

// get lends a key's bucket until the next call, and reports whether it is the key's own.
func (s *buckets) get(key uint64) (_ *bucket, own bool) {
	if slot, known := s.slots[key]; known {
		return s.fill(&s.all[slot]), true
	}
	if len(s.slots) == maxKeys && s.now >= s.nextSweep {
		s.sweep()
	}
	slot := len(s.all)
	switch last := len(s.free) - 1; {
	case last >= 0:
		slot, s.free = s.free[last], s.free[:last]
	case slot < maxKeys:
		s.all = append(s.all, bucket{})
	default:
		return s.fill(&s.shared), false
	}
	s.slots[key], s.all[slot] = slot, bucket{s.burst, s.now}
	return &s.all[slot], true
}

func (s *buckets) fill(b *bucket) *bucket {
	b.tokens, b.filled = min(b.tokens+(s.now-b.filled).Seconds()*s.perSecond, s.burst), s.now
	return b
}

func (s *buckets) sweep() {
	s.nextSweep = s.now + sweepEvery
	for key, slot := range s.slots {
		if s.fill(&s.all[slot]).tokens == s.burst {
			delete(s.slots, key)
			s.free = append(s.free, slot)
		}
	}
}

// timeFor returns how long so many tokens take to come.
func (s *buckets) timeFor(tokens float64) time.Duration {
	return time.Duration(min(math.Ceil(tokens*float64(time.Second)/s.perSecond), math.MaxInt64/2))
}
