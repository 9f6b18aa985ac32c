package file

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"
	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
)

// tester is what testing.T and rapid.T have in common.
type tester interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// A rig is a folder, and a source that reads it. start and the steps after it drive the source from the
// test's goroutine, so that it looks exactly when the test says; run lets it go by itself.
type rig struct {
	*intake
	t        tester
	dir      string
	settings Settings
	once     bool
	tune     func(*source)
	source   *source
	written  []string // by lines
}

func newRig(t tester, patterns ...string) *rig {
	dir, err := os.MkdirTemp("", "file")
	r := &rig{intake: newIntake(), t: t, tune: func(*source) {}}
	r.must(err)
	r.dir, err = filepath.EvalSymlinks(dir)
	r.must(err)
	t.Cleanup(func() {
		r.stop()
		r.must(os.RemoveAll(dir))
	})
	r.settings.MaxEventSize = 64 << 10
	for _, pattern := range patterns {
		r.settings.Paths = append(r.settings.Paths, r.dir+"/"+pattern)
	}
	return r
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatalf("%v", err)
	}
}

func (r *rig) newSource() *source {
	s := newSource(&r.settings, component.Env{Host: "host", Once: r.once, Log: zerolog.Nop(), Report: r.intake})
	s.timing = timing{scan: 20 * time.Millisecond, rescan: time.Millisecond, idle: time.Hour, deleted: time.Hour}
	r.tune(s)
	return s
}

// start starts a source from the confirmed positions, and takes it through its first scan.
func (r *rig) start() {
	r.stop()
	s := r.newSource()
	s.ctx, s.in, s.watcher = r.t.Context(), r.intake, newWatcher(&s.env.Log, false)
	r.must(s.load(r.Saved()))
	s.scan()
	r.source = s
	r.must(r.Send(s.ctx, s.withPositions(&delivery{batch: r.NewBatch()}).batch, nil))
}

func (r *rig) stop() {
	if r.source != nil {
		r.source.descriptors.closeAll()
		r.source = nil
	}
}

// read sends up to n batches without a scan, and returns how many there were.
func (r *rig) read(n int) (sent int) {
	for idle := 0; sent < n; {
		if d := r.source.next(); d != nil {
			r.must(r.Send(r.source.ctx, d.batch, d.confirmed))
			sent, idle = sent+1, 0
		} else if len(r.source.queue) == 0 {
			break
		} else if idle++; idle > 10000 {
			r.t.Fatalf("the source spins without sending")
		}
	}
	return sent
}

// catchUp scans and reads until the source has nothing left to do.
func (r *rig) catchUp() {
	for range 50 {
		r.source.scan()
		r.source.queueReminded(time.Now())
		r.read(math.MaxInt)
		if r.source.putAwayDelivered(); !r.source.scanWanted && len(r.source.notes) == 0 {
			return
		}
	}
	r.t.Fatalf("the source scans without end")
}

// restart starts a source, and lets it catch up.
func (r *rig) restart() {
	r.start()
	r.catchUp()
}

// run runs a source until the returned function is called.
func (r *rig) run() (stop func()) {
	r.stop()
	ctx, cancel := context.WithCancel(r.t.Context())
	s, done := r.newSource(), make(chan struct{})
	var err error
	go func() {
		defer close(done)
		err = s.Run(ctx, r.intake)
	}()
	stop = func() {
		cancel()
		if <-done; !errors.Is(err, context.Canceled) {
			r.t.Fatalf("Run returned %v", err)
		}
	}
	r.t.Cleanup(stop)
	r.eventually("the first scan", func() bool { return r.positions[originKey] != nil })
	return stop
}

// runOnce runs a source as --once does.
func (r *rig) runOnce() error {
	r.stop()
	r.once = true
	ctx, cancel := context.WithTimeout(r.t.Context(), 30*time.Second)
	defer cancel()
	return r.newSource().Run(ctx, r.intake)
}

// eventually waits for a condition, which may read the intake's fields.
func (r *rig) eventually(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !locked(r.intake, holds); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("waited in vain for %s; %d lines were delivered", what, len(r.bodies()))
		}
	}
}

// awaitAll waits for as many lines as were written, and checks them.
func (r *rig) awaitAll() {
	r.t.Helper()
	r.eventually("all lines", func() bool { return len(r.delivered) >= len(r.written) })
	r.expectAll()
}

// expectAll checks that all lines were delivered, once and in order, and that no loss was reported.
func (r *rig) expectAll() {
	r.t.Helper()
	r.expect(r.written...)
	r.expectReports(&r.losses)
}

func (r *rig) expect(want ...string) {
	r.t.Helper()
	if got := r.bodies(); !slices.Equal(got, want) {
		i := 0
		for i < min(len(got), len(want)) && got[i] == want[i] {
			i++
		}
		r.t.Fatalf("got %d lines, want %d; from index %d on, got %.20q, want %.20q", len(got), len(want), i, got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
	}
}

// expectReports checks that there is one report for each of the texts, which contains it.
func (r *rig) expectReports(reports *[]string, texts ...string) {
	r.t.Helper()
	if got := locked(r.intake, func() []string { return *reports }); !slices.EqualFunc(got, texts, strings.Contains) {
		r.t.Fatalf("got the reports %q, want %q", got, texts)
	}
}

// lines returns the next n numbered lines, of 100 bytes each. They do not compress to nothing.
func (r *rig) lines(n int) string {
	var text strings.Builder
	for range n {
		number := len(r.written)
		line := fmt.Sprintf("%06d %092x", number, uint64(number)*0x9e3779b97f4a7c15)
		r.written = append(r.written, line)
		text.WriteString(line + "\n")
	}
	return text.String()
}

// path returns a name's path, and makes its folder.
func (r *rig) path(name string) string {
	path := filepath.Join(r.dir, name)
	r.must(os.MkdirAll(filepath.Dir(path), 0o755))
	return path
}

func (r *rig) open(name string, flag int) *os.File {
	f, err := os.OpenFile(r.path(name), os.O_WRONLY|os.O_CREATE|flag, 0o644)
	r.must(err)
	return f
}

func (r *rig) append(name, text string) {
	f := r.open(name, os.O_APPEND)
	_, err := f.WriteString(text)
	r.must(errors.Join(err, f.Close()))
}

func (r *rig) write(name string, lines int) { r.append(name, r.lines(lines)) }
func (r *rig) rename(from, to string)       { r.must(os.Rename(r.path(from), r.path(to))) }
func (r *rig) remove(name string)           { r.must(os.Remove(r.path(name))) }
func (r *rig) truncate(name string)         { r.must(os.Truncate(r.path(name), 0)) }
func (r *rig) copy(from, to string)         { r.append(to, r.text(from)) }

func (r *rig) text(name string) string {
	text, err := os.ReadFile(r.path(name))
	r.must(err)
	return string(text)
}

func (r *rig) status(name string) status {
	info, err := os.Stat(r.path(name))
	r.must(err)
	return statusOf(info)
}

func (r *rig) date(name string, modified time.Time) {
	r.must(os.Chtimes(r.path(name), modified, modified))
}

// awaitTick waits for the file system's clock.
// Only their times order generations that begin alike or have lost their names.
func (r *rig) awaitTick() {
	for now := time.Now(); ; time.Sleep(200 * time.Microsecond) {
		r.append("clock/probe", "")
		created := r.status("clock/probe").time()
		if r.remove("clock/probe"); created.After(now) {
			return
		}
	}
}

// link points a link at a target in one step.
func (r *rig) link(name, target string) {
	r.must(os.Symlink(r.path(target), r.path("new-link")))
	r.rename("new-link", name)
}

// compress does as gzip and zstd do, by the new name's ending.
func (r *rig) compress(from, to string) {
	r.append(to, r.packed(r.text(from), to))
	r.date(to, r.status(from).time())
	r.remove(from)
}

// packed flushes now and then, so that a part of the result can be unpacked.
func (r *rig) packed(text, name string) string {
	var packed bytes.Buffer
	var w interface {
		io.WriteCloser
		Flush() error
	}
	var err error
	if strings.HasSuffix(name, ".zst") {
		w, err = zstd.NewWriter(&packed, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<15))
	} else {
		w, err = gzip.NewWriterLevel(&packed, gzip.StatelessCompression)
	}
	r.must(err)
	for part := range slices.Chunk([]byte(text), 3000) {
		_, err := w.Write(part)
		r.must(errors.Join(err, w.Flush()))
	}
	r.must(w.Close())
	return packed.String()
}
