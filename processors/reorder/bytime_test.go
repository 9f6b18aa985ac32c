package reorder

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/processors/internal/bolttest"
)

var yesterday = bolttest.Start.Add(-24 * time.Hour)

func timed(seconds ...int) (lines []bolttest.Line) {
	for _, s := range seconds {
		lines = append(lines, bolttest.Line{Time: yesterday.Add(time.Duration(s) * time.Second), JSON: fmt.Sprintf(`{"n":%d}`, s)})
	}
	return lines
}

func TestDisorderWithinMaxWaitIsSortedWhateverTheBatches(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := bolttest.Open(t, Definition(), 3, "max_wait: 5s")
		var reached [3]int
		var all []int
		t.Repeat(map[string]func(*rapid.T){
			"feed": func(t *rapid.T) {
				p := rapid.IntRange(0, 2).Draw(t, "partition")
				seconds := rapid.SliceOfN(rapid.IntRange(-5, 9), 1, 8).Draw(t, "steps")
				for i := range seconds {
					seconds[i] += reached[p]
					reached[p] = max(reached[p], seconds[i])
				}
				all = append(all, seconds...)
				r.Feed(p, timed(seconds...)...)
			},
			"restart": func(*rapid.T) { r.Restart() },
		})
		r.Flush()
		slices.Sort(all)
		if got := fmt.Sprint(take(r)); got != fmt.Sprint(all) {
			t.Fatalf("got %s, want %v", got, all)
		}
	})
}

func TestNoEventWaitsTooLongAndJustThoseOutOfOrderAreMarked(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := bolttest.Open(t, Definition(), 3, "max_wait: 2s")
		waiting, n, highest := map[string]waiter{}, 0, 0
		t.Repeat(map[string]func(*rapid.T){
			"feed": func(t *rapid.T) {
				var lines []bolttest.Line
				for _, ahead := range rapid.SliceOfN(rapid.IntRange(-3, 9), 1, 8).Draw(t, "ahead") {
					n++
					w := waiter{fmt.Sprint(n), max(highest+ahead, 0), r.Simulation.Now().Add(2 * time.Second)}
					if w.rank < highest {
						w.deadline = r.Simulation.Now()
					}
					waiting[w.name] = w
					lines = append(lines, bolttest.Line{Time: timed(w.rank)[0].Time, JSON: numbered(n)[0].JSON})
				}
				r.Feed(rapid.IntRange(0, 2).Draw(t, "partition"), lines...)
			},
			"wait": func(t *rapid.T) {
				r.Advance(time.Duration(rapid.IntRange(1, 25).Draw(t, "ticks")) * 100 * time.Millisecond)
			},
			"restart": func(*rapid.T) { r.Restart() },
			"": func(t *rapid.T) {
				for _, got := range take(r) {
					name, late := strings.CutSuffix(got, "!")
					w, found := waiting[name]
					if !found || late != (w.rank < highest) {
						t.Fatalf("got %s, of second %d, after second %d (awaited: %v)", got, w.rank, highest, found)
					}
					highest = max(highest, w.rank)
					delete(waiting, name)
				}
				for _, w := range waiting {
					if !w.deadline.After(r.Simulation.Now()) {
						t.Fatalf("%s still waits", w.name)
					}
				}
			},
		})
	})
}

func TestABacklogIsReleasedByTheSlowestPartitionWithNoWait(t *testing.T) {
	r := bolttest.Open(t, Definition(), 2, "max_wait: 5s")
	r.Feed(0, timed(1, 10, 20, 30)...)
	want(t, r, "")
	r.Feed(1, timed(2, 11, 17)...)
	want(t, r, "1 2 10 11")
}

func TestOneAbsurdTimeMakesNoLaterEventLate(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "max_wait: 1s")
	r.Feed(0, timed(1, 2, 999999999, 3)...)
	r.Advance(time.Second)
	want(t, r, "1 2 3 999999999")
	r.Feed(0, timed(5, 4, 2)...)
	r.Advance(time.Second)
	want(t, r, "2! 4 5")
}

func TestMoreThanOneCallCanEmitIsReleasedInOrderAndInTime(t *testing.T) {
	for _, settings := range []string{"max_wait: 1s", "max_wait: 1s, sequence: n"} {
		r := bolttest.Open(t, Definition(), 2, settings)
		var seconds []int
		for s := range 5000 {
			seconds = append(seconds, 20000-2*s)
		}
		r.Feed(0, timed(seconds...)...)
		r.Advance(time.Second)
		if slices.Sort(seconds); fmt.Sprint(take(r)) != fmt.Sprint(seconds) {
			t.Errorf("%s: some are missing or out of order", settings)
		}
	}
}
