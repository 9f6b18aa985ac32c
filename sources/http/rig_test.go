package http

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
)

// rig is a running source, and the engine behind it.
type rig struct {
	component.Intake
	*source
	t    testing.TB
	stop func() error

	// With held, confirmations go there. With room, each Send first waits for it.
	held    chan func()
	room    chan error
	sends   atomic.Int32
	flushes atomic.Int32

	mu     sync.Mutex
	events []string
}

type quiet struct{ component.Reporter }

func (quiet) Warn(string, error)    {}
func (quiet) Trouble(string, error) {}
func (quiet) Recovered(string)      {}

func configure(settings string) (component.Configured, error) {
	text := "sources: {in: {type: http, listen: '127.0.0.1:0', " + settings + "}}\nsinks: {out: {type: none}}"
	file, err := config.Parse("agent.yaml", []byte(text), []component.Definition{Definition(), component.DefineSink[struct{}]("none", "", nil)})
	if err != nil {
		return component.Configured{}, err
	}
	return file.Agent.Sources[0].Configured, nil
}

func openRig(t testing.TB, settings string) *rig {
	t.Helper()
	configured, err := configure(settings)
	must(t, err)
	s, err := component.Open[component.Source](t.Context(), configured, component.Env{Report: quiet{}})
	must(t, err)
	r := &rig{source: s.(*source), t: t}
	t.Cleanup(func() { _ = r.listener.Close() })
	return r
}

func (r *rig) start() *rig {
	ctx, cancel := context.WithCancel(r.t.Context())
	done := make(chan error)
	go func() { done <- r.Run(ctx, r) }()
	r.stop = sync.OnceValue(func() error { cancel(); return <-done })
	r.t.Cleanup(func() { _ = r.stop() })
	return r
}

func (r *rig) NewBatch() *event.Batch { return new(event.Batch) }
func (r *rig) Flush()                 { r.flushes.Add(1) }

func (r *rig) Send(_ context.Context, b *event.Batch, confirmed func()) error {
	r.sends.Add(1)
	if r.room != nil {
		if err := <-r.room; err != nil {
			return err
		}
	}
	r.mu.Lock()
	for i := range b.Len() {
		r.events = append(r.events, show(b.At(i)))
	}
	r.mu.Unlock()
	if r.held != nil {
		r.held <- confirmed
	} else {
		confirmed()
	}
	return nil
}

// show gives the body and the fields, without the usual peer.
func show(e event.Event) string {
	text := string(e.Body())
	if e.Parsed() {
		text = "parsed " + text
	}
	for name, v := range e.Fields() {
		text += fmt.Sprintf(" %s=%s", name, v.AppendJSON(nil))
	}
	return strings.Replace(text, ` peer="127.0.0.1"`, "", 1)
}

// taken returns the events since the last call.
func (r *rig) taken() string {
	r.mu.Lock()
	defer r.mu.Unlock()
	text := strings.Join(r.events, "|")
	r.events = nil
	return text
}

// post returns the status and the reason. Headers are written "Name: value".
func (r *rig) post(body string, headers ...string) string {
	return r.ask(http.MethodPost, strings.NewReader(body), headers...)
}

func (r *rig) ask(method string, body io.Reader, headers ...string) string {
	req, _ := http.NewRequestWithContext(r.t.Context(), method, "http://"+r.listener.Addr().String()+"/any/path", body)
	for _, h := range headers {
		if name, value, found := strings.Cut(h, ": "); found {
			req.Header.Set(name, value)
		}
	}
	resp, err := http.DefaultClient.Do(req)
	if err != nil {
		return err.Error()
	}
	defer func() { _ = resp.Body.Close() }()
	reason, _ := io.ReadAll(resp.Body)
	return strings.TrimSpace(fmt.Sprint(resp.StatusCode, " ", string(reason)))
}

func (r *rig) postLater(body string) <-chan string {
	answer := make(chan string, 1)
	go func() { answer <- r.post(body) }()
	return answer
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

func wantAnswer(t testing.TB, got string, status int, reason string) {
	t.Helper()
	if !strings.HasPrefix(got, fmt.Sprint(status)) || !strings.Contains(got, reason) {
		t.Errorf("got %s, want %d with %q", got, status, reason)
	}
}
