package parse

import (
	"errors"
	"strconv"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/jsontext"
)

// logfmt reads key=value pairs. Values are strings, and a key without one is true.
type logfmt struct {
	fields    members
	unescaped []byte // only appended to while a text is read, so the strings in it stay valid
}

func (*logfmt) names() []string { return nil }

func (l *logfmt) parse(text []byte, e event.Event) error {
	defer l.fields.reset()
	l.unescaped = l.unescaped[:0]
	hasPair := false
	for at := 0; at < len(text); {
		if text[at] <= ' ' {
			at++
			continue
		}
		start := at
		for at < len(text) && text[at] > ' ' && text[at] != '=' && text[at] != '"' {
			at++
		}
		key, v := text[start:at], event.Bool(true)
		switch {
		case len(key) == 0:
			return syntaxError("logfmt", at, "expected a key")
		case at < len(text) && text[at] == '"':
			return syntaxError("logfmt", at, "a key holds a quote")
		case at < len(text) && text[at] == '=':
			value, end, err := l.value(text, at+1)
			if err != nil {
				return err
			}
			v, at, hasPair = event.Bytes(value), end, true
		}
		if err := l.fields.add(key, v); err != nil {
			return err
		}
	}
	if !hasPair {
		return errors.New("not logfmt: the text has no key=value pair")
	}
	l.fields.setOn(e)
	return nil
}

func (l *logfmt) value(text []byte, start int) (value []byte, end int, err error) {
	if start == len(text) || text[start] != '"' {
		for end = start; end < len(text) && text[end] > ' '; {
			end++
		}
		return text[start:end], end, nil
	}
	escaped := false
	for end = jsontext.PlainEnd(text, start+1); end < len(text) && text[end] != '"'; end = jsontext.PlainEnd(text, end+1) {
		if text[end] == '\\' && end+1 < len(text) {
			escaped = true
			end++
		}
	}
	if end == len(text) {
		return nil, 0, syntaxError("logfmt", start, "a quote is never closed")
	}
	if value = text[start+1 : end]; escaped {
		value = l.unescape(value)
	}
	return value, end + 1, nil
}

// unescape decodes the escapes of Go's strings. Any other backslash stays, as in "C:\Users".
func (l *logfmt) unescape(text []byte) []byte {
	const longest = len(`\U0010ffff`)
	from := len(l.unescaped)
	for len(text) > 0 {
		r, isRune, size := rune(text[0]), false, 1
		if r == '\\' {
			escape := string(text[:min(longest, len(text))])
			if decoded, multibyte, rest, err := strconv.UnquoteChar(escape, '"'); err == nil {
				r, isRune, size = decoded, multibyte, len(escape)-len(rest)
			}
		}
		if isRune {
			l.unescaped = utf8.AppendRune(l.unescaped, r)
		} else {
			l.unescaped = append(l.unescaped, byte(r))
		}
		text = text[size:]
	}
	return l.unescaped[from:]
}
