package filter_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/filter"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/parse"
)

func parsed(t testing.TB, format string, b *event.Batch) *event.Batch {
	if err := processortest.Run(t, processortest.Open(t, parse.Definition(), "format: "+format), b); err != nil {
		t.Fatal(err)
	}
	return b
}

func bodies(b *event.Batch) string {
	var all []string
	for i := range b.Len() {
		all = append(all, string(b.At(i).Body()))
	}
	return strings.Join(all, " ")
}

func TestKeepAndDropAreOpposites(t *testing.T) {
	for settings, want := range map[string]string{
		`keep: status >= 500`: `{"status":500}`,
		`drop: status >= 500`: `{"status":200} {}`,
		`keep: false`:         ``,
	} {
		b := parsed(t, "json", processortest.Lines(`{"status":200}`, `{"status":500}`, `{}`))
		if err := processortest.Run(t, processortest.Open(t, filter.Definition(), settings), b); err != nil || bodies(b) != want {
			t.Errorf("%s left %s, %v; want %s", settings, bodies(b), err, want)
		}
	}
}

func TestAnEventThatCannotBeJudgedFailsAndIsNotDropped(t *testing.T) {
	b := parsed(t, "json", processortest.Lines(`{"status":"500"}`, `{"status":200}`))
	err := processortest.Run(t, processortest.Open(t, filter.Definition(), `keep: status >= 500`), b)
	if err == nil || !strings.Contains(err.Error(), "int(status)") || bodies(b) != `{"status":"500"}` {
		t.Errorf("left %s, %v", bodies(b), err)
	}
}

func TestThereIsExactlyOneCondition(t *testing.T) {
	processortest.Refuses(t, filter.Definition(), map[string]string{
		``:                 "needs keep or drop",
		`keep: a, drop: b`: "not both",
		`drop: '"DEBUG"'`:  "never true or false",
		`keep: a + 1`:      "never true or false",
		`keep: a = 1`:      "column 3",
	})
}

func TestFieldUseIsWhatTheConditionReads(t *testing.T) {
	use := processortest.FieldUse(t, filter.Definition(), `drop: user.id == 1 or body == ""`)
	if !slices.Equal(use.Reads, []string{"user", "body"}) || use.Writes != nil {
		t.Errorf("got %+v", use)
	}
}

func TestFilteringAllocatesNothing(t *testing.T) {
	p := processortest.Open(t, filter.Definition(), `keep: status >= 500 or not (body contains "GET")`)
	processortest.AllocatesNothing(t, p, parsed(t, "combined", processortest.AccessLog(100, time.Second)))
}

func BenchmarkFilter(b *testing.B) {
	for _, c := range []struct{ name, condition string }{
		{"status", `status >= 500`},
		{"body", `not (body contains "DEBUG")`},
		{"machine", `lower(method) == "get"`},
	} {
		b.Run(c.name, func(b *testing.B) {
			input := parsed(b, "combined", processortest.AccessLog(1000, time.Millisecond))
			processortest.Benchmark(b, processortest.Open(b, filter.Definition(), "keep: "+c.condition), input)
		})
	}
}
