package disk

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"

	"github.com/klauspost/compress/s2"

	"github.com/millrace-io/millrace/event"
)

// A frame is a header, notes (the source's name and positions) and events in one S2 block. A seal is a
// header alone. docs/disk-channel.md has the layout.
const (
	version    = 1
	magic      = "\xf5MR\x01" // its last byte is the version
	headerSize = 60
)

func checksum(seed uint32, p []byte) uint32 {
	return crc32.Update(seed, crc32.MakeTable(crc32.Castagnoli), p) // the library keeps this table
}

// A tally is a place between frames. The difference of two says how much lies between them, even if
// that can no longer be read.
type tally struct {
	seq           uint64 // the last sequence before this place
	events, bytes uint64 // running totals of the events and their bodies
}

type header struct {
	start             tally
	written           int64 // nanoseconds since 1970
	events, bodyBytes uint32
	notesSize, size   uint32 // size covers the notes and the events
	sum               uint32 // of those bytes
}

func (h *header) isSeal() bool { return h.size == 0 }

func (h *header) end() tally {
	if h.isSeal() {
		return h.start
	}
	return tally{h.start.seq + uint64(max(h.events, 1)), h.start.events + uint64(h.events), h.start.bytes + uint64(h.bodyBytes)}
}

// put writes the header. Its checksum starts from the segment's random salt, which no author of log
// lines knows, so a search for the next header is not misled by what events contain.
func (h *header) put(p []byte, salt uint32) {
	le := binary.LittleEndian
	out := p[:copy(p, magic)]
	for _, n := range [...]uint64{h.start.seq, h.start.events, h.start.bytes, uint64(h.written)} {
		out = le.AppendUint64(out, n)
	}
	for _, n := range [...]uint32{h.events, h.bodyBytes, h.notesSize, h.size, h.sum} {
		out = le.AppendUint32(out, n)
	}
	le.PutUint32(p[len(out):], checksum(salt, out))
}

func parseHeader(p []byte, salt uint32) (h header, ok bool) {
	le := binary.LittleEndian
	if len(p) < headerSize || string(p[:len(magic)]) != magic || le.Uint32(p[56:]) != checksum(salt, p[:56]) {
		return h, false
	}
	h = header{
		start:   tally{le.Uint64(p[4:]), le.Uint64(p[12:]), le.Uint64(p[20:])},
		written: int64(le.Uint64(p[28:])), events: le.Uint32(p[36:]), bodyBytes: le.Uint32(p[40:]),
		notesSize: le.Uint32(p[44:]), size: le.Uint32(p[48:]), sum: le.Uint32(p[52:]),
	}
	return h, h.notesSize <= h.size
}

// An encoder holds the buffers for making one frame at a time.
type encoder struct{ plain, body []byte }

// encode lends a frame's body. The header lacks its place and time.
func (e *encoder) encode(source string, b *event.Batch, positions []event.Position) (header, []byte) {
	body := appendText(e.body[:0], source)
	for _, p := range positions {
		if body = appendText(body, p.Key); p.Value == nil {
			body = append(body, 0)
		} else {
			body = appendText(append(body, 1), p.Value)
		}
	}
	notes := len(body)
	plain, events := b.AppendEvents(e.plain[:0])
	if events > 0 {
		body = slices.Grow(body, s2.MaxEncodedLen(len(plain)))
		body = body[:notes+len(s2.Encode(body[notes:cap(body)], plain))]
	}
	e.plain, e.body = plain, body
	return header{
		events: uint32(events), bodyBytes: uint32(b.BodyBytes()),
		notesSize: uint32(notes), size: uint32(len(body)), sum: checksum(0, body),
	}, body
}

func appendText[T string | []byte](dst []byte, text T) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(text))), text...)
}

func cutText(p []byte) (text, rest []byte, ok bool) {
	n, at := binary.Uvarint(p)
	if at <= 0 || n > uint64(len(p)-at) {
		return nil, nil, false
	}
	return p[at : at+int(n)], p[at+int(n):], true
}

// decodeNotes returns copies.
func decodeNotes(p []byte) (source string, positions []event.Position, err error) {
	name, p, ok := cutText(p)
	for ok && len(p) > 0 {
		var key, value []byte
		if key, p, ok = cutText(p); !ok || len(p) == 0 || p[0] > 1 {
			ok = false
			break
		}
		hasValue := p[0] == 1
		if p = p[1:]; hasValue {
			value, p, ok = cutText(p)
		}
		positions = append(positions, event.Position{Key: string(key), Value: slices.Clone(value)})
	}
	if !ok {
		return "", nil, errors.New("its positions are malformed")
	}
	return string(name), positions, nil
}

// A decoder holds the buffer for reading one frame at a time.
type decoder struct{ plain []byte }

// decode puts a frame's events above the sequence after in b. After an error, b is empty.
func (d *decoder) decode(h *header, body []byte, after uint64, b *event.Batch) error {
	b.Reset()
	if h.events == 0 {
		return nil
	}
	plain, err := s2.Decode(d.plain[:cap(d.plain)], body[h.notesSize:])
	if err != nil {
		return fmt.Errorf("decompress events: %w", err)
	}
	d.plain = plain
	if err := b.DecodeEvents(plain); err != nil {
		return err
	}
	if n := b.Len(); n != int(h.events) {
		b.Reset()
		return fmt.Errorf("it has %d events, and its header says %d", n, h.events)
	}
	if after > h.start.seq {
		for i := range min(after-h.start.seq, uint64(h.events)) {
			b.At(int(i)).Drop()
		}
		b.Sweep()
	}
	return nil
}
