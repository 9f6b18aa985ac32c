// Package message parses syslog messages into fields, without allocating.
//
// The body stays as it was sent, so the raw encoding relays it. The fields stand for all of it, so the
// JSON encoding leaves it out. A message that does not parse keeps what is certain, its priority, and
// is not marked as parsed.
package message

import (
	"bytes"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/priority"
)

var (
	facilityName, severityName = []byte("facility"), []byte("severity")
	hostName, appName          = []byte("host"), []byte("appname")
	procName, idName           = []byte("procid"), []byte("msgid")
	sequenceName, dataName     = []byte("sequence"), []byte("structured_data")
	textName                   = []byte("message")
)

// A header is what a message says besides its priority. What it does not say is empty.
type header struct {
	time                time.Time
	host, app, proc, id []byte
	sequence, data      event.Value
	text                []byte
}

// A Parser is for one goroutine at a time.
type Parser struct {
	calendar calendar
	local    bool
	data     structured
}

// NewParser returns a parser. zone is for dates that name none. local says that the messages come from
// programs on this machine, which seldom name a host.
func NewParser(zone *time.Location, local bool) *Parser {
	return &Parser{calendar: calendar{zone: zone}, local: local}
}

// ParseFrom parses the events of b from an index on. Of a message in parts, the first has the header.
func (p *Parser) ParseFrom(b *event.Batch, from int) {
	for i := from; i < b.Len(); i++ {
		e := b.At(i)
		part, partial := framing.Part(e)
		if !partial {
			trimEnding(e)
		}
		if part <= 1 {
			p.parse(e)
		}
	}
}

// trimEnding drops the LF or NUL that many senders add even to a datagram or a counted message.
func trimEnding(e event.Event) {
	if body := e.Body(); len(body) > 0 && body[len(body)-1] < ' ' {
		e.SetBody(bytes.TrimRight(body, "\r\n\x00"))
	}
}

func (p *Parser) parse(e event.Event) {
	s := scanner{text: e.Body()}
	var n int
	if !s.skip('<') || !s.number(&n, 1, 3) || !s.skip('>') || n >= len(priority.Facilities)*len(priority.Severities) {
		return
	}
	e.SetField(facilityName, event.String(priority.Facilities[n/len(priority.Severities)]))
	e.SetField(severityName, event.String(priority.Severities[n%len(priority.Severities)]))

	var h header
	if s.skipText("1 ") {
		if !p.readNew(&s, &h, e) {
			return
		}
	} else {
		p.readOld(&s, &h, e)
	}
	if !h.time.IsZero() {
		e.SetTime(h.time)
	}
	setText(e, hostName, h.host)
	setText(e, appName, h.app)
	setText(e, procName, h.proc)
	setText(e, idName, h.id)
	if !h.sequence.IsNull() {
		e.SetField(sequenceName, h.sequence)
	}
	if !h.data.IsNull() {
		e.SetField(dataName, h.data)
	}
	e.SetField(textName, event.Bytes(bytes.TrimPrefix(h.text, []byte("\ufeff"))))
	e.SetParsed(true)
}

func setText(e event.Event, name, text []byte) {
	if len(text) > 0 {
		e.SetField(name, event.Bytes(text))
	}
}
