package repartition

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/processors/internal/bolttest"
)

func TestEveryEventGoesOnOnceWithEachKeyInOrderAndNothingStored(t *testing.T) {
	r := bolttest.Open(t, Definition(), 3, "by: user, partitions: 4")
	var want []string
	for batch := range 9 {
		var lines []bolttest.Line
		for i := range 20 {
			want = append(want, fmt.Sprintf(`{"user":%d,"n":%d}`, i%7, batch*20+i))
			lines = append(lines, bolttest.Line{JSON: want[len(want)-1]})
		}
		r.Feed(batch%3, lines...)
	}
	got := r.Take("out")
	byUser := func(a, b string) int { return strings.Compare(a[:9], b[:9]) }
	slices.SortStableFunc(got, byUser)
	slices.SortStableFunc(want, byUser)
	if !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
	if keys := r.Simulation.Graph().Shuffles()[0].Quota.Keys(); keys != 0 {
		t.Errorf("%d keys are stored", keys)
	}
}

func TestAKeyIsRequired(t *testing.T) {
	bolttest.Refuses(t, Definition(), map[string]string{"partitions: 2": "by"})
}
