package delivery

import (
	"context"
	"fmt"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

// ledger is a Transactor and its Checkpoints. It outlives the outlets that use it, as Kafka and a data folder do.
type ledger struct {
	// fails says whether a step fails. The steps that end in "answer" have taken effect by then.
	fails  func(step string) bool
	reject func(line string) bool

	open, visible []string
	broken        bool // there has been an error since the last Recover
	sizes         []int
	committed     int64

	numbers, prepared     int64
	position, preparedFor int
}

func (l *ledger) step(name string) error {
	if l.fails != nil && l.fails(name) {
		l.broken = true
		return errOutage
	}
	return nil
}

func (l *ledger) Recover(context.Context) (int64, error) {
	if err := l.step("recover"); err != nil {
		return 0, err
	}
	l.open, l.broken = nil, false
	return l.committed, l.step("recover's answer")
}

func (l *ledger) Send(_ context.Context, b *event.Batch) (component.Wait, error) {
	if l.broken {
		panic("Send after an error, without Recover")
	}
	if err := l.step("send"); err != nil {
		return nil, err
	}
	return func(context.Context) error {
		var rejected component.Rejected
		for i, line := range bodies(b) {
			if l.reject != nil && l.reject(line) {
				rejected = append(rejected, event.Failure{Index: i, Err: errBad})
			} else {
				l.open = append(l.open, line)
			}
		}
		if err := l.step("wait's answer"); err != nil || rejected == nil {
			return err
		}
		return rejected
	}, nil
}

func (l *ledger) Commit(_ context.Context, checkpoint int64) error {
	if l.broken || checkpoint != l.prepared {
		panic("Commit after an error, or of a checkpoint that is not prepared")
	}
	if err := l.step("commit"); err != nil {
		return err
	}
	l.visible, l.sizes, l.open, l.committed = append(l.visible, l.open...), append(l.sizes, len(l.open)), nil, checkpoint
	return l.step("commit's answer")
}

func (l *ledger) Close(context.Context) error { return nil }

func (l *ledger) Prepare(reached map[string][]event.Position) (int64, error) {
	if err := l.step("prepare"); err != nil {
		return 0, err
	}
	l.numbers++
	l.prepared = l.numbers
	l.preparedFor, _ = strconv.Atoi(string(reached["app"][len(reached["app"])-1].Value))
	return l.prepared, l.step("prepare's answer")
}

func (l *ledger) Settle(committed int64) (bool, error) {
	if committed != l.prepared {
		l.prepared = 0
	}
	return l.prepared != 0, nil
}

func (l *ledger) Confirm() { l.position, l.prepared = max(l.position, l.preparedFor), 0 }

func (l *ledger) rig(t kt.T, capacity int64) *rig {
	r := newRig(t, capacity)
	r.OnError, r.Checkpoints, r.CommitEvery = config.Skip, l, time.Second
	r.Open = func(context.Context) (component.Sink, error) { return l, l.step("open") }
	return r
}

// feed dispatches some lines with the position after them.
func (r *rig) feed(ctx context.Context, from, to int, confirm func()) error {
	b := fill(r.pool.Get(), kt.Lines(from, to))
	b.AddPosition(event.Position{Key: "app.log", Value: []byte(strconv.Itoa(to))})
	return r.pool.Dispatch(ctx, Sender{Name: "app"}, b, []*Channel{r.Channel}, confirm)
}

func TestTransactionsThatFailAndCrashAtAnyStepDeliverEachLineOnce(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		faults := rapid.SliceOfN(rapid.SampledFrom([]string{"", "", "", "", "", "error", "error", "crash"}), 0, 200).Draw(t, "faults")
		sizes := rapid.SliceOfN(rapid.IntRange(0, 5), 1, 30).Draw(t, "sizes")
		capacity := rapid.SampledFrom([]int64{1, 4 << 10, 1 << 20}).Draw(t, "capacity")
		pause := rapid.SampledFrom([]time.Duration{0, 300 * time.Millisecond, time.Minute}).Draw(t, "pause")
		l := &ledger{reject: isLine(3)}
		rapid.SyncTest(t, func(t *rapid.T) {
			for crashed := true; crashed; {
				ctx, crash := context.WithCancel(t.Context())
				l.fails = func(string) bool {
					fault := ""
					if len(faults) > 0 && ctx.Err() == nil {
						fault, faults = faults[0], faults[1:]
					}
					if fault == "crash" {
						crash()
					}
					return fault != "" || ctx.Err() != nil
				}
				l.live(ctx, l.rig(t, capacity), sizes, pause)
				crashed = ctx.Err() != nil
				crash()
			}
		})
		total := 0
		for _, size := range sizes {
			total += size
		}
		kt.SameLines(t, l.visible, slices.DeleteFunc(kt.Lines(0, total), l.reject))
		if l.position != total {
			t.Fatalf("the position is %d of %d", l.position, total)
		}
	})
}

// live is one process: its source goes on from the committed position, in batches of these sizes.
func (l *ledger) live(ctx context.Context, r *rig, sizes []int, pause time.Duration) {
	start := l.position
	if l.prepared != 0 && l.prepared == l.committed {
		start = l.preparedFor
	}
	wasVisible := len(l.visible)
	go func() { r.ended <- r.Run(ctx, ctx) }()
	from := 0
	for _, size := range sizes {
		to := from + size
		confirm := func() {
			if l.position = to; len(l.visible) < len(slices.DeleteFunc(kt.Lines(0, to), l.reject)) {
				panic(fmt.Sprintf("line %d is confirmed before its commit", to))
			}
		}
		if from >= start && r.feed(ctx, from, to, confirm) != nil {
			break
		}
		from = to
		time.Sleep(pause)
	}
	r.Channel.Close()
	if err := <-r.ended; ctx.Err() == nil {
		kt.Check(r.t, err)
		if out := r.Part.Out.Events.Load(); out != int64(len(l.visible)-wasVisible) {
			r.t.Fatalf("counted %d events, and committed %d", out, len(l.visible)-wasVisible)
		}
	}
}

func TestATransactionEndsAtItsIntervalAndNeverEmpty(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := new(ledger)
		r := l.rig(t, 1<<20).start()
		for n := range 5 {
			kt.Check(t, r.feed(t.Context(), n, n+1, func() {}))
			time.Sleep(400 * time.Millisecond)
		}
		time.Sleep(time.Hour)
		kt.Check(t, r.feed(t.Context(), 5, 5, func() { r.confirmed.add("positions alone") }))
		r.finish()
		r.hasConfirmed("positions alone")
		if !slices.Equal(l.sizes, []int{3, 2}) {
			t.Errorf("got transactions of %v lines", l.sizes)
		}
	})
}

func TestTransactionsShrinkUntilTheyFitTheirTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := new(ledger)
		l.fails = func(step string) bool { return step == "commit" && len(l.open) > 3 }
		r := l.rig(t, 1<<20)
		for n := range 40 {
			kt.Check(t, r.feed(t.Context(), n, n+1, func() {}))
		}
		r.start().finish()
		kt.SameLines(t, l.visible, kt.Lines(0, 40))
	})
}

func TestTransactionsOnASlowLinkDoNotOutlastTheirTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const batches, lines, timeout = 200, 2000, 10 * time.Second
		l, expired := new(ledger), 0
		l.fails = func(step string) bool {
			if step != "commit" {
				return false
			}
			took := time.Duration(len(l.open)/lines) * 400 * time.Millisecond
			if time.Sleep(took); took > timeout {
				expired++
			}
			return took > timeout
		}
		r := l.rig(t, 32<<20).start()
		for n := range batches {
			kt.Check(t, r.feed(t.Context(), n*lines, (n+1)*lines, func() {}))
		}
		r.finish()
		if kt.SameLines(t, l.visible, kt.Lines(0, batches*lines)); expired > 0 {
			t.Errorf("%d transactions have expired", expired)
		}
	})
}

func TestTroubleEndsWithACommitThatTurnsOutToHaveLanded(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		l := &ledger{fails: func(step string) bool { return step == "commit's answer" }}
		r := l.rig(t, 1<<20).start()
		kt.Check(t, r.feed(t.Context(), 0, 10, func() {}))
		time.Sleep(time.Minute)
		if troubles := r.monitor.Troubles(); len(troubles) > 0 {
			t.Errorf("still in trouble: %v", troubles)
		}
		r.finish()
		kt.SameLines(t, l.visible, kt.Lines(0, 10))
	})
}
