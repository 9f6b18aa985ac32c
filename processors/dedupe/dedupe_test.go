package dedupe

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/processors/internal/bolttest"
)

func feed(r *bolttest.Rig, texts ...string) {
	var lines []bolttest.Line
	for _, text := range texts {
		lines = append(lines, bolttest.Line{JSON: text})
	}
	r.Feed(0, lines...)
}

func TestRepeatsAreDroppedAsAModelSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := bolttest.Open(t, Definition(), 3, "by: id, within: 10s, partitions: 3")
		passedAt, n, dropped := map[string]time.Time{}, 0, int64(0)
		long := `"` + strings.Repeat("x", 100)
		ids := rapid.SampledFrom([]string{`1`, `"1"`, `""`, `2`, long + `a"`, long + `b"`, `null`})
		t.Repeat(map[string]func(*rapid.T){
			"feed": func(t *rapid.T) {
				var lines []bolttest.Line
				var want []string
				for _, id := range rapid.SliceOfN(ids, 1, 8).Draw(t, "ids") {
					n++
					text, now := fmt.Sprintf(`{"id":%s,"n":%d}`, id, n), r.Simulation.Now()
					if lines = append(lines, bolttest.Line{JSON: text}); id == "null" || now.Sub(passedAt[id]) >= 10*time.Second {
						want, passedAt[id] = append(want, text), now
					} else {
						dropped++
					}
				}
				r.Feed(rapid.IntRange(0, 2).Draw(t, "partition"), lines...)
				if got := r.Take("out"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
					t.Fatalf("got %q, want %q", got, want)
				}
			},
			"wait":    func(t *rapid.T) { r.Advance(time.Duration(rapid.IntRange(1, 6).Draw(t, "s")) * time.Second) },
			"restart": func(*rapid.T) { r.Restart() },
		})
		if got := r.Simulation.Monitor.Part(monitor.Bolt, "it").Dropped.Events.Load(); got != dropped {
			t.Fatalf("%d are counted as dropped, want %d", got, dropped)
		}
	})
}

func TestTheDefaultKeyIsTheBodyEvenBesideAFieldOfThatName(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "within: 1m")
	const a, b = `{"body":"hi","to":"a"}`, `{"body":"hi","to":"b"}`
	feed(r, a, b, a, b)
	r.Want(a, b)
}

func TestLongKeysTakeLittleStateAndAFullStateFailsOnlyNewOnes(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "within: 1m, max_state: 1KiB, partitions: 1")
	var texts []string
	for i := range 10 {
		texts = append(texts, fmt.Sprintf(`{"n":%d,"pad":%q}`, i, strings.Repeat("x", 2000)))
	}
	feed(r, append(texts, texts[0])...)
	if out, dead := len(r.Take("out")), len(r.Take(flow.DeadLetters)); out == 0 || dead == 0 || out+dead != 10 {
		t.Errorf("%d went on and %d failed, want some of each and 10 in all", out, dead)
	}
	r.Advance(2 * time.Minute)
	feed(r, texts[9])
	r.Want(texts[9])
}

func TestWithinIsRequired(t *testing.T) {
	bolttest.Refuses(t, Definition(), map[string]string{"by: id": "within"})
}
