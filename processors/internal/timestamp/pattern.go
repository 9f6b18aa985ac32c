package timestamp

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Patterns are read here because time.Parse and the strftime libraries take an unknown zone
// abbreviation for UTC, and do not say whether a year or a zone was there.

const directives = "YymdejHIklMSfbBhaApPzZ%"

// compilePattern turns a strftime pattern or a Go layout into the plain directives that pattern reads.
func compilePattern(text string) (string, error) {
	if !strings.Contains(text, "%") {
		text = fromGoLayout(text)
	}
	text = strings.NewReplacer(
		"%%", "%%", "%F", "%Y-%m-%d", "%T", "%H:%M:%S", "%D", "%m/%d/%y", "%R", "%H:%M", "%:z", "%z", "%-", "%",
		"%L", "%f", "%N", "%f", "%3N", "%f", "%6N", "%f", "%9N", "%f",
	).Replace(text)
	var used string
	for i := 0; i < len(text); i++ {
		if text[i] != '%' {
			continue
		}
		if i++; i == len(text) || strings.IndexByte(directives, text[i]) < 0 {
			return "", fmt.Errorf("%% must be followed by one of %s", directives+"FTDRLN")
		}
		used += text[i : i+1]
	}
	has := func(letters string) bool { return strings.ContainsAny(used, letters) }
	switch {
	case !has("j") && (!has("mbBh") || !has("de")):
		return "", errors.New("write a name such as rfc3339 or unix_ms, or a pattern with a month and a day, " +
			"such as '%d/%m/%Y %H:%M:%S' or '02/01/2006 15:04:05'")
	case has("Il") && !has("pP"):
		return "", errors.New("it has a twelve-hour clock without AM or PM: add %p, or write the hour as %H")
	}
	return text, nil
}

func fromGoLayout(layout string) string {
	// Seconds take a fraction whether or not the layout has one, as they do in Go.
	layout = regexp.MustCompile(`5[.,](?:0+|9+)(\D|$)`).ReplaceAllString(layout, "5$1")
	return strings.NewReplacer(
		"January", "%B", "Jan", "%b", "Monday", "%A", "Mon", "%a", "MST", "%Z", "PM", "%p", "pm", "%p",
		"Z07:00", "%z", "Z0700", "%z", "Z07", "%z", "-07:00", "%z", "-0700", "%z", "-07", "%z",
		"_2006", "_%Y", "2006", "%Y", "002", "%j", "__2", "%j", "_2", "%e",
		"01", "%m", "02", "%d", "03", "%I", "04", "%M", "05", "%S", "06", "%y", "15", "%H",
		"1", "%m", "2", "%d", "3", "%I", "4", "%M", "5", "%S",
	).Replace(layout)
}

// pattern reads a time by a compiled pattern. A space in it stands for one or more.
func (s *scanner) pattern(pattern string) bool {
	var pm, hasMeridiem bool
	for i := 0; i < len(pattern); i++ {
		var ok bool
		switch c := pattern[i]; {
		case c == ' ':
			ok = s.spaces() || i == 0 || pattern[i-1] == ' '
		case c != '%':
			ok = s.skip(c)
		case pattern[i+1]|0x20 == 'p':
			i++
			pm, hasMeridiem = s.meridiem()
			ok = hasMeridiem
		default:
			i++
			ok = s.directive(pattern[i], pattern[i+1:])
		}
		if !ok {
			return false
		}
	}
	return !hasMeridiem || s.twelveHours(pm)
}

// directive reads one part of a time. rest is what follows it in the pattern.
func (s *scanner) directive(letter byte, rest string) bool {
	switch letter {
	case 'Y':
		return s.fullYear()
	case 'y':
		const lastOf2000s = 68 // as POSIX has it
		s.hasYear = s.number(&s.year, 2, 2)
		if s.year += 1900; s.year <= 1900+lastOf2000s {
			s.year += 100
		}
		return s.hasYear
	case 'm':
		return s.number(&s.month, 1, 2)
	case 'd', 'e':
		s.spaces()
		return s.number(&s.day, 1, 2)
	case 'j':
		s.spaces()
		return s.number(&s.dayOfYear, 1, 3)
	case 'H', 'I', 'k', 'l':
		s.spaces()
		return s.number(&s.hour, 1, 2)
	case 'M':
		return s.number(&s.minute, 1, 2)
	case 'S':
		ok := s.number(&s.second, 1, 2)
		if rest == "" || rest[0] != '.' && rest[0] != ',' {
			s.fraction()
		}
		return ok
	case 'f':
		return s.decimals()
	case 'b', 'B', 'h':
		return s.monthName()
	case 'a', 'A':
		return s.weekday()
	case 'z', 'Z':
		return s.zone()
	default:
		return s.skip('%')
	}
}
