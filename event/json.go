package event

import (
	"encoding/binary"
	"math"
	"strconv"
	"time"
	"unicode/utf8"
)

// AppendJSON appends the event as a JSON object: time, the fields, and the body as message unless it
// was parsed. A field named time takes the place of the event's; beside a field named message, the
// body is called body.
func (e Event) AppendJSON(dst []byte) []byte {
	start := len(dst)
	if _, own := e.top("time"); !own {
		dst = append(e.Time().AppendFormat(append(dst, `,"time":"`...), time.RFC3339Nano), '"')
	}
	for name, v := range e.Fields() {
		dst = v.AppendJSON(append(appendQuoted(append(dst, ','), name), ':'))
	}
	if !e.Parsed() {
		key := `,"message":`
		if _, taken := e.top("message"); taken {
			key = `,"body":`
		}
		dst = appendQuoted(append(dst, key...), e.Body())
	}
	dst[start] = '{'
	return append(dst, '}')
}

// AppendJSON appends the value as JSON. A time is a string in RFC 3339. JSON has no NaN or infinity,
// which become null, and no bytes that are not UTF-8, which become U+FFFD.
func (v Value) AppendJSON(dst []byte) []byte {
	switch v.kind {
	case KindBool:
		return strconv.AppendBool(dst, v.Bool())
	case KindInt:
		return strconv.AppendInt(dst, v.Int(), 10)
	case KindFloat:
		return appendFloat(dst, v.Float())
	case KindTime:
		return append(v.Time().AppendFormat(append(dst, '"'), time.RFC3339Nano), '"')
	case KindString:
		return appendQuoted(dst, viewBytes(v.data))
	case KindList:
		return v.appendListJSON(dst)
	case KindObject:
		return v.appendObjectJSON(dst)
	default:
		return append(dst, "null"...)
	}
}

func (v Value) appendListJSON(dst []byte) []byte {
	dst = append(dst, '[')
	for i, item := range v.Items() {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = item.AppendJSON(dst)
	}
	return append(dst, ']')
}

func (v Value) appendObjectJSON(dst []byte) []byte {
	dst = append(dst, '{')
	start := len(dst)
	for key, item := range v.Members() {
		if len(dst) > start {
			dst = append(dst, ',')
		}
		dst = item.AppendJSON(append(appendQuoted(dst, key), ':'))
	}
	return append(dst, '}')
}

func appendFloat(dst []byte, f float64) []byte {
	abs := math.Abs(f)
	switch {
	case math.IsNaN(f) || math.IsInf(f, 0):
		return append(dst, "null"...)
	case abs != 0 && (abs < 1e-6 || abs >= 1e21):
		return strconv.AppendFloat(dst, f, 'e', -1, 64)
	}
	return strconv.AppendFloat(dst, f, 'f', -1, 64)
}

// plainWord reports whether none of eight bytes needs a closer look: no control character, quote,
// backslash or byte above ASCII.
func plainWord(w uint64) bool {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	return (w|(w-ones*' ')|(w^ones*'"'-ones)|(w^ones*'\\'-ones))&highs == 0
}

func appendQuoted(dst, s []byte) []byte {
	const hex = "0123456789abcdef"
	dst = append(dst, '"')
	copied := 0
	for i := 0; i < len(s); {
		if i+8 <= len(s) && plainWord(binary.LittleEndian.Uint64(s[i:])) {
			i += 8
			continue
		}
		c := s[i]
		if c >= ' ' && c < utf8.RuneSelf && c != '"' && c != '\\' {
			i++
			continue
		}
		if _, size := utf8.DecodeRune(s[i:]); size > 1 {
			i += size
			continue
		}
		dst = append(dst, s[copied:i]...)
		switch {
		case c >= utf8.RuneSelf:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c == '\n':
			dst = append(dst, `\n`...)
		case c == '\r':
			dst = append(dst, `\r`...)
		case c == '\t':
			dst = append(dst, `\t`...)
		default:
			dst = append(dst, '\\', 'u', '0', '0', hex[c>>4], hex[c&15])
		}
		i++
		copied = i
	}
	return append(append(dst, s[copied:]...), '"')
}
