package journald

import (
	"bytes"
	"slices"
	"strconv"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/priority"
)

// A pleasant field has the first value of the first of its journal fields that an entry has.
type pleasant struct {
	name    string
	from    []string
	numeric bool
	words   []string // for the numbers
}

var pleasantFields = [...]pleasant{
	{name: "host", from: []string{"_HOSTNAME"}},
	{name: "unit", from: []string{"_SYSTEMD_UNIT"}},
	{name: "app", from: []string{"SYSLOG_IDENTIFIER", "_COMM"}},
	{name: "severity", from: []string{"PRIORITY"}, words: priority.Severities[:]},
	{name: "facility", from: []string{"SYSLOG_FACILITY"}, words: priority.Facilities[:]},
	{name: "pid", from: []string{"_PID"}, numeric: true},
	{name: "uid", from: []string{"_UID"}, numeric: true},
	{name: "boot_id", from: []string{"_BOOT_ID"}},
}

func (p *pleasant) value(text []byte) event.Value {
	if !p.numeric && p.words == nil {
		return event.Bytes(text)
	}
	switch n := number(text); {
	case n >= 0 && p.numeric:
		return event.Int(n)
	case n >= 0 && n < int64(len(p.words)):
		return event.String(p.words[n])
	}
	return event.Bytes(text)
}

// maker makes events of entries.
type maker struct {
	log   string
	limit int

	read    time.Time
	stream  string
	inRun   bool
	rest    []field // of the current entry: those that have no place yet
	builder event.Builder
}

// begin is called for each new batch.
func (m *maker) begin(read time.Time) { m.read, m.inRun = read, false }

// add adds an entry's event, or the parts of a long message with a warning.
func (m *maker) add(b *event.Batch, e *entry, c cursor) (warning error) {
	m.rest = m.rest[:0]
	for _, f := range e.fields {
		if !bytes.HasPrefix(e.name(f), []byte("__")) {
			m.rest = append(m.rest, f)
		}
	}
	message, _ := m.take(e, "MESSAGE")
	at, first := c.number(index), b.Len()
	if id := c.part(series); string(id) != m.stream {
		m.stream, m.inRun = string(id), false
	}

	if len(message) <= m.limit {
		if !m.inRun {
			b.Begin(m.log, m.stream, m.read)
		}
		if line, ended := bytes.CutSuffix(message, []byte("\n")); ended {
			message = bytes.TrimSuffix(line, []byte("\r"))
		}
		added := b.Add(bytes.TrimPrefix(message, []byte("\ufeff")), at, at+1)
		m.inRun = true
		m.setFields(e, func(name string, v event.Value) { added.SetField([]byte(name), v) })
	} else {
		// The parts are a run, so that they share one copy of the fields.
		b.Begin(m.log, m.stream+"/"+strconv.FormatInt(at, 10), m.read)
		m.inRun = false
		m.setFields(e, b.SetCommon)
		parts := framing.NewSplitter(framing.Datagram, m.limit)
		parts.Split(b, message, true)
		warning = parts.Warning()
	}

	micros := number(e.get("_SOURCE_REALTIME_TIMESTAMP"))
	if micros <= 0 {
		micros = c.number(realtime)
	}
	for i := first; i < b.Len(); i++ {
		b.At(i).SetTime(time.UnixMicro(micros))
	}
	return warning
}

// take removes the first value of a field from the rest.
func (m *maker) take(e *entry, name string) (value []byte, found bool) {
	for i, f := range m.rest {
		if string(e.name(f)) == name {
			m.rest = slices.Delete(m.rest, i, i+1)
			return e.value(f), true
		}
	}
	return nil, false
}

func (m *maker) setFields(e *entry, set func(name string, v event.Value)) {
	for i := range pleasantFields {
		p := &pleasantFields[i]
		for _, name := range p.from {
			if text, found := m.take(e, name); found {
				set(p.name, p.value(text))
				break
			}
		}
	}
	if len(m.rest) == 0 {
		return
	}
	// Sorting brings the values of a repeated field together, and hides the order of the journal's file.
	slices.SortStableFunc(m.rest, func(a, b field) int { return bytes.Compare(e.name(a), e.name(b)) })
	object := &m.builder
	object.Reset()
	object.OpenObject()
	for rest := m.rest; len(rest) > 0; {
		name, n := e.name(rest[0]), 1
		for n < len(rest) && bytes.Equal(e.name(rest[n]), name) {
			n++
		}
		if object.Key(name); n > 1 {
			object.OpenList()
		}
		for _, f := range rest[:n] {
			object.Add(event.Bytes(e.value(f)))
		}
		if rest = rest[n:]; n > 1 {
			object.Close()
		}
	}
	set("journal", object.Close())
}
