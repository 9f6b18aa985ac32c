package flume

import (
	"bytes"
	"strings"
	"time"

	"github.com/millrace-io/millrace/event"
)

const (
	newStamp = "9999-99-99T99:99:99"
	clock    = "99:99:99"
	months   = "JanFebMarAprMayJunJulAugSepOctNovDec"
)

var (
	priorityName, versionName = []byte("priority"), []byte("version")
	// null is what Flume writes into a body for a part that is a dash.
	null = []byte("null")
)

// parseSingle is the parser of syslogtcp and syslogudp.
func (p *Parser) parseSingle(e event.Event) {
	rest, opened := bytes.CutPrefix(e.Body(), []byte("<"))
	n := digits(rest)
	if !opened || n < 1 || n > 3 || !fits(rest[n:], ">") {
		setPriority(e, 0)
		setInvalid(e)
		return
	}
	m := parts{priority: rest[:n]}
	setPriority(e, number(m.priority))
	// A first digit is the version, unless it is the year's.
	if rest = rest[n+1:]; fits(rest, "9") && !fits(rest, newStamp) {
		m.version, rest = rest[:1], rest[1:]
	}
	if fits(rest, "_") {
		rest = rest[1:]
	}
	old := fits(rest, "Aaa_")
	if !m.cut(rest, old) {
		return
	}
	setText(e, priorityName, m.priority)
	setText(e, versionName, m.version)
	if m.stamp[0] == '-' {
		m.stamp = null
	} else if !old {
		e.SetField(timeName, event.Int(p.newTime(m.stamp).UnixMilli()))
	} else if t, valid := p.oldTime(m.stamp, e.ReadTime()); valid {
		e.SetField(timeName, event.Int(t.UnixMilli()))
	}
	if m.host[0] == '-' {
		m.host = null
	} else {
		setText(e, hostName, m.host)
	}
	p.setBody(e, &m)
}

// cut finds the stamp, the host and the text.
func (m *parts) cut(rest []byte, old bool) bool {
	n := newStampSize(rest)
	if old {
		n = oldStampSize(rest)
	}
	if n == 0 || !fits(rest[n:], "_") {
		return false
	}
	m.stamp, rest = rest[:n], rest[n+1:]
	if n = hostSize(rest); !old && fits(rest, "-") {
		n = 1
	}
	if n == 0 || !fits(rest[n:], "_") {
		return false
	}
	m.host, m.text = rest[:n], rest[n+1:]
	// Flume's pattern ends at whatever Java takes for a line's end.
	for _, ending := range [...]string{"\r", "\u0085", "\u2028", "\u2029"} {
		if bytes.Contains(m.text, []byte(ending)) {
			return false
		}
	}
	return true
}

func newStampSize(text []byte) int {
	if fits(text, "-") {
		return 1
	}
	if !fits(text, newStamp) {
		return 0
	}
	n := len(newStamp)
	if fits(text[n:], ".9") {
		n += 1 + min(digits(text[n+1:]), 6)
	}
	if fits(text[n:], "Z") {
		return n + 1
	}
	if isOffset(text[n:]) {
		return n + len("+00:00")
	}
	return n
}

func oldStampSize(text []byte) int {
	for _, shape := range [...]string{"Aaa_99_" + clock, "Aaa__9_" + clock, "Aaa_9_" + clock, "Aaa__99_" + clock} {
		if fits(text, shape) {
			return len(shape)
		}
	}
	return 0
}

func hostSize(text []byte) int {
	for i, c := range text {
		word := c >= 'a' && c <= 'z' || c >= 'A' && c <= 'Z' || c >= '0' && c <= '9' || c == '_'
		if !word && (i == 0 || c != '.' && c != '@' && c != '-') {
			return i
		}
	}
	return len(text)
}

// date lets a number that is too large spill over into the next, as Java does.
func date(year, month, day int, clock []byte, zone *time.Location) time.Time {
	return time.Date(year, time.Month(month), day, number(clock[:2]), number(clock[3:5]), number(clock[6:8]), 0, zone)
}

// newTime ignores the offset after a fraction, and takes the fraction's first three digits as a count of milliseconds.
func (p *Parser) newTime(stamp []byte) time.Time {
	zone, shift := p.Zone, time.Duration(0)
	switch rest := stamp[len(newStamp):]; {
	case fits(rest, "."):
		shift = time.Duration(number(rest[1:1+min(digits(rest[1:]), 3)])) * time.Millisecond
	case fits(rest, "Z"):
		zone = time.UTC
	case isOffset(rest) && number(rest[1:3]) < 24 && number(rest[4:6]) < 60:
		zone, shift = time.UTC, -offset(rest)
	}
	return date(number(stamp[:4]), number(stamp[5:7]), number(stamp[8:10]), stamp[11:], zone).Add(shift)
}

// oldTime picks the year that puts a date between 11 months ago and a month from now.
func (p *Parser) oldTime(stamp []byte, now time.Time) (t time.Time, valid bool) {
	month, at := strings.Index(months, string(stamp[:3])), len(stamp)-len(clock)
	if month < 0 || stamp[3] != ' ' || stamp[at-1] != ' ' {
		return t, false
	}
	t = date(now.Year(), month/3+1, number(bytes.TrimSpace(stamp[3:at])), stamp[at:], p.Zone)
	switch {
	case t.After(now) && addMonths(t, -1).After(now):
		t = addMonths(t, -12)
	case addMonths(t, 11).Before(now):
		t = addMonths(t, 12)
	}
	return t, true
}

// addMonths stops at the last day of a shorter month.
func addMonths(t time.Time, n int) time.Time {
	moved := t.AddDate(0, n, 0)
	if moved.Day() != t.Day() {
		return moved.AddDate(0, 0, -moved.Day())
	}
	return moved
}
