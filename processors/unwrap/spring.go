package unwrap

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
)

const springMarker = 0xff

// spring reads the marker, a count, and for each header a name after one byte of length and JSON after four.
func (p *processor) spring(in *cursor, e event.Event) (payload []byte) {
	in.at++
	for n := in.number(1); n > 0 && in.err == nil; n-- {
		name := springName(in)
		v, err := p.json.Value(in.take(in.number(4), "a header's value"))
		if err != nil {
			in.fail("the value of the header %q is %v", name, err)
		}
		p.setHeader(e, name, v)
	}
	return in.rest()
}

// springLegacy reads a count, and for each header a name and a text, each after one byte of length.
func (p *processor) springLegacy(in *cursor, e event.Event) (payload []byte) {
	for n := in.number(1); n > 0 && in.err == nil; n-- {
		name := springName(in)
		v := event.Bytes(in.take(in.number(1), "a header's value"))
		if string(name) == "sequenceNumber" || string(name) == "sequenceSize" {
			number, err := strconv.ParseInt(string(v.Bytes()), 10, 32)
			if err != nil {
				in.fail("the header %s is not a number", name)
			}
			v = event.Int(number)
		}
		p.setHeader(e, name, v)
	}
	return in.rest()
}

// springName is strict, because little else tells these headers from a body that has none.
func springName(in *cursor) []byte {
	name := in.take(in.number(1), "a header's name")
	if len(name) == 0 || !utf8.Valid(name) || bytes.ContainsFunc(name, unicode.IsControl) {
		in.fail("a header's name is not text")
	}
	return name
}
