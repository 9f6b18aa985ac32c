package secrets

import (
	"bytes"
	"encoding/json"
)

// quotes follows the double quotes of a text from left to right.
type quotes struct {
	at     int
	inside bool
	closes int // where the open string ends, once that is known

	checked, valid bool
}

// open reports whether a string is open at an index, which is never lower than the one before.
func (q *quotes) open(text []byte, at int) bool {
	for ; q.at < at; q.at++ {
		switch text[q.at] {
		case '\\':
			q.at++
		case '"':
			q.inside = !q.inside
		}
	}
	return q.inside
}

// isJSON reports whether the text is a JSON object or list. Only then are its quotes to be trusted.
func (q *quotes) isJSON(text []byte) bool {
	if !q.checked {
		bare := bytes.TrimLeft(bytes.TrimPrefix(text, []byte("\ufeff")), " \t\r\n")
		q.checked, q.valid = true, (byteAt(bare, 0) == '{' || byteAt(bare, 0) == '[') && json.Valid(bare)
	}
	return q.valid
}

// bound cuts the text at the end of the JSON string that an index is in, if it is in one.
func (q *quotes) bound(text []byte, at int) []byte {
	if !q.open(text, at) || !q.isJSON(text) {
		return text
	}
	if q.closes <= at {
		q.closes = quotedEnd(text, at, '"', 0)
	}
	return text[:q.closes]
}
