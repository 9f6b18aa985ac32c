package audit

import (
	"fmt"
	"math"
	"net/url"
)

// maxSpans bounds a ledger's memory. Each stream takes one, and each gap or repeat another.
const maxSpans = 1 << 21

var errTooMany = fmt.Errorf("the records make more than %d separate ranges, which is the limit: choose some logs with --log", maxSpans)

// Partition is what matters of a partition for judging gaps.
type Partition struct {
	// Trimmed says that its oldest records are gone, and Compacted that any may be.
	Trimmed, Compacted bool
}

// ledger adds up the headers of a topic's records. It keeps ranges, not records.
type ledger struct {
	// Whole says that it is shown all the topics that a chain is shared among.
	Whole bool
	// Wanted, unless nil, chooses the logs.
	Wanted func(log []byte) bool

	partitions []Partition
	oldest     []int64 // the time of each partition's first record
	streams    map[string]*stream
	latest     *stream
	spans      int
	closed     bool

	records, unmarked, unreadable int64
	whyUnreadable                 error
}

type stream struct {
	key, log, name       string
	records              int64
	once, twice, refused spans
	scattered, shared    bool
	high                 point
	// Retention may have taken records up to horizon from the trimmed partitions in which it has others.
	horizon point
	seenIn  []uint64
}

const noRecord = math.MaxInt64

// newLedger returns an empty ledger for these partitions.
func newLedger(partitions []Partition) *ledger {
	l := &ledger{partitions: partitions, streams: map[string]*stream{}, oldest: make([]int64, len(partitions))}
	for i := range l.oldest {
		l.oldest[i] = noRecord
	}
	return l
}

// Add takes the next record of the partition with this index: its time, and its header or nil.
func (l *ledger) Add(partition int, time int64, value []byte) error {
	if l.oldest[partition] == noRecord {
		l.oldest[partition] = time
	}
	s, h := l.enter(value)
	if s == nil {
		return nil
	}
	s.records++
	s.scattered, s.shared = s.scattered || h.scattered, s.shared || h.shared
	if s.high.before(h.to) {
		s.high = h.to
	}
	if l.partitions[partition].Trimmed && !s.isIn(partition) {
		s.seenIn = append(s.seenIn, make([]uint64, max(partition/64+1-len(s.seenIn), 0))...)
		if s.seenIn[partition/64] |= 1 << (partition % 64); s.horizon.before(h.from) {
			s.horizon = h.from
		}
	}
	l.spans -= s.size()
	if s.once.add(spanOf(&h, time)) {
		s.once.tidy(&s.twice)
	}
	if l.spans += s.size(); l.spans > maxSpans {
		return errTooMany
	}
	return nil
}

// enter counts a record, and returns its stream if it is to be audited.
func (l *ledger) enter(value []byte) (s *stream, h header) {
	err := h.parse(value)
	if err == nil {
		s = l.find(&h)
	}
	if l.closed && (s == nil || s.high.before(h.to)) {
		return nil, h
	}
	switch l.records++; {
	case value == nil:
		l.unmarked++
	case err != nil:
		l.unreadable, l.whyUnreadable = l.unreadable+1, err
	case s == nil && (l.Wanted == nil || l.Wanted(h.log)):
		lowest := point{at: math.MinInt64}
		s = &stream{key: string(h.key), log: string(h.log), name: string(h.stream), high: lowest, horizon: lowest}
		if name, err := url.PathUnescape(s.name); err == nil {
			s.name = name
		}
		l.streams[s.key] = s
	}
	return s, h
}

func (l *ledger) find(h *header) *stream {
	if l.latest == nil || l.latest.key != string(h.key) {
		l.latest = l.streams[string(h.key)]
	}
	return l.latest
}

func (s *stream) size() int { return len(s.once.list) + len(s.twice.list) + len(s.refused.list) }

func (s *stream) isIn(partition int) bool {
	return partition/64 < len(s.seenIn) && s.seenIn[partition/64]&(1<<(partition%64)) != 0
}

// Close fixes each stream's tail. Later records can still fill gaps, but open none.
func (l *ledger) Close() { l.closed = true }

// Refuse takes the header of a record that was refused for good. It comes after Close.
func (l *ledger) Refuse(value []byte) error {
	var h header
	if h.parse(value) != nil || l.find(&h) == nil {
		return nil //nolint:nilerr // the topic is shared, and what cannot be read excuses nothing
	}
	s := l.latest
	l.spans -= s.size()
	if s.refused.add(spanOf(&h, 0)) {
		s.refused.tidy(nil)
	}
	if l.spans += s.size(); l.spans > maxSpans {
		return errTooMany
	}
	return nil
}
