package file

import (
	"slices"
	"strings"
	"testing"
	"time"
)

func forEachFormat(t *testing.T, test func(t *testing.T, ending string)) {
	for _, ending := range []string{".gz", ".zst"} {
		t.Run(ending, func(t *testing.T) { test(t, ending) })
	}
}

func TestAnArchiveIsResumedInTheMiddle(t *testing.T) {
	forEachFormat(t, func(t *testing.T, ending string) {
		r := newRig(t, "*")
		r.tune = func(s *source) { s.blockSize = 10000 }
		r.append("app.log"+ending, r.packed(r.lines(1000), ending))
		for range 3 {
			r.start()
			r.read(2)
		}
		r.expect(r.written[:600]...)
		r.restart()
		r.restart()
		r.expectAll()
	})
}

func TestAnArchiveIsReadAsItIsWritten(t *testing.T) {
	forEachFormat(t, func(t *testing.T, ending string) {
		r := newRig(t, "*")
		r.start()
		packed := r.packed(r.lines(300), ending)
		for _, part := range []string{packed[:1], packed[1:12], packed[12 : len(packed)/2], packed[len(packed)/2:]} {
			r.append("app.log"+ending, part)
			r.catchUp()
		}
		r.expectAll()
	})
}

func TestADamagedArchiveIsReadAsFarAsItGoesAndCountedOnce(t *testing.T) {
	forEachFormat(t, func(t *testing.T, ending string) {
		r := newRig(t, "app.log*")
		packed := r.packed(r.lines(300), ending)
		r.append("app.log.1"+ending, packed[:len(packed)/2])
		r.date("app.log.1"+ending, time.Now().Add(-2*time.Hour))
		r.append("app.log", "next\n")
		r.restart()
		r.restart()
		got := r.bodies()
		if len(got) < 100 || !slices.Equal(got[:100], r.written[:100]) || got[len(got)-1] != "next" {
			t.Errorf("got %d lines, want those before the damage and then the next file's", len(got))
		}
		r.expectReports(&r.losses, "damaged: "+r.path("app.log.1"+ending))
	})
}

func TestAnUnsupportedArchiveIsReportedOnceAndNotSent(t *testing.T) {
	r := newRig(t, "app.log*")
	r.append("app.log.1.xz", "\xfd7zXZ\x00 and so on\n")
	r.write("app.log", 3)
	r.restart()
	r.expectAll()
	r.expectReports(&r.troubles, "compressed with xz")
	if err := r.runOnce(); err == nil || !strings.Contains(err.Error(), "app.log.1.xz") {
		t.Errorf("a run with Once returned %v, want an error that names the file", err)
	}
}

func TestAnArchiveIsNotSkippedForItsNameAlone(t *testing.T) {
	r := newRig(t, "app.log*")
	r.append("app.log.gz", r.packed(r.lines(3), ".gz"))
	r.write("app.log", 3)
	r.restart()
	r.expectAll()
}

func TestAnArchiveThatGetsAFilesInodeDoesNotHideItsLoss(t *testing.T) {
	r := newRig(t, "*")
	r.write("app.log", 3)
	r.start()
	r.stop()
	r.truncate("app.log")
	r.rename("app.log", "other.xz")
	r.append("other.xz", "\xfd7zXZ\x00"+strings.Repeat("x", 1000))
	r.restart()
	r.expectReports(&r.losses, "gone: "+r.path("app.log"))
}

func TestOlderArchivesThatTurnUpDoNotWaitForHalfReadOnes(t *testing.T) {
	r := newRig(t, "*")
	r.tune = func(s *source) { s.blockSize = 1000 }
	r.start()
	for _, number := range []string{"1", "2"} {
		for _, log := range []string{"a", "b", "c"} {
			name := log + ".log." + number + ".gz"
			if r.append(name, r.packed(r.lines(100), name)); number == "2" {
				r.date(name, time.Now().Add(-time.Minute))
			}
		}
		r.source.scan()
		r.read(4)
	}
	r.catchUp()
	if got := slices.Sorted(slices.Values(r.bodies())); !slices.Equal(got, r.written) {
		t.Errorf("got %d lines, want each of %d once", len(got), len(r.written))
	}
}
