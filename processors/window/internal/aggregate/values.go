package aggregate

import (
	"bytes"
	"cmp"
	"fmt"
	"math"
	"strconv"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
)

const (
	// maxNumber keeps sums finite, and bounds the bins of a percentile's sketch.
	maxNumber = 1e50
	// maxListed is the most bytes of one value in a top.
	maxListed = 1 << 10
)

func fitCondition(v event.Value) (event.Value, error) {
	if v.Kind() == event.KindBool && !v.Bool() {
		return event.Value{}, nil
	}
	return v, nil
}

// fitAny makes a whole float the same as its int.
func fitAny(v event.Value) (event.Value, error) { return whole(v), nil }

func whole(v event.Value) event.Value {
	if f := v.Float(); v.Kind() == event.KindFloat && f == math.Trunc(f) && math.Abs(f) < 1<<63 {
		return event.Int(int64(f))
	}
	return v
}

func fitListed(v event.Value) (event.Value, error) {
	if text := v.Bytes(); len(text) > maxListed {
		end := maxListed
		for end > maxListed-utf8.UTFMax && !utf8.RuneStart(text[end]) {
			end--
		}
		return event.Bytes(text[:end]), nil
	}
	if k := v.Kind(); k == event.KindList || k == event.KindObject {
		var room [2 * maxListed]byte
		if len(v.AppendEncoded(room[:0])) > maxListed {
			return v, fmt.Errorf("top takes no %s of more than %d bytes: name a field inside it", k, maxListed)
		}
	}
	return whole(v), nil
}

func fitOrdered(v event.Value) (event.Value, error) {
	if v.Kind() == event.KindTime {
		return v, nil
	}
	return fitNumber(v)
}

func fitNumber(v event.Value) (event.Value, error) {
	switch v.Kind() {
	case event.KindInt:
		return v, nil
	case event.KindFloat:
		if math.Abs(v.Float()) <= maxNumber {
			return whole(v), nil
		}
		return v, fmt.Errorf("%v is not a number from %v to %v", v.Float(), -maxNumber, maxNumber)
	case event.KindBool:
		if v.Bool() {
			return event.Int(1), nil
		}
		return event.Int(0), nil
	case event.KindString:
		return parseNumber(bytes.TrimSpace(v.Bytes()))
	}
	return v, fmt.Errorf("a value of kind %s is not a number", v.Kind())
}

func parseNumber(text []byte) (event.Value, error) {
	if len(text) == 0 || string(text) == "-" { // how logs write that there is none
		return event.Value{}, nil
	}
	// A failed ParseInt allocates, so fractions go round it.
	if !bytes.ContainsAny(text, ".eE") {
		if n, err := strconv.ParseInt(string(text), 10, 64); err == nil {
			return event.Int(n), nil
		}
	}
	f, err := strconv.ParseFloat(string(text), 64)
	if err != nil {
		return event.Value{}, fmt.Errorf("%.40q is not a number: convert or filter it in an earlier bolt", string(text))
	}
	return fitNumber(event.Float(f))
}

func isNumber(v event.Value) bool { return v.Kind() == event.KindInt || v.Kind() == event.KindFloat }

// compare orders values that have been through whole: by kind, with all numbers as one, and then by value.
func compare(a, b event.Value) int {
	switch x, y := a.Kind(), b.Kind(); {
	case x == event.KindInt && y == event.KindInt:
		return cmp.Compare(a.Int(), b.Int())
	case isNumber(a) && isNumber(b):
		// An int and a float look alike only at 2^63, where the float is the further from zero.
		return cmp.Or(cmp.Compare(a.Float(), b.Float()), cmp.Compare(x, y)*cmp.Compare(a.Float(), 0))
	case x != y:
		return cmp.Compare(x, y)
	case x == event.KindTime:
		return a.Time().Compare(b.Time())
	case x == event.KindString:
		return bytes.Compare(a.Bytes(), b.Bytes())
	}
	return cmp.Compare(a.String(), b.String())
}
