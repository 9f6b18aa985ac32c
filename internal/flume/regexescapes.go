package flume

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// unquote writes what is between \Q and \E as escapes, before all else, as Java does.
func unquote(pattern []rune) (out []rune) {
	for i, quoting := 0, false; i < len(pattern); i++ {
		switch two := string(pattern[i:min(i+2, len(pattern))]); {
		case quoting && two == `\E`, !quoting && two == `\Q`:
			quoting = !quoting
			i++
		case quoting:
			out = append(out, []rune(fmt.Sprintf(`\x{%x}`, pattern[i]))...)
		case pattern[i] == '\\':
			out = append(out, []rune(two)...)
			i++
		default:
			out = append(out, pattern[i])
		}
	}
	return out
}

// escape reads what follows a backslash outside a class.
func (r *regexReader) escape() {
	switch {
	case r.at("b{g}"):
		r.lacks(`\b{g}`, `use \\b`)
	case r.at("b") || r.at("B"):
		r.remark(`to \b and \B only ASCII letters and digits make words here, and all do before Java 19: next to others, write [^\\p{L}\\p{Nd}_]`)
		r.atom(`\` + string(r.next()))
	case r.at("A") || r.at("z"):
		r.atom(`\` + string(r.next()))
	case r.take("Z"):
		r.dollar()
	case r.take("R"):
		r.atom(`(?:\r\n|[` + shorthands['v'] + `])`)
	case r.take("G"):
		r.lacks(`\G`, "use ^ for the first match, or repeat a group")
	case r.take("X"):
		r.lacks(`\X`, `write \\P{M}\\p{M}* for a letter with its marks`)
	case r.at("k") || len(r.rest) > 0 && r.rest[0] >= '1' && r.rest[0] <= '9':
		r.lacks(`backreference, as in \`+string(r.rest[0]), `write out the alternatives, as in "[^"]*"|'[^']*'`)
	default:
		if class, is := r.namedClass(); is {
			r.atom(r.written(class))
		} else {
			r.literal(r.character())
		}
	}
}

func (r *regexReader) literal(c rune) {
	text := spell(c, `\.+*?()|[]{}^$`)
	if r.foldsOnlyASCII() && c > unicode.MaxASCII && unicode.SimpleFold(c) != c {
		text = "(?-i:" + text + ")"
	}
	r.atom(text)
}

func (r *regexReader) foldsOnlyASCII() bool { return r.has('i') && !r.has('u') }

// spell writes a character for RE2, in a place where some are special.
func spell(c rune, special string) string {
	switch i := strings.IndexRune("\t\n\r", c); {
	case i >= 0:
		return `\` + "tnr"[i:i+1]
	case strings.ContainsRune(special, c):
		return `\` + string(c)
	case !unicode.IsPrint(c):
		return fmt.Sprintf(`\x{%x}`, c)
	}
	return string(c)
}

var (
	octalEscape   = regexp.MustCompile(`^0([0-3][0-7]{2}|[0-7]{1,2})`)
	hexEscape     = regexp.MustCompile(`^(?:x([[:xdigit:]]{2})|x\{([[:xdigit:]]+)\}|u([[:xdigit:]]{4}))`)
	surrogatePair = regexp.MustCompile(`^u((?i)d[89ab][[:xdigit:]]{2})\\u((?i)d[c-f][[:xdigit:]]{2})`)
)

// character reads what follows a backslash, and stands for one character.
func (r *regexReader) character() rune {
	number := func(digits string, base int) rune {
		n, _ := strconv.ParseInt(digits, base, 32) // too large a one is the largest
		return rune(n)
	}
	if match := r.takeMatch(octalEscape); match != nil {
		return number(match[1], 8)
	}
	if match := r.takeMatch(surrogatePair); match != nil {
		return utf16.DecodeRune(number(match[1], 16), number(match[2], 16))
	}
	if match := r.takeMatch(hexEscape); match != nil {
		c := number(strings.Join(match[1:], ""), 16)
		if c > unicode.MaxRune || utf16.IsSurrogate(c) {
			r.fail(`\%s is no character: write a whole one, as in \\x{1F600}`, match[0])
		}
		return min(c, unicode.MaxRune)
	}
	c := r.next()
	switch i := strings.IndexRune("tnrfae", c); {
	case c < 0:
		r.invalid(`it ends with a backslash`)
	case i >= 0:
		return rune("\t\n\r\f\a\x1b"[i])
	case c == 'c' && len(r.rest) > 0:
		return r.next() ^ 64
	case c == 'N':
		r.lacks(`\N{name}`, `write the character's number, as in \\x{263A}`)
	case c <= unicode.MaxASCII && (unicode.IsLetter(c) || unicode.IsDigit(c)):
		r.invalid(`\` + string(c) + " is no escape here, or lacks its digits")
	}
	return max(c, 0)
}
