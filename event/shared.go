package event

import "iter"

// These let an encoder write once what consecutive events have in common.

// Follows reports whether two events of one batch are of the same run.
func (e Event) Follows(other Event) bool { return e.row().run == other.row().run }

// Overrides reports whether the event has replaced or deleted a field of its run. If not, Fields gives
// CommonFields and then OwnFields.
func (e Event) Overrides() bool {
	b, own := e.b, e.row().fields
	if own.n == 0 {
		return false
	}
	for _, f := range b.table(e.run().fields) {
		if b.index(own, view(b.bytes(f.name)), f.tag) >= 0 {
			return true
		}
	}
	return false
}

// CommonFields lends the fields of the event's run, even those that it Overrides.
func (e Event) CommonFields() iter.Seq2[[]byte, Value] { return e.b.entries(e.run().fields) }

// OwnFields lends the fields that were set on the event itself.
func (e Event) OwnFields() iter.Seq2[[]byte, Value] { return e.b.entries(e.row().fields) }

func (b *Batch) entries(s span) iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		fields := b.table(s)
		for i := range fields {
			if f := &fields[i]; f.kind != hidden && !yield(b.bytes(f.name), b.value(f)) {
				return
			}
		}
	}
}
