package throttle_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/throttle"
)

// A rig runs on the clock of a synctest bubble, which moves only while everything waits.
type rig struct {
	component.Reporter
	t        *testing.T
	p        component.Processor
	warnings int
}

func (r *rig) Warn(string, error) { r.warnings++ }

func with(t *testing.T, settings string, test func(*rig)) {
	configured, err := processortest.Configure(throttle.Definition(), settings)
	if err != nil {
		t.Fatal(err)
	}
	synctest.Test(t, func(t *testing.T) {
		r := &rig{t: t}
		if r.p, err = component.Open[component.Processor](t.Context(), configured, component.Env{Report: r}); err != nil {
			t.Fatal(err)
		}
		test(r)
	})
}

// keyed returns an event for each word, with its first byte as the field a and the rest as b.
func keyed(words string) *event.Batch {
	b := processortest.Lines(strings.Fields(words)...)
	for i := range b.Len() {
		e := b.At(i)
		e.SetField([]byte("a"), event.Bytes(e.Body()[:1]))
		e.SetField([]byte("b"), event.Bytes(e.Body()[1:]))
	}
	return b
}

func (r *rig) want(words, left string, after time.Duration) {
	r.t.Helper()
	b, start := keyed(words), time.Now()
	err := processortest.Run(r.t, r.p, b)
	if got, took := strings.Join(processortest.Bodies(b), " "), time.Since(start); err != nil || got != left || took.Round(time.Microsecond) != after {
		r.t.Errorf("%.50s left %.50q after %s, %v; want %.50q after %s", words, got, took, err, left, after)
	}
}

func TestByDefaultEventsAreHeldBackAndNoneIsLost(t *testing.T) {
	with(t, `rate: 2`, func(r *rig) {
		r.want("1 2", "1 2", 0)
		r.want("3 4 5", "3 4 5", 1500*time.Millisecond)
		r.want("6", "6", 500*time.Millisecond)
		time.Sleep(time.Hour)
		r.want("7 8 9", "7 8 9", 500*time.Millisecond)
	})
}

func TestABatchWaitsForItsBusiestKey(t *testing.T) {
	with(t, `rate: 1, per: 1m, by: a`, func(r *rig) {
		r.want("x y z", "x y z", 0)
		r.want("x y x", "x y x", 2*time.Minute)
	})
}

func TestDroppedEventsUseUpNothing(t *testing.T) {
	with(t, `rate: 1, burst: 2, by: [a, b], excess: drop`, func(r *rig) {
		r.want("xy xy xy xy yx xx xy yx yx", "xy xy yx xx yx", 0)
		time.Sleep(time.Second)
		r.want("xy xy", "xy", 0)
	})
}

func TestEachLineCanHaveARateOfItsOwn(t *testing.T) {
	for _, by := range []string{"body", "message"} {
		with(t, `rate: 1, excess: drop, by: `+by, func(r *rig) { r.want("x y x z y", "x y z", 0) })
	}
}

func TestWaitingEndsWithTheContext(t *testing.T) {
	with(t, `rate: 1, per: 24h`, func(r *rig) {
		ctx, cancel := context.WithTimeout(r.t.Context(), time.Second)
		defer cancel()
		start := time.Now()
		if err := r.p.Process(ctx, keyed("1 2")); !errors.Is(err, context.DeadlineExceeded) || time.Since(start) != time.Second {
			r.t.Errorf("got %v after %s", err, time.Since(start))
		}
	})
}

func TestKeysPastTheCapShareOneRateUntilThereIsRoom(t *testing.T) {
	many := make([]string, 100_000)
	for i := range many {
		many[i] = fmt.Sprint("k", i)
	}
	all := strings.Join(many, " ")
	with(t, `rate: 1, by: b, excess: drop`, func(r *rig) {
		r.want(all, all, 0)
		r.want("kx ky k0 kz", "kx", 0)
		time.Sleep(time.Second)
		r.want("kx ky k0 kz ky", "kx ky k0 kz", 0)
		if r.warnings != 1 {
			r.t.Errorf("got %d warnings", r.warnings)
		}
	})
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	processortest.Refuses(t, throttle.Definition(), map[string]string{
		``: `missing setting "rate"`, `rate: 0`: "rate", `rate: 1, per: 0s`: "per", `rate: 1, burst: 0`: "burst", `rate: 1, excess: keep`: "drop",
		`rate: 1, by: '%{user}'`: "the name alone", `rate: 1, by: '{{ user }}'`: "the name alone",
	})
}

func TestFieldUseIsTheKey(t *testing.T) {
	if use := processortest.FieldUse(t, throttle.Definition(), `rate: 1, by: [a.b, c]`); !slices.Equal(use.Reads, []string{"a", "c"}) {
		t.Errorf("got %+v", use)
	}
}

func TestThrottlingAllocatesNothing(t *testing.T) {
	processortest.AllocatesNothing(t, processortest.Open(t, throttle.Definition(), `rate: 1000, by: a`), keyed("x y z"))
}

func BenchmarkThrottle(b *testing.B) {
	processortest.Benchmark(b, processortest.Open(b, throttle.Definition(), `rate: 1000, by: a, excess: drop`), keyed(strings.Repeat("w x y z ", 250)))
}
