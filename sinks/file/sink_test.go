package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/sample"
)

func TestEventsGoToTheFilesThatTheirFieldsAndTimesName(t *testing.T) {
	r := newRig(t, "path: '100%%/%{app}/%Y%m%d.log', timezone: Asia/Shanghai")
	must(t, r.deliver(batch(1, 4, "a", "b")))
	r.want("100%/a/20270101.log", "n=1\nn=3\n")
	r.want("100%/b/20270101.log", "n=2\nn=4\n")
}

func TestJSONIsAppendedToWhatIsThere(t *testing.T) {
	r := newRig(t, "path: out.log, encoding: json")
	must(t, os.WriteFile(r.path("out.log"), []byte("old\n"), 0o600))
	r.write(1, 1)
	r.want("out.log", "old\n"+`{"time":"2026-12-31T20:00:00Z","message":"n=1"}`+"\n")
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	for settings, want := range map[string]string{
		"path: a.gz, compression: zstd":     "the path ends with .gz",
		"path: a.zst, compression: none":    "the path ends with .zst",
		"path: '/%{app}/a'":                 "start the path with a folder",
		"path: a, timezone: Japan":          "the path has no date",
		"path: /":                           "no file or folder can have",
		"path: " + strings.Repeat("a", 240): "more than 230 bytes",
	} {
		if _, err := configure(t.TempDir(), settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", settings, err, want)
		}
	}
}

func TestAValueNeverLeadsOutsideTheFolder(t *testing.T) {
	r := newRig(t, "path: 'out/%{app}/log'")
	must(t, os.Mkdir(r.path("outside"), 0o700))
	must(t, os.Symlink("../outside", r.path("out/relative")))
	must(t, os.Symlink(r.path("outside"), r.path("out/absolute")))
	must(t, os.Symlink("loop", r.path("out/loop")))
	must(t, os.WriteFile(r.path("out/file"), nil, 0o600))
	for _, name := range []string{"out/folder/log", "out/pipe", "out/link"} {
		must(t, os.MkdirAll(r.path(name), 0o700))
	}
	must(t, syscall.Mkfifo(r.path("out/pipe/log"), 0o600))
	must(t, os.Symlink("../../outside/log", r.path("out/link/log")))

	bad := []string{"relative", "..", "absolute", ".", "", "loop", "file", "folder", "pipe", "link", strings.Repeat("x", 231)}
	b := batch(1, len(bad)+3, append(bad, "../outside", "a\x00\nb", "good")...)
	b.Add([]byte("has no field"), 0, 0)
	rejected, _ := errors.AsType[component.Rejected](r.deliver(b))
	var got []int
	for _, f := range rejected {
		got = append(got, f.Index)
	}
	if want := []int{0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 14}; !slices.Equal(got, want) {
		t.Errorf("the events %v are rejected, want %v", got, want)
	}
	r.want("out/.._outside/log", "n=12\n")
	r.want("out/a__b/log", "n=13\n")
	r.want("out/good/log", "n=14\n")
	if all := slices.Concat(r.files("*"), r.files("outside/*")); !slices.Equal(all, []string{"out", "outside"}) {
		t.Errorf("there are %q", all)
	}
}

func FuzzAValueStaysInOneName(f *testing.F) {
	for _, seed := range []string{"app", "..", "../x", "/etc/x", "a\x00", ""} {
		f.Add(seed)
	}
	configured, err := configure("/folder", "path: '%{app}/%{app}'")
	must(f, err)
	names, err := newNamer(configured.Settings.(*Settings))
	must(f, err)
	f.Fuzz(func(t *testing.T, value string) {
		text, err := names.append(nil, batch(1, 1, value).At(0))
		must(t, err)
		name := string(text)
		if checkName(name) == nil && (!filepath.IsLocal(name) || filepath.Clean(name) != name || strings.Count(name, "/") != 1 || strings.Contains(name, "\x00")) {
			t.Fatalf("%q is allowed", name)
		}
	})
}

func TestABlockedFixedPathIsTroubleAndRejectsNothing(t *testing.T) {
	r := newRig(t, "path: '%Y.log'")
	must(t, os.Mkdir(r.path("2026.log"), 0o700))
	done := r.deliverLater(batch(1, 3))
	if err := <-r.troubles; !strings.Contains(err.Error(), "is a directory") {
		t.Error(err)
	}
	must(t, os.Remove(r.path("2026.log")))
	must(t, <-done)
	r.want("2026.log", numbered(1, 3))
}

func TestLinesFollowTheNameWhenAFileOrItsFolderIsMovedOrDeleted(t *testing.T) {
	for _, name := range []string{"log", "log.gz"} {
		r := newRig(t, "path: out/"+name)
		for i, disturb := range []func() error{
			func() error { return nil },
			func() error { return os.Rename(r.path("out/"+name), r.path("rotated")) },
			func() error { return os.Truncate(r.path("out/"+name), 0) },
			func() error { return os.Remove(r.path("out/" + name)) },
			func() error { return os.Rename(r.path("out"), r.path("moved")) },
			func() error { return os.RemoveAll(r.path("out")) },
		} {
			must(t, disturb())
			r.write(i, i)
			r.want("out/"+name, numbered(i, i))
		}
	}
}

func TestAWriteIntoAFileThatHasJustBeenMovedIsTakenBack(t *testing.T) {
	r := newRig(t, "path: log")
	r.write(1, 2)
	f, err := acquire(t.Context(), r.dir, "log", 0)
	must(t, err)
	defer f.release()
	must(t, os.Rename(r.path("log"), r.path("log.1")))
	if err := f.append([]byte("n=3\n")); !errors.Is(err, errMoved) {
		t.Errorf("got %v", err)
	}
	r.want("log.1", numbered(1, 2))
}

func TestTwoSinksCanShareAndRollOneFile(t *testing.T) {
	dir := t.TempDir()
	var writers sync.WaitGroup
	var r *rig
	for _, first := range []int{1000, 2000} {
		r = newRigIn(t, dir, "path: log.gz, roll_size: 1KiB")
		own := r
		writers.Go(func() {
			for n := first; n < first+1000; n += 20 {
				if err := own.deliver(batch(n, n+19)); err != nil {
					t.Error(err)
				}
			}
		})
	}
	writers.Wait()
	if got := slices.Sorted(strings.Lines(r.read("log*"))); strings.Join(got, "") != numbered(1000, 2999) {
		t.Errorf("got %d lines, want each of 2000 once", len(got))
	}
}

func TestBatchesThatWaitTogetherAreWrittenTogether(t *testing.T) {
	r := newRig(t, "path: log")
	var waits []component.Wait
	for n := 1; n <= 3; n++ {
		wait, err := r.Send(t.Context(), batch(n, n))
		must(t, err)
		waits = append(waits, wait)
	}
	for _, wait := range waits {
		must(t, wait(t.Context()))
		r.want("log", numbered(1, 3))
	}
}

func TestOneBusyFileAmongManyDoesNotMakeEveryBufferLarge(t *testing.T) {
	r, b := newRig(t, "path: '%{app}'"), accessLog(30, 30)
	const busy = 1 << 20
	b.Add(make([]byte, busy), 0, 0).SetField([]byte("app"), event.String("busy"))
	for range 20 {
		wait, err := r.Send(t.Context(), b)
		must(t, err)
		held := 0
		for _, l := range r.Sink.(*sink).filling.files {
			held += cap(l.text)
		}
		if held > 4*busy {
			t.Fatalf("%d bytes are held for %d", held, b.BodyBytes())
		}
		must(t, wait(t.Context()))
	}
}

func TestASinkWhoseWriteHangsCanBeGivenUp(t *testing.T) {
	r := newRig(t, "path: log.gz")
	ctx, giveUp := context.WithCancel(t.Context())
	r.Sink.(*sink).writer.codec.compress = func([]byte, []byte) []byte {
		giveUp()
		select {}
	}
	wait, err := r.Send(ctx, batch(1, 1))
	must(t, err)
	if err := wait(ctx); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func accessLog(lines, apps int) *event.Batch {
	b := new(event.Batch)
	log := sample.NewAccessLog(1, time.Now(), time.Millisecond)
	for i := range lines {
		line := log.Append(nil)
		b.Add(line[:len(line)-1], 0, 0).SetField([]byte("app"), event.String(fmt.Sprint(i%apps)))
	}
	return b
}

func TestALineCostsNoAllocation(t *testing.T) {
	r, b := newRig(t, "path: '%{app}/%Y%m%d.log'"), accessLog(5000, 2)
	if n := testing.AllocsPerRun(5, func() { must(t, r.deliver(b)) }); n > 500 {
		t.Errorf("%d lines cost %v allocations", b.Len(), n)
	}
}

// BenchmarkSink has 4 MiB in flight, as on a memory channel.
func BenchmarkSink(b *testing.B) {
	for _, path := range []string{"log", "log.gz", "log.zst", "%{app}-%Y%m%d.log"} {
		b.Run(path, func(b *testing.B) {
			r, lines := newRig(b, "path: '"+path+"'"), accessLog(1000, 50)
			waits := make([]component.Wait, 16)
			for b.Loop() {
				for i := range waits {
					waits[i], _ = r.Send(b.Context(), lines)
				}
				for _, wait := range waits {
					must(b, wait(b.Context()))
				}
			}
			b.ReportMetric(float64(b.N*len(waits)*lines.Len())/b.Elapsed().Seconds(), "lines/s")
		})
	}
}
