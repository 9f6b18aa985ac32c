package jsontext

import (
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
)

// PlainEnd returns the index of the first quote, backslash or control character from at on, or else
// the text's length. It looks at eight bytes at a time.
func PlainEnd(text []byte, at int) int {
	const ones, highs = 0x0101010101010101, 0x8080808080808080
	for ; at+8 <= len(text); at += 8 {
		w := binary.LittleEndian.Uint64(text[at:])
		// A borrow can mark a byte wrongly, but only above one that is marked rightly.
		if marks := ((w - ones*' ') | ((w ^ ones*'"') - ones) | ((w ^ ones*'\\') - ones)) &^ w & highs; marks != 0 {
			return at + bits.TrailingZeros64(marks)/8
		}
	}
	for at < len(text) && text[at] >= ' ' && text[at] != '"' && text[at] != '\\' {
		at++
	}
	return at
}

// string reads a string from its opening quote. One without escapes is a part of the text.
func (j *Reader) string() ([]byte, error) {
	start := j.at + 1
	end := PlainEnd(j.text, start)
	if end < len(j.text) && j.text[end] == '"' {
		j.at = end + 1
		return j.text[start:end], nil
	}
	from := len(j.unescaped)
	for {
		j.unescaped = append(j.unescaped, j.text[start:end]...)
		switch j.at = end; {
		case end == len(j.text):
			return nil, j.expected("a closing quote")
		case j.text[end] == '"':
			j.at++
			return j.unescaped[from:], nil
		case j.text[end] != '\\':
			return nil, syntaxError(end, "a string holds a bare control character")
		case !j.escape():
			return nil, syntaxError(end, "a string holds an unknown escape")
		}
		start = j.at
		end = PlainEnd(j.text, start)
	}
}

// escape decodes one escape. Half a surrogate pair becomes U+FFFD.
func (j *Reader) escape() bool {
	if j.at+1 < len(j.text) {
		if k := strings.IndexByte(`"\/bfnrt`, j.text[j.at+1]); k >= 0 {
			j.unescaped = append(j.unescaped, "\"\\/\b\f\n\r\t"[k])
			j.at += 2
			return true
		}
	}
	r, ok := codeUnit(j.text[j.at:])
	if !ok {
		return false
	}
	j.at += codeUnitSize
	if utf16.IsSurrogate(r) {
		low, _ := codeUnit(j.text[j.at:])
		if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
			j.at += codeUnitSize
		}
	}
	j.unescaped = utf8.AppendRune(j.unescaped, r)
	return true
}

const codeUnitSize = len(`\u0000`)

func codeUnit(text []byte) (rune, bool) {
	if len(text) < codeUnitSize || text[0] != '\\' || text[1] != 'u' {
		return 0, false
	}
	var unit [2]byte
	if _, err := hex.Decode(unit[:], text[2:codeUnitSize]); err != nil {
		return 0, false
	}
	return rune(binary.BigEndian.Uint16(unit[:])), true
}

// number reads an int or a float. One that does not fit becomes a string, which loses no digit.
func (j *Reader) number() (event.Value, error) {
	start := j.at
	negative := j.next('-')
	first := j.at
	var n int64
	if !j.next('0') {
		for ; j.at < len(j.text) && isDigit(j.text[j.at]); j.at++ {
			n = n*10 + int64(j.text[j.at]-'0')
		}
	}
	wholeEnd := j.at
	if wholeEnd == first || j.next('.') && !j.digits() || (j.next('e') || j.next('E')) && !j.exponent() {
		return event.Value{}, j.expected("a digit")
	}

	const safeDigits = 18
	text := j.text[start:j.at]
	switch {
	case j.at > wholeEnd:
		if f, err := strconv.ParseFloat(string(text), 64); err == nil {
			return event.Float(f), nil
		}
	case wholeEnd-first > safeDigits:
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return event.Int(n), nil
		}
	case negative:
		return event.Int(-n), nil
	default:
		return event.Int(n), nil
	}
	return event.Bytes(text), nil
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func (j *Reader) next(c byte) bool {
	if j.at >= len(j.text) || j.text[j.at] != c {
		return false
	}
	j.at++
	return true
}

func (j *Reader) digits() bool {
	start := j.at
	for j.at < len(j.text) && isDigit(j.text[j.at]) {
		j.at++
	}
	return j.at > start
}

func (j *Reader) exponent() bool {
	if !j.next('+') {
		j.next('-')
	}
	return j.digits()
}
