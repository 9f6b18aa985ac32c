package disk

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-io/millrace/event"
)

func TestFramesAreConfirmedInOrderAndBeforeTheyAreRead(t *testing.T) {
	t.Parallel()
	r := newRig(t, osFolder(t.TempDir()), Options{MaxSize: 1 << 20}, 0)
	var (
		confirmed atomic.Uint64
		order     []int // needs no lock, as the calls come from one goroutine
		sources   sync.WaitGroup
	)
	for source := range 4 {
		sources.Go(func() {
			for n := source * 1000; n < source*1000+300; n += 3 {
				if err := r.Append(r.ctx, "app", lines(n, n+2), nil, func(seq uint64) {
					order = append(order, n, n+1, n+2)
					if before := confirmed.Swap(seq); seq != before+3 {
						t.Errorf("sequence %d was confirmed after %d", seq, before)
					}
				}); err != nil {
					t.Error(err)
				}
			}
		})
	}
	go func() {
		sources.Wait()
		r.CloseWrite()
	}()
	var got []int
	for {
		var b event.Batch
		seq, err := r.Read(r.ctx, &b)
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil || seq > confirmed.Load() {
			t.Fatalf("read sequence %d with %d confirmed: %v", seq, confirmed.Load(), err)
		}
		got = append(got, numbers(t, &b)...)
	}
	if len(got) != 1200 || !slices.Equal(got, order) || r.part.Out.Events.Load() != 1200 {
		t.Errorf("read %v, and confirmed %v", got, order)
	}
}

func TestPositionsComeBackAboveASequence(t *testing.T) {
	t.Parallel()
	d := newFakeDisk(1)
	r := newRig(t, d.boot(), Options{}, 0)
	first := r.put(lines(1, 3), reaching(3))
	alone := []event.Position{{Key: "forgotten"}, {Key: "empty", Value: []byte{}}}
	if second := r.put(new(event.Batch), alone); first != 3 || second != 4 {
		t.Errorf("got the sequences %d and %d", first, second)
	}
	r.put(lines(4, 5), reaching(5))
	must(t, r.Close())

	var got [][]event.Position
	last, err := newRig(t, d.boot(), Options{}, 6).Positions(first, func(source string, positions []event.Position) {
		if got = append(got, positions); source != "app" {
			t.Errorf("got the source %q", source)
		}
	})
	if want := [][]event.Position{alone, reaching(5)}; err != nil || last != 6 || !reflect.DeepEqual(got, want) {
		t.Errorf("got %q up to %d and %v, want %q", got, last, err, want)
	}
}

func TestReadingResumesAboveDeliveredEvenWithinAFrame(t *testing.T) {
	t.Parallel()
	for _, delivered := range []int{0, 3, 5, 97, 100} {
		dir := t.TempDir()
		r := newRig(t, osFolder(dir), Options{}, 0)
		r.fill(1, 100)
		r.put(new(event.Batch), reaching(100))
		if waiting, err := Waiting(dir, uint64(delivered)); err != nil || int(waiting) != 100-delivered {
			t.Errorf("above %d, %d events wait: %v", delivered, waiting, err)
		}
		must(t, r.Close())
		r = newRig(t, osFolder(dir), Options{}, uint64(delivered))
		r.CloseWrite()
		r.wantRest(span(delivered+1, 100))
	}
}

func TestNumberingGoesOnAboveDelivered(t *testing.T) {
	t.Parallel()
	d := newFakeDisk(1)
	for _, delivered := range []uint64{1000, 2000} { // first with an empty folder, then with an outdated one
		r := newRig(t, d.boot(), Options{}, delivered)
		if seq := r.put(lines(1, 5), nil); seq != delivered+5 {
			t.Errorf("above %d, got the sequence %d", delivered, seq)
		}
		must(t, r.Close())
	}
	r := newRig(t, d.boot(), Options{}, 2000)
	r.CloseWrite()
	if r.wantRest(span(1, 5)); r.logged.String() != "" {
		t.Errorf("the gap was reported: %s", &r.logged)
	}
}

func TestDeliveredSegmentsAreDeleted(t *testing.T) {
	t.Parallel()
	dir := filepath.Join(t.TempDir(), "channels", "buffer")
	r := newRig(t, osFolder(dir), Options{}, 0)
	r.fill(1, 200)
	files, err := os.ReadDir(dir)
	must(t, err)
	var size int64
	for _, file := range files {
		info, err := file.Info()
		if must(t, err); info.Mode() != 0o600 {
			t.Errorf("%s has the mode %s", file.Name(), info.Mode())
		}
		size += info.Size()
	}
	eventually(t, "Used to match the files", func() bool { return r.Used() == size-r.limits.reserve })

	r.Release(100)
	eventually(t, "half to be deleted", func() bool { return r.Used() < size/2 })
	if waiting, err := Waiting(dir, 100); waiting != 100 || err != nil {
		t.Errorf("%d events wait: %v", waiting, err)
	}
	r.Release(200)
	must(t, r.Close())
	if files, err = os.ReadDir(dir); len(files) != 1 || r.Used() != 0 {
		t.Errorf("%v and %d bytes are left: %v", files, r.Used(), err)
	}
}

func TestTheStartReadsLittleOfALongLog(t *testing.T) {
	t.Parallel()
	d := newFakeDisk(1)
	r := newRig(t, d.boot(), Options{MaxSize: 256 << 10}, 0)
	r.fill(1, 1500)
	must(t, r.Close())
	d.bytesRead = 0
	r = newRig(t, d.boot(), Options{MaxSize: 256 << 10}, 700)
	if d.bytesRead > 3*r.limits.segment || r.Used() < 10*r.limits.segment {
		t.Errorf("read %d of %d bytes", d.bytesRead, r.Used())
	}
}

func TestANewerFormatIsRefused(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	must(t, os.WriteFile(filepath.Join(dir, "00000000000000000001-whatever.v2"), nil, 0o600))
	_, openErr := Open(Options{Dir: dir, MaxSize: 1 << 20}, 0)
	_, viewErr := Waiting(dir, 0)
	for _, err := range []error{openErr, viewErr} {
		if err == nil || !strings.Contains(err.Error(), "is in format 2, and this release reads format 1") {
			t.Errorf("got %v", err)
		}
	}
}

func TestReadEndsWithItsContextAndAppendWithTheLog(t *testing.T) {
	t.Parallel()
	r := newRig(t, newFakeDisk(1).boot(), Options{}, 0)
	ctx, cancel := context.WithCancel(r.ctx)
	go cancel()
	if _, err := r.Read(ctx, new(event.Batch)); !errors.Is(err, context.Canceled) {
		t.Errorf("Read returned %v", err)
	}
	r.CloseWrite()
	if r.Append(r.ctx, "app", lines(1, 1), nil, func(uint64) {}) == nil {
		t.Error("an append to a closed log succeeded")
	}
}
