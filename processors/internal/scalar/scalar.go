// Package scalar reads numbers and truth values from text, for the processors that have the setting types.
package scalar

import (
	"bytes"
	"math"
	"strconv"

	"github.com/millrace-io/millrace/event"
)

// Read converts a text to an int, a finite float or a bool. Any other kind gives a string that refers to the text.
func Read(kind event.Kind, text []byte) (_ event.Value, ok bool) {
	switch kind {
	case event.KindInt:
		n, err := strconv.ParseInt(string(text), 10, 64)
		return event.Int(n), err == nil
	case event.KindFloat:
		f, err := strconv.ParseFloat(string(text), 64)
		return event.Float(f), err == nil && !math.IsNaN(f) && !math.IsInf(f, 0)
	case event.KindBool:
		for i, word := range [...]string{"true", "false", "1", "0", "yes", "no", "on", "off"} {
			if bytes.EqualFold(text, []byte(word)) {
				return event.Bool(i%2 == 0), true
			}
		}
		return event.Value{}, false
	default:
		return event.Bytes(text), true
	}
}
