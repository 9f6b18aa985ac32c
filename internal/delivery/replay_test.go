package delivery

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

// flaky is a pipelined sink whose calls fail by a script. It stores a batch when its Wait succeeds,
// and notes the engine's breaches of a sink's contract.
type flaky struct {
	*rig
	mu       sync.Mutex
	script   map[string][]bool // for each kind of call, whether the next ones fail
	open     bool
	running  map[string]bool
	breaches list[string]
}

// call takes a moment, so that calls can overlap, and returns the scripted outcome.
func (f *flaky) call(kind string) error {
	f.mu.Lock()
	closing := kind == "close"
	if f.running[kind] || f.open == (kind == "open") || closing && (f.running["send"] || f.running["wait"]) {
		f.breaches.add(fmt.Sprintf("%s, with the sink open: %v, and running: %v", kind, f.open, f.running))
	}
	f.running[kind] = true
	f.mu.Unlock()
	time.Sleep(time.Duration(len(kind)+int(kind[0])) * time.Microsecond)
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.running, kind)
	fails := false
	if script := f.script[kind]; len(script) > 0 {
		fails, f.script[kind] = script[0], script[1:]
	}
	if f.open = !closing && (f.open || !fails); fails {
		return errOutage
	}
	return nil
}

func (f *flaky) Send(_ context.Context, b *event.Batch) (component.Wait, error) {
	if err := f.call("send"); err != nil {
		return nil, err
	}
	return func(ctx context.Context) error {
		if err := f.call("wait"); err != nil {
			return err
		}
		return f.store(ctx, b)
	}, nil
}

func (f *flaky) Close(context.Context) error { return f.call("close") }

func TestEveryLineOutlastsRandomErrorsOfTheSink(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			r := newRig(t, rapid.Int64Range(1, 20000).Draw(t, "capacity"))
			if rapid.Bool().Draw(t, "sized") {
				r.Batch = config.Batch{
					MaxEvents: rapid.IntRange(0, 9).Draw(t, "max_events"),
					MaxBytes:  component.Size(rapid.IntRange(0, 100).Draw(t, "max_bytes")),
					MaxWait:   time.Duration(rapid.IntRange(0, 100).Draw(t, "max_wait")) * time.Millisecond,
				}
			}
			sink := &flaky{rig: r, script: map[string][]bool{}, running: map[string]bool{}}
			for _, kind := range []string{"open", "send", "wait", "close"} {
				sink.script[kind] = rapid.SliceOfN(rapid.Bool(), 0, 20).Draw(t, kind+" fails")
			}
			r.Open = func(context.Context) (component.Sink, error) { return sink, sink.call("open") }
			r.start()

			total := 0
			var want, confirmed list[string]
			for _, size := range rapid.SliceOfN(rapid.IntRange(0, 12), 1, 30).Draw(t, "batches") {
				from, to := total, total+size
				total = to
				want.add(fmt.Sprint(from, "-", to))
				kt.Check(t, r.pool.Dispatch(t.Context(), Sender{}, fill(r.pool.Get(), kt.Lines(from, to)), []*Channel{r.Channel}, func() {
					if confirmed.add(fmt.Sprint(from, "-", to)); len(r.lines()) < to {
						sink.breaches.add(fmt.Sprintf("line %d is confirmed and not stored", to-1))
					}
				}))
				time.Sleep(time.Duration(rapid.IntRange(0, 60).Draw(t, "pause")) * time.Millisecond)
			}
			r.finish()

			if breaches := sink.breaches.all(); len(breaches) > 0 || sink.open {
				t.Fatalf("breaches: %q; left open: %v", breaches, sink.open)
			}
			kt.SameLines(t, r.lines(), kt.Lines(0, total))
			kt.SameLines(t, confirmed.all(), want.all())
			hasCounted(t, r.Part, counts{in: int64(total), out: int64(total)})
			if r.Channel.Used() != 0 || slices.ContainsFunc(r.stored.all(), func(b []string) bool { return tooLarge(b, r.Batch) }) {
				t.Fatalf("%d bytes are left in the channel, and the batches were %q", r.Channel.Used(), r.stored.all())
			}
		})
	})
}

func tooLarge(lines []string, limits config.Batch) bool {
	return len(lines) > orNoLimit(limits.MaxEvents) || len(lines) > 1 && len(lines)*len(lines[0]) > orNoLimit(int(limits.MaxBytes))
}
