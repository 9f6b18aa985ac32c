package aggregate

import (
	"encoding/binary"

	"github.com/millrace-io/millrace/event"
)

// maxCount is more events than any window has, and the most that a sketch's floats count exactly.
const maxCount = 1 << 53

// A reader takes stored totals apart. Once they are found damaged, it returns zeros.
type reader struct {
	rest    []byte
	damaged bool
}

// require notes damage unless ok, and returns whether all is still well.
func (r *reader) require(ok bool) bool {
	if !ok {
		r.rest, r.damaged = nil, true
	}
	return !r.damaged
}

func (r *reader) bytes(n int) (p []byte) {
	if r.require(n <= len(r.rest)) {
		p, r.rest = r.rest[:n], r.rest[n:]
	}
	return p
}

func (r *reader) word() uint64 {
	if p := r.bytes(8); p != nil {
		return binary.LittleEndian.Uint64(p)
	}
	return 0
}

func (r *reader) upTo(most uint64) uint64 {
	n, size := binary.Uvarint(r.rest)
	if !r.require(size > 0 && n <= most) {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) signed() int64 {
	n, size := binary.Varint(r.rest)
	if !r.require(size > 0) {
		return 0
	}
	r.rest = r.rest[size:]
	return n
}

func (r *reader) value() event.Value {
	v, rest, ok := event.CutValue(r.rest)
	if r.rest = rest; !r.require(ok) {
		return event.Value{}
	}
	return v
}
