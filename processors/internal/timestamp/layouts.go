package timestamp

import (
	"math"
	"time"
)

// detect tries the layouts that cannot be taken for one another.
func (s *scanner) detect() bool {
	fresh := *s
	for _, l := range [...]layout{yearFirst, dayFirst, monthFirst, epoch} {
		if f := (Format{layout: l}); f.read(s) {
			return true
		}
		*s = fresh
	}
	return false
}

// yearFirst reads ISO 8601 and its relatives: 2006-01-02T15:04:05.000Z, 2006-01-02 15:04:05,000,
// 2006/01/02 15:04:05, 20060102T150405Z and a date alone.
func (s *scanner) yearFirst() bool {
	if !s.fullYear() {
		return false
	}
	if separator := s.peek(0); s.oneOf("-/.") {
		if !s.number(&s.month, 1, 2) || !s.skip(separator) || !s.number(&s.day, 1, 2) {
			return false
		}
		if s.done() {
			return true
		}
		if !s.oneOf("Tt_") && !s.spaces() || !s.clock() {
			return false
		}
	} else {
		if !s.number(&s.month, 2, 2) || !s.number(&s.day, 2, 2) || !s.skip('T') ||
			!s.number(&s.hour, 2, 2) || !s.number(&s.minute, 2, 2) || !s.number(&s.second, 2, 2) {
			return false
		}
		s.fraction()
	}
	s.optionalZone()
	return true
}

func (s *scanner) optionalWeekday() {
	if s.weekday() {
		s.skip(',')
		s.spaces()
	}
}

// dayFirst reads 02/Jan/2006:15:04:05 -0700, 02-Jan-2006 15:04:05.000 and Mon, 02 Jan 2006 15:04:05 GMT.
func (s *scanner) dayFirst() bool {
	s.optionalWeekday()
	if !s.number(&s.day, 1, 2) {
		return false
	}
	separator := s.peek(0)
	if !s.oneOf("/- ") || !s.monthName() || !s.skip(separator) || !s.fullYear() || !s.oneOf(": ") || !s.clock() {
		return false
	}
	s.optionalZone()
	return true
}

// monthFirst reads Jan  2 15:04:05, Mon Jan 02 15:04:05.000000 2006, Mon Jan  2 15:04:05 MST 2006 and
// Jan 2, 2006 3:04:05 PM.
func (s *scanner) monthFirst() bool {
	s.optionalWeekday()
	if !s.monthName() || !s.spaces() || !s.number(&s.day, 1, 2) {
		return false
	}
	if s.skip(','); !s.spaces() || s.fullYear() && !s.spaces() || !s.clock() {
		return false
	}
	s.optionalZone()
	if !s.hasYear && s.spaces() {
		if !s.fullYear() {
			return false
		}
		if !s.hasOffset && s.abbreviation == nil {
			s.optionalZone()
		}
	}
	return true
}

// epoch reads a decimal number of units since 1970. With unit 0 it takes the one that gives a time
// from 1980 on, which no date written as 20060102 or 20060102150405 does.
func (s *scanner) epoch(unit time.Duration) bool {
	negative := s.skip('-')
	start := s.at
	var n int64
	for ; isDigit(s.peek(0)); s.at++ {
		digit := int64(s.peek(0) - '0')
		if n > (math.MaxInt64-digit)/10 {
			return false
		}
		n = n*10 + digit
	}
	if s.at == start {
		return false
	}
	s.fraction()
	if unit == 0 {
		if unit = likelyUnit(n); unit == 0 || negative {
			return false
		}
	}
	perSecond := int64(time.Second / unit)
	s.unix = n / perSecond
	s.nanos = int(n%perSecond*int64(unit) + int64(s.nanos)/perSecond)
	if negative {
		s.unix, s.nanos = -s.unix, -s.nanos
	}
	s.isEpoch = true
	return true
}

func likelyUnit(n int64) time.Duration {
	const earliest, tooLate = 315_532_800, 10_000_000_000
	for unit := time.Second; unit > 0; unit, n = unit/1000, n/1000 {
		if earliest <= n && n < tooLate {
			return unit
		}
	}
	return 0
}
