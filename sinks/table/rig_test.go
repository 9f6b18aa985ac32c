package table

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/parquet-go/parquet-go"
	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
)

// rig is a folder with a table in out, and the reporter of the sinks that write it.
type rig struct {
	component.Reporter
	t   testing.TB
	dir string

	mu   sync.Mutex
	told []string
}

func newRig(t testing.TB) *rig { return &rig{t: t, dir: t.TempDir()} }

func (r *rig) path(name string) string { return filepath.Join(r.dir, name) }

func (r *rig) Trouble(_ string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.told = append(r.told, err.Error())
}

func (r *rig) Recovered(string)            {}
func (r *rig) Warn(kind string, err error) { r.Trouble(kind, err) }
func (r *rig) Lost(kind string, err error) { r.Trouble(kind, err) }

// Write takes the log.
func (r *rig) Write(line []byte) (int, error) {
	r.Trouble("", errors.New(string(line)))
	return len(line), nil
}

func (r *rig) awaitReport(text string) {
	r.t.Helper()
	eventually(r.t, "a report of "+text, func() bool {
		r.mu.Lock()
		defer r.mu.Unlock()
		return slices.ContainsFunc(r.told, func(told string) bool { return strings.Contains(told, text) })
	})
}

func (r *rig) configure(settings string) (*Settings, error) {
	if !strings.Contains(settings, "path:") {
		settings = "path: out, " + settings
	}
	text := "sources: {in: {type: none}}\nsinks: {out: {type: table, " + settings + "}}"
	file, err := config.Parse(r.path("agent.yaml"), []byte(text), []component.Definition{
		Definition(), component.DefineSource[struct{}]("none", "", nil),
	})
	if err != nil {
		return nil, err
	}
	return file.Agent.Sinks[0].Settings.(*Settings), nil
}

func (r *rig) tryOpen(settings string, env component.Env) (component.Sink, error) {
	s, err := r.configure(settings)
	must(r.t, err)
	env.Name, env.Report, env.Log = "out", r, zerolog.New(r)
	sink, err := open(r.t.Context(), s, env)
	if err == nil {
		r.t.Cleanup(func() { _ = sink.Close(context.Background()) }) // the test may have closed it
	}
	return sink, err
}

func (r *rig) open(settings string, env component.Env) component.Sink {
	r.t.Helper()
	sink, err := r.tryOpen(settings, env)
	must(r.t, err)
	return sink
}

func (r *rig) agentEnv() component.Env { return component.Env{DataDir: r.path("data")} }

func (r *rig) agent(settings string) *spooler { return r.open(settings, r.agentEnv()).(*spooler) }
func (r *rig) runner(settings string) *relay  { return r.open(settings, component.Env{}).(*relay) }

func (r *rig) deliver(sink component.Sink, b *event.Batch) error {
	wait, err := sink.Send(r.t.Context(), b)
	if err != nil || wait == nil {
		return err
	}
	return wait(r.t.Context())
}

// numbered returns events whose n goes from first to end-1, and whose part is that modulo parts.
func numbered(first, end, parts int64) *event.Batch {
	b := new(event.Batch)
	for n := first; n < end; n++ {
		e := b.Add([]byte("a line of some length, like those that logs have"), n, n+1)
		e.SetField([]byte("n"), event.Int(n))
		e.SetField([]byte("part"), event.Int(n%parts))
	}
	return b
}

// files returns the n of each row, by the file's name in the table.
func (r *rig) files() map[string][]int64 {
	r.t.Helper()
	files := map[string][]int64{}
	err := fs.WalkDir(os.DirFS(r.path("out")), ".", func(name string, entry fs.DirEntry, err error) error {
		switch {
		case name == "_millrace":
			return fs.SkipDir
		case err != nil || entry.IsDir():
			return err
		}
		rows, err := parquet.ReadFile[struct {
			N int64 `parquet:"n,optional"`
		}](r.path("out/" + name))
		files[name] = nil
		for _, row := range rows {
			files[name] = append(files[name], row.N)
		}
		return err
	})
	if !errors.Is(err, fs.ErrNotExist) {
		must(r.t, err)
	}
	return files
}

func (r *rig) rows() (all []int64) {
	for _, rows := range r.files() {
		all = append(all, rows...)
	}
	slices.Sort(all)
	return all
}

// wantRows checks that the table has each of 0 to end-1 once.
func (r *rig) wantRows(end int64) {
	r.t.Helper()
	rows := r.rows()
	for i, n := range rows {
		if n != int64(i) {
			r.t.Fatalf("row %d is %d: one is missing, or there twice", i, n)
		}
	}
	if int64(len(rows)) != end {
		r.t.Fatalf("the table has %d rows, want %d", len(rows), end)
	}
}

func (r *rig) awaitRows(end int64) {
	r.t.Helper()
	eventually(r.t, "the rows", func() bool { return int64(len(r.rows())) >= end })
	r.wantRows(end)
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantError(t testing.TB, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("the error is %v, want one with %q", err, text)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}
