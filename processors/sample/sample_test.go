package sample_test

import (
	"fmt"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/sample"
)

// kept samples equal lines, with the numbers from..to-1 as the field n and n%1000 as trace, and returns
// the numbers that are left.
func kept(t *testing.T, settings, stream string, from, to int64) (numbers []int64) {
	t.Helper()
	var b event.Batch
	b.Begin(stream, stream, time.Now())
	for n := from; n < to; n++ {
		e := b.Add([]byte("ok"), 3*n, 3*n+3)
		e.SetField([]byte("n"), event.Int(n))
		e.SetField([]byte("trace"), event.Int(n%1000))
		e.SetField([]byte("text"), event.String(strconv.FormatInt(n%1000, 10)))
	}
	if err := processortest.Run(t, processortest.Open(t, sample.Definition(), settings), &b); err != nil {
		t.Fatal(err)
	}
	for i := range b.Len() {
		numbers = append(numbers, b.At(i).Get(event.Field("n")).Int())
	}
	return numbers
}

func TestTheShareIsKeptEvenOfEqualLines(t *testing.T) {
	for settings, want := range map[string][2]int{
		`one_in: 10`: {1850, 2150}, `fraction: 0.75`: {14_800, 15_200}, `one_in: 10, by: absent`: {1850, 2150},
		`one_in: 1`: {20_000, 20_000}, `fraction: 0`: {0, 0},
	} {
		if n := len(kept(t, settings, "a", 0, 20_000)); n < want[0] || n > want[1] {
			t.Errorf("%s keeps %d of 20,000", settings, n)
		}
	}
	placeless := processortest.Lines(slices.Repeat([]string{"ok"}, 20_000)...)
	if err := processortest.Run(t, processortest.Open(t, sample.Definition(), `one_in: 10`), placeless); err != nil || placeless.Len() < 1850 || placeless.Len() > 2150 {
		t.Errorf("kept %d events without a place, %v", placeless.Len(), err)
	}
}

func TestEqualLinesAreSampledWhenEachStartsAStream(t *testing.T) {
	var b event.Batch
	for request := range 2000 {
		b.Begin("", strconv.Itoa(request), time.Now())
		b.Add([]byte("ping"), 0, 5)
	}
	if err := processortest.Run(t, processortest.Open(t, sample.Definition(), `one_in: 2`), &b); err != nil || b.Len() < 900 || b.Len() > 1100 {
		t.Errorf("kept %d of 2,000, %v", b.Len(), err)
	}
}

func TestEventsWithOneKeyAreKeptOrDroppedTogether(t *testing.T) {
	b := processortest.AccessLog(100, time.Second)
	for i := range b.Len() {
		b.At(i).SetKey([]byte("ann"))
	}
	if err := processortest.Run(t, processortest.Open(t, sample.Definition(), `one_in: 2, by: key`), b); err != nil || b.Len()%100 != 0 {
		t.Errorf("kept %d of 100, %v", b.Len(), err)
	}
}

func TestTheChoiceIsTheSameAfterARestart(t *testing.T) {
	whole := kept(t, `one_in: 7`, "a", 0, 1000)
	if pieces := append(kept(t, `one_in: 7`, "a", 0, 333), kept(t, `one_in: 7`, "a", 333, 1000)...); !slices.Equal(whole, pieces) {
		t.Errorf("got %v, then %v", whole, pieces)
	}
}

func TestTheChoiceIsTheSameInEveryRelease(t *testing.T) {
	got := fmt.Sprint(kept(t, `one_in: 10`, "a", 0, 50), kept(t, `one_in: 10, by: trace`, "a", 0, 50))
	if want := "[6 20 21 49] [6 7 29 36 49]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestATraceIsKeptWholeWhateverItsTypeAndByEveryLargerShare(t *testing.T) {
	first, again := kept(t, `one_in: 10, by: trace`, "a", 0, 1000), kept(t, `fraction: 0.1, by: text`, "b", 1000, 2000)
	if !slices.EqualFunc(first, again, func(a, b int64) bool { return a+1000 == b }) {
		t.Errorf("got %v, then %v", first, again)
	}
	larger := kept(t, `one_in: 3, by: trace`, "a", 0, 1000)
	if i := slices.IndexFunc(first, func(n int64) bool { return !slices.Contains(larger, n) }); i >= 0 {
		t.Errorf("one in 3 drops %d, which one in 10 keeps", first[i])
	}
}

func TestAlwaysKeepsWhatItNames(t *testing.T) {
	if got := kept(t, `fraction: 0, always: n >= 98`, "a", 0, 100); !slices.Equal(got, []int64{98, 99}) {
		t.Errorf("kept %v", got)
	}
	b := processortest.Lines("a")
	if err := processortest.Run(t, processortest.Open(t, sample.Definition(), `fraction: 0, always: body > 1`), b); err == nil || b.Len() != 1 {
		t.Errorf("an event that cannot be judged left %d, %v", b.Len(), err)
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	processortest.Refuses(t, sample.Definition(), map[string]string{
		``: "needs one_in or fraction", `one_in: 2, fraction: 0.5`: "not both", `one_in: 0`: "1", `fraction: 10`: "1",
		`fraction: .nan`: "fraction", `one_in: 2, always: a + 1`: "never true or false",
	})
}

func TestFieldUseIsWhatTheChoiceDependsOn(t *testing.T) {
	if got := fmt.Sprint(processortest.FieldUse(t, sample.Definition(), `one_in: 2, by: a.b, always: c`)); got != "{[body a c] [] []}" {
		t.Error(got)
	}
}

func TestSamplingAllocatesNothing(t *testing.T) {
	processortest.AllocatesNothing(t, processortest.Open(t, sample.Definition(), `one_in: 2, by: a, always: b`), processortest.AccessLog(100, time.Second))
}

func BenchmarkSample(b *testing.B) {
	processortest.Benchmark(b, processortest.Open(b, sample.Definition(), `one_in: 10`), processortest.AccessLog(1000, time.Second))
}
