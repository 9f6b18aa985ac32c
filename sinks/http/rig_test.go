package http

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
)

type request struct {
	*http.Request
	body string
	at   time.Time
}

// rig is a server, and a sink in whose settings SERVER is its address.
type rig struct {
	component.Reporter
	t      testing.TB
	server *httptest.Server
	sink   component.Sink

	mu       sync.Mutex
	requests []request
	troubles []string
	troubled bool
}

// answerer is told the request's number, from 1. One that writes nothing answers 200.
type answerer func(w http.ResponseWriter, r request, n int)

func configure(settings string) (component.Configured, error) {
	text := "sources: {in: {type: none}}\nsinks: {out: {type: http, " + settings + "}}"
	file, err := config.Parse("agent.yaml", []byte(text), []component.Definition{Definition(), component.DefineSource[struct{}]("none", "", nil)})
	if err != nil {
		return component.Configured{}, err
	}
	return file.Agent.Sinks[0].Configured, nil
}

func newServer(t testing.TB, answer answerer) *rig {
	r := &rig{t: t}
	r.server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		body, _ := io.ReadAll(req.Body)
		got := request{req, string(body), time.Now()}
		r.mu.Lock()
		r.requests = append(r.requests, got)
		n := len(r.requests)
		r.mu.Unlock()
		if answer != nil {
			answer(w, got, n)
		}
	}))
	t.Cleanup(r.server.Close)
	return r
}

func newRig(t testing.TB, settings string, answer answerer) *rig {
	r := newServer(t, answer)
	r.server.Start()
	return r.open(settings)
}

func (r *rig) open(settings string) *rig {
	r.t.Helper()
	configured, err := configure(strings.ReplaceAll(settings, "SERVER", r.server.Listener.Addr().String()))
	must(r.t, err)
	r.sink, err = component.Open[component.Sink](r.t.Context(), configured, component.Env{Report: r})
	must(r.t, err)
	r.t.Cleanup(func() { must(r.t, r.sink.Close(r.t.Context())) })
	return r
}

func (r *rig) Trouble(_ string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.troubles, r.troubled = append(r.troubles, err.Error()), true
}

func (r *rig) Recovered(string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.troubled = false
}

func (r *rig) hasTrouble() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.troubled
}

func (r *rig) send(b *event.Batch) error {
	_, err := r.sink.Send(r.t.Context(), b)
	return err
}

func (r *rig) received() []request {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.requests
}

// batch returns events with these bodies, each of which is also the field v.
func batch(bodies ...string) *event.Batch {
	b := new(event.Batch)
	b.Begin("", "", time.Unix(0, 0))
	for _, body := range bodies {
		b.Add([]byte(body), 0, 0).SetField([]byte("v"), event.String(body))
	}
	return b
}

func numbered(first, last int) (lines []string) {
	for n := first; n <= last; n++ {
		lines = append(lines, fmt.Sprintf("n=%03d", n))
	}
	return lines
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func want[T comparable](t testing.TB, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("got %v, want %v", got, want)
	}
}

func wantText(t testing.TB, got any, part string) {
	t.Helper()
	if !strings.Contains(fmt.Sprint(got), part) {
		t.Errorf("got %v, want %q in it", got, part)
	}
}
