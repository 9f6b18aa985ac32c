package http

import (
	"net/http"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/budget"
)

func TestFlumesFormatGivesTextAndNothingButTheHeaders(t *testing.T) {
	r := openRig(t, "format: flume").start()
	want(t, r.post(`[{"more":1,"headers":{"n":1.50,"i":7,"b":true,"none":null,"more":"m"},"body":1e3},{},{"body":"a"}]`), "200")
	want(t, r.taken(), `1e3 n="1.50" i="7" b="true" more="m"||a`)
	want(t, r.ask(http.MethodGet, strings.NewReader(`[{"body":"b"}]`)), "200")
	want(t, r.taken(), "b")
	for body, reason := range map[string]string{
		`{"level":"warn"}`:                 "expected an array",
		`[{"body":"a"},{"body":{"a":1}}]`:  "at byte 15, on line 1: the object there is refused: body must be text",
		`[{"headers":[]}]`:                 "headers an object",
		`[{"headers":{"k":[]},"body":""}]`: `"k" must be text`,
	} {
		wantAnswer(t, r.post(body), 400, reason)
	}
	want(t, r.taken(), "")
}

func TestABlobIsOneEventWithItsBytesAsTheyCame(t *testing.T) {
	r := openRig(t, "format: blob, max_event_size: 1KiB").start()
	for _, body := range []string{"\ufeffa\r\nb\n", gzipped("a")} {
		want(t, r.post(body, "Content-Type: a/b"), "200")
		want(t, r.taken(), body+` Content-Type="a/b"`)
	}
	wantAnswer(t, r.post(strings.Repeat("x", 1025)), 413, "max_event_size")
	if refused := r.decoder.addBlob(new(event.Batch), &request{query: "a=%zz", upload: &budget.Upload{}}); refused == nil || refused.status != 400 {
		t.Errorf("a broken query gets %v", refused)
	}
}

func FuzzFlumesHeadersAreAllText(f *testing.F) {
	f.Add([]byte(`[{"more":1,"headers":{"n":1.50,"i":7,"b":true,"none":null},"body":1e3},{}]`))
	r := openRig(f, "format: flume")
	f.Fuzz(func(t *testing.T, body []byte) {
		b := new(event.Batch)
		if r.decoder.decode(t.Context(), b, &request{upload: &budget.Upload{Data: body}}) != nil {
			return
		}
		for i := range b.Len() {
			for name, v := range b.At(i).Fields() {
				if v.Kind() != event.KindString {
					t.Errorf("%s is %s", name, v.Kind())
				}
			}
		}
	})
}
