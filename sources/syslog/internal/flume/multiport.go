package flume

import (
	"bytes"
	"strconv"
	"time"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
)

var multiportPriorityName, multiportVersionName = []byte("Priority"), []byte("Version")

// parseMultiport is the parser of multiport_syslogtcp.
func (p *Parser) parseMultiport(e event.Event) {
	rest := e.Body()
	end := bytes.IndexByte(rest[:min(len(rest), len("<12345>"))], '>')
	if !fits(rest, "<") || end < 0 {
		setInvalid(e)
		return
	}
	m := parts{priority: rest[1:end]}
	if rest = rest[end+1:]; len(rest) > 2 && fits(rest, "1 ") {
		m.version, rest = rest[:1], rest[2:]
	}
	priority, err := strconv.Atoi(string(m.priority))
	millis, rest, dated := m.cutStamp(rest, e.ReadTime())
	var named bool
	if m.host, m.text, named = bytes.Cut(rest, []byte(" ")); err != nil || !dated || !named {
		setInvalid(e)
		return
	}
	setPriority(e, priority)
	setText(e, multiportPriorityName, m.priority)
	setText(e, multiportVersionName, m.version)
	e.SetField(timeName, event.Int(millis))
	e.SetField(hostName, event.Bytes(m.host))
	if len(m.text) > 0 {
		p.setBody(e, &m)
	}
}

// cutStamp returns the time, and what follows the character after the stamp.
func (m *parts) cutStamp(text []byte, now time.Time) (millis int64, rest []byte, valid bool) {
	switch {
	case fits(text, "-"):
		m.stamp, millis, valid = text[:1], now.UnixMilli(), true
	case fits(text, "A"):
		m.stamp = firstCharacters(text, len(time.Stamp))
		millis, valid = fixedWidthTime(m.stamp, now), true
	default:
		m.stamp, _, _ = bytes.Cut(text, []byte(" "))
		millis, valid = isoTime(m.stamp)
	}
	rest = text[len(m.stamp):]
	return millis, rest[len(firstCharacters(rest, 1)):], valid
}

func firstCharacters(text []byte, n int) []byte {
	size := 0
	for range n {
		_, width := utf8.DecodeRune(text[size:])
		size += width
	}
	return text[:size]
}

// fixedWidthTime is 0 for what is no date. One that is over a month from now is in 1999 or 2001, as Flume
// steps a year from 2000, and not from the present.
func fixedWidthTime(stamp []byte, now time.Time) int64 {
	t, err := time.Parse(time.Stamp, string(stamp))
	if err != nil {
		return 0
	}
	year := now.Year()
	if present := addMonths(t, 12*year); addMonths(present, -1).After(now) {
		year = 1999
	} else if addMonths(present, 1).Before(now) {
		year = 2001
	}
	return addMonths(t, 12*year).UnixMilli()
}

func isoTime(stamp []byte) (millis int64, valid bool) {
	if !fits(stamp, newStamp) {
		return 0, false
	}
	t, err := time.Parse("2006-01-02T15:04:05", string(stamp[:len(newStamp)]))
	rest := stamp[len(newStamp):]
	if fits(rest, ".") {
		n, fraction := digits(rest[1:]), [...]byte{'0', '0', '0'}
		copy(fraction[:], rest[1:1+n])
		if t, rest = t.Add(time.Duration(number(fraction[:]))*time.Millisecond), rest[1+n:]; n == 0 {
			return 0, false
		}
	}
	switch {
	case err != nil || len(rest) == 0:
		return 0, false
	case isOffset(rest):
		return t.Add(-offset(rest)).UnixMilli(), true
	}
	return t.UnixMilli(), rest[0] != '+' && rest[0] != '-'
}
