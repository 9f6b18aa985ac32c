package event_test

import (
	"bytes"
	"encoding/json"
	"math"
	"reflect"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
)

func TestJSONHasTheTimeTheFieldsAndAnUnparsedBody(t *testing.T) {
	const stamp = `{"time":"1970-01-01T00:00:01.5Z","host":"web",`
	for _, c := range []struct {
		field  string
		value  event.Value
		parsed bool
		want   string
	}{
		{"n", event.Int(math.MaxInt64), false, stamp + `"n":9223372036854775807,"message":"line"}`},
		{"n", event.Float(math.NaN()), true, stamp + `"n":null}`},
		{"at", event.Time(time.Unix(0, 0)), true, stamp + `"at":"1970-01-01T00:00:00Z"}`},
		{"message", event.Bool(true), false, stamp + `"message":true,"body":"line"}`},
		{"time", event.String("own"), true, `{"host":"web","time":"own"}`},
	} {
		var b event.Batch
		b.Begin("", "", time.UnixMilli(1500))
		b.SetCommon("host", event.String("web"))
		e := b.Add([]byte("line"), 0, 0)
		e.SetField([]byte(c.field), c.value)
		e.SetParsed(c.parsed)
		if got := string(e.AppendJSON([]byte("> "))); got != "> "+c.want {
			t.Errorf("got %s, want > %s", got, c.want)
		}
	}
}

// meaning reads JSON, with numbers as exact as Go's types allow.
func meaning(t *testing.T, text []byte) any {
	t.Helper()
	var got struct {
		Text  string
		Int   int64
		Float float64
		List  []any
	}
	if err := json.Unmarshal(text, &got); err != nil || !utf8.Valid(text) || bytes.ContainsRune(text, '\n') {
		t.Fatalf("%q is not one line of JSON: %v", text, err)
	}
	return got
}

func FuzzAppendJSON(f *testing.F) {
	f.Add("plain text, longer than a word", int64(1), 0.1)
	f.Add("\"\\\n\r\t\x00\x1f\x7f é\u2028\ufffd😀 \xff\xc3\xed\xa0\x80", int64(math.MinInt64), 1e21)
	f.Add("1234567\"1234567\\1234567\x1f", int64(0), -5e-324)
	f.Fuzz(func(t *testing.T, text string, n int64, x float64) {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			x = 0
		}
		var b event.Builder
		b.OpenList()
		b.Add(event.Value{})
		b.OpenObject()
		b.Key([]byte(text))
		b.Add(event.Bool(n > 0))
		b.Close()
		b.OpenList()
		b.Close()
		e := new(event.Batch).Add([]byte(text), 0, 0)
		e.SetField([]byte("list"), b.Close())
		e.SetField([]byte("text"), event.String(text))
		e.SetField([]byte("int"), event.Int(n))
		e.SetField([]byte("float"), event.Float(x))
		want, err := json.Marshal(map[string]any{"text": text, "int": n, "float": x, "list": []any{nil, map[string]bool{text: n > 0}, []any{}}})
		if err != nil {
			t.Fatal(err)
		}
		if got := e.AppendJSON(nil); !reflect.DeepEqual(meaning(t, got), meaning(t, want)) {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}
