// Package lines turns the bytes of a file into events: it cuts lines, converts their charset, unwraps
// container logs and joins multiline records.
//
// Its invariants:
//
//   - All that is known of a file is an offset and a State. Text that is not yet an event is not
//     consumed, so there is no buffer behind a stored position.
//   - An event is decided by the Window bytes from its start, and not before they or its end have
//     been seen. So events do not depend on where reads end, and memory is bounded.
//   - Events come in the order of their first bytes, and no two start at the same offset.
//   - Only line endings, a byte order mark, NULs at the start of a line and a container runtime's
//     wrapping are left out.
package lines

import (
	"bytes"
	"time"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
)

// Flush says what is known about the bytes after those that Decode is given.
type Flush int

const (
	// Growing means that more may follow at any moment.
	Growing Flush = iota
	// Silent means that the file ends here and has not grown for Timeout. A pending multiline event
	// goes out, but an unterminated line still waits.
	Silent
	// Finished means that the file ends here, and everything goes out.
	Finished
)

// Result is what one call of Decode did.
type Result struct {
	// Consumed counts the bytes that are done with. The rest must be presented again.
	Consumed int
	// More is set if Decode stopped only because the batch is full.
	More bool
	// Warning tells of something that the operator should mend, and how. No data was left out for it.
	Warning error
}

const (
	maxEvents = 8192
	// minRecordLimit holds a runtime's usual 16 KiB of message even if JSON escapes every byte.
	minRecordLimit = 128 << 10
	// recordOverhead is a generous size for a record's wrapping.
	recordOverhead = 256
)

// Decoder decodes any number of files, on one goroutine. It keeps nothing of them between calls.
type Decoder struct {
	maxSize   int
	container Container
	multiline Multiline
	rule      rule // nil without multiline

	stated, utf8, utf16LE, utf16BE *codec // stated is nil without a charset

	lineLimit   int // so many raw bytes without a line ending make more than maxSize, in any charset
	recordLimit int // the longest line that is taken for a container's record
	window      int

	converted, unescaped, message, body []byte
	fragments                           []fragment
}

// New returns a Decoder for valid settings.
func New(s *Settings) *Decoder {
	d := &Decoder{
		maxSize:   max(int(s.MaxEventSize), utf8.UTFMax),
		container: s.Container,
		stated:    newCodec(s.Charset),
		utf8:      newCodec(charsetUTF8),
		utf16LE:   newCodec(charsetUTF16LE),
		utf16BE:   newCodec(charsetUTF16BE),
	}
	d.lineLimit = 2*d.maxSize + 4*utf8.UTFMax
	d.recordLimit = max(d.lineLimit, minRecordLimit)
	if s.Multiline != nil {
		d.multiline, d.rule = *s.Multiline, s.Multiline.rule()
	}
	// Where lines are joined, there must be room for an event and for the line that ends it.
	switch {
	case d.container != "":
		d.window = 2*d.recordLimit + recordOverhead*d.multiline.MaxLines
	case d.rule != nil:
		d.window = 2*d.lineLimit + 2*d.multiline.MaxLines
	default:
		d.window = d.lineLimit
	}
	return d
}

// Window returns the number of bytes of which Decode always consumes some.
func (d *Decoder) Window() int { return d.window }

// Timeout returns how long a writer must be silent for the flush Silent. It is 0 without multiline.
func (d *Decoder) Timeout() time.Duration { return d.multiline.Timeout }

// scan is one call of Decode. Its indexes count from the start of p.
type scan struct {
	*Decoder
	b      *event.Batch
	p      []byte
	offset int64
	st     *State
	codec  *codec

	at      int // all before this is consumed
	warning error

	// The next event is decided by p[:horizon]. If that is a whole window, it must be decided now.
	horizon int
	forced  bool
	flush   Flush

	latest record // parsed last, and often asked for again
	torn   bool   // a record without its line ending has been read
}

// Decode appends to b the whole events in p, which holds a file's bytes from offset, and moves st
// past them. It depends on nothing but its arguments.
func (d *Decoder) Decode(b *event.Batch, p []byte, offset int64, st *State, flush Flush) Result {
	s := scan{Decoder: d, b: b, p: p, offset: offset, st: st}
	if offset == 0 {
		if flush != Finished && beginsBOM(p) {
			return Result{}
		}
		st.BOM, s.at = cutBOM(p)
	}
	s.codec = d.codecFor(st.BOM)
	s.warning = s.checkCharset()
	more := s.run(flush)
	st.Stdout.Ahead = max(st.Stdout.Ahead-s.at, 0)
	st.Stderr.Ahead = max(st.Stderr.Ahead-s.at, 0)
	return Result{Consumed: s.at, More: more, Warning: s.warning}
}

func (s *scan) run(flush Flush) (more bool) {
	plain := s.codec == nil && s.rule == nil && s.container == ""
	full := s.b.Len() + maxEvents
	for {
		if plain && s.st.File == (progress{}) {
			s.plainLines(full - s.b.Len())
		}
		if s.at == len(s.p) {
			return false
		}
		// A torn record may have grown by the next call, when Ahead would hide its new bytes.
		if s.b.Len() >= full && s.at > 0 && !s.torn {
			return true
		}
		s.horizon, s.forced, s.flush = len(s.p), false, flush
		if len(s.p)-s.at >= s.window {
			s.horizon, s.forced, s.flush = s.at+s.window, true, Growing
		}
		if !s.step() {
			return false
		}
	}
}

// plainLines is the hot path. It stops at the first line that needs more than cutting out.
func (s *scan) plainLines(room int) {
	b, rest, start, maxSize := s.b, s.p[s.at:], s.offset+int64(s.at), s.maxSize
	for ; room > 0; room-- {
		n := bytes.IndexByte(rest, '\n')
		if n < 0 || n > maxSize || rest[0] == 0 {
			break
		}
		body, end := rest[:n], start+int64(n)+1
		if n > 0 && body[n-1] == '\r' {
			body = body[:n-1]
		}
		b.Add(body, start, end)
		rest, start = rest[n+1:], end
	}
	s.at = len(s.p) - len(rest)
}

// step adds an event, or passes over bytes that make none. It returns false if it needs more bytes.
func (s *scan) step() bool {
	if n := s.filler(); n > 0 {
		s.at += n
		return true
	}
	if s.container != "" {
		return s.containerStep()
	}
	next, ok := s.gather(ownLines, cursor{at: s.at})
	s.at = next.at
	return ok
}
