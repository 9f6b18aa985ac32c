package monitor

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/status"
)

func TestQuantilesAreWithinABucketOfTheTruth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := New(zerolog.Nop())
		m.SetOutline(status.Report{}, true)
		part, b, start := m.Part(Sink, "out"), new(event.Batch), time.Now().Round(0) // ages are by the wall clock, so took is too
		ages := rapid.SliceOfN(rapid.Int64Range(1000, 5e7), 1, 200).Draw(t, "ages")
		for _, age := range ages {
			b.Add(nil, 0, 0).SetTime(start.Add(-time.Duration(age) * time.Millisecond))
		}
		part.Latency.Observe(part.StampTimes(nil, b))
		h, took := part.Latency.histogram(true), float64(time.Since(start).Milliseconds()+2)
		slices.Sort(ages)
		if most := float64(ages[len(ages)-1]); h.Total() != int64(len(ages)) || h.MaxMillis < most || h.MaxMillis > most+took {
			t.Fatalf("%+v for %v", h, ages)
		}
		for _, q := range []float64{0.5, 0.99} {
			truth := float64(ages[int(math.Ceil(q*float64(len(ages))))-1])
			if got := h.Quantile(q); got < truth/1.8 || got > (truth+took)*1.8 || got > h.MaxMillis {
				t.Fatalf("quantile %v is %v, not about %v", q, got, truth)
			}
		}
		if next := part.Latency.histogram(true); next.MaxMillis != 0 || next.Since(h).Total() != 0 {
			t.Fatalf("the next report has %+v", next)
		}
	})
}

func TestCountingABatchAllocatesNothing(t *testing.T) {
	m := New(zerolog.Nop())
	m.SetOutline(status.Report{}, true)
	part, b := m.Part(Sink, "out"), lineBatch(1000, 100)
	if n := testing.AllocsPerRun(10, func() { part.In.AddBatch(b); part.Confirmed(b) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func lineBatch(events, size int) *event.Batch {
	b := new(event.Batch)
	for i := range events {
		b.Add(fmt.Appendf(nil, "%0*d", size, i), 0, 0)
	}
	return b
}

func TestATapTakesItsAllowanceFromAllOverTheBatch(t *testing.T) {
	for _, c := range []struct{ size, want int }{{4, 10}, {4 * tapUnit, 2}} {
		tap := &tap{samples: make(chan *event.Batch, tapBacklog)}
		tap.allowance.Store(10 * perEvent)
		b := lineBatch(100, c.size)
		tap.sample(b)
		tap.sample(b)
		if sample := <-tap.samples; sample.Len() != c.want || len(tap.samples) > 0 || !bytes.HasSuffix(sample.At(1).Body()[:c.size-1], []byte("01")) {
			t.Errorf("with events of %d bytes, it took %d and %d more samples", c.size, sample.Len(), len(tap.samples))
		}
	}
}

func TestATapThatIsNotReadHoldsNothingUp(t *testing.T) {
	tap, b := &tap{samples: make(chan *event.Batch, tapBacklog)}, lineBatch(1, 1)
	tap.allowance.Store(1000 * perEvent)
	for range 1000 {
		tap.sample(b)
	}
	if len(tap.samples) != tapBacklog {
		t.Errorf("it holds %d samples", len(tap.samples))
	}
}

func TestOnlyFourTapsAreOpenAtOnce(t *testing.T) {
	m := New(zerolog.Nop())
	part := m.Part(Source, "app")
	server := httptest.NewServer(m.Handler(Access{Loopback: true, Tap: true}))
	defer server.Close()
	open := func() (int, io.ReadCloser) {
		answer, err := http.Get(server.URL + "/tap?component=app&raw&input=false")
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { _ = answer.Body.Close() })
		return answer.StatusCode, answer.Body
	}
	var bodies []io.ReadCloser
	for _, want := range []int{200, 200, 200, 200, 429} {
		code, body := open()
		if bodies = append(bodies, body); code != want {
			t.Errorf("tap %d got %d", len(bodies), code)
		}
	}
	part.Out.AddBatch(lineBatch(1, 3))
	for _, body := range bodies[:maxTaps] {
		if line, err := bufio.NewReader(body).ReadString('\n'); line != "000\n" {
			t.Errorf("got %q, %v", line, err)
		}
		_ = body.Close()
	}
	if server.Close(); part.Out.taps.Load() != nil {
		t.Error("a tap has stayed")
	}
}

func TestAReasonEndsWhereItWouldQuoteTheEvent(t *testing.T) {
	b := new(event.Batch)
	b.Add([]byte("password=hunter2 x"), 0, 0)
	for reason, want := range map[string]string{"invalid: int(password=hunter2 x)": "invalid: int(…", "not JSON at byte 1": "not JSON at byte 1"} {
		if got := Discreet(b, event.Failure{Err: errors.New(reason)}); got != want {
			t.Errorf("got %q, not %q", got, want)
		}
	}
}

func TestALossOfAPartWithNoNodeIsDescribed(t *testing.T) {
	m := New(zerolog.Nop())
	m.Part(Group, "stats").Lost("retention", errors.New("gone"))
	if r := m.Report(); r.Losses != 1 {
		t.Errorf("%+v", r)
	}
}

func TestWhoMaySeeWhat(t *testing.T) {
	token := func() (string, error) { return "sesame", nil }
	all := func(a Access) Access { a.Tap, a.Profiles = true, true; return a }
	paths := []string{"/healthz", "/metrics", "/status", "/tap?component=none", "/debug/pprof/heap"}
	for name, c := range map[string]struct {
		access              Access
		host, authorization string
		want                []int
	}{
		"loopback":              {all(Access{Loopback: true}), "127.0.0.1:9310", "", []int{200, 200, 200, 404, 200}},
		"loopback, IPv6":        {all(Access{Loopback: true}), "[::1]:9310", "", []int{200, 200, 200, 404, 200}},
		"loopback, other name":  {all(Access{Loopback: true}), "page.test:9310", "", []int{200, 200, 200, 403, 403}},
		"switched off":          {Access{Loopback: true}, "localhost", "", []int{200, 200, 200, 403, 403}},
		"open with no token":    {all(Access{}), "127.0.0.1:9310", "", []int{200, 200, 200, 403, 403}},
		"token not given":       {all(Access{Token: token}), "host.test", "", []int{200, 401, 401, 401, 401}},
		"wrong token":           {all(Access{Token: token, Loopback: true}), "localhost", "Bearer sesam", []int{200, 401, 401, 401, 401}},
		"token":                 {all(Access{Token: token}), "host.test", "bearer sesame", []int{200, 200, 200, 404, 200}},
		"token as the password": {all(Access{Token: token}), "host.test", "Basic eDpzZXNhbWU=", []int{200, 200, 200, 404, 200}},
	} {
		handler := New(zerolog.Nop()).Handler(c.access)
		for i, path := range paths {
			request, answer := httptest.NewRequest(http.MethodGet, path, nil), httptest.NewRecorder()
			request.Host = c.host
			request.Header.Set("Authorization", c.authorization)
			if handler.ServeHTTP(answer, request); answer.Code != c.want[i] {
				t.Errorf("%s: %s got %d, not %d: %s", name, path, answer.Code, c.want[i], answer.Body)
			}
		}
	}
}
