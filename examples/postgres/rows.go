package main

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"unicode/utf8"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

const null = `\N`

// encoder writes events in the text format of COPY, in which the server converts each value to its column's type.
type encoder struct {
	columns []column
	paths   []event.Path
	withID  bool
	scratch []byte
}

func newEncoder(s *settings) (*encoder, error) {
	enc := &encoder{columns: s.columns(), withID: s.Deduplicate}
	for _, c := range enc.columns {
		path, err := c.path()
		if err != nil {
			return nil, err
		}
		enc.paths = append(enc.paths, path)
	}
	return enc, nil
}

func (enc *encoder) appendRow(dst []byte, e event.Event) []byte {
	if enc.withID {
		dst = append(enc.appendID(dst, e), '\t')
	}
	for i, c := range enc.columns {
		if c.Field == component.AnyField {
			enc.scratch = e.AppendJSON(enc.scratch[:0])
		} else if v := component.ValueOf(e, enc.paths[i]); v.IsNull() {
			dst = append(dst, null+"\t"...)
			continue
		} else if c.Type == "jsonb" {
			enc.scratch = v.AppendJSON(enc.scratch[:0])
		} else {
			enc.scratch = v.AppendTo(enc.scratch[:0])
		}
		switch c.Type {
		case "bytea":
			dst = hex.AppendEncode(append(dst, `\\x`...), enc.scratch)
		case "jsonb":
			dst = appendText(dst, withoutNUL(enc.scratch))
		default:
			dst = appendText(dst, enc.scratch)
		}
		dst = append(dst, '\t')
	}
	dst[len(dst)-1] = '\n'
	return dst
}

// appendID hashes the content with the origin, because a bolt may make several events of one. The time is left
// out: unless it was parsed, it differs on a replay.
func (enc *encoder) appendID(dst []byte, e event.Event) []byte {
	origin := e.Origin()
	if origin.Stream == "" {
		return append(dst, null...)
	}
	id := enc.scratch[:0]
	for _, v := range [...]event.Value{
		event.String(origin.Log), event.String(origin.Stream), event.Int(origin.Start), event.Int(origin.End),
		event.Bytes(e.Key()), event.Bytes(e.Body()),
	} {
		id = v.AppendEncoded(id)
	}
	for name, v := range e.Fields() {
		id = v.AppendEncoded(event.Bytes(name).AppendEncoded(id))
	}
	enc.scratch = id
	sum := sha256.Sum256(id)
	return hex.AppendEncode(dst, sum[:16])
}

// appendText escapes a value. PostgreSQL's text holds neither NUL nor invalid UTF-8, which become U+FFFD.
func appendText(dst, text []byte) []byte {
	for len(text) > 0 {
		r, size := rune(text[0]), 1
		if r >= utf8.RuneSelf {
			r, size = utf8.DecodeRune(text)
		}
		switch text = text[size:]; r {
		case '\\':
			dst = append(dst, `\\`...)
		case '\t':
			dst = append(dst, `\t`...)
		case '\n':
			dst = append(dst, `\n`...)
		case '\r':
			dst = append(dst, `\r`...)
		case 0:
			dst = utf8.AppendRune(dst, utf8.RuneError)
		default:
			dst = utf8.AppendRune(dst, r)
		}
	}
	return dst
}

// withoutNUL turns each \u0000, which jsonb refuses, into \ufffd in place.
func withoutNUL(json []byte) []byte {
	for rest := json; ; {
		i := bytes.IndexByte(rest, '\\')
		if i < 0 {
			return json
		}
		if bytes.HasPrefix(rest[i:], []byte(`\u0000`)) {
			copy(rest[i:], `\ufffd`)
		}
		rest = rest[i+2:]
	}
}
