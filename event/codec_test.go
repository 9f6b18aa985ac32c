package event_test

import (
	"bytes"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
)

// shown is all that a batch's events show.
func shown(b *event.Batch) (events []string) {
	for i := range b.Len() {
		e := b.At(i)
		text := fmt.Sprintf("%q %#v %v %v %#v %v %s", e.Body(), e.Key(), e.Time(), e.ReadTime(), e.Origin(), e.Parsed(), e.AppendJSON(nil))
		for name, v := range e.Fields() {
			text += fmt.Sprintf(" %q=%s/%s", name, show(v), show(e.Get(event.Field(string(name)))))
		}
		events = append(events, text)
	}
	return events
}

func everyKind() *event.Batch {
	var nested event.Builder
	nested.OpenObject()
	nested.Key([]byte("items"))
	nested.OpenList()
	for _, v := range []event.Value{{}, event.Bool(true), event.Int(-1), event.String("text")} {
		nested.Add(v)
	}
	nested.Close()
	object := nested.Close()

	b := new(event.Batch)
	b.Begin("web-1:/var/log/app.log", "generation-1", time.Unix(1_800_000_000, 5))
	b.SetCommon("host", event.String("web-1"))
	b.SetCommon("labels", object)
	b.Add([]byte("plain"), 0, 6)
	for range 2 {
		e := b.Add([]byte("GET /cart 502"), 6, 20)
		e.SetParsed(true)
		e.SetKey([]byte{})
		e.SetTime(time.Unix(-1<<40, 0))
		for i, v := range []event.Value{event.Bytes(e.Body()[4:9]), event.Float(math.Inf(-1)), event.Time(time.Unix(7, 0)), object, {}} {
			e.SetField(fmt.Append(nil, "field", i), v)
		}
		e.Delete(event.Field("host"))
	}
	b.Begin("", "", time.Unix(0, 0))
	b.Add(nil, math.MaxInt64, math.MinInt64).SetKey([]byte("\xff"))
	return b
}

func wantRoundTrip(t rapid.TB, b *event.Batch) {
	data, n := b.AppendEvents([]byte("before"))
	decoded := everyKind()
	if err := decoded.DecodeEvents(data[len("before"):]); err != nil {
		t.Fatal(err)
	}
	clear(data)
	b.Sweep()
	if got, want := shown(decoded), shown(b); n != b.Len() || !slices.Equal(got, want) {
		t.Fatalf("wrote %d events:\n got %q\nwant %q", n, got, want)
	}
}

func TestEventsSurviveTheirEncoding(t *testing.T) {
	wantRoundTrip(t, new(event.Batch))
	wantRoundTrip(t, everyKind())
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{batch: new(event.Batch)}
		t.Repeat(rapid.StateMachineActions(m))
		wantRoundTrip(t, m.batch)
	})
}

func TestTheEncodingLeavesOutWhatWasRemoved(t *testing.T) {
	var b event.Batch
	b.Begin("log", "stream", time.Now())
	b.SetCommon("token", event.String("secret in common"))
	b.Add([]byte("secret line"), 0, 0).Drop()

	masked := b.Add([]byte("card=secret"), 0, 0)
	masked.SetField([]byte("card"), event.Bytes(masked.Body()[5:]))
	masked.SetBody(masked.Body()[:5])
	masked.SetField([]byte("card"), event.String("***"))
	masked.SetKey([]byte("secret key"))
	masked.SetKey(nil)
	masked.Delete(event.Field("token"))

	cleared := b.Add([]byte("kept"), 0, 0)
	cleared.SetField([]byte("password"), event.String("secret value"))
	cleared.ClearFields()
	b.AddPosition(event.Position{Key: "secret position"})

	if data, n := b.AppendEvents(nil); n != 2 || bytes.Contains(data, []byte("secret")) {
		t.Errorf("wrote %d events as %q", n, data)
	}
}

func TestDecodingRefusesBadData(t *testing.T) {
	// A version, an empty run's log, stream, time and common fields, and one event with fields.
	const oneEvent = "\x01\x00\x00\x00\x00\x01\x08\x02ab\x00\x00"
	for data, want := range map[string]string{
		"":                                    "0 bytes long",
		"\x02":                                "format 2",
		"\x01\x09a":                           "runs past the end",
		"\x01" + strings.Repeat("\xff", 11):   "too large",
		"\x01\x00\x00\x00\x00\x7f":            "ends early",
		"\x01\x00\x00\x00\x00\x01\x80":        "unknown flags",
		"\x01\x00\x00\x00\x01\x02a\xff\x00":   "marked as deleted",
		oneEvent + "\x01\x00\x00":             "has no name",
		oneEvent + "\x02\x02a\x00\x02a\x00":   "comes twice",
		oneEvent + "\x01\x02a\x09":            "unknown kind",
		oneEvent + "\x01\x02a\x01\x04":        "neither true nor false",
		oneEvent + "\x01\x02a\xfe\x01\x02":    "outside its body",
		oneEvent + "\x01\x02a\x06\x02\x05a":   "malformed",
		oneEvent + "\x01\x02a\x07\x02\x01key": "malformed",
	} {
		b := everyKind()
		if err := b.DecodeEvents([]byte(data)); err == nil || !strings.Contains(err.Error(), want) || b.Len() != 0 {
			t.Errorf("%q gave %d events and %v, want an error with %q", data, b.Len(), err, want)
		}
	}
}

func TestEncodingAllocatesNothingForAnEvent(t *testing.T) {
	var b, decoded event.Batch
	for range 1000 {
		b.Add([]byte("a line"), 0, 7).SetField([]byte("status"), event.Int(200))
	}
	var data []byte
	if allocations := testing.AllocsPerRun(10, func() {
		if data, _ = b.AppendEvents(data[:0]); decoded.DecodeEvents(data) != nil {
			t.Error("the events do not decode")
		}
	}); allocations > 2 {
		t.Errorf("a batch took %v allocations", allocations)
	}
}

func FuzzDecodeEvents(f *testing.F) {
	data, _ := everyKind().AppendEvents(nil)
	f.Add(data)
	f.Fuzz(func(t *testing.T, data []byte) {
		var b event.Batch
		if b.DecodeEvents(data) == nil {
			b.Sweep() // as the engine does before it encodes: a row gets its body anew
			wantRoundTrip(t, &b)
		}
	})
}
