package flow

import (
	"context"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/rs/zerolog"
	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

// live is a graph with real workers and one task.
type live struct {
	*Task
	hurried atomic.Bool

	mu   sync.Mutex
	next int64
	got  []string // key and body
}

func (*live) CaughtUp() (time.Time, bool) { return time.Time{}, false }

func startLive(t interface {
	fataler
	Cleanup(func())
}, settings string, s *script) *live {
	l := &live{}
	ctx, stop := context.WithCancel(context.Background())
	c := configure(t, "max_pending: 1MiB\nbolts: {work: {type: work, from: in, "+settings+"}}\nsinks: {out: {type: none}}", map[string]*script{"work": s})
	g, err := New(ctx, c, Options{
		Monitor: monitor.New(zerolog.Nop()), Pool: new(delivery.Pool), DeadLetters: new(delivery.DeadLetters), Now: time.Now,
		Env:  func(*monitor.Part) component.Env { return component.Env{} },
		Fail: func(err error) { panic(err) }, Hurry: func() { l.hurried.Store(true) }, Finished: l.finished,
	})
	check(t, err)
	g.Start(ctx)
	l.Task = g.OpenSpout(ctx, "in", in(0), l)
	t.Cleanup(func() { stop(); l.Close(); g.Close() })
	return l
}

func (l *live) finished(u *Unit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, out := range u.Outputs {
		for i := range out.Batch.Len() {
			l.got = append(l.got, fmt.Sprintf("%s %s", out.Batch.At(i).Key(), out.Batch.At(i).Body()))
		}
	}
	l.next = u.Next
	u.Free()
}

func (l *live) offset() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.next
}

func TestParallelWorkersKeepEachKeyInOrder(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var mu sync.Mutex
		workerOf, atWork := map[string]int{}, map[string]bool{}
		pinned, faults := rapid.Bool().Draw(t, "pinned"), 0
		note := func(worker int, b *event.Batch, begins bool) {
			mu.Lock()
			defer mu.Unlock()
			for i := range b.Len() {
				key := string(b.At(i).Key())
				if was, known := workerOf[key]; known && was != worker && (pinned || atWork[key]) {
					faults++
				}
				workerOf[key], atWork[key] = worker, begins
			}
		}
		l := startLive(t, fmt.Sprintf("group_by: key, parallelism: %d", rapid.IntRange(1, 8).Draw(t, "workers")), &script{
			BoltDescription: component.BoltDescription{Pinned: pinned},
			process: func(worker int, b *event.Batch, t component.Task) error {
				note(worker, b, true)
				runtime.Gosched()
				note(worker, b, false)
				return passAll(worker, b, t)
			},
		})
		var sent []string
		for _, keys := range rapid.SliceOfN(rapid.SliceOfN(rapid.IntRange(0, 5), 1, 20), 1, 20).Draw(t, "batches") {
			from := len(sent)
			for _, key := range keys {
				sent = append(sent, fmt.Sprintf("%d %d", key, len(sent)))
			}
			check(t, l.Receive(records(in(0), int64(from), sent[from:]...), int64(len(sent))))
		}
		for l.offset() != int64(len(sent)) {
			runtime.Gosched()
		}
		byKey := func(a, b string) int { return int(a[0]) - int(b[0]) }
		slices.SortStableFunc(sent, byKey)
		if slices.SortStableFunc(l.got, byKey); !slices.Equal(l.got, sent) || faults > 0 {
			t.Fatalf("got %q, want %q; a key was with the wrong worker %d times", l.got, sent, faults)
		}
	})
}

func TestOneSlowKeyHoldsUpOnlyItselfAndTheOffset(t *testing.T) {
	release := make(chan struct{})
	var others atomic.Int64
	l := startLive(t, "group_by: key, parallelism: 2", &script{process: func(worker int, b *event.Batch, t component.Task) error {
		if string(b.At(0).Key()) == "slow" {
			<-release
		} else {
			others.Add(int64(b.Len()))
		}
		return passAll(worker, b, t)
	}})
	check(t, l.Receive(records(in(0), 0, "a 0"), 1))
	kafkatest.Eventually(t, "the first offset", func() bool { return l.offset() == 1 })

	const batches, keys = 1000, 50
	fed := make(chan error)
	go func() {
		var err error
		for n := int64(0); n < batches && err == nil; n++ {
			lines := []string{"slow x"}
			for key := range keys {
				lines = append(lines, strconv.Itoa(key)+" x")
			}
			err = l.Receive(records(in(0), 1+n*(keys+1), lines...), 1+(n+1)*(keys+1))
		}
		fed <- err
	}()
	kafkatest.Eventually(t, "the other keys, up to max_pending", func() bool { return l.hurried.Load() && others.Load() > 10*keys })
	if l.offset() != 1 || others.Load() > batches*keys/2 || len(l.graph.Working(0)) != 1 {
		t.Errorf("the offset is %d after %d other events, with %q at work", l.offset(), others.Load(), l.graph.Working(0))
	}
	close(release)
	check(t, <-fed)
	kafkatest.Eventually(t, "the end", func() bool { return l.offset() == 1+batches*(keys+1) && l.graph.Pending() == 0 })
}

func TestEachGroupingChoosesItsWorkers(t *testing.T) {
	for grouping, want := range map[string][]string{
		"grouping: shuffle": {"0", "1", "2"}, "grouping: global": {"0", "0", "0"}, "grouping: all": {"0", "0", "0", "1", "1", "1", "2", "2", "2"},
		"grouping: all, grouping_from: {in: global}": {"0", "0", "0"},
	} {
		r := simulate(t, 1, "bolts: {work: {type: work, from: in, parallelism: 3, "+grouping+"}}\nsinks: {out: {type: none}}", map[string]*script{
			"work": {process: func(worker int, b *event.Batch, t component.Task) error {
				for i := range b.Len() {
					t.Emit("", b.At(i)).SetBody([]byte(strconv.Itoa(worker)))
				}
				return nil
			}},
		})
		r.feed(0, "a", "b", "c")
		r.want("out", want...)
	}
}

func TestEveryWorkerGetsTicks(t *testing.T) {
	l := startLive(t, "parallelism: 3, tick: 10ms", &script{tick: func(t component.Task) error {
		t.Row("").SetKey(fmt.Appendf(nil, "%p", t))
		return nil
	}})
	kafkatest.Eventually(t, "ticks of three workers", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		return len(slices.Compact(slices.Sorted(slices.Values(l.got)))) == 3
	})
}
