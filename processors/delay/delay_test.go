package delay

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/processors/internal/bolttest"
)

func TestEventsAreReleasedAsAModelSays(t *testing.T) {
	type held struct {
		at   time.Time
		text string
	}
	rapid.Check(t, func(t *rapid.T) {
		settings := rapid.SampledFrom([]string{"for: 2s", "for: 2s, since: time", "until: due"}).Draw(t, "settings")
		r := bolttest.Open(t, Definition(), 2, settings)
		var waiting []held
		n := 0
		// Each input partition has an order of its own.
		byPartition := func(a, b string) int { return cmp.Compare(a[:6], b[:6]) }
		check := func() {
			var want []string
			for len(waiting) > 0 && !waiting[0].at.After(r.Simulation.Now()) {
				want, waiting = append(want, waiting[0].text), waiting[1:]
			}
			got := r.Take("out")
			slices.SortStableFunc(got, byPartition)
			if slices.SortStableFunc(want, byPartition); !slices.Equal(got, want) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"feed": func(t *rapid.T) {
				partition, now := rapid.IntRange(0, 1).Draw(t, "partition"), r.Simulation.Now()
				var lines []bolttest.Line
				for _, seconds := range rapid.SliceOfN(rapid.IntRange(-1, 3), 1, 8).Draw(t, "seconds") {
					at := now.Add(time.Duration(seconds) * time.Second)
					if settings == "for: 2s" {
						at = now.Add(2 * time.Second)
					}
					n++
					text := fmt.Sprintf(`{"p":%d,"n":%d,"due":%q}`, partition, n, at.Format(time.RFC3339Nano))
					lines = append(lines, bolttest.Line{Time: at.Add(-2 * time.Second), JSON: text})
					if at.Before(now) {
						at = now
					}
					waiting = append(waiting, held{at, text})
				}
				slices.SortStableFunc(waiting, func(a, b held) int { return a.at.Compare(b.at) })
				r.Feed(partition, lines...)
			},
			"wait": func(t *rapid.T) {
				r.Advance(time.Duration(rapid.IntRange(1, 15).Draw(t, "ticks")) * 100 * time.Millisecond)
			},
			"flush":   func(*rapid.T) { r.Flush() },
			"restart": func(*rapid.T) { r.Restart() },
			"":        func(*rapid.T) { check() },
		})
		r.Advance(4 * time.Second)
		check()
		if keys := r.Simulation.Graph().Shuffles()[0].Quota.Keys(); keys != 0 {
			t.Fatalf("%d keys are left", keys)
		}
	})
}

func TestAnEventThatIsDueOvertakesNoneThatWaitsForTheTick(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "for: 1s, since: time, tick: 1m")
	r.Feed(0, bolttest.Line{Time: bolttest.Start, JSON: `{"n":1}`})
	r.Advance(2 * time.Second)
	r.Feed(0, bolttest.Line{Time: bolttest.Start, JSON: `{"n":2}`})
	r.Flush()
	r.Want(`{"n":1}`, `{"n":2}`)
}

func TestUntilTakesTimesAndSecondsAndFailsTheRest(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "until: due")
	seconds, text := fmt.Sprintf(`{"due":%d.5}`, bolttest.Start.Unix()), `{"due":"2026-03-04T13:00:01+01:00"}`
	const ancient = `{"due":"0001-01-01T00:00:00Z"}`
	for _, line := range []string{text, seconds, ancient, `{}`, `{"due":"soon"}`, `{"due":1772625600000}`} {
		r.Feed(0, bolttest.Line{JSON: line})
	}
	r.Want(ancient)
	r.Advance(time.Second)
	r.Want(seconds, text)
	if letters := r.Take(flow.DeadLetters); len(letters) != 3 {
		t.Errorf("got the dead letters %q", letters)
	}
}

func TestABatchSharesEntriesAndAFullStateHoldsTheInputBack(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "for: 1s, max_state: 1KiB")
	var want []string
	for range 3 {
		var lines []bolttest.Line
		for range 500 {
			want = append(want, fmt.Sprintf(`{"n":%d,"pad":%q}`, len(want), strings.Repeat("x", 1000)))
			lines = append(lines, bolttest.Line{JSON: want[len(want)-1]})
		}
		r.Feed(0, lines...)
	}
	if keys := r.Simulation.Graph().Shuffles()[0].Quota.Keys(); keys > 10 {
		t.Errorf("a batch takes %d keys", keys)
	}
	r.Advance(5 * time.Second)
	r.Want(want...)
}

func TestBadSettingsAreRefused(t *testing.T) {
	bolttest.Refuses(t, Definition(), map[string]string{
		"since: time": "needs for or until", "for: 1s, until: due": "not both", "until: due, since: time": "only for a delay with for",
	})
}
