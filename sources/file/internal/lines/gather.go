package lines

import (
	"fmt"
	"time"

	"github.com/millrace-io/millrace/event"
)

// group is the lines of one event, or of one part of it.
type group struct {
	body        []byte
	first, last line
	trace       trace // after the last line
	partial     bool  // another part follows
}

// gather adds the stream's event that starts at c, and returns where the next one does. If it needs
// more bytes, it changes nothing and returns false.
func (s *scan) gather(from stream, c cursor) (next cursor, ok bool) {
	first, got := s.line(from, c, time.Time{})
	if got != found {
		return c, false
	}
	sent := s.st.of(from)
	if sent.Unterminated && len(first.text) == 0 && !first.cut {
		sent.Unterminated = first.unterminated
		return first.next, true
	}
	g := group{body: first.text, first: first, last: first, trace: sent.Trace, partial: first.cut}
	// Among a container's records, a line of the file's own is damage, and stands alone.
	if s.rule != nil && (from != ownLines || s.container == "") {
		// Only a preset learns anything from an event's first line.
		if s.multiline.Preset != "" && !sent.MidLine {
			_, g.trace = s.rule(g.trace, first.text)
		}
		if !s.extend(from, &g) {
			return c, false
		}
	}
	s.add(from, &g)
	return g.last.next, true
}

// line reads the stream's line at c. since is the time of the line before it.
func (s *scan) line(from stream, c cursor, since time.Time) (line, outcome) {
	if from == ownLines {
		return s.ownLine(c.at)
	}
	return s.messageLine(from, c, since)
}

// extend joins to g the lines that continue it, and reports whether it has seen where they end.
func (s *scan) extend(from stream, g *group) bool {
	s.body = append(s.body[:0], g.body...)
	g.body = s.body
	for count := 1; !g.last.cut && !g.last.unterminated; count++ {
		l, got := s.line(from, g.last.next, g.last.time)
		if got != found {
			return got == beyond || s.flush != Growing
		}
		joins, after := s.rule(g.trace, l.text)
		if !joins {
			break
		}
		if count == s.multiline.MaxLines || len(s.body)+1+len(l.text) > s.maxSize {
			g.partial = true
			break
		}
		s.body = append(append(s.body, '\n'), l.text...)
		g.body, g.last, g.trace, g.partial = s.body, l, after, l.cut
	}
	return true
}

func (s *scan) add(from stream, g *group) {
	start := s.offset + int64(g.first.start)
	e := s.b.Add(g.body, start, s.offset+int64(g.last.end))
	if (g.first.cut || g.first.unterminated) && from == ownLines && s.warning == nil {
		s.warning = checkEndings(start, g.body)
	}
	if from != ownLines {
		e.SetTime(g.first.time)
		e.SetField([]byte("stream"), event.String(from.String()))
	}
	sent := s.st.of(from)
	part := sent.Part + 1
	if g.partial || part > 1 {
		e.SetField([]byte("part"), event.Int(int64(part)))
	}
	if !g.partial {
		*sent = progress{Unterminated: g.last.unterminated}
		return
	}
	e.SetField([]byte("partial"), event.Bool(true))
	*sent = progress{Part: part, MidLine: g.last.cut, Trace: g.trace}
	if part == 1 && s.warning == nil {
		s.warning = s.partsWarning(start, g)
	}
}

func (s *scan) partsWarning(start int64, g *group) error {
	const consequence = "so it goes out in parts, marked with the fields part and partial"
	switch {
	case g.last.stalled:
		return fmt.Errorf("the container left its line at byte %d unfinished while other output went on, %s", start, consequence)
	case g.last.cut:
		return fmt.Errorf("the event at byte %d is longer than max_event_size (%d bytes), %s: raise max_event_size to keep such events whole",
			start, s.maxSize, consequence)
	}
	return fmt.Errorf("the event at byte %d passes multiline's max_lines (%d) or max_event_size (%d bytes), %s: check the multiline rule, or raise the limit",
		start, s.multiline.MaxLines, s.maxSize, consequence)
}
