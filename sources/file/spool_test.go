package file

import (
	"math"
	"os"
	"slices"
	"testing"
	"time"
)

func newSpool(t *testing.T, then string) *rig {
	r := newRig(t, "in/*")
	r.settings.Spool = &spool{Then: then}
	return r
}

func (r *rig) expectSpool(want ...string) {
	r.t.Helper()
	entries, err := os.ReadDir(r.path("in"))
	r.must(err)
	var got []string
	for _, e := range entries {
		got = append(got, e.Name())
	}
	if !slices.Equal(got, want) {
		r.t.Fatalf("the spool has %q, want %q", got, want)
	}
}

func TestSpooledFilesArePutAwayOnlyAfterDelivery(t *testing.T) {
	for then, left := range map[string][]string{"rename": {"a.done", "empty.done"}, "delete": nil} {
		t.Run(then, func(t *testing.T) {
			r := newSpool(t, then)
			r.late = true
			r.append("in/a", r.lines(3)[:299])
			r.append("in/empty", "")
			r.restart()
			r.expectSpool("a", "empty")
			r.confirm(math.MaxInt)
			r.catchUp()
			r.expectSpool(left...)
			r.confirm(math.MaxInt)
			if r.restart(); len(r.positions) != 1 {
				t.Errorf("%d positions are left, want only the source's own", len(r.positions))
			}
			r.expectAll()
		})
	}
}

func TestASpooledFileStaysUntilItHasSettled(t *testing.T) {
	r := newSpool(t, "delete")
	r.settings.Spool.Settle = time.Hour
	r.write("in/a", 3)
	r.restart()
	r.write("in/a", 3)
	r.age(time.Hour)
	r.expectSpool("a")
	r.age(time.Hour)
	r.expectSpool()
	r.expectAll()
}

func TestASpooledFileThatGrowsDuringDeliveryIsReadOn(t *testing.T) {
	r := newSpool(t, "delete")
	r.late = true
	r.write("in/a", 3)
	r.restart()
	r.write("in/a", 3)
	r.confirm(math.MaxInt)
	r.source.putAwayDelivered()
	r.catchUp()
	r.expectSpool("a")
	r.confirm(math.MaxInt)
	r.catchUp()
	r.expectSpool()
	r.expectAll()
}

func TestACrashBeforeAFileIsPutAwayRepeatsNothing(t *testing.T) {
	r := newSpool(t, "rename")
	r.write("in/a", 3)
	r.start()
	r.read(math.MaxInt)
	r.expectSpool("a")
	r.must(r.runOnce())
	r.expectSpool("a.done")
	r.expectAll()
}

func TestACrashAfterAFileIsPutAwayCountsNoLoss(t *testing.T) {
	r := newSpool(t, "delete")
	r.write("in/a", 3)
	r.start()
	r.read(math.MaxInt)
	r.source.putAwayDelivered()
	r.write("in/a", 3)
	r.restart()
	r.expectSpool()
	r.expectAll()
}

func TestTheSameNameAndTextIsSpooledTwice(t *testing.T) {
	for then, left := range map[string][]string{"rename": {"a.1.done", "a.done"}, "delete": nil} {
		r := newSpool(t, then)
		for range 2 {
			r.append("in/a", "the same\n")
			r.must(r.runOnce())
		}
		r.expect("the same", "the same")
		r.expectSpool(left...)
	}
}

func TestADamagedArchiveStaysInTheSpool(t *testing.T) {
	r := newSpool(t, "delete")
	packed := r.packed(r.lines(300), ".gz")
	r.append("in/a.gz", packed[:len(packed)/2])
	r.restart()
	r.expectSpool("a.gz")
	r.expectReports(&r.troubles, "stays in the spool: it is damaged")
}
