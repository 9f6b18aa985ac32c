package lines

import (
	"bytes"
	"fmt"
	"time"
)

// partialPatience is how long, by the records' own clock, an unfinished line holds up the other stream.
const partialPatience = 10 * time.Second

// fragment says where a piece of a joined message came from.
type fragment struct {
	from cursor
	end  int // of its record
	size int
}

// containerStep adds the event that starts in the first record, or passes over that if it was sent.
func (s *scan) containerStep() bool {
	if s.st.File.MidLine || s.codec.wide() {
		return s.foreignLine()
	}
	r, got := s.record(s.at)
	if got == pending {
		return false
	}
	if r.stream == ownLines {
		return s.foreignLine()
	}
	sent := s.st.of(r.stream)
	if sent.Ahead <= s.at {
		next, ok := s.gather(r.stream, cursor{s.at, sent.Skip})
		if !ok {
			return false
		}
		sent.Ahead, sent.Skip = next.at, next.skip
	}
	if sent.Ahead > s.at {
		s.at, s.st.File.Unterminated = r.end, s.p[r.end-1] != '\n'
	}
	return true
}

// foreignLine adds a line that is no record as it is.
func (s *scan) foreignLine() bool {
	events, start := s.b.Len(), s.offset+int64(s.at)
	next, ok := s.gather(ownLines, cursor{at: s.at})
	if s.b.Len() > events && s.warning == nil {
		s.warning = fmt.Errorf("the line at byte %d does not fit container: %s, and is sent as it is: "+
			"check the runtime's log format, and that paths matches only its logs", start, s.container)
	}
	s.at = next.at
	return ok
}

// record reads the line at the given index. Its stream is ownLines if it is no record.
func (s *scan) record(at int) (record, outcome) {
	if s.latest.start == at && s.latest.end > at {
		return s.latest, found
	}
	raw := s.p[at:min(at+s.recordLimit, s.horizon)]
	end := at + len(raw)
	if hasPrefix(raw, "\x00") {
		return record{}, beyond
	}
	switch n := bytes.IndexByte(raw, '\n'); {
	case n >= 0:
		raw, end = raw[:n], at+n+1
	case len(raw) == s.recordLimit:
		return record{}, beyond
	case s.flush == Finished && len(raw) > 0:
		s.torn = true
	default:
		return record{}, s.exhausted()
	}
	s.latest = s.parseRecord(raw)
	s.latest.start, s.latest.end = at, end
	return s.latest, found
}

// nextRecord finds the stream's next record. It gives up once the other stream's records show that
// this one has been silent for too long: the file as a whole may never be.
func (s *scan) nextRecord(from stream, at int, since time.Time, patience time.Duration) (record, outcome) {
	for {
		r, got := s.record(at)
		if got != found || r.stream == from {
			return r, got
		}
		if r.stream != ownLines && r.time.Sub(since) > patience {
			return record{}, beyond
		}
		at = r.end
	}
}

// messageLine joins the stream's records from c into one line.
func (s *scan) messageLine(from stream, c cursor, since time.Time) (line, outcome) {
	r, got := s.nextRecord(from, c.at, since, s.multiline.Timeout)
	if got != found {
		return line{}, got
	}
	skip := max(min(c.skip, len(r.message)), 0)
	l, charset := line{start: r.start + skip, time: r.time}, s.codec
	if r.isUTF8 {
		charset = nil
	}
	// The pieces are converted together, because a runtime cuts them without regard to characters.
	s.message, s.fragments = s.message[:0], s.fragments[:0]
	for got == found {
		piece := r.message[skip:]
		piece = piece[:min(len(piece), s.lineLimit-len(s.message))]
		s.message = append(s.message, piece...)
		s.fragments = append(s.fragments, fragment{cursor{r.start, skip}, r.end, len(piece)})
		l.end, skip = r.end, 0
		if !r.partial || len(s.message) == s.lineLimit {
			break
		}
		r, got = s.nextRecord(from, r.end, r.time, partialPatience)
	}
	if got == pending && s.flush != Finished {
		return line{}, pending
	}
	raw := s.message
	if got != beyond {
		raw = charset.trimCR(raw)
	}
	var used int
	if l.text, used = s.convert(charset, raw); used < len(raw) {
		l.next, l.end = s.locate(used)
		l.cut = true
		return l, found
	}
	l.next = cursor{at: l.end}
	l.cut, l.stalled, l.unterminated = got == beyond, got == beyond, got == pending
	return l, found
}

// locate returns the place of the joined message's byte n, and where the bytes before it end.
func (s *scan) locate(n int) (c cursor, end int) {
	i := 0
	for ; n >= s.fragments[i].size; i++ {
		n, end = n-s.fragments[i].size, s.fragments[i].end
	}
	c = s.fragments[i].from
	if c.skip += n; n > 0 {
		end = c.at + c.skip
	}
	return c, end
}
