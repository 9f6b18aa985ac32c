package inorder

import (
	"slices"
	"sync"
	"testing"

	"pgregory.net/rapid"
)

func TestWorkIsConfirmedAsSoonAsAllBeforeItHasEnded(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q Queue
		var ends []func()
		var ended []bool
		confirmed := 0
		for _, pick := range rapid.SliceOf(rapid.IntRange(-8, 8)).Draw(t, "steps") {
			if n := len(ends); pick < 0 || n == 0 {
				ended, ends = append(ended, false), append(ends, q.Begin(func() {
					if confirmed++; confirmed != n+1 {
						t.Fatalf("piece %d is confirmation number %d", n, confirmed)
					}
				}))
			} else {
				ended[pick%n] = true
				ends[pick%n]()
			}
			if want := slices.Index(append(slices.Clone(ended), false), false); confirmed != want {
				t.Fatalf("%d are confirmed after %v", confirmed, ended)
			}
		}
	})
}

func TestWorkMayEndOnAnyGoroutine(t *testing.T) {
	var q Queue
	var workers sync.WaitGroup
	var got, want []int
	for n := range 1000 {
		want = append(want, n)
		workers.Go(q.Begin(func() { got = append(got, n) }))
	}
	if workers.Wait(); !slices.Equal(got, want) {
		t.Errorf("confirmed %v", got)
	}
}
