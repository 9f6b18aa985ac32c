package delivery

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestSkipDropsOnlyTheRejectedEvent(t *testing.T) {
	r := newRig(t, 1<<20)
	r.OnError, r.reject = config.Skip, isLine(1)
	r.start().put(0, 3)
	r.finish()
	kt.SameLines(t, r.lines(), slices.Delete(kt.Lines(0, 3), 1, 2))
	r.hasConfirmed("0-3")
	hasCounted(t, r.Part, counts{in: 3, out: 2, failed: 1, dropped: 1})
}

func TestStopConfirmsNothingFromTheRejectedEventOn(t *testing.T) {
	r := newRig(t, 1<<20)
	r.OnError, r.reject = config.Stop, isLine(3)
	r.put(0, 2)
	r.put(2, 4)
	r.put(4, 6)
	if err := <-r.start().ended; err == nil || !strings.Contains(err.Error(), "sink out: the event at 1 in app.log has failed: bad event") {
		t.Errorf("got %v", err)
	}
	r.hasConfirmed("0-2")
}

func TestRetrySendsOnlyTheRejectedEventAgain(t *testing.T) {
	r := newRig(t, 1<<20)
	var attempts atomic.Int32
	r.OnError, r.reject = config.Retry, func(line string) bool { return isLine(2)(line) && attempts.Add(1) < 3 }
	r.start().put(0, 3)
	r.finish()
	r.hasStored(2, 0, 1)
	kt.SameLines(t, r.lines(), kt.Lines(0, 3))
	r.hasConfirmed("0-3")
	hasCounted(t, r.Part, counts{in: 3, out: 3, failed: 1})
	kt.SameLines(t, r.monitor.Troubles(), nil)
}

func TestADeadLetterIsDurableBeforeItsBatchIsConfirmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, dead := newRig(t, 1<<20), newRig(t, 1<<20)
		r.OnError, r.reject, r.DeadLetters = config.DeadLetter, isLine(1), dead.deadLetters()
		dead.gate = make(chan struct{})
		dead.start()
		r.start().put(0, 3)
		synctest.Wait()
		r.hasConfirmed()
		close(dead.gate)
		r.finish()
		r.hasConfirmed("0-3")
		if letters := dead.lines(); len(letters) != 1 || !strings.Contains(letters[0], "line 000001") {
			t.Errorf("got the letters %q", letters)
		}
		hasCounted(t, r.Part, counts{in: 3, out: 2, failed: 1, deadLettered: 1})
	})
}

func TestARejectionOfNoEventIsAnErrorOfTheSink(t *testing.T) {
	for _, bogus := range []event.Failure{{Index: 3, Err: errBad}, {Index: -1, Err: errBad}, {Index: 0}} {
		synctest.Test(t, func(t *testing.T) {
			r := newRig(t, 1<<20)
			healthy := r.Open
			r.OnError, r.Open = config.Skip, func(context.Context) (component.Sink, error) {
				r.Open = healthy
				return component.SinkFunc(func(context.Context, *event.Batch) error { return component.Rejected{bogus} }), nil
			}
			r.start().put(0, 3)
			r.finish()
			kt.SameLines(t, r.lines(), kt.Lines(0, 3))
		})
	}
}

func TestWhatIsGivenUpIsNotConfirmed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1<<20)
		r.gate = make(chan struct{})
		ctx, cancel := context.WithCancel(t.Context())
		go func() { r.ended <- r.Run(ctx, ctx) }()
		r.put(0, 1)
		r.put(1, 2)
		r.put(2, 2)
		r.gate <- struct{}{}
		synctest.Wait()
		cancel()
		if err := <-r.ended; !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
		r.hasConfirmed("0-1")
	})
}

func TestASinkThatCannotOpenIsReportedAndNotAwaitedForNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1<<20)
		r.Open = func(context.Context) (component.Sink, error) { return nil, errOutage }
		r.start()
		synctest.Wait()
		kt.SameLines(t, r.monitor.Troubles(), []string{"sink out: outage; retrying until it works"})
		r.finish()
	})
}
