package delivery

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

// shouter adds a ! to each line, drops d, and fails b. It can also have outages, after its edits.
type shouter struct{ failures, outages int }

func (s *shouter) Process(_ context.Context, b *event.Batch) error {
	for i, line := range bodies(b) {
		e := b.At(i)
		e.SetBody([]byte(line + "!"))
		if line == "d" {
			e.Drop()
		} else if line == "b" && s.failures > 0 {
			s.failures--
			e.Fail(errBad)
		}
	}
	if s.outages--; s.outages >= 0 {
		return errOutage
	}
	return nil
}

func newStage(onError config.OnError, s *shouter) (*Stage, *event.Batch, *monitor.Monitor) {
	m := monitor.New(zerolog.Nop())
	stage := &Stage{Policy: Policy{OnError: onError, Part: m.Part(monitor.Bolt, "shout")}, Processor: s}
	return stage, fill(new(event.Batch), []string{"a", "b", "c", "d"}), m
}

func TestOnErrorDecidesWhatBecomesOfAFailedEvent(t *testing.T) {
	for onError, want := range map[config.OnError]struct {
		lines string
		counts
	}{
		config.Pass:       {"a!,b shout: bad event,c!", counts{in: 4, out: 3, failed: 1, dropped: 1}},
		config.Skip:       {"a!,c!", counts{in: 4, out: 2, failed: 1, dropped: 2}},
		config.Retry:      {"a!,b!,c!", counts{in: 4, out: 3, failed: 1, dropped: 1}},
		config.DeadLetter: {"a!,c!", counts{in: 4, out: 2, failed: 1, dropped: 1, deadLettered: 1}},
	} {
		for _, outages := range []int{0, 2} {
			t.Run(fmt.Sprint(onError, " after ", outages, " outages"), func(t *testing.T) {
				synctest.Test(t, func(t *testing.T) {
					stage, b, m := newStage(onError, &shouter{failures: 5, outages: outages})
					dead := newRig(t, 1<<20).start()
					stage.DeadLetters = dead.deadLetters()
					kt.Check(t, stage.Run(t.Context(), b))
					lines := bodies(b)
					for i := range lines {
						lines[i] = strings.TrimSpace(lines[i] + " " + b.At(i).Get(event.Field("_error")).String())
					}
					kt.SameLines(t, lines, strings.Split(want.lines, ","))
					hasCounted(t, stage.Part, want.counts)
					kt.SameLines(t, m.Troubles(), nil)
					if letters := dead.lines(); len(letters) != int(want.deadLettered) || len(letters) > 0 && !strings.Contains(letters[0], `"body":"b"`) {
						t.Errorf("got the letters %q", letters)
					}
				})
			})
		}
	}
}

func TestStopNamesTheBoltAndTheEvent(t *testing.T) {
	stage, b, _ := newStage(config.Stop, &shouter{failures: 1})
	const want = "bolt shout: the event at 1 in app.log has failed: bad event; stopping (on_error: stop)"
	if err := stage.Run(t.Context(), b); err == nil || err.Error() != want {
		t.Errorf("got %v", err)
	}
}

func TestAStageHoldsItsBatchThroughAnOutageOrUntilItsLetterIsDurable(t *testing.T) {
	for _, s := range []*shouter{{outages: 1 << 30}, {failures: 1}} {
		synctest.Test(t, func(t *testing.T) {
			stage, b, _ := newStage(config.DeadLetter, s)
			stage.DeadLetters = newRig(t, 1<<20).deadLetters() // whose sink never runs
			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			if err := stage.Run(ctx, b); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("got %v", err)
			}
			hasCounted(t, stage.Part, counts{in: 4})
		})
	}
}

type processorFunc func(context.Context, *event.Batch) error

func (f processorFunc) Process(ctx context.Context, b *event.Batch) error { return f(ctx, b) }

func TestAReplacedProcessorThatIsInAnOutageLeavesDeadLetters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		letters := newRig(t, 1<<20).start()
		stage := &Stage{
			Policy:    Policy{OnError: config.Pass, Part: letters.monitor.Part(monitor.Processor, "away"), DeadLetters: letters.deadLetters()},
			Processor: processorFunc(func(context.Context, *event.Batch) error { return errOutage }),
		}
		time.AfterFunc(time.Minute, stage.Replace)
		b := fill(new(event.Batch), kt.Lines(0, 3))
		kt.Check(t, stage.Run(t.Context(), b))
		letters.finish()
		hasCounted(t, stage.Part, counts{in: 3, failed: 3, deadLettered: 3})
		kt.SameLines(t, letters.monitor.Troubles(), nil)
	})
}

func TestTheTroubleOfAStageEndsWithItsBatchAndHasRecoveredOnlyIfThatGotThrough(t *testing.T) {
	for name, c := range map[string]struct {
		interrupt func(s *Stage, revoke func())
		recovered bool
	}{
		"the outage ends":          {func(*Stage, func()) {}, true},
		"the partition is revoked": {func(_ *Stage, revoke func()) { revoke() }, false},
		"the stage is replaced":    {func(s *Stage, _ func()) { s.Replace() }, false},
	} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				var log strings.Builder
				m := monitor.New(zerolog.New(&log))
				stage := &Stage{
					Policy:    Policy{Part: m.Part(monitor.Bolt, "away"), DeadLetters: &DeadLetters{Hold: func(*event.Batch) {}}},
					Processor: &shouter{outages: 1000},
				}
				ctx, revoke := context.WithCancel(t.Context())
				defer revoke()
				time.AfterFunc(time.Second, func() { c.interrupt(stage, revoke) })
				if err := stage.Run(ctx, fill(new(event.Batch), kt.Lines(0, 3))); !errors.Is(err, ctx.Err()) {
					t.Errorf("got %v", err)
				}
				kt.SameLines(t, m.Troubles(), nil)
				if !strings.Contains(log.String(), errOutage.Error()) || strings.Contains(log.String(), "recovered") != c.recovered {
					t.Errorf("the log is:\n%s", &log)
				}
			})
		})
	}
}

func TestWhatThereIsNoTimeToSetAsideAtAStopIsNotTakenForSaved(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		letters, r := newRig(t, 1<<20), newRig(t, 64<<20)
		letters.gate = make(chan struct{}, 1)
		letters.gate <- struct{}{}
		letters.start()
		r.DeadLetters = letters.deadLetters()
		for n := range 3 {
			b := fill(r.pool.Get(), kt.Lines(n*10_000, n*10_000+10_000))
			kt.Check(t, r.pool.Dispatch(t.Context(), Sender{Volatile: true}, b, []*Channel{r.Channel}, func() {}))
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := r.Salvage(ctx, r.Channel); err == nil || !strings.Contains(err.Error(), "20000 events") {
			t.Errorf("got %v, want the loss of 20000 events", err)
		}
		hasCounted(t, r.Part, counts{deadLettered: 10_000})
	})
}
