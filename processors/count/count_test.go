package count

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/processors/internal/bolttest"
)

func words(words ...string) (lines []bolttest.Line) {
	for _, word := range words {
		lines = append(lines, bolttest.Line{JSON: fmt.Sprintf(`{"word":%q}`, word)})
	}
	return lines
}

func TestChangedTotalsGoOutAsAModelSays(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		r := bolttest.Open(t, Definition(), 3, "by: word, partitions: 3")
		totals, changed := map[string]int{}, map[string]bool{}
		check := func() {
			var want []string
			for word := range changed {
				want = append(want, fmt.Sprintf(`{"word":%q,"count":%d}`, word, totals[word]))
			}
			clear(changed)
			if got := r.Take("out"); !slices.Equal(slices.Sorted(slices.Values(got)), slices.Sorted(slices.Values(want))) {
				t.Fatalf("got %q, want %q", got, want)
			}
		}
		t.Repeat(map[string]func(*rapid.T){
			"feed": func(t *rapid.T) {
				batch := rapid.SliceOfN(rapid.StringMatching(`[ab]{0,3}`), 1, 20).Draw(t, "words")
				for _, word := range batch {
					totals[word]++
					changed[word] = true
				}
				r.Feed(rapid.IntRange(0, 2).Draw(t, "partition"), words(batch...)...)
				r.Want()
			},
			"tick":    func(*rapid.T) { r.Advance(time.Second); check() },
			"flush":   func(*rapid.T) { r.Flush(); check() },
			"restart": func(*rapid.T) { r.Restart() },
		})
	})
}

func TestARowHasItsKeysTextAsItsKey(t *testing.T) {
	for settings, want := range map[string][2]string{
		"by: word":             {`the`, `{"word":"the","count":2}`},
		"by: [word, user.id]":  {`["the",7]`, `{"word":"the","user.id":7,"count":2}`},
		"by: absent, as: hits": {`null`, `{"absent":null,"hits":2}`},
		"by: key":              {`null`, `{"key":null,"count":2}`},
		"as: lines":            {`lines`, `{"lines":2}`},
	} {
		r := bolttest.Open(t, Definition(), 1, settings)
		r.Feed(0, bolttest.Line{JSON: `{"word":"the","user":{"id":7}}`}, bolttest.Line{JSON: `{"word":"the","user":{"id":7.0}}`})
		r.Flush()
		if key := r.Simulation.Outputs["out"].At(0).Key(); string(key) != want[0] {
			t.Errorf("%s: the key is %q, want %q", settings, key, want[0])
		}
		r.Want(want[1])
	}
}

func TestAKeyExpiresOnlyAfterItsTotalHasGoneOut(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "by: word, expire_after: 5s, tick: 10s")
	for range 2 {
		r.Feed(0, words("a", "a")...)
		r.Advance(10 * time.Second)
		r.Want(`{"word":"a","count":2}`)
		r.Advance(10 * time.Second)
	}
}

func TestManyKeysGoOutInOneTick(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "by: word, partitions: 1, expire_after: 1s")
	for i := range 5 {
		var batch []string
		for j := range 1000 {
			batch = append(batch, fmt.Sprint(i, "/", j))
		}
		r.Feed(0, words(batch...)...)
	}
	r.Advance(time.Second)
	if rows := len(r.Take("out")); rows != 5000 {
		t.Errorf("got %d rows", rows)
	}
}

func TestAtMaxStateNewKeysAreReadableDeadLettersAndOldOnesCountOn(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, "by: word, max_state: 1KiB, partitions: 1")
	r.Feed(0, words(strings.Fields("a b c d e f g h z z")...)...)
	r.Flush()
	r.Take("out")
	letters := r.Take(flow.DeadLetters)
	if last := strings.ReplaceAll(letters[len(letters)-1], `\`, ""); !strings.Contains(last, `"word":"z","_count":2`) {
		t.Errorf("the last dead letter is %s", last)
	}
	r.Feed(0, words("a")...)
	r.Flush()
	r.Want(`{"word":"a","count":2}`)
}

func TestBadSettingsAreRefused(t *testing.T) {
	bolttest.Refuses(t, Definition(), map[string]string{
		"by: count": "name of the total", "by: [a, a]": "twice", "by: _count": "reserved", `as: ""`: "needs a name",
	})
}

type rowTask struct {
	component.Task
	rows event.Batch
}

func (t *rowTask) Row(string) event.Event { return t.rows.Add(nil, 0, 0) }

func combiner(t testing.TB) func() {
	var in event.Batch
	for i := range 1000 {
		in.Add(nil, 0, 0).SetField([]byte("word"), event.String(fmt.Sprint("word", i%200)))
	}
	b, _ := open(t.Context(), &Settings{By: []event.Path{event.Field("word")}}, component.Env{})
	task := new(rowTask)
	return func() {
		task.rows.Reset()
		if err := b.(component.Combiner).Combine(t.Context(), &in, task); err != nil || task.rows.Len() != 200 {
			t.Fatalf("got %d rows and %v", task.rows.Len(), err)
		}
	}
}

func TestCombineAllocatesNothing(t *testing.T) {
	if n := testing.AllocsPerRun(10, combiner(t)); n != 0 {
		t.Errorf("a batch costs %v allocations", n)
	}
}

func BenchmarkCombine1000(b *testing.B) {
	for run := combiner(b); b.Loop(); {
		run()
	}
}
