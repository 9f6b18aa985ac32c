package parse

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/millrace-io/millrace/event"
)

// maxDepth bounds the nesting of lists and objects, the outermost included.
const maxDepth = 64

// jsonFormat reads JSON as RFC 8259 has it, after an optional byte order mark. Bytes that are not
// UTF-8 are kept.
type jsonFormat struct {
	text      []byte
	at        int
	fields    members
	builder   event.Builder
	unescaped []byte // only appended to while a text is read, so the strings in it stay valid
}

func (*jsonFormat) names() []string { return nil }

func (j *jsonFormat) start(text []byte) {
	j.text, j.at, j.unescaped = text, 0, j.unescaped[:0]
	j.builder.Reset()
	if bytes.HasPrefix(text, []byte("\ufeff")) {
		j.at = len("\ufeff")
	}
}

func (j *jsonFormat) release() {
	j.text = nil
	j.fields.reset()
}

func (j *jsonFormat) startsObject(text []byte) bool {
	defer j.release()
	j.start(text)
	return j.peek() == '{'
}

func (j *jsonFormat) parse(text []byte, e event.Event) error {
	if !j.startsObject(text) {
		if _, err := j.parseValue(text); err != nil {
			return err
		}
		return errors.New("the JSON is not an object: set target to put it in a field")
	}
	defer j.release()
	j.text = text
	if err := j.object(1, true); err != nil {
		return err
	}
	if err := j.end(); err != nil {
		return err
	}
	j.fields.setOn(e)
	return nil
}

// parseValue reads JSON of any kind, and lends it until the next text is read.
func (j *jsonFormat) parseValue(text []byte) (event.Value, error) {
	defer j.release()
	j.start(text)
	v, err := j.value(0)
	if err != nil {
		return v, err
	}
	return v, j.end()
}

func (j *jsonFormat) end() error {
	if j.peek(); j.at < len(j.text) {
		return syntaxError("JSON", j.at, "more text follows the value")
	}
	return nil
}

// peek skips white space and returns the next byte, or 0 at the end.
func (j *jsonFormat) peek() byte {
	for ; j.at < len(j.text); j.at++ {
		if c := j.text[j.at]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (j *jsonFormat) skip(c byte) bool {
	if j.peek() != c {
		return false
	}
	j.at++
	return true
}

func (j *jsonFormat) expected(what string) error {
	if j.at >= len(j.text) {
		return syntaxError("JSON", j.at, "expected "+what+", but the text ends")
	}
	return syntaxError("JSON", j.at, "expected "+what)
}

// value reads a value inside depth lists and objects. A list or an object is added to the builder.
func (j *jsonFormat) value(depth int) (event.Value, error) {
	switch c := j.peek(); {
	case c == '"':
		text, err := j.string()
		return event.Bytes(text), err
	case c == '-' || isDigit(c):
		return j.number()
	case c == '{' || c == '[':
		return j.composite(c, depth+1)
	case j.word("true"):
		return event.Bool(true), nil
	case j.word("false"):
		return event.Bool(false), nil
	case j.word("null"):
		return event.Value{}, nil
	}
	return event.Value{}, j.expected("a value")
}

func (j *jsonFormat) word(word string) bool {
	end := j.at + len(word)
	if end > len(j.text) || string(j.text[j.at:end]) != word {
		return false
	}
	j.at = end
	return true
}

func (j *jsonFormat) composite(opening byte, depth int) (v event.Value, err error) {
	switch {
	case depth > maxDepth:
		return v, fmt.Errorf("the JSON is nested more than %d deep at byte %d", maxDepth, j.at+1)
	case opening == '{':
		j.builder.OpenObject()
		err = j.object(depth, false)
	default:
		j.builder.OpenList()
		err = j.list(depth)
	}
	if err != nil {
		return v, err
	}
	return j.builder.Close(), nil
}

// item reads a value into the open list or object.
func (j *jsonFormat) item(depth int) error {
	v, err := j.value(depth)
	if err == nil && v.Kind() != event.KindList && v.Kind() != event.KindObject {
		j.builder.Add(v)
	}
	return err
}

func (j *jsonFormat) list(depth int) error {
	if j.at++; j.skip(']') {
		return nil
	}
	for {
		if err := j.item(depth); err != nil {
			return err
		}
		if j.skip(']') {
			return nil
		}
		if !j.skip(',') {
			return j.expected("a comma or ]")
		}
	}
}

// object reads members into the builder or, at the top, into the fields.
func (j *jsonFormat) object(depth int, top bool) error {
	if j.at++; j.skip('}') {
		return nil
	}
	for {
		if err := j.member(depth, top); err != nil {
			return err
		}
		if j.skip(',') {
			continue
		}
		if j.skip('}') {
			return nil
		}
		return j.expected("a comma or }")
	}
}

func (j *jsonFormat) member(depth int, top bool) error {
	if j.peek() != '"' {
		return j.expected("a key in double quotes")
	}
	key, err := j.string()
	if err != nil {
		return err
	}
	if !j.skip(':') {
		return j.expected("a colon")
	}
	if !top {
		j.builder.Key(key)
		return j.item(depth)
	}
	v, err := j.value(depth)
	if err != nil {
		return err
	}
	return j.fields.add(key, v)
}
