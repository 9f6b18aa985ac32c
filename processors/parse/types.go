package parse

import (
	"bytes"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/scalar"
	"github.com/millrace-io/millrace/processors/internal/timestamp"
)

// A fieldType is a kind that a field can be converted to.
type fieldType event.Kind

const (
	typeInt    = fieldType(event.KindInt)
	typeFloat  = fieldType(event.KindFloat)
	typeBool   = fieldType(event.KindBool)
	typeString = fieldType(event.KindString)
	typeTime   = fieldType(event.KindTime)
)

func (t fieldType) String() string { return event.Kind(t).String() }

// UnmarshalText reads the name of a type.
func (t *fieldType) UnmarshalText(text []byte) error {
	for _, known := range []fieldType{typeInt, typeFloat, typeBool, typeString, typeTime} {
		if known.String() == string(text) {
			*t = known
			return nil
		}
	}
	return fmt.Errorf("%q is not a type: write int, float, bool, string or time", text)
}

// textOf lends the value's text until the next call.
func (p *processor) textOf(v event.Value) []byte {
	if v.Kind() == event.KindString {
		return v.Bytes()
	}
	p.text = v.AppendTo(p.text[:0])
	return p.text
}

func (p *processor) timeOf(v event.Value, e event.Event) (time.Time, error) {
	if v.Kind() == event.KindTime {
		return v.Time(), nil
	}
	return p.times.Parse(p.textOf(v), e)
}

// convert goes by way of the value's text, so 200.0 is the int 200 and 1.5 is no int.
func (p *processor) convert(v event.Value, to fieldType, e event.Event) (event.Value, error) {
	return to.read(p.textOf(v), p.times, e)
}

// read converts a text. Only typeTime needs times.
func (t fieldType) read(text []byte, times *timestamp.Parser, e event.Event) (event.Value, error) {
	if t == typeString {
		return event.Bytes(text), nil
	}
	if text = bytes.TrimSpace(text); len(text) == 0 || isDash(text) {
		return event.Value{}, nil
	}
	if t == typeTime {
		at, err := times.Parse(text, e)
		return event.Time(at), err
	}
	if v, ok := scalar.Read(event.Kind(t), text); ok {
		return v, nil
	}
	return event.Value{}, fmt.Errorf("cannot convert %.40q to %s", text, t)
}

// isDash reports whether the text is a log's mark for "no value".
func isDash(text []byte) bool { return len(text) == 1 && text[0] == '-' }
