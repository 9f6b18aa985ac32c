package delivery

import (
	"encoding/json"
	"errors"
	"strings"
	"testing"
	"testing/synctest"

	"github.com/millrace-io/millrace/event"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/letter"
)

// letterFor returns the letter for an event with this body, written at the start of the year 2000.
func letterFor(t *testing.T, maxBytes int, body string, reason error, edit func(event.Event)) (text string) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1<<20).start()
		d, b := r.deadLetters(), fill(new(event.Batch), []string{body})
		d.MaxBytes = maxBytes
		edit(b.At(0))
		kt.Check(t, d.write(t.Context(), r.Part, b, []event.Failure{{Err: reason}}))
		text = r.lines()[0]
	})
	return text
}

func TestALetterKeepsTheEventWithItsOriginAndTheReason(t *testing.T) {
	const head = `{"version":1,"failed_at":"2000-01-01T00:00:00Z","kind":"sink","component":"out","reason":"bad event",` +
		`"origin":{"log":"app.log","stream":"generation 1","start":0,"end":1},"time":"2000-01-01T00:00:00Z",`
	for _, c := range []struct {
		body, want string
		edit       func(event.Event)
	}{
		{"", `"body":""}`, func(event.Event) {}},
		{"\xff", `"key_base64":"/g==","body_base64":"/w=="}`, func(e event.Event) { e.SetKey([]byte{0xfe}) }},
		{"GET /?a&b\n", `"key":"k","body":"GET /?a&b\n","fields":{"id":9007199254740993},"parsed":true}`, func(e event.Event) {
			e.SetKey([]byte("k"))
			e.SetField([]byte("id"), event.Int(9007199254740993))
			e.SetParsed(true)
		}},
	} {
		if got := letterFor(t, 0, c.body, errBad, c.edit); got != head+c.want {
			t.Errorf("got  %s\nwant %s", got, head+c.want)
		}
	}
}

func TestALargeLetterIsCutToFitAndItsTextStaysText(t *testing.T) {
	const maxBytes = 4096
	for _, unit := range []string{"a", "\x01", "日"} {
		long := strings.Repeat(unit, 10000)
		text := letterFor(t, maxBytes, long, errors.New(long), func(e event.Event) {
			e.SetKey([]byte(long))
			e.SetField([]byte("copy"), event.String(long))
		})
		var l letter.Letter
		kt.Check(t, json.Unmarshal([]byte(text), &l))
		if len(text) > maxBytes || !l.Truncated || l.Origin.Log != "app.log" || l.Body == nil || *l.Body == "" || !strings.HasPrefix(long, *l.Body) {
			t.Errorf("%q: a letter of %d bytes: %s", unit, len(text), text)
		}
	}
}
