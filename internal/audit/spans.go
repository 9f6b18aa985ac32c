package audit

import "slices"

// A span is records that follow each other in their chain. It covers the points after from, up to to.
type span struct {
	from, to point
	// start is where its first record starts, and lastStart where its last does.
	start, lastStart int64
	lastTime         int64
	first            bool // it has no known predecessor
}

func spanOf(h *header, time int64) span {
	return span{from: h.from, to: h.to, start: h.start, lastStart: h.start, lastTime: time, first: h.first}
}

// extend makes s end where next does, if that is later.
func (s *span) extend(next *span) {
	if s.to.before(next.to) {
		s.to, s.lastStart, s.lastTime = next.to, next.lastStart, next.lastTime
	}
}

// spans gathers spans in any order. It sorts and joins them whenever their number has doubled.
type spans struct {
	list   []span
	tidied int
}

// add reports whether it is time to tidy.
func (ss *spans) add(s span) bool {
	if n := len(ss.list); n > 0 && ss.list[n-1].to == s.from {
		ss.list[n-1].extend(&s)
		return false
	}
	ss.list = append(ss.list, s)
	return len(ss.list) > 2*ss.tidied+8
}

// tidy leaves the spans in order, with gaps between them. It adds what was covered twice to overlaps, unless that is nil.
func (ss *spans) tidy(overlaps *spans) {
	slices.SortFunc(ss.list, func(a, b span) int { return a.from.compare(b.from) })
	kept := ss.list[:min(1, len(ss.list))]
	for _, s := range ss.list[len(kept):] {
		last := &kept[len(kept)-1]
		if last.to.before(s.from) {
			kept = append(kept, s)
			continue
		}
		if overlaps != nil && s.from.before(last.to) {
			both := s
			if last.to.before(s.to) {
				both.to, both.lastStart = last.to, last.lastStart
			}
			if overlaps.add(both) {
				overlaps.tidy(nil)
			}
		}
		last.extend(&s)
	}
	if ss.list, ss.tidied = kept, len(kept); cap(kept) > 4*len(kept)+32 {
		ss.list = slices.Clone(kept)
	}
}
