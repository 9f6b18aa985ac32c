package letter

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"

	"github.com/millrace-io/millrace/event"
)

// Restore makes e the event that the letter is of.
func (l *Letter) Restore(e event.Event) error {
	if l.Truncated {
		return fmt.Errorf("it was too large to be kept whole: the record is at offset %d of %s", l.Origin.Start, l.Origin.Stream)
	}
	fields, err := l.fields()
	if err != nil {
		return fmt.Errorf("read its fields: %w", err)
	}
	e.ClearFields()
	for name, v := range fields {
		e.SetField(name, v)
	}
	e.SetBody(l.BodyBytes())
	e.SetKey(bytesOf(l.Key, l.KeyBase64))
	e.SetTime(l.Time)
	if e.SetParsed(l.Parsed); l.Row {
		e.SetRow()
	}
	return nil
}

func (l *Letter) fields() (iter.Seq2[[]byte, event.Value], error) {
	if len(l.FieldsBase64) == 0 {
		object, err := valueOf(l.Fields)
		return object.Members(), err
	}
	var b event.Batch
	if err := b.DecodeEvents(l.FieldsBase64); err != nil {
		return nil, err
	}
	if b.Len() != 1 {
		return nil, fmt.Errorf("fields_base64 holds %d events, not one", b.Len())
	}
	return b.At(0).Fields(), nil
}

// valueOf converts a JSON object, and keeps its order and its large integers.
func valueOf(text []byte) (v event.Value, err error) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	var b event.Builder
	var inObject []bool
	for wantKey := false; ; {
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return v, nil
		}
		if err != nil {
			return v, err
		}
		switch t := token.(type) {
		case json.Delim:
			switch t {
			case '{':
				b.OpenObject()
				inObject = append(inObject, true)
			case '[':
				b.OpenList()
				inObject = append(inObject, false)
			default:
				v, inObject = b.Close(), inObject[:len(inObject)-1]
			}
		case string:
			if wantKey {
				b.Key([]byte(t))
				wantKey = false
				continue
			}
			b.Add(event.String(t))
		case json.Number:
			b.Add(numberOf(t))
		case bool:
			b.Add(event.Bool(t))
		default:
			b.Add(event.Value{})
		}
		wantKey = len(inObject) > 0 && inObject[len(inObject)-1]
	}
}

func numberOf(n json.Number) event.Value {
	if i, err := n.Int64(); err == nil {
		return event.Int(i)
	}
	if f, err := n.Float64(); err == nil {
		return event.Float(f)
	}
	return event.String(n.String())
}
