package offsets

import (
	"cmp"
	"slices"
	"time"
)

const (
	// backlogBytes is the largest backlog of a partition that is counted, in bytes as they are stored.
	backlogBytes = 4 << 20
	// stretchBytes stops stretches from being joined, so that the size of a part of them stays known.
	stretchBytes = 64 << 10
)

// A stretch is offsets that all have a committed record, or of which none has.
type stretch struct {
	from, until int64
	bytes       int
	records     bool
}

// A ledger is what has been read of one partition. That holds for good below the stable end, but for compaction.
type ledger struct {
	topicID   string
	begun     time.Time
	stretches []stretch // in order, not overlapping, and with holes where nothing was read
}

// after returns the index of the first stretch that ends after an offset.
func (l *ledger) after(offset int64) int {
	i, _ := slices.BinarySearchFunc(l.stretches, offset+1, func(s stretch, at int64) int { return cmp.Compare(s.until, at) })
	return i
}

// add fills a hole, or a part of one, with stretches in a row.
func (l *ledger) add(row []stretch) {
	if len(row) > 0 {
		l.stretches = slices.Insert(l.stretches, l.after(row[0].from), row...)
	}
}

// extend appends a stretch to a row that ends where it begins.
func extend(row []stretch, s stretch) []stretch {
	if s.from >= s.until {
		return row
	}
	if n := len(row) - 1; n >= 0 && row[n].records == s.records && row[n].bytes+s.bytes <= stretchBytes {
		row[n].until, row[n].bytes = s.until, row[n].bytes+s.bytes
		return row
	}
	return append(row, s)
}

// A tally is what a ledger knows of a backlog.
type tally struct {
	records int64
	// tooLarge says that the part that was read is over the budget already.
	tooLarge bool
	// hole is the last part that was not read. It is empty if records is exact.
	holeFrom, holeUntil int64
}

func (t tally) exact() bool { return t.holeFrom >= t.holeUntil }

// tally looks at the backlog from next to end, which no stretch goes past.
func (l *ledger) tally(next, end int64) (t tally) {
	at, size := next, 0
	for _, s := range l.stretches[l.after(next):] {
		if s.from > at {
			t.holeFrom, t.holeUntil = at, s.from
		}
		if s.from >= next {
			size += s.bytes
		}
		if at = s.until; s.records {
			t.records += s.until - max(s.from, next)
		}
	}
	if at < end {
		t.holeFrom, t.holeUntil = at, end
	}
	t.tooLarge = size > backlogBytes
	return t
}

// trim forgets what lies before next, and all but the newest stretches that prove a backlog too large.
func (l *ledger) trim(next int64) {
	first, size := len(l.stretches), 0
	for ; first > 0 && size <= backlogBytes && l.stretches[first-1].until > next; first-- {
		size += l.stretches[first-1].bytes
	}
	if first > 0 {
		l.stretches = slices.Clone(l.stretches[first:])
	}
}
