package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"go.uber.org/goleak"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

// Most tests run under synctest, so their sleeps and the engine's take no real time.
func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

var (
	errBad    = errors.New("bad event")
	errOutage = errors.New("outage")
)

// list is a slice that goroutines share.
type list[T any] struct {
	mu    sync.Mutex
	items []T
}

func (l *list[T]) add(items ...T) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.items = append(l.items, items...)
}

func (l *list[T]) all() []T {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Clone(l.items)
}

// rig is a source, a channel and an outlet. Its sink stores every batch unless Open is replaced.
type rig struct {
	*Outlet
	t       kt.T
	monitor *monitor.Monitor
	pool    Pool
	ended   chan error

	gate   chan struct{}     // unless nil, each batch waits for it
	reject func(string) bool // unless nil, names the lines to reject

	stored    list[[]string]
	confirmed list[string] // each batch as from-to
}

func newRig(t kt.T, capacity int64) *rig {
	r := &rig{t: t, monitor: monitor.New(zerolog.Nop()), ended: make(chan error, 1)}
	r.Outlet = &Outlet{
		Policy: Policy{OnError: config.Stop, Part: r.monitor.Part(monitor.Sink, "out")}, Channel: NewChannel(capacity),
		Open: func(context.Context) (component.Sink, error) { return component.SinkFunc(r.store), nil },
	}
	return r
}

func (r *rig) store(ctx context.Context, b *event.Batch) error {
	if b.Len() == 0 {
		panic("a sink was sent an empty batch")
	}
	if r.gate != nil {
		select {
		case <-r.gate:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	var taken []string
	var rejected component.Rejected
	for i, line := range bodies(b) {
		if r.reject != nil && r.reject(line) {
			rejected = append(rejected, event.Failure{Index: i, Err: errBad})
		} else {
			taken = append(taken, line)
		}
	}
	if r.stored.add(taken); rejected != nil {
		return rejected
	}
	return nil
}

func (r *rig) start() *rig {
	ctx := r.t.Context()
	go func() { r.ended <- r.Run(ctx, ctx) }()
	return r
}

func (r *rig) tryPut(ctx context.Context, from, to int, more ...*Channel) error {
	b := fill(r.pool.Get(), kt.Lines(from, to))
	return r.pool.Dispatch(ctx, Sender{}, b, append(more, r.Channel), func() { r.confirmed.add(fmt.Sprint(from, "-", to)) })
}

func (r *rig) put(from, to int, more ...*Channel) {
	r.t.Helper()
	kt.Check(r.t, r.tryPut(r.t.Context(), from, to, more...))
}

func (r *rig) finish() {
	r.t.Helper()
	r.Channel.Close()
	kt.Check(r.t, <-r.ended)
}

func (r *rig) lines() []string { return slices.Concat(r.stored.all()...) }

func (r *rig) hasConfirmed(batches ...string) {
	r.t.Helper()
	kt.SameLines(r.t, r.confirmed.all(), batches)
}

func (r *rig) hasStored(sizes ...int) {
	r.t.Helper()
	var got []int
	for _, batch := range r.stored.all() {
		got = append(got, len(batch))
	}
	if !slices.Equal(got, sizes) {
		r.t.Fatalf("the sink got batches of %v, want %v", got, sizes)
	}
}

// deadLetters returns dead letters that go to the rig's sink.
func (r *rig) deadLetters() *DeadLetters { return &DeadLetters{Place: "a test", Channel: r.Channel} }

func fill(b *event.Batch, lines []string) *event.Batch {
	b.Begin("app.log", "generation 1", time.Now())
	for i, line := range lines {
		b.Add([]byte(line), int64(i), int64(i+1))
	}
	return b
}

func bodies(b *event.Batch) []string {
	var lines []string
	for i := range b.Len() {
		lines = append(lines, string(b.At(i).Body()))
	}
	return lines
}

func isLine(n int) func(string) bool {
	return func(line string) bool { return line == kt.Lines(n, n+1)[0] }
}

type counts struct{ in, out, failed, dropped, deadLettered int64 }

func hasCounted(t kt.T, p *monitor.Part, want counts) {
	t.Helper()
	got := counts{p.In.Events.Load(), p.Out.Events.Load(), p.Failed.Load(), p.Dropped.Events.Load(), p.DeadLettered.Events.Load()}
	if got != want {
		t.Fatalf("counted %+v, want %+v", got, want)
	}
}
