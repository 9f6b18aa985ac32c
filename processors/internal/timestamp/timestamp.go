// Package timestamp reads the times that logs have, without allocating.
//
// Every layout fills in the same reading, so all of them treat zones, missing years and impossible
// dates alike.
package timestamp

import (
	"bytes"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-io/millrace/event"
)

// Format is one way to write a time: a named layout, a strftime pattern or a Go layout.
type Format struct {
	text    string
	layout  layout
	unit    time.Duration // of an epoch number
	pattern string        // in strftime's directives
}

type layout uint8

const (
	auto layout = iota
	yearFirst
	dayFirst
	monthFirst
	epoch
	patterned
)

// UnmarshalText reads a format.
func (f *Format) UnmarshalText(text []byte) (err error) {
	named := map[string]Format{
		"auto":    {layout: auto},
		"rfc3339": {layout: yearFirst},
		"iso8601": {layout: yearFirst},
		"clf":     {layout: dayFirst},
		"rfc1123": {layout: dayFirst},
		"syslog":  {layout: monthFirst},
		"ctime":   {layout: monthFirst},
		"unix":    {layout: epoch, unit: time.Second},
		"%s":      {layout: epoch, unit: time.Second},
		"unix_ms": {layout: epoch, unit: time.Millisecond},
		"unix_us": {layout: epoch, unit: time.Microsecond},
		"unix_ns": {layout: epoch, unit: time.Nanosecond},
	}
	format, ok := named[string(text)]
	if !ok {
		format.layout = patterned
		if format.pattern, err = compilePattern(string(text)); err != nil {
			return fmt.Errorf("%q is not a time format: %w", text, err)
		}
	}
	format.text = string(text)
	*f = format
	return nil
}

func (f Format) String() string { return f.text }

// read reports whether all of the scanner's text is in this format, and fills in its reading.
func (f *Format) read(s *scanner) bool {
	var ok bool
	switch f.layout {
	case yearFirst:
		ok = s.yearFirst()
	case dayFirst:
		ok = s.dayFirst()
	case monthFirst:
		ok = s.monthFirst()
	case epoch:
		ok = s.epoch(f.unit)
	case patterned:
		ok = s.pattern(f.pattern)
	default:
		return s.detect()
	}
	return ok && s.done()
}

// Parser reads times, for one goroutine at a time.
type Parser struct {
	formats []Format
	zone    *time.Location
	recent  recent
}

// NewParser returns a parser that tries the formats in order, or detects the layout if there are none.
// zone is for times that have no offset.
func NewParser(formats []Format, zone *time.Location) *Parser {
	if len(formats) == 0 {
		formats = []Format{{text: "auto"}}
	}
	return &Parser{formats: formats, zone: zone}
}

// Parse reads a time that is event.InRange. A time without a year is placed by when e was read.
func (p *Parser) Parse(text []byte, e event.Event) (time.Time, error) {
	if t, ok := p.recent.recall(text); ok {
		return t, nil
	}
	var refused error
	for i := range p.formats {
		s := scanner{text: bytes.TrimSpace(text)}
		if !p.formats[i].read(&s) {
			continue
		}
		t, err := s.resolve(p.zone, e)
		if err == nil {
			// Only the first format is sure to be the one for a similar text, and a leap second
			// belongs to the next minute.
			if i == 0 && s.second < 60 {
				p.recent.remember(&s, t)
			}
			return t, nil
		}
		if refused == nil {
			refused = err
		}
	}
	if refused == nil {
		refused = p.mismatch(bytes.TrimSpace(text))
	}
	return time.Time{}, fmt.Errorf("cannot read the time %.48q: %w", text, refused)
}

func (p *Parser) mismatch(text []byte) error {
	if len(p.formats) > 1 || p.formats[0].layout != auto {
		names := make([]string, len(p.formats))
		for i, f := range p.formats {
			names[i] = f.text
		}
		return fmt.Errorf("it does not fit time_format (%s)", strings.Join(names, "; "))
	}
	if s := (scanner{text: text}); s.epoch(time.Nanosecond) && s.done() {
		return errors.New("the number's unit is not clear: set time_format to unix, unix_ms, unix_us, unix_ns or a pattern")
	}
	var n int
	if s := (scanner{text: text}); s.number(&n, 1, 2) && s.oneOf("/-.") && s.number(&n, 1, 2) && s.oneOf("/-.") {
		return errors.New("day and month could be either way round: set time_format, such as '%d/%m/%Y %H:%M:%S'")
	}
	return errors.New("its layout is not known: set time_format")
}
