// Package letter is the stored form of a dead letter: one JSON object, on one line.
package letter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
)

const version = 1

// Letter is an event that has failed for good, and why. Bytes that are not UTF-8 are in base64.
type Letter struct {
	Version   int       `json:"version"`
	FailedAt  time.Time `json:"failed_at"`
	Kind      string    `json:"kind"`
	Component string    `json:"component"`
	Reason    string    `json:"reason"`
	Origin    Origin    `json:"origin"`

	Time       time.Time       `json:"time"`
	Key        *string         `json:"key,omitempty"`
	KeyBase64  []byte          `json:"key_base64,omitempty"`
	Body       *string         `json:"body,omitempty"`
	BodyBase64 []byte          `json:"body_base64,omitempty"`
	Fields     json.RawMessage `json:"fields,omitempty"`
	Parsed     bool            `json:"parsed,omitempty"`
	Row        bool            `json:"row,omitempty"`
	Truncated  bool            `json:"truncated,omitempty"`

	// FieldsBase64 is there if Fields would not give the fields back as they were, as with a time or
	// with bytes that are not UTF-8. It is the binary form of one event that has them.
	FieldsBase64 []byte `json:"fields_base64,omitempty"`
}

// Origin is an event.Origin.
type Origin struct {
	Log    string `json:"log"`
	Stream string `json:"stream"`
	Start  int64  `json:"start"`
	End    int64  `json:"end"`
}

// Of returns the letter for an event that a component has failed.
func Of(e event.Event, kind, component string, reason error, now time.Time) *Letter {
	l := &Letter{
		Version: version, FailedAt: now, Kind: kind, Component: component, Reason: reason.Error(),
		Origin: Origin(e.Origin()), Time: e.Time(), Parsed: e.Parsed(), Row: e.IsRow(),
	}
	if key := e.Key(); key != nil {
		l.Key, l.KeyBase64 = textOrBytes(key)
	}
	l.Body, l.BodyBase64 = textOrBytes(e.Body())
	var fields event.Builder
	fields.OpenObject()
	for name, v := range e.Fields() {
		fields.Key(name)
		fields.Add(v)
	}
	object := fields.Close()
	if text := object.AppendJSON(nil); len(text) > len("{}") {
		l.Fields = text
		if back, err := valueOf(text); err != nil || back != object {
			l.FieldsBase64 = encodeFields(e)
		}
	}
	return l
}

func encodeFields(e event.Event) []byte {
	var b event.Batch
	carrier := b.Add(nil, 0, 0)
	for name, v := range e.Fields() {
		carrier.SetField(name, v)
	}
	data, _ := b.AppendEvents(nil)
	return data
}

// Marshal returns the letter's line. Past maxBytes, unless that is 0, it leaves out the key, the fields
// and most of the body.
func (l *Letter) Marshal(maxBytes int) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false) // so that a search for a line finds its letter
	if err := encoder.Encode(l); err != nil || maxBytes == 0 || text.Len()-1 <= maxBytes {
		return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
	}
	keep := maxBytes / 16 // JSON spells a byte in six at most
	short := *l
	short.Truncated, short.Fields, short.Key, short.KeyBase64, short.Reason = true, nil, nil, nil, string(head([]byte(l.Reason), keep))
	short.FieldsBase64 = nil
	short.Body, short.BodyBase64 = textOrBytes(head(l.BodyBytes(), keep))
	return short.Marshal(0)
}

// Unmarshal reads a letter's line.
func Unmarshal(line []byte) (*Letter, error) {
	var l Letter
	if err := json.Unmarshal(line, &l); err != nil && l.Version <= version {
		return nil, fmt.Errorf("it is not a whole letter: %w", err)
	}
	if l.Version != version {
		return nil, fmt.Errorf("it has version %d, and this Millrace reads %d", l.Version, version)
	}
	return &l, nil
}

// BodyBytes returns the event's body.
func (l *Letter) BodyBytes() []byte { return bytesOf(l.Body, l.BodyBase64) }

func bytesOf(text *string, raw []byte) []byte {
	if text != nil {
		return []byte(*text)
	}
	return raw
}

func textOrBytes(p []byte) (*string, []byte) {
	if utf8.Valid(p) {
		return new(string(p)), nil
	}
	return nil, p
}

// head returns at most n bytes of p. It splits no character, which would turn a text into base64.
func head(p []byte, n int) []byte {
	if len(p) <= n {
		return p
	}
	for least := max(n-utf8.UTFMax+1, 0); n > least && !utf8.RuneStart(p[n]); {
		n--
	}
	return p[:n]
}
