package disk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/monitor"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// patience bounds every wait, and is far more than any needs.
const patience = 30 * time.Second

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting for %s", what)
		}
	}
}

type logText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *logText) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *logText) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}

// rig is a log of numbered lines, scaled down so that a few hundred of them fill it.
type rig struct {
	*Log
	t       *testing.T
	ctx     context.Context
	monitor *monitor.Monitor
	part    *monitor.Part
	logged  logText
}

const smallCap = 64 << 10

func tryRig(t *testing.T, f folder, o Options, delivered uint64) (_ *rig, err error) {
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	t.Cleanup(cancel)
	r := &rig{t: t, ctx: ctx}
	r.monitor = monitor.New(zerolog.New(&r.logged))
	r.part = r.monitor.Part(monitor.Sink, "buffer")
	if o.Part = r.part; o.MaxSize == 0 {
		o.MaxSize = smallCap
	}
	lim := limitsFor(o.MaxSize)
	lim.poll, lim.grace, lim.queue, lim.reserve = time.Millisecond, patience, 16<<10, min(lim.reserve, 16<<10)
	if r.Log, err = open(f, o, lim, delivered); err == nil {
		t.Cleanup(r.abandon)
	}
	return r, err
}

func newRig(t *testing.T, f folder, o Options, delivered uint64) *rig {
	t.Helper()
	r, err := tryRig(t, f, o, delivered)
	must(t, err)
	return r
}

// abandon ends the log without waiting for a disk that may be failing.
func (r *rig) abandon() {
	r.confirming.Lock()
	r.mu.Lock()
	r.ended = true
	r.mu.Unlock()
	r.confirming.Unlock()
	_ = r.Close()
}

// line is a number and 100 bytes that do not compress.
func line(n int) []byte {
	text, random := fmt.Appendf(nil, "%06d ", n), rand.NewPCG(uint64(n), 0)
	for range 100 {
		text = append(text, byte(random.Uint64()))
	}
	return text
}

func lines(first, last int) *event.Batch {
	b := new(event.Batch)
	b.Begin("log", "stream", time.Now())
	for n := first; n <= last; n++ {
		b.Add(line(n), int64(n), int64(n+1))
	}
	return b
}

func reaching(last int) []event.Position {
	return []event.Position{{Key: "file", Value: []byte(strconv.Itoa(last))}}
}

// put appends a batch, and waits until it is durable.
func (r *rig) put(b *event.Batch, positions []event.Position) (seq uint64) {
	r.t.Helper()
	durable := make(chan uint64, 1)
	must(r.t, r.Append(r.ctx, "app", b, positions, func(seq uint64) { durable <- seq }))
	select {
	case seq = <-durable:
	case <-r.ctx.Done():
		r.t.Fatal("an append has not become durable")
	}
	return seq
}

// fill puts the lines in frames of five.
func (r *rig) fill(first, last int) {
	r.t.Helper()
	for n := first; n <= last; n += 5 {
		r.put(lines(n, min(n+4, last)), reaching(min(n+4, last)))
	}
}

// feed appends the lines in the background, and then calls CloseWrite.
func (r *rig) feed(first, last int) {
	var done sync.WaitGroup
	r.t.Cleanup(done.Wait)
	done.Go(func() {
		defer r.CloseWrite()
		for n := first; n <= last; n += 5 {
			if err := r.Append(r.ctx, "app", lines(n, min(n+4, last)), nil, func(uint64) {}); err != nil {
				r.t.Error(err)
				return
			}
		}
	})
}

func numbers(t *testing.T, b *event.Batch) (ns []int) {
	for i := range b.Len() {
		n := int(b.At(i).Origin().Start)
		if !slices.Equal(b.At(i).Body(), line(n)) {
			t.Errorf("line %d has become %q", n, b.At(i).Body())
		}
		ns = append(ns, n)
	}
	return ns
}

// drain reads and releases up to the end.
func (r *rig) drain() (got []int) {
	r.t.Helper()
	for {
		var b event.Batch
		seq, err := r.Read(r.ctx, &b)
		if errors.Is(err, io.EOF) {
			return got
		}
		must(r.t, err)
		got = append(got, numbers(r.t, &b)...)
		r.Release(seq)
	}
}

// wantRest checks all that is left to read once appending has ended.
func (r *rig) wantRest(want []int) {
	r.t.Helper()
	if got := r.drain(); !slices.Equal(got, want) {
		r.t.Fatalf("got the lines %v, want %v; the log:\n%s", got, want, &r.logged)
	}
}

func (r *rig) awaitTrouble(text string) {
	r.t.Helper()
	eventually(r.t, "the trouble "+text, func() bool { return strings.Contains(strings.Join(r.monitor.Troubles(), "\n"), text) })
}

func (r *rig) awaitRecovery() {
	r.t.Helper()
	eventually(r.t, "the end of all troubles", func() bool { return len(r.monitor.Troubles()) == 0 })
}

func span(first, last int) (ns []int) {
	for n := first; n <= last; n++ {
		ns = append(ns, n)
	}
	return ns
}
