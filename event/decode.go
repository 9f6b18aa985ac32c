package event

import (
	"encoding/binary"
	"fmt"
	"math"
)

// DecodeEvents makes the batch hold the events that AppendEvents wrote, and nothing else. It copies
// data, and checks all of it. After an error the batch is empty.
func (b *Batch) DecodeEvents(data []byte) error {
	b.Reset()
	switch {
	case len(data) == 0 || uint64(len(data)) > math.MaxUint32:
		return fmt.Errorf("decode events: a batch cannot be %d bytes long", len(data))
	case data[0] != encodingVersion:
		return fmt.Errorf("decode events: they are in format %d, and this release reads format %d", data[0], encodingVersion)
	}
	// The data becomes the arena as it is, so that one copy serves all bodies and values.
	b.arena = append(b.arena, data...)
	d := decoder{b: b, data: b.arena, at: 1}
	for d.at < len(d.data) {
		d.run()
	}
	if d.err != nil {
		b.Reset()
	}
	return d.err
}

// A decoder keeps its first error and jumps to the end of the data, where every read gives zero.
type decoder struct {
	b    *Batch
	data []byte
	at   int
	err  error
}

func (d *decoder) fail(why string) {
	if d.err == nil {
		d.err = fmt.Errorf("decode events: byte %d: %s", d.at, why)
	}
	d.at = len(d.data)
}

func (d *decoder) byte() byte {
	if d.at == len(d.data) {
		d.fail("the data ends early")
		return 0
	}
	d.at++
	return d.data[d.at-1]
}

func (d *decoder) unsigned() uint64 {
	v, n := binary.Uvarint(d.data[d.at:])
	if n <= 0 {
		d.fail("a number is cut off or too large")
		return 0
	}
	d.at += n
	return v
}

func (d *decoder) signed() int64 {
	v := d.unsigned()
	return int64(v>>1) ^ -int64(v&1)
}

func (d *decoder) take(n uint64) span {
	if n > uint64(len(d.data)-d.at) {
		d.fail("a text runs past the end")
		return span{}
	}
	d.at += int(n)
	return span{uint32(d.at) - uint32(n), uint32(n)}
}

func (d *decoder) text() span { return d.take(d.unsigned()) }

// name returns a text that outlives the batch, as the strings of an Origin do.
func (d *decoder) name(likely string) string {
	if text := d.b.bytes(d.text()); view(text) != likely {
		return string(text)
	}
	return likely
}

func (d *decoder) run() {
	b := d.b
	var before run
	if len(b.runs) > 0 {
		before = b.runs[len(b.runs)-1]
	}
	in := run{log: d.name(before.log), stream: d.name(before.stream), read: d.signed()}
	in.fields = d.fields(span{}, span{})
	for _, f := range b.table(in.fields) {
		if f.kind == hidden {
			d.fail("a common field is marked as deleted")
		}
	}
	b.runs = append(b.runs, in)

	var previous row
	for n := d.unsigned(); n > 0 && d.err == nil; n-- {
		has := d.byte()
		if has&^encodedFlags != 0 {
			d.fail("an event has unknown flags")
		}
		r := row{body: d.text(), time: in.read, run: uint32(len(b.runs) - 1)}
		r.start = previous.end + d.signed()
		r.end = r.start + d.signed()
		if has&encodedParsed != 0 {
			r.flags |= parsed
		}
		if has&encodedRow != 0 {
			r.flags |= isRow
		}
		if has&encodedKey != 0 {
			r.key, r.flags = d.text(), r.flags|hasKey
		}
		if has&encodedTime != 0 {
			r.time += d.signed()
		}
		if has&encodedFields != 0 {
			r.fields = d.fields(previous.fields, r.body)
		}
		if has&encodedLink != 0 {
			b.putLink(len(b.rows), d.text())
		}
		b.rows, previous = append(b.rows, r), r
	}
}

func (d *decoder) fields(previous, body span) span {
	b, s := d.b, span{at: uint32(len(d.b.fields))}
	inherited := true // names that all come from the previous event are known to differ
	for n := d.unsigned(); n > 0 && d.err == nil; n-- {
		var f field
		switch length := d.unsigned(); {
		case length > 0:
			f.name, inherited = d.take(length-1), false
			f.tag = tagOf(view(b.bytes(f.name)))
		case s.n < previous.n:
			f = b.fields[previous.at+s.n]
		default:
			d.fail("a field has no name")
		}
		if !inherited && b.index(s, view(b.bytes(f.name)), f.tag) >= 0 {
			d.fail("a field comes twice")
		}
		f.kind, f.num = d.value(body)
		b.fields = append(b.fields, f)
		s.n++
	}
	return s
}

func (d *decoder) value(body span) (Kind, uint64) {
	var data span
	kind := Kind(d.byte())
	switch kind {
	case KindNull, hidden:
		return kind, 0
	case KindBool, KindInt, KindFloat, KindTime:
		num := uint64(d.signed())
		if kind == KindBool && num > 1 {
			d.fail("a bool is neither true nor false")
		}
		return kind, num
	case KindString:
		data = d.text()
	case KindList, KindObject:
		if data = d.text(); !wellFormed(kind, d.b.bytes(data)) {
			d.fail("a list or an object is malformed")
		}
	case inBody:
		at, n := d.unsigned(), d.unsigned()
		if at > uint64(body.n) || n > uint64(body.n)-at {
			d.fail("a string lies outside its body")
		}
		kind, data = KindString, span{body.at + uint32(at), uint32(n)}
	default:
		d.fail("a value is of an unknown kind")
	}
	return kind, uint64(data.at)<<32 | uint64(data.n)
}

// CutValue reads the value that AppendEncoded put at the start of p, and checks all of it. The value refers to p.
func CutValue(p []byte) (v Value, rest []byte, ok bool) {
	if len(p) == 0 || !startsWithItem(p) {
		return Value{}, p, false
	}
	if v, rest = cutItem(p); (v.kind == KindList || v.kind == KindObject) && !wellFormed(v.kind, viewBytes(v.data)) {
		return Value{}, p, false
	}
	return v, rest, true
}

// wellFormed reports whether p is the bytes of a list or an object, at any depth.
func wellFormed(kind Kind, p []byte) bool {
	type level struct {
		kind Kind
		rest []byte
	}
	var few [16]level
	outer := few[:0]
	for {
		for len(p) == 0 {
			if len(outer) == 0 {
				return true
			}
			up := outer[len(outer)-1]
			kind, p, outer = up.kind, up.rest, outer[:len(outer)-1]
		}
		if kind == KindObject {
			n, at := binary.Uvarint(p)
			if at <= 0 || n >= uint64(len(p)-at) {
				return false
			}
			p = p[at+int(n):]
		}
		if !startsWithItem(p) {
			return false
		}
		var item Value
		if item, p = cutItem(p); item.kind == KindList || item.kind == KindObject {
			outer = append(outer, level{kind, p})
			kind, p = item.kind, viewBytes(item.data)
		}
	}
}

func startsWithItem(p []byte) bool {
	switch kind, p := Kind(p[0]), p[1:]; {
	case kind == KindNull:
		return true
	case kind.hasData():
		return len(p) >= lengthSize && uint64(binary.LittleEndian.Uint32(p)) <= uint64(len(p)-lengthSize)
	case kind == KindBool:
		return len(p) >= 8 && binary.LittleEndian.Uint64(p) <= 1
	default:
		return kind <= KindTime && len(p) >= 8
	}
}
