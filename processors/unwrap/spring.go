package unwrap

import (
	"bytes"
	"strconv"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/wire"
)

const springMarker = 0xff

// spring reads the marker, a count, and for each header a name after one byte of length and JSON after four.
func (p *processor) spring(in *wire.Cursor, e event.Event) (payload []byte) {
	in.Take(1, "the marker")
	for n := in.Number(1); n > 0 && in.Err == nil; n-- {
		name := springName(in)
		v, err := p.json.Value(in.Take(in.Number(4), "a header's value"))
		if err != nil {
			in.Fail("the value of the header %q is %v", name, err)
		}
		p.setHeader(e, name, v)
	}
	return in.Rest()
}

// springLegacy reads a count, and for each header a name and a text, each after one byte of length.
func (p *processor) springLegacy(in *wire.Cursor, e event.Event) (payload []byte) {
	for n := in.Number(1); n > 0 && in.Err == nil; n-- {
		name := springName(in)
		v := event.Bytes(in.Take(in.Number(1), "a header's value"))
		if string(name) == "sequenceNumber" || string(name) == "sequenceSize" {
			number, err := strconv.ParseInt(string(v.Bytes()), 10, 32)
			if err != nil {
				in.Fail("the header %s is not a number", name)
			}
			v = event.Int(number)
		}
		p.setHeader(e, name, v)
	}
	return in.Rest()
}

// springName is strict, because little else tells these headers from a body that has none.
func springName(in *wire.Cursor) []byte {
	name := in.Take(in.Number(1), "a header's name")
	if len(name) == 0 || !utf8.Valid(name) || bytes.ContainsFunc(name, unicode.IsControl) {
		in.Fail("a header's name is not text")
	}
	return name
}
