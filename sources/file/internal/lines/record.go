package lines

import (
	"bytes"
	"encoding/json"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"
	"unicode/utf8"
)

// record is one line of a container runtime's log.
type record struct {
	start, end int
	stream     stream
	time       time.Time
	message    []byte // valid until the next record is parsed, and shorter than the record
	partial    bool   // the container's line goes on in the stream's next record
	isUTF8     bool   // the runtime has made it so, whatever the container wrote
}

// parseRecord returns the zero record for a line that is not in the format.
func (d *Decoder) parseRecord(raw []byte) record {
	switch isJSON := hasPrefix(raw, "{"); {
	case isJSON && d.container != CRI:
		return d.parseDocker(raw)
	case !isJSON && d.container != Docker:
		return parseCRI(raw)
	}
	return record{}
}

func newRecord(streamName, stamp, message []byte) record {
	r := record{message: message}
	switch string(streamName) {
	case "stdout":
		r.stream = stdout
	case "stderr":
		r.stream = stderr
	}
	if r.stream == ownLines || r.time.UnmarshalText(stamp) != nil {
		return record{}
	}
	return r
}

// parseCRI reads "TIME STREAM TAGS MESSAGE". Colons separate the tags, and the first is P or F.
func parseCRI(raw []byte) record {
	stamp, rest, _ := bytes.Cut(raw, []byte(" "))
	name, rest, _ := bytes.Cut(rest, []byte(" "))
	tags, message, _ := bytes.Cut(rest, []byte(" "))
	tag, _, _ := bytes.Cut(tags, []byte(":"))
	if string(tag) != "P" && string(tag) != "F" {
		return record{}
	}
	r := newRecord(name, stamp, message)
	r.partial = string(tag) == "P"
	return r
}

func (d *Decoder) parseDocker(raw []byte) record {
	r := d.parseUsualDocker(raw)
	if r.stream == ownLines {
		r = d.parseAnyDocker(raw)
	}
	var whole bool
	r.message, whole = bytes.CutSuffix(r.message, []byte("\n"))
	r.partial, r.isUTF8 = !whole, true
	return r
}

// parseUsualDocker reads, without allocating, the one layout that Docker writes by default.
func (d *Decoder) parseUsualDocker(raw []byte) record {
	rest, ok := bytes.CutPrefix(raw, []byte(`{"log":"`))
	if !ok {
		return record{}
	}
	d.unescaped, rest = unescape(d.unescaped[:0], rest)
	rest, hasStream := bytes.CutPrefix(rest, []byte(`,"stream":"`))
	rest, closed := bytes.CutSuffix(rest, []byte(`"}`))
	if !hasStream || !closed {
		return record{}
	}
	name, stamp, _ := bytes.Cut(rest, []byte(`","time":"`))
	return newRecord(name, stamp, d.unescaped)
}

func (d *Decoder) parseAnyDocker(raw []byte) record {
	var entry struct {
		Log          json.RawMessage
		Stream, Time string
	}
	if json.Unmarshal(raw, &entry) != nil || !hasPrefix(entry.Log, `"`) {
		return record{}
	}
	d.unescaped, _ = unescape(d.unescaped[:0], entry.Log[1:])
	return newRecord([]byte(entry.Stream), []byte(entry.Time), d.unescaped)
}

// unescape appends the JSON string whose opening quote came before p, and returns what follows its
// closing quote, or nothing if it is malformed. Bytes that are not UTF-8 are kept.
func unescape(dst, p []byte) (text, rest []byte) {
	const escapes, meanings = `"\/bfnrt`, "\"\\/\b\f\n\r\t"
	for {
		n := 0
		for n < len(p) && p[n] != '"' && p[n] != '\\' {
			n++
		}
		dst, p = append(dst, p[:n]...), p[n:]
		if hasPrefix(p, `"`) {
			return dst, p[1:]
		}
		if len(p) < 2 {
			return dst, nil
		}
		if i := strings.IndexByte(escapes, p[1]); i >= 0 {
			dst, p = append(dst, meanings[i]), p[2:]
			continue
		}
		r, after, ok := cutCodeUnit(p)
		if !ok {
			return dst, nil
		}
		if p = after; utf16.IsSurrogate(r) {
			low, after, _ := cutCodeUnit(p)
			if r = utf16.DecodeRune(r, low); r != utf8.RuneError {
				p = after
			}
		}
		dst = utf8.AppendRune(dst, r)
	}
}

// cutCodeUnit reads an escape like \u003c.
func cutCodeUnit(p []byte) (unit rune, rest []byte, ok bool) {
	if len(p) < 6 || !hasPrefix(p, `\u`) {
		return 0, nil, false
	}
	n, err := strconv.ParseUint(string(p[2:6]), 16, 16)
	return rune(n), p[6:], err == nil
}
