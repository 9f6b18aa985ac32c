package lines

import (
	"bytes"
	"encoding/binary"
	"time"
)

// line is a line in UTF-8, or as much of one as fits in an event.
type line struct {
	text         []byte // valid until the next line is read
	start, end   int
	next         cursor
	time         time.Time // of a container's message
	cut          bool      // the line goes on at next
	stalled      bool      // it is cut because its rest is too far off, and not for its size
	unterminated bool      // the file ends before the line does
}

// cursor is a place in a stream: an index in p and, in a container's record, one in its message.
type cursor struct{ at, skip int }

// outcome is the result of looking for a line or a record.
type outcome uint8

const (
	found   outcome = iota
	pending         // the bytes end too soon to tell
	beyond          // there is none near enough to belong to the event in hand
)

func (s *scan) exhausted() outcome {
	if s.forced {
		return beyond
	}
	return pending
}

// ownLine reads the file's line at the given index.
func (s *scan) ownLine(at int) (line, outcome) {
	raw := s.p[at:min(at+s.lineLimit, s.horizon)]
	newline := s.codec.newline()
	// A hole ends the event before it, however long it turns out to be.
	if at > s.at && len(raw) >= len(newline) && leadingNULs(raw[:len(newline)]) == len(newline) {
		return line{}, beyond
	}
	l := line{start: at, end: at + len(raw)}
	switch n := indexAligned(raw, newline); {
	case n >= 0:
		raw, l.end = s.codec.trimCR(raw[:n]), at+n+len(newline)
	case len(raw) == s.lineLimit:
	case s.flush == Finished && len(raw) > 0:
		raw, l.unterminated = s.codec.trimCR(raw), true
	default:
		return line{}, s.exhausted()
	}
	var used int
	if l.text, used = s.convert(s.codec, raw); used < len(raw) {
		l.end, l.cut, l.unterminated = at+used, true, false
	}
	l.next.at = l.end
	return l, found
}

// indexAligned finds a code unit of one or two bytes.
func indexAligned(p []byte, unit string) int {
	if len(unit) == 1 {
		return bytes.IndexByte(p, unit[0])
	}
	for i := 0; i+1 < len(p); i += 2 {
		if p[i] == unit[0] && p[i+1] == unit[1] {
			return i
		}
	}
	return -1
}

// filler counts the next bytes that are not text: the NULs of a hole, and in UTF-16, whose code units
// start at even offsets, the second half of one that the end of the file had cut in two.
func (s *scan) filler() int {
	rest, wide := s.p[s.at:], s.codec.wide()
	if wide && (s.offset+int64(s.at))%2 == 1 {
		return 1
	}
	if s.st.File.MidLine {
		return 0
	}
	n := leadingNULs(rest)
	if wide && (n < len(rest) || s.flush != Finished) {
		n -= n % 2
	}
	return n
}

func leadingNULs(p []byte) int {
	rest := p
	for len(rest) >= 8 && binary.LittleEndian.Uint64(rest) == 0 {
		rest = rest[8:]
	}
	for len(rest) > 0 && rest[0] == 0 {
		rest = rest[1:]
	}
	return len(p) - len(rest)
}
