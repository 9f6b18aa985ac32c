package shell

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

// live runs the bolt with a real worker, for which batches queue as they never do in a simulation.
type live struct {
	*flow.Task
	t    *testing.T
	sent int64

	mu      sync.Mutex
	offset  int64
	batches [][]string // as the child has emitted them
}

func (*live) CaughtUp() (time.Time, bool) { return time.Time{}, false }

func startLive(t *testing.T, dir string) *live {
	file, err := configure(dir, puppet(t, "batch")+", tick: 20ms, parallelism: 1")
	kafkatest.Check(t, err)
	l := &live{t: t}
	ctx, stop := context.WithCancel(t.Context())
	g, err := flow.New(ctx, file.Topology, flow.Options{
		Monitor: monitor.New(zerolog.Nop()), Pool: new(delivery.Pool), DeadLetters: new(delivery.DeadLetters), Now: time.Now,
		Env:  func(p *monitor.Part) component.Env { return component.Env{Name: p.Name, Log: p.Log, Report: p} },
		Fail: func(err error) { t.Error(err) }, Hurry: func() {}, Finished: l.finished,
	})
	t.Cleanup(stop)
	kafkatest.Check(t, err)
	g.Start(ctx)
	l.Task = g.OpenSpout(ctx, "in", partition, l)
	t.Cleanup(func() { l.Close(); g.Close() })
	return l
}

func (l *live) finished(u *flow.Unit) {
	l.mu.Lock()
	defer l.mu.Unlock()
	defer u.Free()
	for _, out := range u.Outputs {
		for i := range out.Batch.Len() {
			var row struct{ V []string }
			if err := json.Unmarshal(out.Batch.At(i).Body(), &row); err != nil {
				l.t.Error(err)
			}
			l.batches = append(l.batches, row.V)
		}
	}
	if u.Task != nil {
		l.offset = u.Next
	}
}

func (l *live) feed(lines ...string) {
	b := new(event.Batch)
	for _, line := range lines {
		b.Add([]byte(line), l.sent, l.sent+1)
		l.sent++
	}
	kafkatest.Check(l.t, l.Receive(b, l.sent))
}

// settle returns what had been emitted when the last offset was reached.
func (l *live) settle() (batches [][]string) {
	kafkatest.Eventually(l.t, "the last offset", func() bool {
		l.mu.Lock()
		defer l.mu.Unlock()
		batches = l.batches
		return l.offset == l.sent
	})
	return batches
}

func TestABatchingChildGetsItsWholeBacklogInOnePeriod(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	l, gate, backlog := startLive(t, dir), filepath.Join(dir, "waiting"), kafkatest.Lines(0, 2000)
	l.feed("a", "b")
	l.settle()
	l.feed("wait")
	kafkatest.Eventually(t, "the child to wait", func() bool { _, err := os.Stat(gate); return err == nil })
	for lines := range slices.Chunk(backlog, 50) {
		l.feed(lines...)
	}
	kafkatest.Check(t, os.Remove(gate))
	if got := l.settle(); !slices.EqualFunc(got, [][]string{{"a", "b"}, {"wait"}, backlog}, slices.Equal) {
		t.Errorf("it has emitted %d batches: %.500s", len(got), fmt.Sprint(got))
	}
}
