package framing

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
)

const (
	byteOrderMark = "\ufeff"
	maxDigits     = 9
	// maxLength is the largest length that a prefix may give. Any four letters or digits give more, so
	// text that is sent without a prefix is noticed.
	maxLength = 256 << 20

	syslogLines Mode = "syslog-lines" // what Syslog becomes without a count
)

// A Splitter cuts one stream. It holds none of its bytes: the caller keeps what Split has not used.
type Splitter struct {
	mode     Mode
	limit    int
	begin    int64 // where a byte order mark may be
	offset   int64 // of the first byte that is not used
	start    int64 // of the next event
	searched int   // unused bytes that are known to hold no line ending
	counted  bool  // the current message's prefix has been read
	left     int   // bytes of that message still to come
	parts    int64 // of the current message that have gone out
	messages int64
	warning  error
}

// NewSplitter returns a Splitter for bodies of at most limit bytes.
func NewSplitter(mode Mode, limit int) Splitter { return Splitter{mode: mode, limit: limit} }

// Restart begins a new input, such as the next datagram, after a Split with end. Offsets count on.
func (s *Splitter) Restart(mode Mode) {
	s.skip(0)
	s.mode, s.begin, s.parts, s.counted = mode, s.offset, 0, false
}

// Messages returns how many messages have gone out to their end.
func (s *Splitter) Messages() int64 { return s.messages }

// Warning returns, once, the latest thing that the operator should hear of, or nil. It is meant for
// Report.Warn, and says that a message went out in parts or that the sender's framing is another.
func (s *Splitter) Warning() error {
	err := s.warning
	s.warning = nil
	return err
}

// Split adds the events that data holds to b's current run, and returns how many bytes it has used. The
// next call's data must begin with the rest. With end, nothing follows and all is used: a last line
// needs no ending, and a message that is shorter than its prefix says is marked as partial.
//
// If a length prefix makes no sense, the rest of the stream is read as lines, with a Warning.
func (s *Splitter) Split(b *event.Batch, data []byte, end bool) (used int) {
	for more := true; more; {
		var n int
		switch s.mode {
		case Syslog:
			more = s.detect(data[used:], end)
		case OctetCounting, LengthPrefixed:
			n, more = s.splitCounted(b, data[used:], end)
		default:
			n, more = s.splitLines(b, data[used:], end), false
		}
		used += n
	}
	return used
}

// Cut sends the bytes that Split has left as a marked part, for a caller that cannot keep them or has
// lost the stream. It uses them all.
func (s *Splitter) Cut(b *event.Batch, rest []byte) {
	if s.mode == Syslog {
		s.mode = syslogLines
	}
	if len(rest) > 0 && !s.counted && (s.mode == OctetCounting || s.mode == LengthPrefixed) {
		s.mode = Newline
	}
	for len(rest) > 0 {
		n := s.fit(rest)
		s.add(b, rest[:n], n, true)
		rest, s.left = rest[n:], s.left-n
	}
}

func (s *Splitter) detect(data []byte, end bool) (known bool) {
	_, size, state := readCount(data)
	switch {
	case !end && (state == short || state == valid && size == len(data)):
		return false
	case state == valid && size < len(data) && data[size] == '<':
		s.mode = OctetCounting
	default:
		s.mode = syslogLines
	}
	return true
}

func (s *Splitter) splitLines(b *event.Batch, data []byte, end bool) int {
	rest, exact := data, s.mode == LF || s.mode == FilledLF
	if s.offset == s.begin && !exact {
		if !end && len(rest) < len(byteOrderMark) && string(rest) == byteOrderMark[:len(rest)] {
			return 0
		}
		if after, marked := bytes.CutPrefix(rest, []byte(byteOrderMark)); marked {
			rest, s.offset = after, s.offset+int64(len(byteOrderMark))
		}
	}
	// Most streams have no NUL, and one search of all the data is cheaper than one for each line.
	nul := s.mode == syslogLines && bytes.IndexByte(rest[s.searched:], 0) >= 0
	for len(rest) > 0 {
		// Looking no further than one body keeps the search linear.
		window := rest[:min(len(rest), s.limit+len("\r\n"))]
		at := s.findEnding(window, nul, end && len(window) == len(rest))
		body, size := window, len(window)
		switch {
		case at >= 0 && exact:
			body, size = window[:at], at+1
		case at >= 0:
			body, size = bytes.TrimSuffix(window[:at], []byte("\r")), at+1
		case !end && len(rest) <= s.limit+len("\r\n"):
			s.searched = len(rest)
			return len(data) - len(rest)
		}
		switch {
		case len(body) > s.limit:
			size = s.addLong(b, body)
		case len(body) == 0 && s.parts == 0 && (s.mode == syslogLines || s.mode == FilledLF):
			s.skip(size)
		default:
			s.add(b, body, size, false)
		}
		rest = rest[size:]
	}
	return len(data)
}

// findEnding returns the index of the byte that ends the first message, or -1.
func (s *Splitter) findEnding(window []byte, nul, last bool) int {
	if s.mode == Datagram {
		if last && window[len(window)-1] == '\n' {
			return len(window) - 1
		}
		return -1
	}
	unseen := window[s.searched:]
	var at int
	if nul {
		at = bytes.IndexAny(unseen, "\n\x00")
	} else {
		at = bytes.IndexByte(unseen, '\n')
	}
	if at < 0 {
		return -1
	}
	return s.searched + at
}

// splitCounted reads one prefix, and one message or part.
func (s *Splitter) splitCounted(b *event.Batch, data []byte, end bool) (used int, more bool) {
	if !s.counted {
		if len(data) == 0 {
			return 0, false
		}
		if s.mode == OctetCounting && (data[0] == '\n' || data[0] == '\r') {
			s.skip(1)
			return 1, true
		}
		length, size, state := s.readPrefix(data)
		switch {
		case state == short && !end:
			return 0, false
		case state != valid:
			s.giveUpCounting()
			return 0, true
		}
		s.counted, s.left, s.offset = true, length, s.offset+int64(size)
		data, used = data[size:], size
	}
	body := data[:min(len(data), s.left)]
	size := len(body)
	switch {
	case size > s.limit:
		size = s.addLong(b, body)
	case size == s.left:
		s.add(b, body, size, false)
	case !end:
		return used, false
	default:
		s.warning = fmt.Errorf("the input ended %d bytes before the end of a message, which goes out marked as partial", s.left-size)
		if size > 0 {
			s.add(b, body, size, true)
		}
		s.counted = false
	}
	s.left -= size
	return used + size, true
}

func (s *Splitter) giveUpCounting() {
	s.warning = fmt.Errorf("there is no valid length at byte %d, so the rest is read as lines: check that the sender's framing is %s", s.offset, s.mode)
	s.mode = Newline
}

type prefixState int

const (
	valid prefixState = iota
	short
	invalid
)

func (s *Splitter) readPrefix(data []byte) (length, size int, state prefixState) {
	switch {
	case s.mode == OctetCounting:
		return readCount(data)
	case len(data) < 4:
		return 0, 0, short
	case binary.BigEndian.Uint32(data) > maxLength:
		return 0, 0, invalid
	}
	return int(binary.BigEndian.Uint32(data)), 4, valid
}

func readCount(data []byte) (length, size int, state prefixState) {
	for i, c := range data {
		switch {
		case c == ' ' && i > 0 && length <= maxLength:
			return length, i + 1, valid
		case c < '0' || c > '9' || i == maxDigits:
			return 0, 0, invalid
		}
		length = length*10 + int(c-'0')
	}
	return 0, 0, short
}

// fit returns how much of body goes in one event, without cutting a character in two.
func (s *Splitter) fit(body []byte) int {
	if len(body) <= s.limit {
		return len(body)
	}
	for n := s.limit; n > max(0, s.limit-utf8.UTFMax); n-- {
		if utf8.RuneStart(body[n]) {
			return n
		}
	}
	return s.limit
}

// addLong sends the next part of a body that is over the limit, and returns its size.
func (s *Splitter) addLong(b *event.Batch, body []byte) int {
	if s.parts == 0 {
		s.warning = fmt.Errorf("a message is longer than max_event_size (%d bytes), so it goes out in parts, marked with the fields part and partial", s.limit)
	}
	n := s.fit(body)
	s.add(b, body[:n], n, true)
	return n
}

func (s *Splitter) skip(size int) {
	s.offset += int64(size)
	s.start, s.searched = s.offset, 0
}

// add sends a body that has taken up size bytes of the stream.
func (s *Splitter) add(b *event.Batch, body []byte, size int, partial bool) {
	e := b.Add(body, s.start, s.offset+int64(size))
	s.skip(size)
	if partial || s.parts > 0 {
		s.parts++
		e.SetField(partName, event.Int(s.parts))
	}
	if partial {
		e.SetField(partialName, event.Bool(true))
		return
	}
	s.parts, s.counted = 0, false
	s.messages++
}
