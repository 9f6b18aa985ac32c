package delivery

import (
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-io/millrace/internal/config"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func sized(t *testing.T, capacity int64, limits config.Batch) *rig {
	r := newRig(t, capacity)
	r.Batch = limits
	return r.start()
}

func TestBatchesAreCutAndJoinedToTheLimits(t *testing.T) {
	for name, c := range map[string]struct { // a line has 11 bytes
		limits config.Batch
		sizes  []int
	}{
		"no limits":           {config.Batch{}, []int{1, 7, 2}},
		"max_events":          {config.Batch{MaxEvents: 4, MaxWait: time.Hour}, []int{4, 4, 2}},
		"max_bytes":           {config.Batch{MaxBytes: 40, MaxWait: time.Hour}, []int{3, 3, 3, 1}},
		"the lower of both":   {config.Batch{MaxEvents: 6, MaxBytes: 55, MaxWait: time.Hour}, []int{5, 5}},
		"larger events alone": {config.Batch{MaxBytes: 5, MaxWait: time.Hour}, []int{1, 1, 1, 1, 1, 1, 1, 1, 1, 1}},
	} {
		t.Run(name, func(t *testing.T) {
			r := sized(t, 1<<20, c.limits)
			r.put(0, 1)
			r.put(1, 8)
			r.put(8, 10)
			r.finish()
			r.hasStored(c.sizes...)
			kt.SameLines(t, r.lines(), kt.Lines(0, 10))
			r.hasConfirmed("0-1", "1-8", "8-10")
		})
	}
}

func TestMaxWaitCountsFromTheOldestEvent(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := sized(t, 1<<20, config.Batch{MaxEvents: 100, MaxWait: time.Minute})
		r.put(0, 2)
		time.Sleep(59 * time.Second)
		r.put(2, 3)
		synctest.Wait()
		r.hasStored()
		time.Sleep(2 * time.Second)
		r.hasStored(3)
	})
}

func TestFlushSendsTheRestOfACutBatchWhichIsConfirmedOnlyThen(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := sized(t, 1<<20, config.Batch{MaxEvents: 4, MaxWait: time.Hour})
		r.put(0, 6)
		synctest.Wait()
		r.hasStored(4)
		r.hasConfirmed()
		r.Channel.Flush()
		synctest.Wait()
		r.hasStored(4, 2)
		r.hasConfirmed("0-6")
	})
}

func TestABatchThatFillsTheChannelDoesNotWaitForMore(t *testing.T) {
	for name, size := range map[string]int{"small batches": 10, "a batch that needs all the room": 1000} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, began := sized(t, 20<<10, config.Batch{MaxWait: time.Hour}), time.Now()
				r.put(0, 1)
				for from := 1; from < 2000; from += size {
					r.put(from, from+size)
				}
				if waited := time.Since(began); waited > 0 {
					t.Errorf("the source was held back for %v", waited)
				}
				r.finish()
				kt.SameLines(t, r.lines(), kt.Lines(0, 2001))
			})
		})
	}
}
