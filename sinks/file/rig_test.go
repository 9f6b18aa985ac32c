package file

import (
	"bytes"
	"compress/gzip"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
)

// rig is a sink whose relative paths start at dir.
type rig struct {
	component.Sink
	component.Reporter
	t   testing.TB
	dir string

	mu       sync.Mutex
	warnings []string
	troubles chan error
}

func configure(dir, settings string) (component.Configured, error) {
	text := "sources: {in: {type: none}}\nsinks: {out: {type: file, " + settings + "}}"
	file, err := config.Parse(filepath.Join(dir, "agent.yaml"), []byte(text), []component.Definition{
		Definition(), component.DefineSource[struct{}]("none", "", nil),
	})
	if err != nil {
		return component.Configured{}, err
	}
	return file.Agent.Sinks[0].Configured, nil
}

func newRig(t testing.TB, settings string) *rig { return newRigIn(t, t.TempDir(), settings) }

func newRigIn(t testing.TB, dir, settings string) *rig {
	t.Helper()
	r := &rig{t: t, dir: dir, troubles: make(chan error, 100)}
	configured, err := configure(dir, settings)
	must(t, err)
	r.Sink, err = component.Open[component.Sink](t.Context(), configured, component.Env{Report: r})
	must(t, err)
	t.Cleanup(func() { must(t, r.Close(context.Background())) })
	return r
}

func (r *rig) Trouble(_ string, err error) { r.troubles <- err }
func (r *rig) Recovered(string)            {}
func (r *rig) Warn(_ string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.warnings = append(r.warnings, err.Error())
}

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) deliver(b *event.Batch) error {
	wait, err := r.Send(r.t.Context(), b)
	if err != nil {
		return err
	}
	return wait(r.t.Context())
}

// deliverLater returns the outcome of a batch that is expected to meet trouble.
func (r *rig) deliverLater(b *event.Batch) <-chan error {
	done := make(chan error, 1)
	go func() { done <- r.deliver(b) }()
	return done
}

func (r *rig) write(first, last int) {
	r.t.Helper()
	must(r.t, r.deliver(batch(first, last)))
}

// files returns the names that match, in order.
func (r *rig) files(pattern string) []string {
	names, err := filepath.Glob(r.path(pattern))
	must(r.t, err)
	for i := range names {
		names[i] = strings.TrimPrefix(names[i], r.dir+"/")
	}
	return names
}

// read returns the text of the files that match.
func (r *rig) read(pattern string) string {
	r.t.Helper()
	var text []byte
	for _, name := range r.files(pattern) {
		data, err := os.ReadFile(r.path(name))
		must(r.t, err)
		data, err = inflate(filepath.Ext(name), data)
		must(r.t, err)
		text = append(text, data...)
	}
	return string(text)
}

func (r *rig) want(pattern, want string) {
	r.t.Helper()
	if got := r.read(pattern); got != want {
		r.t.Errorf("%s has %d bytes: %.200q, want %d: %.200q", pattern, len(got), got, len(want), want)
	}
}

var unzstd, _ = zstd.NewReader(nil)

func inflate(ending string, data []byte) ([]byte, error) {
	switch {
	case ending == ".zst":
		return unzstd.DecodeAll(data, nil)
	case ending == ".gz" && len(data) > 0:
		z, err := gzip.NewReader(bytes.NewReader(data))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(z)
	}
	return data, nil
}

func numbered(first, last int) string {
	var text []byte
	for n := first; n <= last; n++ {
		text = fmt.Appendf(text, "n=%d\n", n)
	}
	return string(text)
}

// batch returns numbered lines, whose field app takes the values in turn.
func batch(first, last int, apps ...string) *event.Batch {
	b := new(event.Batch)
	b.Begin("", "", time.Date(2026, 12, 31, 20, 0, 0, 0, time.UTC))
	for n := first; n <= last; n++ {
		e := b.Add(fmt.Appendf(nil, "n=%d", n), 0, 0)
		if len(apps) > 0 {
			e.SetField([]byte("app"), event.String(apps[(n-first)%len(apps)]))
		}
	}
	return b
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
