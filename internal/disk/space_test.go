package disk

import (
	"context"
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
)

func TestTheCapHoldsAppendsBackUntilTheSinkCatchesUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, newFakeDisk(1).boot(), Options{WhenFull: Block}, 0)
	r.feed(1, 2000)
	r.awaitTrouble("max_size of 64 KiB, so its sources are held back")
	if taken := r.part.In.Bytes.Load(); r.Used() > smallCap || taken > smallCap || taken < smallCap/2 {
		t.Errorf("took %d bytes, and uses %d", taken, r.Used())
	}
	ctx, cancel := context.WithCancel(r.ctx)
	go cancel()
	// A few lines might still get in: a group of frames takes less than each was promised.
	if err := r.Append(ctx, "app", lines(1, 500), nil, func(uint64) {}); !errors.Is(err, context.Canceled) {
		t.Errorf("an append that was held back returned %v", err)
	}
	r.wantRest(span(1, 2000))
	r.awaitRecovery()
}

func TestAFullLogThatWasDeliveredBeforeTheStartMakesRoom(t *testing.T) {
	t.Parallel()
	d := newFakeDisk(1)
	r := newRig(t, d.boot(), Options{}, 0)
	seq := r.put(lines(1, 1000), nil)
	must(t, r.Close())
	r = newRig(t, d.boot(), Options{}, seq)
	r.feed(1001, 1010)
	r.wantRest(span(1001, 1010))
}

func TestAFrameLargerThanTheCapPassesAlone(t *testing.T) {
	t.Parallel()
	r := newRig(t, newFakeDisk(1).boot(), Options{}, 0)
	r.fill(1, 1)
	go func() {
		defer r.CloseWrite()
		for _, b := range []*event.Batch{lines(2, 1000), lines(1001, 2000), lines(2001, 2001)} {
			if err := r.Append(r.ctx, "app", b, nil, func(uint64) {}); err != nil {
				t.Error(err)
			}
		}
	}()
	r.awaitTrouble("max_size")
	if n := r.part.In.Events.Load(); n != 1 {
		t.Errorf("%d events were let in", n)
	}
	r.wantRest(span(1, 2001))
}

func TestDropNewestKeepsTheStartAndStillConfirms(t *testing.T) {
	t.Parallel()
	r := newRig(t, newFakeDisk(1).boot(), Options{WhenFull: DropNewest}, 0)
	r.fill(1, 1000)
	kept := 1000 - int(r.part.Dropped.Events.Load())
	if seq := r.put(lines(1001, 1005), nil); int(seq) != kept || kept < 200 || r.Used() > smallCap {
		t.Errorf("kept %d events in %d bytes, and confirmed sequence %d", kept, r.Used(), seq)
	}
	r.awaitTrouble("new events are dropped")
	for range kept / 5 {
		seq, err := r.Read(r.ctx, new(event.Batch))
		must(t, err)
		r.Release(seq)
	}
	r.fill(2001, 2010)
	r.CloseWrite()
	r.wantRest(span(2001, 2010))
	r.awaitRecovery()
}

func TestDropOldestKeepsTheEndAndCountsTheRest(t *testing.T) {
	t.Parallel()
	r := newRig(t, newFakeDisk(1).boot(), Options{WhenFull: DropOldest}, 0)
	r.fill(1, 10)
	_, err := r.Read(r.ctx, new(event.Batch))
	must(t, err)
	r.fill(11, 1000)
	r.CloseWrite()
	dropped, bytes := int(r.part.Dropped.Events.Load()), int(r.part.Dropped.Bytes.Load())
	if r.Used() > smallCap || r.Used() < smallCap*3/4 || bytes != dropped*len(line(1)) {
		t.Errorf("dropped %d events of %d bytes, and uses %d", dropped, bytes, r.Used())
	}
	r.wantRest(span(5+dropped+1, 1000))
}

func TestEachEventIsReadOrCountedWhenDroppingRacesWithReading(t *testing.T) {
	t.Parallel()
	for _, policy := range []WhenFull{DropOldest, DropNewest} {
		r := newRig(t, newFakeDisk(1).boot(), Options{MaxSize: 8 << 10, WhenFull: policy}, 0)
		r.feed(1, 5000)
		got := r.drain()
		dropped := int(r.part.Dropped.Events.Load())
		if len(got)+dropped != 5000 || !slices.IsSorted(got) || strings.Contains(r.logged.String(), "are lost") {
			t.Errorf("%s: read %d and dropped %d; the log:\n%s", policy, len(got), dropped, &r.logged)
		}
	}
}

func TestTheFloorOfFreeSpaceHoldsAppendsBack(t *testing.T) {
	t.Parallel()
	d := newFakeDisk(1)
	d.capacity, d.others = 1<<20, 450<<10
	f := d.boot()
	r := newRig(t, f, Options{MaxSize: 1 << 20, MinFree: 512 << 10}, 0)
	r.fill(1, 5)
	r.feed(6, 1000)
	r.awaitTrouble("leaves 512 KiB (min_free)")
	if free, err := f.free(); err != nil || free < 512<<10 {
		t.Errorf("%d bytes are free: %v", free, err)
	}
	d.set(func() { d.others = 0 })
	eventually(t, "all lines", func() bool { return r.part.In.Events.Load() == 1000 })
	r.awaitRecovery()
	r.wantRest(span(1, 1000))
}

// An agent that is not ready may be sent nothing, so recovery cannot wait for an append.
func TestALackOfFreeSpaceEndsWithoutAnotherAppend(t *testing.T) {
	t.Parallel()
	d := newFakeDisk(1)
	d.capacity, d.others = 1<<20, 600<<10
	r := newRig(t, d.boot(), Options{MinFree: 512 << 10, WhenFull: DropNewest}, 0)
	r.fill(1, 5)
	r.awaitTrouble("min_free")
	d.set(func() { d.others = 0 })
	r.awaitRecovery()
}

// outlastAFullDisk has another program take the last byte. As in the agent, a release must first save
// something on the same disk.
func outlastAFullDisk(t *testing.T, f folder, fillUp func()) {
	r := newRig(t, f, Options{MaxSize: 1 << 20}, 0)
	r.fill(1, 2000)
	fillUp()
	r.feed(2001, 6000)
	var got []int
	for len(got) < 6000 {
		var b event.Batch
		seq, err := r.Read(r.ctx, &b)
		must(t, err)
		got = append(got, numbers(t, &b)...)
		eventually(t, "room for the positions", func() bool { return writeFile(f, "positions", make([]byte, 4096)) == nil })
		r.Release(seq)
	}
	if !slices.Equal(got, span(1, 6000)) {
		t.Errorf("got the lines %v", got)
	}
	r.awaitRecovery()
	eventually(t, "the reserve to be back", func() bool {
		sizes, err := f.list()
		return err == nil && sizes[reserveName] > 0
	})
}

func TestAllResumesWhenSomethingElseHasFilledTheDisk(t *testing.T) {
	t.Parallel()
	for name, hidden := range map[string]bool{"seen in the free space": false, "seen only by writes, as a quota is": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := newFakeDisk(1)
			d.capacity, d.failing = 1<<20, map[string]bool{"free": hidden}
			outlastAFullDisk(t, d.boot(), func() { d.set(func() { d.others = d.available() }) })
		})
	}
}

func TestALogOpensAndDrainsOnAFullDisk(t *testing.T) {
	t.Parallel()
	d := newFakeDisk(1)
	newRig(t, d.boot(), Options{}, 0).fill(1, 300)
	d.cutPower()
	d.set(func() { d.others = d.available() })
	r := newRig(t, d.boot(), Options{}, 0)
	r.CloseWrite()
	r.wantRest(span(1, 300))
}
