package event

import (
	"fmt"
	"slices"
	"strings"
)

// Names is a fixed list of top-level names, for SetFields. It is for one goroutine at a time.
type Names struct {
	text    string    // all of them in a row
	entries []field   // whose names count from the start of text
	slots   [256]bool // taken by their tags
	at      int       // where in an arena text was last stored
}

// NewNames returns a list of names. It panics if one comes twice.
func NewNames(names ...string) *Names {
	n, at := &Names{text: strings.Join(names, "")}, 0
	for i, name := range names {
		if slices.Contains(names[:i], name) {
			panic(fmt.Sprintf("event.NewNames: %q comes twice", name))
		}
		n.entries = append(n.entries, field{name: span{uint32(at), uint32(len(name))}, tag: tagOf(name)})
		n.slots[slotOf(tagOf(name))] = true
		at += len(name)
	}
	return n
}

func slotOf(tag uint32) uint8 { return uint8(tag * 0x85ebca6b >> 24) }

func (n *Names) name(i int) string {
	s := n.entries[i].name
	return n.text[s.at : s.at+s.n]
}

// anyIn reports whether one of the names is among a batch's entries.
func (n *Names) anyIn(b *Batch, s span) bool {
	fields := b.table(s)
	for k := range fields {
		f := &fields[k]
		if !n.slots[slotOf(f.tag)] {
			continue
		}
		for i := range n.entries {
			if n.entries[i].tag == f.tag && n.name(i) == view(b.bytes(f.name)) {
				return true
			}
		}
	}
	return false
}

// storeIn returns the place of the names in a batch's arena. The last place is only a guess, as the batch
// may be another, or may have been reset.
func (n *Names) storeIn(b *Batch) uint32 {
	if n.at > len(b.arena) || !strings.HasPrefix(view(b.arena[n.at:]), n.text) {
		n.at = int(b.extend(viewBytes(n.text)).at)
	}
	return uint32(n.at)
}

// SetFields is SetField for each value that is not null, with the name that has its index. It is faster, and
// the events of a batch share the names.
func (e Event) SetFields(names *Names, values []Value) {
	b, own := e.b, &e.row().fields
	if names.anyIn(b, *own) {
		for i, v := range values {
			if !v.IsNull() {
				b.put(own, names.name(i), v)
			}
		}
		return
	}
	if own.at < b.mark.fields || int(own.at+own.n) != len(b.fields) {
		b.moveToEnd(own)
	}
	base, entries := names.storeIn(b), names.entries[:len(values)]
	fields, end := slices.Grow(b.fields, len(values)), len(b.fields)
	fields = fields[:end+len(values)]
	for i := range values {
		if v := &values[i]; v.kind != KindNull {
			f, entry := &fields[end], &entries[i]
			f.name, f.tag = span{base + entry.name.at, entry.name.n}, entry.tag
			f.kind, f.num = v.kind, v.num
			if v.kind.hasData() {
				s := b.store(viewBytes(v.data))
				f.num = uint64(s.at)<<32 | uint64(s.n)
			}
			end++
		}
	}
	b.fields, own.n = fields[:end], uint32(end)-own.at
}
