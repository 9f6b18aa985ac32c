package message

import (
	"time"

	"github.com/millrace-io/millrace/event"
)

// maxAhead is how far after its arrival a date without a year may lie. It allows for wrong zones and clocks.
const maxAhead = 7 * 24 * time.Hour

var zoneBytes = setOf(capital)

// A date is what a message says of its time.
type date struct {
	minute
	second, nanos int
}

type minute struct {
	year       int // 0 if it is not given
	month, day int
	hour, min  int
	offset     int // seconds east of UTC
	hasOffset  bool
}

// isoDate reads RFC 3339, and its forms with a space for the T, with no colon in the offset, or no offset.
func (s *scanner) isoDate(d *date) bool {
	return s.attempt(func() bool {
		*d = date{}
		if !s.number(&d.year, 4, 4) || d.year == 0 || !s.skip('-') || !s.number(&d.month, 2, 2) || !s.skip('-') || !s.number(&d.day, 2, 2) ||
			!s.skip('T') && !s.skip(' ') || !s.clock(d) {
			return false
		}
		west := s.skip('-')
		if !west && !s.skip('+') {
			d.hasOffset = s.skip('Z')
			return true
		}
		var hours, minutes int
		if !s.number(&hours, 2, 2) {
			return false
		}
		s.attempt(func() bool { s.skip(':'); return s.number(&minutes, 2, 2) })
		if d.offset, d.hasOffset = hours*3600+minutes*60, true; west {
			d.offset = -d.offset
		}
		return hours < 24 && minutes < 60
	})
}

// oldDate reads "Dec 25 10:00:00", with a year before the month, after the day or at the end, and a
// zone's name after the time.
func (s *scanner) oldDate(d *date, cisco bool) bool {
	return s.attempt(func() bool {
		s.attempt(func() bool { return s.year(d) && s.spaces() })
		if !s.month(d) || !s.spaces() || !s.number(&d.day, 1, 2) || !s.spaces() {
			return false
		}
		if s.year(d) {
			s.spaces()
		}
		if !s.clock(d) {
			return false
		}
		s.attempt(func() bool { return s.skip(' ') && s.zone(d, cisco) })
		s.attempt(func() bool { return d.year == 0 && s.skip(' ') && s.year(d) })
		return true
	})
}

// year takes only likely ones, since a host or a text may begin with a number too.
func (s *scanner) year(d *date) bool {
	probe, year := *s, 0
	if !probe.number(&year, 4, 4) || year < 1970 || year > 2099 || probe.peek() != ' ' && !probe.sees(": ") {
		return false
	}
	d.year, s.at = year, probe.at
	return true
}

func (s *scanner) month(d *date) bool {
	const names, lower = "janfebmaraprmayjunjulaugsepoctnovdec", 0x20
	if rest := s.rest(); len(rest) >= 3 {
		for i := 0; i < len(names); i += 3 {
			if rest[0]|lower == names[i] && rest[1]|lower == names[i+1] && rest[2]|lower == names[i+2] {
				d.month, s.at = i/3+1, s.at+3
				return true
			}
		}
	}
	return false
}

// clock may move the scanner even if it reports false.
func (s *scanner) clock(d *date) bool {
	if !s.number(&d.hour, 1, 2) || !s.skip(':') || !s.number(&d.min, 2, 2) || !s.skip(':') || !s.number(&d.second, 2, 2) {
		return false
	}
	if s.skip('.') {
		start := s.at
		if !s.number(&d.nanos, 1, 9) {
			return false
		}
		for range 9 - (s.at - start) {
			d.nanos *= 10
		}
	}
	return d.hour < 24 && d.min < 60 && d.second <= 60
}

// zone reads an abbreviation where it cannot be a host or a tag. Only UTC and GMT mean one offset everywhere.
func (s *scanner) zone(d *date, cisco bool) bool {
	name := s.span(zoneBytes)
	universal := string(name) == "UTC" || string(name) == "GMT"
	if len(name) < 2 || len(name) > 5 {
		return false
	}
	if !s.sees(": %") && (s.peek() != ':' || !cisco && !universal) && (s.peek() != ' ' || !universal) {
		return false
	}
	d.hasOffset = universal
	return true
}

// A calendar turns dates into times. It remembers one minute, which most messages share with the last.
type calendar struct {
	zone   *time.Location
	minute minute
	asOf   int64 // the minute of arrival
	start  time.Time
}

// place reports false if there is no such date.
func (c *calendar) place(d *date, e event.Event, into *time.Time) bool {
	arrived := e.ReadTime()
	if asOf := arrived.Unix() / 60; d.minute != c.minute || asOf != c.asOf || c.start.IsZero() {
		c.minute, c.asOf, c.start = d.minute, asOf, c.find(d.minute, arrived)
	}
	if c.start.IsZero() {
		return false
	}
	*into = c.start.Add(time.Duration(d.second)*time.Second + time.Duration(d.nanos))
	return true
}

// find gives a date without a year the latest one that does not put it far ahead. It returns the zero
// time if there is no such date.
func (c *calendar) find(m minute, arrived time.Time) time.Time {
	if m.year != 0 {
		return c.in(m.year, m, arrived)
	}
	const leapYearGap = 8
	limit := arrived.Add(maxAhead)
	for year := limit.Year() + 1; year >= limit.Year()-leapYearGap; year-- {
		if t := c.in(year, m, arrived); !t.IsZero() && !t.After(limit) {
			return t
		}
	}
	return time.Time{}
}

func (c *calendar) in(year int, m minute, arrived time.Time) time.Time {
	wall := time.Date(year, time.Month(m.month), m.day, m.hour, m.min, 0, 0, time.UTC)
	switch {
	case int(wall.Month()) != m.month || wall.Day() != m.day || !event.InRange(wall):
		return time.Time{}
	case m.hasOffset:
		return wall.Add(-time.Duration(m.offset) * time.Second)
	}
	// When the clocks go back, an hour comes twice. The offset at the arrival tells which is meant.
	_, offset := arrived.In(c.zone).Zone()
	t := wall.Add(-time.Duration(offset) * time.Second)
	if _, then := t.In(c.zone).Zone(); then == offset {
		return t
	}
	return time.Date(year, time.Month(m.month), m.day, m.hour, m.min, 0, 0, c.zone)
}
