package file

import (
	"fmt"
	"io"
	"math"
	"strings"
	"testing"
	"time"
)

// forShortAndLong runs a test with files below and above the size of a fingerprint.
func forShortAndLong(t *testing.T, test func(t *testing.T, lines int)) {
	t.Run("short", func(t *testing.T) { test(t, 3) })
	t.Run("long", func(t *testing.T) { test(t, 100) })
}

// started returns a rig whose source has delivered the first lines of a file.
func started(t *testing.T, pattern, name string, lines int) *rig {
	r := newRig(t, pattern)
	r.write(name, lines)
	r.restart()
	r.expectAll()
	return r
}

func (r *rig) expectOneLog() {
	r.t.Helper()
	for _, line := range r.delivered {
		if line.Log != r.delivered[0].Log {
			r.t.Fatalf("got the logs %q and %q, want one", r.delivered[0].Log, line.Log)
		}
	}
}

func TestARenamedAndCompressedFileIsNotSentAgain(t *testing.T) {
	forShortAndLong(t, func(t *testing.T, lines int) {
		r := started(t, "app.log*", "app.log", lines)
		r.rename("app.log", "app.log.1")
		r.catchUp()
		r.write("app.log", lines)
		r.compress("app.log.1", "app.log.2.gz")
		r.catchUp()
		r.restart()
		r.expectAll()
		r.expectOneLog()
	})
}

func TestRotationsWhileStoppedAreFinishedOldestFirst(t *testing.T) {
	for _, names := range [][2]string{
		{"app.log.2.gz", "app.log.1"},
		{"app.log-20261224.zst", "app.log-20261225"},
		{"app.2026-12-24.0.log.gz", "app.2026-12-24.1.log"},                       // logback
		{"app-2026-12-24T10-00-00.000.log.gz", "app-2026-12-24T11-00-00.000.log"}, // lumberjack
		{"app.2.log.gz", "app.1.log"},
		{"app.log.1798193044.gz", "app.log.1798193045"},
	} {
		t.Run(names[0], func(t *testing.T) {
			forShortAndLong(t, func(t *testing.T, lines int) {
				r := started(t, "app.log", "app.log", lines)
				r.stop()
				r.write("app.log", lines)
				r.compress("app.log", names[0])
				r.write(names[1], lines)
				r.write("app.log", lines)
				r.restart()
				r.expectAll()
				r.expectOneLog()
			})
		})
	}
}

func TestRotationsBehindABlockedSinkAreFinishedOldestFirst(t *testing.T) {
	r := newRig(t, "app.log")
	r.tune = func(s *source) { s.blockSize = 1000 }
	r.run()
	resume := r.stall()
	for i := range 4 {
		r.write("app.log", 100)
		r.eventually("a blocked sink", func() bool { return r.blocked })
		name := fmt.Sprintf("app.log-2026122%d", i)
		if r.rename("app.log", name); i%2 == 0 {
			r.compress(name, name+".gz")
		}
	}
	r.write("app.log", 100)
	resume()
	r.awaitAll()
}

func TestASteadyWriterIsFollowedThroughRotations(t *testing.T) {
	for _, pattern := range []string{"app.log", "app.log*"} {
		t.Run(pattern, func(t *testing.T) {
			r := newRig(t, pattern)
			r.tune = func(s *source) { s.timing.scan, s.timing.rescan = 0, 0 }
			r.run()
			for round := range 60 {
				r.awaitTick()
				for range 20 {
					r.write("app.log", 1+round%5)
				}
				name := fmt.Sprintf("app.log-20261225%02d", round)
				if round%2 == 0 {
					r.rename("app.log", name)
				} else {
					r.copy("app.log", name)
					r.truncate("app.log")
				}
				if round%3 == 0 {
					r.compress(name, name+".gz")
				}
			}
			r.awaitAll()
		})
	}
}

func TestLinesWrittenToARenamedFileAreSent(t *testing.T) {
	r := started(t, "app.log", "app.log", 3)
	r.rename("app.log", "app.log.1")
	r.write("app.log", 3)
	r.catchUp()
	r.write("app.log.1", 3)
	r.catchUp()
	r.expectAll()
}

func TestARotatedFileThatIsFoundAloneBelongsToItsLog(t *testing.T) {
	r := started(t, "app.log*", "app.log.1", 3)
	r.write("app.log", 3)
	r.compress("app.log.1", "app.log.1.gz")
	r.catchUp()
	r.expectAll()
	r.expectOneLog()
}

func TestAPatternForRotatedFilesLeavesTheLiveOneAlone(t *testing.T) {
	r := started(t, "app.log.*", "app.log.1", 3)
	r.append("app.log", "live\n")
	r.catchUp()
	r.expectAll()
}

func TestCopytruncateIsNoticedAfterTheFileHasGrownBack(t *testing.T) {
	forShortAndLong(t, func(t *testing.T, lines int) {
		r := started(t, "app.log", "app.log", lines)
		r.write("app.log", lines)
		r.copy("app.log", "app.log.1")
		r.truncate("app.log")
		r.write("app.log", 3*lines)
		r.catchUp()
		r.expectAll()
	})
}

func TestLinesBetweenCopyAndTruncationAreCountedAsLost(t *testing.T) {
	forShortAndLong(t, func(t *testing.T, lines int) {
		r := started(t, "app.log", "app.log", lines)
		r.copy("app.log", "app.log.1")
		r.append("app.log", "in neither\n")
		r.source.scan()
		r.truncate("app.log")
		r.write("app.log", lines)
		r.catchUp()
		r.expect(r.written...)
		r.expectReports(&r.losses, "truncated: 11 bytes")
	})
}

func TestAGigabyteHoleIsSkipped(t *testing.T) {
	r := newRig(t, "app.log")
	writer := r.open("app.log", 0)
	put := func() {
		_, err := writer.WriteString(r.lines(3))
		r.must(err)
	}
	put()
	r.restart()
	r.copy("app.log", "app.log.1")
	r.truncate("app.log")
	_, err := writer.Seek(3<<30, io.SeekStart)
	r.must(err)
	put()
	r.must(writer.Close())
	r.source.scan()
	r.source.scan()
	if batches := r.read(math.MaxInt); batches > 10 || len(r.source.buffer) > 1<<20 {
		t.Errorf("the hole took %d batches and a buffer of %d bytes", batches, len(r.source.buffer))
	}
	r.expectAll()
}

func TestANewFileWithAnOldInodeIsReadFromTheStart(t *testing.T) {
	forShortAndLong(t, func(t *testing.T, lines int) {
		r := started(t, "*.log", "a.log", lines)
		r.stop()
		// No file system promises to reuse an inode, so the new file is made of the old one.
		r.truncate("a.log")
		r.rename("a.log", "b.log")
		r.write("b.log", 2*lines)
		r.restart()
		r.expectAll()
	})
}

func TestFilesWithTheSameBannerAreBothSentWhole(t *testing.T) {
	for _, size := range []int{2 << 10, 8 << 10} {
		r := newRig(t, "*.log")
		r.start()
		banner := strings.Repeat("#", size)
		for _, name := range []string{"a.log", "b.log"} {
			r.written = append(r.written, banner)
			r.append(name, banner+"\n")
			r.catchUp()
		}
		for _, name := range []string{"a.log", "b.log"} {
			r.write(name, 3)
			r.restart()
		}
		r.expectAll()
	}
}

func TestAFileThatIsCopiedToAnotherInodeIsNotSentAgain(t *testing.T) {
	r := started(t, "edited.log", "edited.log", 100)
	for _, look := range []func(){r.catchUp, r.restart} {
		r.copy("edited.log", "copy")
		r.rename("copy", "edited.log")
		r.write("edited.log", 3)
		look()
		r.expectAll()
	}
}

func TestDatedNamesAndFoldersAreOneLogInOrder(t *testing.T) {
	for pattern, format := range map[string]string{
		"app-*.log":     "app-2026-12-%d.log",
		"app.log.*":     "app.log.202612%d",
		"*/app.log":     "2026-12-%d/app.log",
		"*/*/*/app.log": "2026/12/%d/app.log",
	} {
		t.Run(format, func(t *testing.T) {
			r := newRig(t, pattern)
			r.tune = func(s *source) { s.blockSize = 1000 }
			r.start()
			for day := 20; day < 26; day++ {
				if r.write(fmt.Sprintf(format, day), 50); day%2 == 1 {
					r.source.scan()
					r.read(3)
				}
			}
			r.restart()
			r.expectAll()
			r.expectOneLog()
		})
	}
}

func TestASwappedLinkIsFollowedAfterItsOldTarget(t *testing.T) {
	r := newRig(t, "current")
	r.write("data/blue", 3)
	r.link("current", "data/blue")
	r.restart()
	for i, look := range []func(){r.catchUp, r.restart} {
		targets := []string{"data/blue", "data/green", "data/red"}[i:]
		r.write(targets[0], 3)
		r.write(targets[1], 3)
		r.link("current", targets[1])
		look()
		r.expectAll()
	}
	r.expectOneLog()
}

func TestKubernetesRotationsAreFoundBesideTheLinksTarget(t *testing.T) {
	const link, target = "containers/web_shop_app-0123.log", "pods/shop_web_1/app/0.log"
	r := newRig(t, "containers/*.log")
	r.write(target, 3)
	r.link(link, target)
	r.restart()
	r.stop()
	r.write(target, 3)
	r.compress(target, target+".20261225-100000.gz")
	r.write(target+".20261225-110000", 3)
	r.write(target, 3)
	r.restart()
	r.expectAll()
	for _, line := range r.delivered {
		if line.file != r.path(link) {
			t.Fatalf("the field file is %q, want the link", line.file)
		}
	}
}

func TestAFileThatIsMovedToAnOlddirIsFinished(t *testing.T) {
	t.Run("below, while stopped", func(t *testing.T) {
		r := started(t, "app.log", "app.log", 3)
		r.write("app.log", 3)
		r.rename("app.log", "old/app.log.1")
		r.write("app.log", 3)
		r.restart()
		r.expectAll()
	})
	t.Run("elsewhere, while open", func(t *testing.T) {
		r := started(t, "logs/app.log", "logs/app.log", 3)
		r.write("logs/app.log", 3)
		r.rename("logs/app.log", "archive/app.log.1")
		r.write("logs/app.log", 3)
		r.catchUp()
		r.expectAll()
	})
}

func TestHistoryIsNotSentAtTheFirstRun(t *testing.T) {
	r := newRig(t, "app.log")
	r.append("app.log.2.gz", r.packed("older\n", ".gz"))
	r.append("app.log.1", "old\n")
	r.date("app.log.2.gz", time.Now().Add(-48*time.Hour))
	r.date("app.log.1", time.Now().Add(-24*time.Hour))
	r.write("app.log", 3)
	r.restart()
	r.stop()
	r.rename("app.log.2.gz", "app.log.3.gz")
	r.compress("app.log.1", "app.log.2.gz")
	r.rename("app.log", "app.log.1")
	r.write("app.log", 3)
	r.restart()
	r.expectAll()
}
