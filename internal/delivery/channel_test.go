package delivery

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/millrace-io/millrace/event"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestAFullChannelHoldsTheSourceBackUntilTheSinkConfirms(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const capacity = 100 << 10
		r := newRig(t, capacity)
		r.gate = make(chan struct{})
		r.start()
		total := 0
		for ; ; total += 100 {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			err := r.tryPut(ctx, total, total+100)
			if cancel(); errors.Is(err, context.DeadlineExceeded) {
				break
			}
			if total*len(kt.Lines(0, 1)[0]) > capacity {
				t.Fatalf("the channel has taken %d lines", total)
			}
		}
		if used := r.Channel.Used(); used > capacity || used < capacity/2 {
			t.Errorf("the channel is full at %d bytes", used)
		}
		close(r.gate)
		r.put(total, total+10000) // larger than the channel
		r.finish()
		kt.SameLines(t, r.lines(), kt.Lines(0, total+10000))
	})
}

func TestAFewEventsInARoomyBatchTakeLittleRoom(t *testing.T) {
	r := newRig(t, 1<<20)
	b := new(event.Batch)
	b.Add(make([]byte, 256<<10), 0, 0)
	b.Reset()
	kt.Check(t, r.pool.Dispatch(t.Context(), Sender{}, fill(b, kt.Lines(0, 2)), []*Channel{r.Channel}, func() {}))
	if used := r.Channel.Used(); used > 4<<10 {
		t.Errorf("two lines take %d bytes", used)
	}
	r.start().finish()
	kt.SameLines(t, r.lines(), kt.Lines(0, 2))
}

func TestABatchInTwoChannelsIsConfirmedAfterBoth(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fast, slow := newRig(t, 1<<20), newRig(t, 1<<20)
		slow.gate = make(chan struct{})
		slow.start()
		fast.start().put(0, 5, slow.Channel)
		fast.put(5, 10, slow.Channel)
		fast.finish()
		fast.hasConfirmed()
		close(slow.gate)
		slow.finish()
		fast.hasConfirmed("0-5", "5-10")
		kt.SameLines(t, fast.lines(), kt.Lines(0, 10))
		kt.SameLines(t, slow.lines(), kt.Lines(0, 10))
	})
}

func TestAnEmptyBatchIsConfirmedInItsTurn(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, 1<<20)
		r.gate = make(chan struct{})
		r.start().put(0, 2)
		r.put(2, 2)
		synctest.Wait()
		r.hasConfirmed()
		close(r.gate)
		r.finish()
		r.hasConfirmed("0-2", "2-2")
	})
}

func TestCountdownFiresOnceOnItsLastCall(t *testing.T) {
	fired := 0
	call := Countdown(3, func() { fired++ })
	for i, want := range []int{0, 0, 1, 1} {
		if call(); fired != want {
			t.Errorf("fired %d times after call %d", fired, i+1)
		}
	}
}
