package delivery

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"time"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/monitor"
)

const letterVersion = 1

// DeadLetters turns failed events into letters, which an ordinary sink then delivers.
type DeadLetters struct {
	// Place names where they end up, for the log.
	Place string
	// MaxBytes, unless 0, is the size past which a letter leaves out the fields and most of the body.
	// It is for events that can be read again at their origin.
	MaxBytes int
	Channel  *Channel

	pool Pool
}

// letter is a stored format: one JSON object, on one line.
type letter struct {
	Version   int       `json:"version"`
	FailedAt  time.Time `json:"failed_at"`
	Kind      string    `json:"kind"`
	Component string    `json:"component"`
	Reason    string    `json:"reason"`
	Origin    origin    `json:"origin"`

	Time       time.Time                  `json:"time"`
	Key        *string                    `json:"key,omitempty"`
	KeyBase64  []byte                     `json:"key_base64,omitempty"`
	Body       *string                    `json:"body,omitempty"`
	BodyBase64 []byte                     `json:"body_base64,omitempty"`
	Fields     map[string]json.RawMessage `json:"fields,omitempty"`
	Parsed     bool                       `json:"parsed,omitempty"`
	Truncated  bool                       `json:"truncated,omitempty"`
}

type origin struct {
	Log    string `json:"log"`
	Stream string `json:"stream"`
	Start  int64  `json:"start"`
	End    int64  `json:"end"`
}

// write returns once the letters are durable.
func (d *DeadLetters) write(ctx context.Context, by *monitor.Part, b *event.Batch, failures []event.Failure) error {
	letters, now := d.pool.Get(), time.Now().UTC()
	letters.Begin(by.Name, "", now)
	for _, f := range failures {
		text, err := d.encode(by, b.At(f.Index), f.Err, now)
		if err != nil {
			return &stopError{fmt.Errorf("write a dead letter: %w", err)}
		}
		letters.Add(text, 0, 0)
	}
	durable := make(chan struct{})
	if err := d.pool.Dispatch(ctx, letters, []*Channel{d.Channel}, func() { close(durable) }); err != nil {
		return err
	}
	select {
	case <-durable:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (d *DeadLetters) encode(by *monitor.Part, e event.Event, reason error, now time.Time) ([]byte, error) {
	l := letter{
		Version: letterVersion, FailedAt: now, Kind: string(by.Kind), Component: by.Name, Reason: reason.Error(),
		Origin: origin(e.Origin()), Time: e.Time(), Parsed: e.Parsed(), Fields: map[string]json.RawMessage{},
	}
	if key := e.Key(); key != nil {
		l.Key, l.KeyBase64 = textOrBytes(key)
	}
	l.Body, l.BodyBase64 = textOrBytes(e.Body())
	for name, v := range e.Fields() {
		l.Fields[string(name)] = v.AppendJSON(nil)
	}
	text, err := l.marshal()
	if err != nil || d.MaxBytes == 0 || len(text) <= d.MaxBytes {
		return text, err
	}
	keep := d.MaxBytes / 16 // JSON spells a byte in six at most
	l.Truncated, l.Fields, l.Key, l.KeyBase64, l.Reason = true, nil, nil, nil, string(head([]byte(l.Reason), keep))
	l.Body, l.BodyBase64 = textOrBytes(head(e.Body(), keep))
	return l.marshal()
}

// marshal leaves &, < and > as they are, so that a search for a line finds its letter.
func (l *letter) marshal() ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(l)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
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

func textOrBytes(p []byte) (*string, []byte) {
	if utf8.Valid(p) {
		return new(string(p)), nil
	}
	return nil, p
}
