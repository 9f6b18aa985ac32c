package event

import (
	"cmp"
	"slices"
)

// A part is a row that AddPart has appended, and the index of the event that it was made of.
type part struct{ at, of int }

// AddPart makes a further event of this one, with copies of its body, key, time and fields. start and
// end are the part's place in the stream. Parts follow their event, in the order they were added, but
// only once the processor has returned: until then they are at the end of the batch, so no index
// changes. Drop leaves an event's parts; Fail, on the event or on a part, fails the event and takes
// them all back.
func (e Event) AddPart(start, end int64) Event {
	b, r := e.b, *e.row()
	r.start, r.end = start, end
	r.flags = r.flags&^dropped | isPart
	b.moveToEnd(&r.fields)
	b.mark.parts = append(b.mark.parts, part{at: len(b.rows), of: e.Whole().i})
	b.rows = append(b.rows, r)
	return Event{b, len(b.rows) - 1}
}

// Whole returns the event that e is a part of, or else e.
func (e Event) Whole() Event {
	if e.row().flags&isPart == 0 {
		return e
	}
	parts := e.b.mark.parts
	i, _ := slices.BinarySearchFunc(parts, e.i, func(p part, at int) int { return cmp.Compare(p.at, at) })
	return Event{e.b, parts[i].of}
}

// placeParts moves the parts behind their events. It uses up the Mark's rows.
func (b *Batch) placeParts() {
	parts, placed := b.mark.parts, b.mark.rows[:0]
	slices.SortStableFunc(parts, func(x, y part) int { return cmp.Compare(x.of, y.of) })
	for i, r := range b.rows {
		if r.flags&isPart != 0 {
			continue
		}
		placed = append(placed, r)
		for ; len(parts) > 0 && parts[0].of == i; parts = parts[1:] {
			if p := b.rows[parts[0].at]; r.flags&failed == 0 {
				p.flags &^= isPart
				placed = append(placed, p)
			}
		}
	}
	b.rows, b.mark.rows = placed, b.rows
}
