package stamp_test

import (
	"regexp"
	"testing"

	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/stamp"
)

func TestStampsAreSetWithoutAllocating(t *testing.T) {
	for settings, want := range map[string]string{
		"with: unix_ms":           `"f":\d{13}[,}]`,
		"with: uuid, prefix: id-": `"f":"id-[\da-f]{8}-[\da-f]{4}-4[\da-f]{3}-[89ab][\da-f]{3}-[\da-f]{12}"`,
	} {
		p, b := processortest.Open(t, stamp.Definition(), "field: f, "+settings), processortest.Lines("a")
		if err := processortest.Run(t, p, b); err != nil || !regexp.MustCompile(want).MatchString(processortest.JSON(b.At(0))) {
			t.Errorf("%s: got %s, %v", settings, processortest.JSON(b.At(0)), err)
		}
		processortest.AllocatesNothing(t, p, processortest.Lines("a", "b"))
	}
}

func TestEachEventGetsItsOwnUUIDAndKeepsItIfAsked(t *testing.T) {
	b, seen := processortest.Lines("a", "a"), map[string]bool{}
	for _, keep := range []string{"true", "true", "false"} {
		if err := processortest.Run(t, processortest.Open(t, stamp.Definition(), "field: f, with: uuid, keep_existing: "+keep), b); err != nil {
			t.Fatal(err)
		}
		seen[processortest.JSON(b.At(0))], seen[processortest.JSON(b.At(1))] = true, true
	}
	if len(seen) != 4 {
		t.Errorf("got %v, want 4", seen)
	}
}

func BenchmarkStamp(b *testing.B) {
	for _, with := range []string{"unix_ms", "uuid"} {
		b.Run(with, func(b *testing.B) {
			processortest.Benchmark(b, processortest.Open(b, stamp.Definition(), "field: f, with: "+with), processortest.AccessLog(1000, 0))
		})
	}
}
