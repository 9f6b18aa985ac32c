package e2e

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const flumeLocalSinks = `a1.sources = tail web
a1.channels = lines posts shown
a1.sinks = whole rolled show
a1.channels.lines.type = memory
a1.channels.lines.capacity = 10000
a1.channels.posts.type = memory
a1.channels.shown.type = memory
a1.sources.tail.type = TAILDIR
a1.sources.tail.channels = lines
a1.sources.tail.filegroups = g
a1.sources.tail.filegroups.g = ${env:DIR}/app.log
a1.sources.tail.fileHeader = true
a1.sources.web.type = http
a1.sources.web.channels = posts shown
a1.sources.web.bind = 127.0.0.1
a1.sources.web.port = ${env:PORT_WEB}
a1.sinks.whole.type = file_roll
a1.sinks.whole.channel = lines
a1.sinks.whole.sink.directory = ${env:DIR}/whole
a1.sinks.whole.sink.rollInterval = 0
a1.sinks.whole.sink.pathManager.prefix = app-
a1.sinks.whole.sink.pathManager.extension = txt
a1.sinks.rolled.type = file_roll
a1.sinks.rolled.channel = posts
a1.sinks.rolled.sink.directory = ${env:DIR}/rolled
a1.sinks.rolled.sink.rollInterval = 1
a1.sinks.show.type = logger
a1.sinks.show.channel = shown
`

// flumeFilesIn returns the contents of a folder's files that are not empty, in the order in which they were written.
func flumeFilesIn(s *flumeSide, folder string) (contents []string) {
	entries, err := os.ReadDir(s.path(folder))
	must(s.t, err)
	// Flume counts its files, with no leading zeros. Millrace's have the time, but for the last, which is named rolled.
	rank := func(e fs.DirEntry) int {
		if e.Name() == "rolled" {
			return math.MaxInt
		}
		return len(e.Name())
	}
	slices.SortStableFunc(entries, func(a, b fs.DirEntry) int { return cmp.Compare(rank(a), rank(b)) })
	for _, entry := range entries {
		text, err := os.ReadFile(s.path(folder + "/" + entry.Name()))
		if !errors.Is(err, fs.ErrNotExist) { // it has just been rolled
			must(s.t, err)
		}
		if len(text) > 0 {
			contents = append(contents, string(text))
		}
	}
	return contents
}

// flumeAwaitFiles returns what a folder's files hold, once that is at least size bytes.
func flumeAwaitFiles(s *flumeSide, folder string, size int) (text string) {
	s.daemon.await(fmt.Sprint(size, " bytes in ", folder), func() bool {
		text = strings.Join(flumeFilesIn(s, folder), "")
		return len(text) >= size
	})
	return text
}

func TestFileRollWritesFlumesBytesAndLoggerPrintsEachEvent(t *testing.T) {
	t.Parallel()
	const posted = "more than Flume's 16 bytes\n\ntwo\nlines\n\né\n"
	logged := "one\r\n\n \t\\n\x00\xff línea\n" + strings.Repeat("x", 100_000) + "\n" + numbered(1, 500)
	flume, millrace := newFlumeSide(t, flumeLocalSinks), newFlumeSide(t, flumeLocalSinks)
	sides := []*flumeSide{flume, millrace}
	for _, s := range sides {
		must(t, cmp.Or(os.Mkdir(s.path("whole"), 0o700), os.Mkdir(s.path("rolled"), 0o700)))
		s.write("app.log", logged)
	}
	flume.startFlume()
	millrace.startMillrace()
	for _, s := range sides {
		netPost(s, http.MethodPost, "WEB", "/", http.StatusOK, `[{"headers":{"app":"shop"},"body":"more than Flume's 16 bytes"},{"body":""},{"body":"two\nlines\n"}]`)
	}
	millrace.daemon.await("a rolled file", func() bool {
		rolled, err := filepath.Glob(millrace.path("rolled/rolled?*"))
		return err == nil && len(rolled) > 0
	})
	for _, s := range sides {
		netPost(s, http.MethodPost, "WEB", "/", http.StatusOK, `[{"body":"é"}]`)
	}

	for folder, size := range map[string]int{"whole": len(logged) - len("\r"), "rolled": len(posted)} {
		if want, got := flumeAwaitFiles(flume, folder, size), flumeAwaitFiles(millrace, folder, size); got != want {
			t.Errorf("in %s, Flume has %d bytes: %.200q\nand Millrace %d: %.200q", folder, len(want), want, len(got), got)
		}
	}
	millrace.daemon.awaitLines(4)
	millrace.daemon.terminate()
	wantLines(t, flumeFilesIn(millrace, "whole"), millrace.read("whole/app-whole.txt"))
	if files := flumeFilesIn(millrace, "rolled"); len(files) < 2 || strings.Join(files, "") != posted {
		t.Errorf("the rolled files have %q, want %q in two or more", files, posted)
	}
	printed := regexp.MustCompile(`"time":"[^"]+",`).ReplaceAllString(millrace.daemon.stdout.String(), "")
	wantLines(t, wholeLines(printed), `{"app":"shop","message":"more than Flume's 16 bytes"}`, `{"message":""}`, `{"message":"two\nlines\n"}`, `{"message":"é"}`)
}
