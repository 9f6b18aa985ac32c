// Package jsontext reads JSON into values, without allocating.
package jsontext

import (
	"bytes"
	"fmt"

	"github.com/millrace-io/millrace/event"
)

// maxDepth bounds the nesting of lists and objects, the outermost included.
const maxDepth = 64

// Reader reads JSON as RFC 8259 has it, after an optional byte order mark. Bytes that are not UTF-8
// are kept. What it returns is lent until it reads the next text. The zero Reader is ready for use.
type Reader struct {
	text      []byte
	at        int
	builder   event.Builder
	unescaped []byte // only appended to while a text is read, so the strings in it stay valid
}

// Visitor is given a member's key or an item's text, and its value. An error ends the reading.
type Visitor func(text []byte, v event.Value) error

func (j *Reader) start(text []byte) {
	j.text, j.at, j.unescaped = text, 0, j.unescaped[:0]
	j.builder.Reset()
	if bytes.HasPrefix(text, []byte("\ufeff")) {
		j.at = len("\ufeff")
	}
}

func (j *Reader) release() { j.text = nil }

// First returns the byte that the text's value starts with, or 0 if there is none.
func (j *Reader) First(text []byte) byte {
	defer j.release()
	j.start(text)
	return j.peek()
}

// Value reads JSON of any kind.
func (j *Reader) Value(text []byte) (event.Value, error) {
	defer j.release()
	j.start(text)
	v, err := j.value(0)
	if err != nil {
		return v, err
	}
	return v, j.end()
}

// Members reads an object. It may have visited some members when it fails.
func (j *Reader) Members(text []byte, visit Visitor) error {
	defer j.release()
	if j.start(text); j.peek() != '{' {
		return j.expected("an object")
	}
	if err := j.object(1, visit); err != nil {
		return err
	}
	return j.end()
}

// Items reads an array. It may have visited some items when it fails.
func (j *Reader) Items(text []byte, visit Visitor) error {
	defer j.release()
	if j.start(text); j.peek() != '[' {
		return j.expected("an array")
	}
	if err := j.list(1, visit); err != nil {
		return err
	}
	return j.end()
}

func syntaxError(at int, problem string) error {
	return fmt.Errorf("not JSON: %s at byte %d", problem, at+1)
}

func (j *Reader) end() error {
	if j.peek(); j.at < len(j.text) {
		return syntaxError(j.at, "more text follows the value")
	}
	return nil
}

// peek skips white space and returns the next byte, or 0 at the end.
func (j *Reader) peek() byte {
	for ; j.at < len(j.text); j.at++ {
		if c := j.text[j.at]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (j *Reader) skip(c byte) bool {
	if j.peek() != c {
		return false
	}
	j.at++
	return true
}

func (j *Reader) expected(what string) error {
	if j.at >= len(j.text) {
		return syntaxError(j.at, "expected "+what+", but the text ends")
	}
	return syntaxError(j.at, "expected "+what)
}

// value reads a value inside depth lists and objects. A list or an object is added to the builder.
func (j *Reader) value(depth int) (event.Value, error) {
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

func (j *Reader) word(word string) bool {
	end := j.at + len(word)
	if end > len(j.text) || string(j.text[j.at:end]) != word {
		return false
	}
	j.at = end
	return true
}

func (j *Reader) composite(opening byte, depth int) (v event.Value, err error) {
	switch {
	case depth > maxDepth:
		return v, fmt.Errorf("the JSON is nested more than %d deep at byte %d", maxDepth, j.at+1)
	case opening == '{':
		j.builder.OpenObject()
		err = j.object(depth, nil)
	default:
		j.builder.OpenList()
		err = j.list(depth, nil)
	}
	if err != nil {
		return v, err
	}
	return j.builder.Close(), nil
}

// item reads a value into the open list or object.
func (j *Reader) item(depth int) error {
	v, err := j.value(depth)
	if err == nil && v.Kind() != event.KindList && v.Kind() != event.KindObject {
		j.builder.Add(v)
	}
	return err
}

func (j *Reader) listItem(depth int, visit Visitor) error {
	if visit == nil {
		return j.item(depth)
	}
	j.peek()
	start := j.at
	v, err := j.value(depth)
	if err != nil {
		return err
	}
	return visit(j.text[start:j.at], v)
}

// list reads items into the builder, unless there is a visitor.
func (j *Reader) list(depth int, visit Visitor) error {
	if j.at++; j.skip(']') {
		return nil
	}
	for {
		if err := j.listItem(depth, visit); err != nil {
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

// object reads members into the builder, unless there is a visitor.
func (j *Reader) object(depth int, visit Visitor) error {
	if j.at++; j.skip('}') {
		return nil
	}
	for {
		if err := j.member(depth, visit); err != nil {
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

func (j *Reader) member(depth int, visit Visitor) error {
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
	if visit == nil {
		j.builder.Key(key)
		return j.item(depth)
	}
	v, err := j.value(depth)
	if err != nil {
		return err
	}
	return visit(key, v)
}
