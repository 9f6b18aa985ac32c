package reorder

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/processors/internal/bolttest"
)

// take returns the field n of what has gone on, with a ! if it is marked.
func take(r *bolttest.Rig) (got []string) {
	for i, b := 0, r.Simulation.Outputs["out"]; b != nil && i < b.Len(); i++ {
		got = append(got, label(b.At(i).Get(event.Field("n")).String(), b.At(i).Get(event.Field("_late")).Bool()))
	}
	r.Take("out")
	return got
}

func label(name string, late bool) string {
	if late {
		return name + "!"
	}
	return name
}

func want(t *testing.T, r *bolttest.Rig, want string) {
	t.Helper()
	if got := strings.Join(take(r), " "); got != want {
		t.Fatalf("got %q, want %q", got, want)
	}
}

func numbered(numbers ...int) (lines []bolttest.Line) {
	for _, n := range numbers {
		lines = append(lines, bolttest.Line{JSON: fmt.Sprintf(`{"n":%d}`, n)})
	}
	return lines
}

type waiter struct {
	name     string
	rank     int
	deadline time.Time
}

// model is one sequence, with a sorted list.
type model struct {
	started bool
	last    int
	lates   []time.Time
	waiting []waiter
	out     []string
}

func (m *model) add(w waiter, now time.Time) {
	switch {
	case !m.started || w.rank > m.last:
		m.lates = nil
	case len(m.lates) >= 3 && now.Sub(m.lates[0]) >= time.Second && len(m.waiting) == 0:
		m.lates, m.started = nil, false
	default:
		m.lates = append(m.lates, now)
	}
	m.waiting = append(m.waiting, w)
	slices.SortStableFunc(m.waiting, func(a, b waiter) int { return a.rank - b.rank })
	m.settle(now)
}

func (m *model) settle(now time.Time) {
	overdue := func(w waiter) bool { return !w.deadline.After(now) }
	for len(m.waiting) > 0 && (m.started && m.waiting[0].rank <= m.last+1 || slices.ContainsFunc(m.waiting, overdue)) {
		w := m.waiting[0]
		late := m.started && w.rank <= m.last
		if m.waiting, m.out = m.waiting[1:], append(m.out, label(w.name, late)); !late {
			m.started, m.last = true, w.rank
		}
	}
}

func TestSequencesComeOutAsAModelSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := bolttest.Open(t, Definition(), 3, "sequence: seq, by: host, max_wait: 1s, partitions: 2")
		var models [3]model
		n := 0
		check := func(now time.Time) {
			var want []string
			for i := range models {
				models[i].settle(now)
				want, models[i].out = append(want, models[i].out...), nil
			}
			got := take(r)
			if slices.SortStableFunc(got, func(a, b string) int { return cmp.Compare(a[0], b[0]) }); !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		flush := func(*rapid.T) { r.Flush(); check(forever) }
		t.Repeat(map[string]func(*rapid.T){
			"feed": func(t *rapid.T) {
				var lines []bolttest.Line
				for range rapid.IntRange(1, 10).Draw(t, "events") {
					host, now := rapid.IntRange(0, 2).Draw(t, "host"), r.Simulation.Now()
					n++
					w := waiter{fmt.Sprint(host, "/", n), models[host].last + rapid.IntRange(-3, 5).Draw(t, "ahead"), now.Add(time.Second)}
					lines = append(lines, bolttest.Line{JSON: fmt.Sprintf(`{"host":"a host named %d","seq":%d,"n":%q}`, host, w.rank, w.name)})
					models[host].add(w, now)
				}
				r.Feed(rapid.IntRange(0, 2).Draw(t, "partition"), lines...)
			},
			"wait": func(t *rapid.T) {
				r.Advance(time.Duration(rapid.IntRange(1, 12).Draw(t, "ticks")) * 100 * time.Millisecond)
			},
			"flush":   flush,
			"restart": func(*rapid.T) { r.Restart() },
			"":        func(*rapid.T) { check(r.Simulation.Now()) },
		})
		flush(t)
	})
}

func TestASequenceStartsAtTheLowestOfItsFirstWaitAndGapsAreGivenUp(t *testing.T) {
	r := bolttest.Open(t, Definition(), 2, "sequence: n")
	r.Feed(0, numbered(102, 104)...)
	r.Feed(1, numbered(101)...)
	r.Advance(4900 * time.Millisecond)
	want(t, r, "")
	r.Advance(100 * time.Millisecond)
	want(t, r, "101 102 104")
	r.Feed(1, numbered(106, 106, 103, 105)...)
	want(t, r, "103! 105 106 106!")
}

func TestOrderReturnsAfterAProducerRestartsOrOneNumberIsAbsurd(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "sequence: n, max_wait: 1s")
	r.Feed(0, numbered(1<<63-1)...)
	r.Advance(time.Second)
	take(r)
	r.Feed(0, numbered(1, 3, 2)...)
	want(t, r, "1! 3! 2!")
	r.Advance(time.Second)
	r.Feed(0, numbered(5, 4)...)
	r.Advance(time.Second)
	r.Feed(0, numbered(7, 6)...)
	want(t, r, "4 5 6 7")
}

func TestASilentSequenceIsForgottenAndAFullStateFailsNothing(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "sequence: n, max_wait: 3s, expire_after: 1s, max_state: 1KiB")
	r.Feed(0, numbered(9, 8, 7, 6, 5, 4, 3, 2)...)
	r.Feed(0, numbered(10)...)
	r.Advance(10 * time.Second)
	want(t, r, "2 3 4 5 6 7 8 9 10")
	if keys := r.Simulation.Graph().Shuffles()[0].Quota.Keys(); keys != 0 {
		t.Errorf("%d keys are left", keys)
	}
}

func TestANumberMayBeTextAndAnEventWithoutOneFails(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "sequence: n")
	for _, text := range []string{`{"n":"010"}`, `{"n":9.0}`, `{}`, `{"n":1.5}`, `{"n":"x"}`} {
		r.Feed(0, bolttest.Line{JSON: text})
	}
	r.Flush()
	want(t, r, "9 010")
	if letters := r.Take(flow.DeadLetters); len(letters) != 3 {
		t.Errorf("got the dead letters %q", letters)
	}
}

func TestEventsWithoutAKeyGetOneThatKeepsThemOnOnePartition(t *testing.T) {
	for settings, key := range map[string]string{"sequence: n, by: host": "web", "sequence: n": "it", "max_wait: 1s": "it"} {
		r := bolttest.Open(t, Definition(), 2, settings)
		r.Feed(0, bolttest.Line{JSON: `{"n":1,"host":"web"}`})
		var keyed event.Batch
		keyed.Begin("in/1", "in/1", bolttest.Start.Add(time.Second))
		keyed.Add([]byte(`{"n":2,"host":"web"}`), 0, 1).SetKey([]byte("own"))
		if err := r.Simulation.Feed(bolttest.Partition(1), &keyed); err != nil {
			t.Fatal(err)
		}
		r.Flush()
		if out := r.Simulation.Outputs["out"]; string(out.At(0).Key()) != key || string(out.At(1).Key()) != "own" {
			t.Errorf("%s: the keys are %q and %q", settings, out.At(0).Key(), out.At(1).Key())
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	bolttest.Refuses(t, Definition(), map[string]string{"by: host": "needs sequence", "expire_after: 1h": "needs sequence"})
}

func FuzzAStoredSequenceIsReadOrRefused(f *testing.F) {
	f.Add((&sequence{started: 1, last: 7, waiting: tickets{{9, 1}}}).appendTo(nil))
	f.Fuzz(func(t *testing.T, value []byte) {
		var s sequence
		if value != nil && s.read(value) == nil && !slices.Equal(s.appendTo(nil), value) {
			t.Errorf("%x is written back as %x", value, s.appendTo(nil))
		}
	})
}
