package timestamp

import (
	"errors"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/event"
)

// A reading is what a text says about a time.
type reading struct {
	year, month, day     int
	dayOfYear            int // stands for month and day, unless it is 0
	hour, minute, second int
	nanos                int
	offset               int // seconds east of UTC
	abbreviation         []byte
	unix                 int64
	hasYear, hasOffset   bool
	isEpoch              bool // unix and nanos are all there is
}

// maxAhead is how far after its reading a time without a year may lie. It allows for wrong zones and
// clocks, and leaves nearly a year for old files.
const maxAhead = 7 * 24 * time.Hour

func (r *reading) resolve(zone *time.Location, e event.Event) (t time.Time, err error) {
	switch {
	case r.isEpoch:
		t = time.Unix(r.unix, int64(r.nanos))
	case r.hasYear:
		t, err = r.in(r.year, zone)
	default:
		t, err = r.latest(e.ReadTime().Add(maxAhead), zone)
	}
	if err == nil && !event.InRange(t) {
		err = errors.New("it is outside the years 1678 to 2261")
	}
	return t, err
}

// latest finds the year of a reading that has none.
func (r *reading) latest(limit time.Time, zone *time.Location) (t time.Time, err error) {
	const leapYearGap = 8
	for year := limit.Year(); year >= limit.Year()-leapYearGap; year-- {
		if t, err = r.in(year, zone); err == nil && !t.After(limit) {
			break
		}
	}
	return t, err
}

func (r *reading) in(year int, zone *time.Location) (time.Time, error) {
	month, day := r.month, r.day
	if r.dayOfYear > 0 {
		month, day = 1, r.dayOfYear
	}
	if !r.exists(year) {
		return time.Time{}, errors.New("there is no such date or time of day")
	}
	if !r.hasOffset && r.abbreviation == nil {
		return time.Date(year, time.Month(month), day, r.hour, r.minute, r.second, r.nanos, zone), nil
	}
	wall := time.Date(year, time.Month(month), day, r.hour, r.minute, r.second, r.nanos, time.UTC)
	offset, known := r.offset, r.hasOffset
	if !known {
		offset, known = offsetOf(r.abbreviation, wall.In(zone))
	}
	if !known {
		return wall, fmt.Errorf("%s is not an abbreviation in the zone %s: set timezone to the one that the log is written in, such as Europe/Berlin",
			string(r.abbreviation), zone)
	}
	return wall.Add(-time.Duration(offset) * time.Second), nil
}

// exists allows a leap second, which becomes the start of the next minute.
func (r *reading) exists(year int) bool {
	if r.hour > 23 || r.minute > 59 || r.second > 60 {
		return false
	}
	leapDay := 0
	if year%4 == 0 && (year%100 != 0 || year%400 == 0) {
		leapDay = 1
	}
	if r.dayOfYear > 0 {
		return r.dayOfYear <= 365+leapDay
	}
	days := [...]int{31, 28 + leapDay, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31}
	return 1 <= r.month && r.month <= 12 && 1 <= r.day && r.day <= days[r.month-1]
}

// offsetOf looks for an abbreviation among those that t's zone uses in the year around t.
func offsetOf(abbreviation []byte, t time.Time) (int, bool) {
	for _, days := range [...]time.Duration{0, -1, 1, -91, 91, -182, 182} {
		if name, offset := t.Add(days * 24 * time.Hour).Zone(); name == string(abbreviation) {
			return offset, true
		}
	}
	return 0, false
}
