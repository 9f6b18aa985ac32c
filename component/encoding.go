package component

import "github.com/millrace-io/millrace/event"

// Encoding is how a sink turns an event into bytes.
type Encoding string

// The encodings.
const (
	// Raw is the body as the processors left it.
	Raw Encoding = "raw"
	// JSON is the fields and the time, and the body unless it was parsed.
	JSON Encoding = "json"
)

// Append appends the event in this encoding.
func (enc Encoding) Append(dst []byte, e event.Event) []byte {
	if enc == JSON {
		return e.AppendJSON(dst)
	}
	return append(dst, e.Body()...)
}

// Reads returns what the encoding reads of an event, for a FieldUse.
func (enc Encoding) Reads() []string {
	if enc == JSON {
		return []string{AnyField}
	}
	return []string{"body"}
}
