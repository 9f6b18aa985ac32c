package backoff

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"
)

func TestPausesDoubleUpToALimitUntilAReset(t *testing.T) {
	var b Backoff
	for range 2 {
		want := 50 * time.Millisecond
		for failures := range 100 {
			if b.Lasting() != (failures >= 3) {
				t.Errorf("after %d failures, Lasting is %v", failures, b.Lasting())
			}
			if got := b.Next(); got > want || got < want*3/4 {
				t.Errorf("pause %d is %v, want a little under %v", failures, got, want)
			}
			want = min(2*want, 2*time.Second)
		}
		b.Reset()
	}
}

func TestSleepEndsWithItsContext(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		ctx, cancel := context.WithTimeout(t.Context(), 60*time.Millisecond)
		defer cancel()
		var b Backoff
		if first, second := b.Sleep(ctx), b.Sleep(ctx); first != nil || !errors.Is(second, context.DeadlineExceeded) {
			t.Errorf("got %v, then %v", first, second)
		}
	})
}
