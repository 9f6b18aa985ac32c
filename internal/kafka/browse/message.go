package browse

import (
	"bytes"
	"encoding/base64"
	"math"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

// cuts are the most bytes of a message's parts, and the most headers.
type cuts struct{ key, value, header, headers int }

var (
	inPage = cuts{key: 1 << 10, value: 8 << 10, header: 256, headers: 32}
	whole  = cuts{key: math.MaxInt, value: math.MaxInt, header: math.MaxInt, headers: 10_000}
)

func (c cuts) message(partition int32, r consumer.Peeked) Message {
	m := Message{Partition: partition, Offset: r.Offset, Time: timeOf(r.Time), Key: newData(r.Key, c.key), Value: newData(r.Value, c.value), Headers: []Header{}}
	for name, value := range r.Headers() {
		if m.HeaderCount++; m.HeaderCount <= c.headers {
			if name == nil {
				name = []byte{}
			}
			m.Headers = append(m.Headers, Header{*newData(name, c.header), newData(value, c.header)})
		}
	}
	return m
}

// timeOf takes a time that JSON cannot hold for none.
func timeOf(millis int64) time.Time {
	const year10000 = 253402300800_000
	if millis < 0 || millis >= year10000 {
		return time.Time{}
	}
	return time.UnixMilli(millis).UTC()
}

// newData judges the encoding by the whole, so that it is the same wherever the data is cut.
func newData(b []byte, most int) *Data {
	if b == nil {
		return nil
	}
	n := min(len(b), most)
	if !utf8.Valid(b) || bytes.ContainsFunc(b, isOdd) {
		return &Data{"base64", base64.StdEncoding.EncodeToString(b[:n]), len(b), n < len(b)}
	}
	for n < len(b) && !utf8.RuneStart(b[n]) {
		n--
	}
	return &Data{"text", string(b[:n]), len(b), n < len(b)}
}

// isOdd lets escape pass, since logs have it for their colours.
func isOdd(r rune) bool {
	return unicode.IsControl(r) && r != '\t' && r != '\n' && r != '\r' && r != '\x1b'
}

// A search finds a text in any case. An empty one finds everything.
type search struct{ text, folded []byte }

func newSearch(text string) *search { return &search{text: fold(nil, []byte(text))} }

func (s *search) matches(r consumer.Peeked) bool {
	if len(s.text) == 0 || s.in(r.Key) || s.in(r.Value) {
		return true
	}
	for name, value := range r.Headers() {
		if s.in(name) || s.in(value) {
			return true
		}
	}
	return false
}

func (s *search) in(b []byte) bool {
	s.folded = fold(s.folded[:0], b)
	return bytes.Contains(s.folded, s.text)
}

// fold appends b in one case. Bytes that are not UTF-8 stay as they are.
func fold(to, b []byte) []byte {
	for i := 0; i < len(b); i++ {
		c := b[i]
		if c >= utf8.RuneSelf {
			if r, size := utf8.DecodeRune(b[i:]); size > 1 {
				to, i = utf8.AppendRune(to, unicode.ToLower(unicode.ToUpper(r))), i+size-1
				continue
			}
		} else if 'A' <= c && c <= 'Z' {
			c += 'a' - 'A'
		}
		to = append(to, c)
	}
	return to
}
