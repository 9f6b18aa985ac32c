package event

import "iter"

// A field is one top-level name and its value. The fields of one event, or of one run, are adjacent
// in the batch's table.
type field struct {
	name span
	num  uint64 // a number, or the span of the value's bytes
	tag  uint32
	kind Kind
}

// hidden is the kind of an event's entry that deletes a field of its run.
const hidden Kind = 0xff

// tagOf is a hash in constant time, good enough to skip most comparisons of names.
func tagOf(name string) uint32 {
	n := len(name)
	if n == 0 {
		return 0
	}
	return uint32(n)<<24 | uint32(name[0])<<16 | uint32(name[n/2])<<8 | uint32(name[n-1])
}

func (b *Batch) table(s span) []field { return b.fields[s.at : s.at+s.n] }

func (b *Batch) index(s span, name string, tag uint32) int {
	fields := b.table(s)
	for i := range fields {
		if fields[i].tag == tag && view(b.bytes(fields[i].name)) == name {
			return i
		}
	}
	return -1
}

func (b *Batch) find(s span, name string, tag uint32) *field {
	if i := b.index(s, name, tag); i >= 0 {
		return &b.fields[int(s.at)+i]
	}
	return nil
}

func (b *Batch) value(f *field) Value {
	if f.kind.hasData() {
		return Value{kind: f.kind, data: view(b.bytes(span{uint32(f.num >> 32), uint32(f.num)}))}
	}
	return Value{kind: f.kind, num: f.num}
}

func (b *Batch) pack(v Value) uint64 {
	if !v.kind.hasData() {
		return v.num
	}
	s := b.store(viewBytes(v.data))
	return uint64(s.at)<<32 | uint64(s.n)
}

// moveToEnd copies the entries to the end of the table, where they may change and grow.
func (b *Batch) moveToEnd(s *span) {
	at := uint32(len(b.fields))
	b.fields = append(b.fields, b.table(*s)...)
	s.at = at
}

func (b *Batch) put(s *span, name string, v Value) {
	tag := tagOf(name)
	i := b.index(*s, name, tag)
	if s.at < b.mark.fields || i < 0 && int(s.at+s.n) != len(b.fields) {
		b.moveToEnd(s)
	}
	if i >= 0 {
		f := &b.fields[int(s.at)+i]
		f.kind, f.num = v.kind, b.pack(v)
		return
	}
	b.fields = append(b.fields, field{})
	f := &b.fields[len(b.fields)-1]
	f.name, f.num, f.tag, f.kind = b.store(viewBytes(name)), b.pack(v), tag, v.kind
	s.n++
}

func (b *Batch) copyFields(src *Batch, s span) span {
	copied := span{uint32(len(b.fields)), s.n}
	for _, f := range src.table(s) {
		b.copyField(src, f)
	}
	return copied
}

func (b *Batch) copyField(src *Batch, f field) {
	f.num = b.pack(src.value(&f))
	f.name = b.store(src.bytes(f.name))
	b.fields = append(b.fields, f)
}

// copyCommon copies the fields of the first row's run, except those that all of its rows have deleted
// or overwritten.
func (b *Batch) copyCommon(src *Batch, rows []row) span {
	copied, in := span{at: uint32(len(b.fields))}, rows[0].run
	for _, f := range src.table(src.runs[in].fields) {
		for i := 0; i < len(rows) && rows[i].run == in; i++ {
			if src.index(rows[i].fields, view(src.bytes(f.name)), f.tag) < 0 {
				b.copyField(src, f)
				copied.n++
				break
			}
		}
	}
	return copied
}

func (e Event) top(name string) (Value, bool) {
	tag := tagOf(name)
	f := e.b.find(e.row().fields, name, tag)
	if f == nil {
		f = e.b.find(e.run().fields, name, tag)
	}
	if f == nil || f.kind == hidden {
		return Value{}, false
	}
	return e.b.value(f), true
}

func (e Event) deleteTop(name string) {
	b, own, tag := e.b, &e.row().fields, tagOf(name)
	if b.find(e.run().fields, name, tag) != nil {
		b.put(own, name, Value{kind: hidden})
		return
	}
	i := b.index(*own, name, tag)
	if i < 0 {
		return
	}
	if own.at < b.mark.fields {
		b.moveToEnd(own)
	}
	fields := b.table(*own)
	copy(fields[i:], fields[i+1:])
	own.n--
}

// Get lends the value at p. A missing field is null.
func (e Event) Get(p Path) Value {
	v, _ := e.Lookup(p)
	return v
}

// Lookup is Get, and also reports whether the field exists.
func (e Event) Lookup(p Path) (Value, bool) {
	if v, ok := e.top(p.name); ok || len(p.steps) == 0 {
		return v, ok
	}
	v, ok := e.top(p.steps[0].key)
	for _, s := range p.steps[1:] {
		if !ok {
			break
		}
		v, ok = v.child(s)
	}
	return v, ok
}

// SetField sets the top-level field with exactly this name.
func (e Event) SetField(name []byte, v Value) { e.b.put(&e.row().fields, view(name), v) }

// Set sets the value at p, and makes the objects that lead to it. It fails, and changes nothing, if
// the way leads through a value of another kind or past the end of a list.
func (e Event) Set(p Path, v Value) error {
	name := p.name
	if len(p.steps) > 0 {
		if _, flat := e.top(name); !flat {
			name = p.steps[0].key
			root, _ := e.top(name)
			var err error
			if v, err = root.with(p.steps[1:], v); err != nil {
				return &pathError{p, err}
			}
		}
	}
	e.b.put(&e.row().fields, name, v)
	return nil
}

// Delete removes the field at p, if there is one.
func (e Event) Delete(p Path) {
	e.deleteTop(p.name)
	if len(p.steps) == 0 {
		return
	}
	name := p.steps[0].key
	root, _ := e.top(name)
	if v, changed := root.without(p.steps[1:]); changed {
		e.b.put(&e.row().fields, name, v)
	}
}

// ClearFields removes every field. Values that were lent before stay valid.
func (e Event) ClearFields() {
	b, own := e.b, &e.row().fields
	*own = e.run().fields
	b.moveToEnd(own)
	fields := b.table(*own)
	for i := range fields {
		fields[i].kind = hidden
	}
}

// Fields lends the top-level fields: the run's first, then the event's own in the order they were
// set. The event must not be edited meanwhile.
func (e Event) Fields() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		b, own := e.b, e.row().fields
		common := b.table(e.run().fields)
		for i := range common {
			f := &common[i]
			name := b.bytes(f.name)
			if b.index(own, view(name), f.tag) < 0 && !yield(name, b.value(f)) {
				return
			}
		}
		b.entries(own)(yield)
	}
}
