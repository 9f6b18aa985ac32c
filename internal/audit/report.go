package audit

import (
	"cmp"
	"maps"
	"math"
	"slices"
)

// Report is the outcome of an audit.
type Report struct {
	Records int64 `json:"records"`
	// Unmarked records have no header, and Unreadable ones a header that makes no sense.
	Unmarked      int64    `json:"without_header"`
	Unreadable    int64    `json:"unreadable"`
	WhyUnreadable string   `json:"why_unreadable,omitempty"`
	Streams       []Stream `json:"streams"`
	Warnings      []string `json:"warnings,omitempty"`

	// unsettled says that a missing record may be on its way to another partition.
	unsettled bool
}

// Stream is the findings for one chain.
type Stream struct {
	Log     string `json:"log"`
	Stream  string `json:"stream"`
	Records int64  `json:"records"`
	// Range is what was audited. HeadKnown says that the chain has no record before it.
	Range
	HeadKnown bool    `json:"head_known"`
	Missing   []Range `json:"missing"`
	Twice     []Range `json:"twice"`
	Refused   []Range `json:"refused"`
	Unknown   []Range `json:"unknown"`
}

// Range is a part of a stream. End is the first byte or offset after it.
type Range struct {
	Start int64 `json:"start"`
	End   int64 `json:"end"`
	// Why is for an unknown range.
	Why string `json:"why,omitempty"`
}

// The reasons for which it is unknown whether a range had records.
const (
	restarted  = "the chain was started anew"
	retention  = "retention may have removed it"
	compaction = "compaction may have removed it"
	elsewhere  = "it may have gone to another topic"
)

// Gaps returns how many ranges are missing.
func (r *Report) Gaps() (n int) {
	for i := range r.Streams {
		n += len(r.Streams[i].Missing)
	}
	return n
}

// Report judges what the ledger has been shown.
func (l *ledger) Report() *Report {
	r := &Report{Records: l.records, Unmarked: l.unmarked, Unreadable: l.unreadable, Streams: make([]Stream, 0, len(l.streams))}
	if l.whyUnreadable != nil {
		r.WhyUnreadable = l.whyUnreadable.Error()
	}
	l.spans = 0
	for _, s := range l.streams {
		s.once.tidy(&s.twice)
		s.twice.tidy(nil)
		s.refused.tidy(nil)
		l.spans += s.size()
	}
	byAge := func(a, b *stream) int {
		return cmp.Or(cmp.Compare(a.log, b.log), cmp.Compare(a.once.list[0].lastTime, b.once.list[0].lastTime), cmp.Compare(a.key, b.key))
	}
	for _, s := range slices.SortedFunc(maps.Values(l.streams), byAge) {
		found := l.judge(s)
		r.Streams = append(r.Streams, found)
		r.unsettled = r.unsettled || len(found.Missing) > 0 && (s.scattered || s.shared)
	}
	return r
}

func (l *ledger) judge(s *stream) Stream {
	head := s.once.list[0]
	found := Stream{
		Log: s.log, Stream: s.name, Records: s.records, Range: Range{Start: min(head.from.at, head.start), End: s.high.at}, HeadKnown: head.first,
		Missing: []Range{}, Twice: []Range{}, Refused: []Range{}, Unknown: []Range{},
	}
	for _, t := range s.twice.list {
		found.Twice = append(found.Twice, Range{Start: t.start, End: t.to.at})
	}
	refused, reached, rest, doubt := s.refused.list, head, s.once.list[1:], l.doubtOf(s)
	// A head that nothing can have removed is a gap like any other. Where it began is not known.
	beginning := span{to: point{at: math.MinInt64}, lastTime: math.MinInt64 + 1}
	if doubt(beginning, head) == "" {
		reached, rest, found.HeadKnown = beginning, s.once.list, true
	}
	reach := func(next span) {
		gap := Range{Start: reached.to.at, End: next.from.at}
		if reached == beginning {
			if gap.Start = min(0, gap.End); next.first {
				reached.to, gap.Start = next.from, gap.End
			}
			found.Start = gap.Start
		}
		if reached.to.before(next.from) {
			if gap.Start == gap.End {
				gap.Start = min(reached.lastStart, gap.End) // the records lie within the one before
			}
			if gap.Why = doubt(reached, next); gap.Why == "" {
				found.Missing = append(found.Missing, gap)
			} else {
				found.Unknown = append(found.Unknown, gap)
			}
		}
		reached.extend(&next)
	}
	for _, r := range refused {
		if !found.HeadKnown && r.from.before(head.from) && !r.to.before(head.from) {
			found.Start, found.HeadKnown = r.from.at, r.first
			found.Refused = append(found.Refused, Range{Start: r.start, End: head.from.at})
		}
	}
	for _, next := range rest {
		for len(refused) > 0 && refused[0].from.before(next.from) {
			r := refused[0]
			if reached.to.before(r.to) {
				if r.lastTime = reached.lastTime; r.from.before(reached.to) {
					r.start = reached.to.at
				}
				found.Refused = append(found.Refused, Range{Start: r.start, End: min(r.to.at, next.from.at)})
				reach(r)
			}
			if next.from.before(r.to) {
				break // it may cover a later gap too
			}
			refused = refused[1:]
		}
		reach(next)
	}
	return found
}

// doubtOf returns a function that says why the gap between two spans may be no loss, or else returns "".
func (l *ledger) doubtOf(s *stream) func(before, after span) string {
	// A trimmed partition with no record of the stream may have had some, which were older than its first.
	compacted, trimmedUntil := false, int64(math.MinInt64)
	for i, p := range l.partitions {
		if compacted = compacted || p.Compacted; p.Trimmed && (s.scattered || s.shared) && !s.isIn(i) {
			trimmedUntil = max(trimmedUntil, l.oldest[i])
		}
	}
	return func(before, after span) string {
		switch {
		case after.first:
			return restarted
		case s.shared && !l.Whole:
			return elsewhere
		case compacted:
			return compaction
		case !s.horizon.before(after.from) || before.lastTime <= trimmedUntil:
			return retention
		}
		return ""
	}
}
