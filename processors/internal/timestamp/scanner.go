package timestamp

import "strings"

// A scanner reads the parts of a time into a reading. Each method reports whether its part is there.
// Those that read a single token consume nothing when it is not.
type scanner struct {
	text []byte
	at   int
	reading
	secondsAt, secondsEnd int // where clock found them
}

func (s *scanner) done() bool { return s.at == len(s.text) }

// peek returns the byte that lies ahead by n, or 0 past the end.
func (s *scanner) peek(n int) byte {
	if s.at+n >= len(s.text) {
		return 0
	}
	return s.text[s.at+n]
}

func isDigit(c byte) bool  { return c-'0' <= 9 }
func isLetter(c byte) bool { return c|0x20-'a' < 26 }

func (s *scanner) skip(c byte) bool {
	if s.done() || s.text[s.at] != c {
		return false
	}
	s.at++
	return true
}

func (s *scanner) oneOf(set string) bool {
	for i := range len(set) {
		if s.skip(set[i]) {
			return true
		}
	}
	return false
}

func (s *scanner) spaces() bool {
	start := s.at
	for s.peek(0) == ' ' {
		s.at++
	}
	return s.at > start
}

// number reads from least to most digits.
func (s *scanner) number(into *int, least, most int) bool {
	n, size := 0, 0
	for ; size < most && isDigit(s.peek(size)); size++ {
		n = n*10 + int(s.peek(size)-'0')
	}
	if size < least {
		return false
	}
	*into, s.at = n, s.at+size
	return true
}

func (s *scanner) fullYear() bool {
	s.hasYear = s.number(&s.year, 4, 4)
	return s.hasYear
}

// decimals reads the digits of a fraction as billionths, and drops those after the ninth.
func (s *scanner) decimals() bool {
	start := s.at
	s.nanos = 0
	for scale := 100_000_000; isDigit(s.peek(0)); scale /= 10 {
		s.nanos += int(s.peek(0)-'0') * scale
		s.at++
	}
	return s.at > start
}

// fraction reads a fraction after a point or a comma, if there is one.
func (s *scanner) fraction() {
	if isDigit(s.peek(1)) && s.oneOf(".,") {
		s.decimals()
	}
}

// name reads one of the names, in full or its first three letters, in any case, and returns its
// number from 1, or else 0.
func (s *scanner) name(names []string) int {
	const short = 3
	for i, name := range names {
		n := 0
		for n < len(name) && s.peek(n)|0x20 == name[n] {
			n++
		}
		if n >= short {
			if n < len(name) {
				n = short
			}
			s.at += n
			return i + 1
		}
	}
	return 0
}

func (s *scanner) monthName() bool {
	s.month = s.name([]string{
		"january", "february", "march", "april", "may", "june",
		"july", "august", "september", "october", "november", "december",
	})
	return s.month > 0
}

func (s *scanner) weekday() bool {
	return isLetter(s.peek(0)) && s.name([]string{"monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"}) > 0
}

// meridiem reads AM or PM.
func (s *scanner) meridiem() (pm, ok bool) {
	first := s.peek(0) | 0x20
	if first != 'a' && first != 'p' || s.peek(1)|0x20 != 'm' || isLetter(s.peek(2)) {
		return false, false
	}
	s.at += 2
	return first == 'p', true
}

// twelveHours turns the hour of a twelve-hour clock into that of the day.
func (s *scanner) twelveHours(pm bool) bool {
	if s.hour > 12 {
		return pm
	}
	if s.hour %= 12; pm {
		s.hour += 12
	}
	return true
}

// clock reads 15:04, 15:04:05 or 15:04:05.000, and AM or PM after it.
func (s *scanner) clock() bool {
	if !s.number(&s.hour, 1, 2) || !s.skip(':') || !s.number(&s.minute, 2, 2) {
		return false
	}
	if s.skip(':') && !s.seconds() {
		return false
	}
	end := s.at
	s.spaces()
	if pm, ok := s.meridiem(); ok {
		return s.twelveHours(pm)
	}
	s.at = end
	return true
}

func (s *scanner) seconds() bool {
	s.secondsAt = s.at
	if !s.number(&s.second, 2, 2) {
		return false
	}
	s.fraction()
	s.secondsEnd = s.at
	return true
}

// zone reads Z, +08, +0800, +08:00, GMT+8 or an abbreviation.
func (s *scanner) zone() bool {
	size := 0
	for isLetter(s.peek(size)) {
		size++
	}
	switch word := s.text[s.at : s.at+size]; string(word) {
	case "":
		return s.numericOffset(2)
	case "Z", "z", "UT", "UTC", "GMT":
		s.at += size
		if !s.numericOffset(1) && !s.hasOffset {
			s.offset, s.hasOffset = 0, true
		}
	default:
		const shortest, longest = 3, 5
		if size < shortest || size > longest || word[0] > 'Z' {
			return false
		}
		s.abbreviation, s.at = word, s.at+size
	}
	return true
}

func (s *scanner) numericOffset(leastHourDigits int) bool {
	start, sign := s.at, s.peek(0)
	var hours, minutes int
	ok := s.oneOf("+-") && s.number(&hours, leastHourDigits, 2)
	if ok && (s.peek(0) == ':' && isDigit(s.peek(1)) && s.skip(':') || isDigit(s.peek(0))) {
		ok = s.number(&minutes, 2, 2)
	}
	if !ok || hours > 23 || minutes > 59 {
		s.at = start
		return false
	}
	if s.offset, s.hasOffset = hours*3600+minutes*60, true; sign == '-' {
		s.offset = -s.offset
	}
	return true
}

// optionalZone reads a zone if there is one. After an offset it skips the name that Go, Java and
// JavaScript add: +0800 CST, +08:00[Asia/Shanghai], GMT+0800 (China Standard Time).
func (s *scanner) optionalZone() {
	end := s.at
	if s.spaces(); !s.zone() {
		s.at = end
		return
	}
	if !s.hasOffset || s.done() {
		return
	}
	end, offset := s.at, s.offset
	s.spaces()
	if i := strings.IndexByte("([", s.peek(0)); i >= 0 && s.text[len(s.text)-1] == ")]"[i] {
		s.at = len(s.text)
	} else if s.at == end || !s.zone() || s.offset != offset {
		s.at, s.offset = end, offset
	}
}
