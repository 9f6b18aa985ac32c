// Package flume gives syslog messages the bodies and fields that Apache Flume 1.11 gives them.
//
// Flume has two parsers, which disagree in many details. Consumers of its records depend on those, so they
// are kept, odd dates included. What is not kept is whatever loses text, or lets one message change another.
package flume

import (
	"fmt"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
)

var (
	facilityName, severityName = []byte("Facility"), []byte("Severity")
	timeName, hostName         = []byte("timestamp"), []byte("host")
	statusName                 = []byte("flume.syslog.status")
)

// Kept says which parts of the header stay in the body.
type Kept struct{ all, priority, version, stamp, host bool }

// ReadKept reads the parts' names.
func ReadKept(names []string) (k Kept, err error) {
	parts := map[string]*bool{"all": &k.all, "priority": &k.priority, "version": &k.version, "timestamp": &k.stamp, "hostname": &k.host}
	for _, name := range names {
		if parts[name] == nil {
			return k, fmt.Errorf("%q is none of all, priority, version, timestamp and hostname", name)
		}
		*parts[name] = true
	}
	return k, nil
}

// A Parser is for one goroutine at a time.
type Parser struct {
	// Multiport chooses the parser of multiport_syslogtcp over that of syslogtcp and syslogudp.
	Multiport bool
	Kept      Kept
	// Zone is for dates that name none. The multiport parser takes those as UTC.
	Zone *time.Location

	body []byte
}

// parts are those of a message, as they were written.
type parts struct{ priority, version, stamp, host, text []byte }

// ParseFrom parses the events of b from an index on. Of a message in parts, the first has the header.
func (p *Parser) ParseFrom(b *event.Batch, from int) {
	for i := from; i < b.Len(); i++ {
		e := b.At(i)
		switch part, _ := framing.Part(e); {
		case part > 1:
		case p.Multiport:
			p.parseMultiport(e)
		default:
			p.parseSingle(e)
		}
	}
}

func setPriority(e event.Event, priority int) {
	e.SetField(facilityName, event.Int(int64(priority/8)))
	e.SetField(severityName, event.Int(int64(priority%8)))
}

func setInvalid(e event.Event) { e.SetField(statusName, event.String("Invalid")) }

func setText(e event.Event, name, text []byte) {
	if len(text) > 0 {
		e.SetField(name, event.Bytes(text))
	}
}

// setBody leaves the whole message where nothing else would be left.
func (p *Parser) setBody(e event.Event, m *parts) {
	if p.Kept.all {
		return
	}
	body := p.body[:0]
	if p.Kept.priority {
		body = append(append(append(body, '<'), m.priority...), '>')
	}
	if p.Kept.version && len(m.version) > 0 {
		body = append(append(body, m.version...), ' ')
	}
	if p.Kept.stamp {
		body = append(append(body, m.stamp...), ' ')
	}
	if p.Kept.host {
		body = append(append(body, m.host...), ' ')
	}
	if len(body) > 0 {
		body = append(body, m.text...)
		e.SetBody(body)
		p.body = body
	} else if len(m.text) > 0 {
		e.SetBody(m.text)
	}
}

// fits reports whether text starts like a shape, in which 9 is any digit, _ white space, A a capital and a a small letter.
func fits(text []byte, shape string) bool {
	if len(text) < len(shape) {
		return false
	}
	for i := range len(shape) {
		c := text[i]
		is := c == shape[i]
		switch shape[i] {
		case '9':
			is = c >= '0' && c <= '9'
		case '_':
			is = c == ' ' || c >= '\t' && c <= '\r'
		case 'A':
			is = c >= 'A' && c <= 'Z'
		case 'a':
			is = c >= 'a' && c <= 'z'
		}
		if !is {
			return false
		}
	}
	return true
}

// digits returns how many text starts with.
func digits(text []byte) (n int) {
	for n < len(text) && text[n] >= '0' && text[n] <= '9' {
		n++
	}
	return n
}

func number(digits []byte) (n int) {
	for _, c := range digits {
		n = n*10 + int(c-'0')
	}
	return n
}

// offset reads one such as -07:00.
func offset(text []byte) time.Duration {
	d := time.Duration(number(text[1:3])*60+number(text[4:6])) * time.Minute
	if text[0] == '-' {
		return -d
	}
	return d
}

func isOffset(text []byte) bool { return fits(text, "+99:99") || fits(text, "-99:99") }
