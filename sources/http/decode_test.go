package http

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"
	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/sample"
	"github.com/millrace-io/millrace/sources/internal/budget"
)

const asJSON, asNDJSON = "Content-Type: application/json", "Content-Type: application/x-ndjson"

func gzipped(text string) string {
	var out bytes.Buffer
	z := gzip.NewWriter(&out)
	_, _ = z.Write([]byte(text))
	_ = z.Close()
	return out.String()
}

func zstdOf(text string) string {
	z, _ := zstd.NewWriter(nil)
	return string(z.EncodeAll([]byte(text), nil))
}

func TestEveryFormOfRequestBecomesItsEvents(t *testing.T) {
	r := openRig(t, "max_event_size: 1KiB").start()
	long := strings.Repeat("x", 1024)
	for _, c := range []struct{ header, body, events string }{
		{"", "", ""},
		{"", "\ufeffa\r\n\nb\xff", "a||b\xff"},
		{"Content-Type: application/x-www-form-urlencoded", `[a] {"b"}`, `[a] {"b"}`},
		{"", long + "y\n", long + " part=1 partial=true|y part=2"},
		{asNDJSON, "\ufeff" + `{"n":9007199254740993}` + "\r\n\r\n" + `{"body":"\"}"}`, `parsed {"n":9007199254740993} n=9007199254740993|parsed {"body":"\"}"} body="\"}"`},
		{asJSON, "[\n {\n  \"a\": {\"b\": [1]}\n },\n {}\n]\n", `parsed {"a":{"b":[1]}} a={"b":[1]}|parsed {}`},
		{asJSON, "[]", ""},
		{asJSON, `[{"headers":{"host":"h","body":"x"},"body":"a\tb"},{"body":"c","headers":null},{"headers":{"k":"v"}}]`, "a\tb host=\"h\" body=\"x\"|c| k=\"v\""},
		{asJSON, `[{"body":"a","n":1},{"body":2}]`, `parsed {"body":"a","n":1} body="a" n=1|parsed {"body":2} body=2`},
		{"Content-Encoding: gzip", gzipped("a\n") + gzipped("b\n"), "a|b"},
		{"Content-Encoding: zstd", zstdOf("a\n"), "a"},
		{asJSON, gzipped(`[{"body":"a"}]`), "a"},
		{"", "\xff\xfe\xe9\x00\r\x00\n\x00", "é"},
		{"Content-Type: text/plain; charset=UTF-16", "\x00\xe9", "é"},
		{"Content-Type: text/plain; charset=utf-32", "\x00\x00\x00\xe9", "é"},
		{"Content-Type: text/plain; charset=ISO-8859-1", "\xe9", "é"},
	} {
		want(t, r.post(c.body, c.header), "200")
		want(t, r.taken(), c.events)
	}
}

func TestTheFormatSettingOverrulesTheContentType(t *testing.T) {
	for format, events := range map[string]string{"json": "a", "lines": `[{"body":"a"}]`} {
		r := openRig(t, "format: "+format).start()
		for _, header := range []string{"", asJSON} {
			want(t, r.post(`[{"body":"a"}]`, header), "200")
			want(t, r.taken(), events)
		}
	}
}

func TestABadRequestIsRefusedWholeWithItsReason(t *testing.T) {
	r := openRig(t, "max_request_size: 1MiB, max_event_size: 1KiB").start()
	const good = `{"a":1}` + "\n"
	huge := strings.Repeat("x", 1<<20) + "\n"
	for _, c := range []struct {
		header, body string
		status       int
		reason       string
	}{
		{asNDJSON, good + `{"a":}`, 400, "on line 2: the object there is refused: not JSON: expected a value"},
		{asNDJSON, good + `{"a":1` + "\n" + good, 400, "on line 2: the object is not closed"},
		{asNDJSON, good + "text", 400, "text/plain"},
		{asJSON, "[" + good, 400, "expected a comma or ]"},
		{asJSON, "[" + good + ",]", 400, "expected a JSON object"},
		{asJSON, `{"a":` + strings.Repeat("[", 100) + strings.Repeat("]", 100) + "}", 400, "nested"},
		{asJSON, good + `{"a":"` + huge[:1024] + `"}`, 413, "max_event_size"},
		{asJSON, strings.Repeat("{}", maxEvents+1), 413, "more than 250000 events"},
		{"", strings.Repeat("\n", maxEvents+1), 413, "more than 250000 events"},
		{"Expect: 100-continue", huge, 413, "max_request_size"},
		{"Content-Encoding: gzip", gzipped(huge), 413, "max_request_size"},
		{"Content-Encoding: zstd", zstdOf(huge), 413, "max_request_size"},
		{"Content-Encoding: gzip", gzipped(good)[:25], 400, "inflated"},
		{"Content-Encoding: gzip", good, 400, "inflated"},
		{"Content-Encoding: br", good, 415, "use gzip"},
		{"Content-Type: text/plain; charset=runes", good, 415, "use UTF-8"},
	} {
		wantAnswer(t, r.post(c.body, c.header), c.status, c.reason)
	}
	wantAnswer(t, r.ask(http.MethodPost, io.MultiReader(strings.NewReader(huge))), 413, "max_request_size") // in chunks
	wantAnswer(t, r.ask(http.MethodGet, nil), 405, "POST")
	want(t, r.post("next"), "200")
	want(t, r.taken(), "next")
	want(t, r.budget.Left(), 64<<20)
}

func (r *rig) decode(b *event.Batch, contentType string, body []byte) *refusal {
	b.Reset()
	return r.decoder.decode(r.t.Context(), b, &request{contentType: contentType, upload: &budget.Upload{Data: body}})
}

func TestFlumeEventsArriveAsTheyWereWritten(t *testing.T) {
	r := openRig(t, "")
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringOf(rapid.RuneFrom([]rune("a{}[]\"\\,\né")))
		bodies, header := rapid.SliceOf(text).Draw(t, "bodies"), text.Draw(t, "header")
		events := []any{}
		for _, body := range bodies {
			events = append(events, map[string]any{"body": body, "headers": map[string]string{header: body}})
		}
		request, _ := json.MarshalIndent(events, "", " ")
		var b event.Batch
		if refused := r.decode(&b, "application/json", request); refused != nil || b.Len() != len(bodies) {
			t.Fatalf("got %v and %d events", refused, b.Len())
		}
		for i, body := range bodies {
			if e := b.At(i); string(e.Body()) != body || e.Get(event.Field(header)).String() != body {
				t.Fatalf("got %s", show(e))
			}
		}
	})
}

func FuzzOnlyJSONIsTakenAsJSON(f *testing.F) {
	for _, seed := range []string{`{"a":1}{"b":"}"}`, `[{"headers":{"a":"b"},"body":"c"}]`, `[{},]`, `{"a":"\`, "{\n}", `{"a":[}]}`} {
		f.Add([]byte(seed))
	}
	r := openRig(f, "")
	f.Fuzz(func(t *testing.T, text []byte) {
		var b event.Batch
		if r.decoder.addJSON(t.Context(), &b, text) != nil {
			return
		}
		count := 0
		for values := json.NewDecoder(bytes.NewReader(text)); len(bytes.TrimSpace(text[values.InputOffset():])) > 0; {
			var value json.RawMessage
			must(t, values.Decode(&value))
			var items []json.RawMessage
			if json.Unmarshal(value, &items) != nil {
				count++
			}
			count += len(items)
		}
		want(t, b.Len(), count)
	})
}

func accessLog(lines int, asJSON bool) (text []byte) {
	log := sample.NewAccessLog(1, time.Now(), time.Millisecond)
	for range lines {
		if line := log.Append(nil); asJSON {
			text = append(event.Bytes(line).AppendJSON(append(text, `{"level":"info","n":1,"message":`...)), "}\n"...)
		} else {
			text = append(text, line...)
		}
	}
	return text
}

var benchmarked = map[string]bool{"text/plain": false, "application/x-ndjson": true}

func TestALineCostsNoAllocation(t *testing.T) {
	r := openRig(t, "")
	var b event.Batch
	for contentType, asJSON := range benchmarked {
		body := accessLog(1000, asJSON)
		if n := testing.AllocsPerRun(5, func() { r.decode(&b, contentType, body) }); n > 20 || b.Len() != 1000 {
			t.Errorf("%s: %d events cost %v allocations", contentType, b.Len(), n)
		}
	}
}

func BenchmarkDecode(b *testing.B) {
	for contentType, asJSON := range benchmarked {
		b.Run(contentType, func(b *testing.B) {
			r, body, batch := openRig(b, ""), accessLog(1000, asJSON), new(event.Batch)
			for b.Loop() {
				r.decode(batch, contentType, body)
			}
			b.ReportMetric(float64(b.N*batch.Len())/b.Elapsed().Seconds(), "lines/s")
		})
	}
}
