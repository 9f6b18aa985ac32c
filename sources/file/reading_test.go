package file

import (
	"fmt"
	"math"
	"regexp"
	"slices"
	"testing"
	"time"

	"github.com/millrace-io/millrace/sources/file/internal/lines"
)

// age makes the source believe that its files have been unchanged for so much longer.
func (r *rig) age(by time.Duration) {
	for _, g := range r.source.byID {
		g.changedAt = g.changedAt.Add(-by)
	}
	r.source.queueReminded(time.Now().Add(by))
	r.catchUp()
}

func TestATinyFileIsSentAtOnce(t *testing.T) {
	r := newRig(t, "app.log")
	r.append("app.log", "twenty bytes of log\n")
	r.start()
	r.read(1)
	r.expect("twenty bytes of log")
}

func TestABusyFileDoesNotStarveAQuietOne(t *testing.T) {
	r := newRig(t, "*.log")
	r.tune = func(s *source) { s.blockSize = 1000 }
	r.write("busy.log", 1000)
	r.start()
	r.read(5)
	r.append("quiet.log", "quiet\n")
	r.source.scan()
	r.read(2)
	if !slices.Contains(r.bodies(), "quiet") {
		t.Error("the quiet file did not get the next turn but one")
	}
}

func TestTheLastLineWithoutANewlineWaitsUntilItsFileIsFinished(t *testing.T) {
	for name, c := range map[string]struct {
		finish func(*rig)
		more   []string
	}{
		"by its newline": {finish: func(r *rig) { r.append("app.log", "\n") }},
		"by silence":     {finish: func(r *rig) { r.age(time.Hour) }},
		"by Once":        {finish: func(r *rig) { r.must(r.runOnce()); r.start() }},
		"by a rotation":  {func(r *rig) { r.rename("app.log", "app.log.1"); r.append("app.log", "next\n") }, []string{"next"}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "app.log")
			r.append("app.log", "first\nlast")
			r.restart()
			r.age(time.Minute)
			r.expect("first")
			c.finish(r)
			more := c.more
			r.catchUp()
			r.expect(append([]string{"first", "last"}, more...)...)
		})
	}
}

func TestARunningSourceWakesUpForTheLastLine(t *testing.T) {
	r := newRig(t, "app.log")
	r.tune = func(s *source) { s.timing.scan, s.timing.idle = time.Hour, 50*time.Millisecond }
	r.append("app.log", r.lines(2)[:199])
	r.run()
	r.awaitAll()
}

func TestTheMultilineTimeoutRunsOnlyWhileTheWriterIsSilent(t *testing.T) {
	r := newRig(t, "app.log")
	r.settings.Multiline = &lines.Multiline{FirstLine: regexp.MustCompile(`^\S`), MaxLines: 100, Timeout: 10 * time.Minute}
	r.append("app.log", "error\n")
	r.restart()
	for range 2 {
		r.append("app.log", " at\n")
		r.age(11 * time.Minute) // the source was held back, and the writer went on
		r.expect()
	}
	r.age(11 * time.Minute)
	r.expect("error\n at\n at")
}

func TestManyFilesAreFollowedWithFewDescriptors(t *testing.T) {
	const files, limit = 300, 4
	r := newRig(t, "*.log")
	r.tune = func(s *source) { s.descriptors.limit = limit }
	r.start()
	for _, look := range []func(){r.catchUp, r.catchUp, r.restart} {
		for i := range files {
			r.write(fmt.Sprintf("app%d.log", i), 1)
		}
		if look(); r.source.descriptors.order.Len() > limit {
			t.Fatalf("%d files are open", r.source.descriptors.order.Len())
		}
	}
	if got := slices.Sorted(slices.Values(r.bodies())); !slices.Equal(got, r.written) || len(r.positions) != files+1 {
		t.Errorf("got %d of %d lines, and %d positions", len(got), len(r.written), len(r.positions))
	}
}

func TestAnIdleFileIsClosedAndStillFollowed(t *testing.T) {
	r := started(t, "app.log", "app.log", 3)
	if r.age(time.Hour); r.source.descriptors.order.Len() > 0 {
		t.Error("the file is still open")
	}
	r.write("app.log", 3)
	r.catchUp()
	r.expectAll()
}

func TestDeletedFilesAreFinishedAndTheirBytesReportedAsPinned(t *testing.T) {
	r := newRig(t, "app.log")
	r.start()
	for range 3 {
		r.write("app.log", 100)
		r.source.scan()
		r.remove("app.log")
	}
	if r.source.scan(); r.pinned != 30000 || r.behind != 30000 {
		t.Errorf("%d bytes are pinned and %d unread, want 30000 of each", r.pinned, r.behind)
	}
	r.read(math.MaxInt)
	if r.age(time.Hour); r.pinned != 0 || r.behind != 0 {
		t.Errorf("%d bytes are pinned and %d unread, want none", r.pinned, r.behind)
	}
	r.expectAll()
}

func TestUnreadBytesThatVanishAreCountedOnce(t *testing.T) {
	for name, destroy := range map[string]func(*rig, string){"deleted": (*rig).remove, "truncated": (*rig).truncate} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, "app.log")
			r.append("app.log", "never read\n")
			r.start()
			r.stop()
			destroy(r, "app.log")
			r.write("app.log", 3)
			r.restart()
			r.restart()
			r.expect(r.written...)
			r.expectReports(&r.losses, "about 11 bytes unread")
		})
	}
}

func TestOnceFinishesAFileThatIsRotatedUnderIt(t *testing.T) {
	r := newRig(t, "app.log")
	r.once = true
	r.write("app.log", 3)
	r.start()
	r.write("app.log", 3)
	r.rename("app.log", "app.log.1")
	r.write("app.log", 3)
	r.catchUp()
	r.expectAll()
}
