package e2e

import (
	"bytes"
	"compress/gzip"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	"github.com/klauspost/compress/zstd"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// A rotation is one way to set up logrotate.
type rotation struct {
	name       string
	directives string // with semicolons between them
	// pause holds the writer off while the file is rotated. Without it, copytruncate loses lines itself.
	pause bool
}

func (r rotation) lossy() bool { return strings.Contains(r.directives, "copytruncate") && !r.pause }

// Logrotate's scripts ask something of the writer by creating a file, and wait until it is removed.
const (
	askPause  = "pause"
	askReopen = "reopen"
)

// rotatedLog is logs/app.log in a folder, with a steady writer of numbered lines, and real logrotate.
type rotatedLog struct {
	*folder
	rotation
	logrotate string
	rotatedAt time.Time

	written atomic.Int64
	quit    chan struct{}
	done    chan struct{}
}

func startRotatedLog(f *folder, r rotation) *rotatedLog {
	l := &rotatedLog{
		folder: f, rotation: r, logrotate: kafkatest.Program(f.t, "logrotate"),
		quit: make(chan struct{}, 1), done: make(chan struct{}),
	}
	directives := strings.ReplaceAll(r.directives, "; ", "\n")
	if strings.Contains(directives, "ZSTD") {
		directives = strings.ReplaceAll(directives, "ZSTD", kafkatest.Program(f.t, "zstd"))
	}
	script := func(when, ask string) string {
		return fmt.Sprintf("%s\n: > '%s'; while [ -e '%[2]s' ]; do sleep 0.01; done\nendscript\n", when, f.path(ask))
	}
	scripts := script("postrotate", askReopen)
	if r.pause {
		scripts += script("prerotate", askPause)
	}
	f.write("logrotate.conf", fmt.Sprintf("%q {\nrotate 20\n%s\n%s}\n", f.path("logs/app.log"), directives, scripts))
	f.write("logs/app.log", "")

	go func() {
		defer close(l.done)
		if err := l.writeSteadily(); err != nil {
			f.t.Errorf("write the log: %v", err)
		}
	}()
	f.t.Cleanup(l.stopWriting)
	return l
}

// writeSteadily keeps its file open, as a daemon does, so it writes on to a renamed one until it is told.
func (l *rotatedLog) writeSteadily() error {
	open := func() (*os.File, error) { return os.OpenFile(l.path("logs/app.log"), os.O_WRONLY|os.O_APPEND, 0) }
	file, err := open()
	defer func() { _ = file.Close() }()
	tick := time.NewTicker(2 * time.Millisecond)
	defer tick.Stop()
	for paused := false; err == nil; {
		select {
		case <-l.quit:
			return nil
		case <-tick.C:
		}
		switch {
		case os.Remove(l.path(askPause)) == nil:
			paused = true
		case fileExists(l.path(askReopen)):
			old := file
			file, err = open()
			paused, err = false, errors.Join(err, old.Close(), os.Remove(l.path(askReopen)))
		case !paused:
			// A line of 32 bytes never straddles two pages, so no copy can end in the middle of one.
			var text []byte
			const lines = 10
			for i := range int64(lines) {
				text = fmt.Appendf(text, "n=%019d msg=hello\n", l.written.Load()+i+1)
			}
			_, err = file.Write(text)
			l.written.Add(lines)
		}
	}
	return err
}

func fileExists(path string) bool {
	_, err := os.Lstat(path)
	return err == nil
}

func (l *rotatedLog) stopWriting() {
	select {
	case l.quit <- struct{}{}:
	default:
	}
	<-l.done
}

func (l *rotatedLog) awaitWrites(lines int64) {
	l.t.Helper()
	goal := l.written.Load() + lines
	eventually(l.t, "the writer", func() bool { return l.written.Load() >= goal })
}

// rotate lets the file grow, and runs logrotate. It calls meanwhile, unless that is nil, while logrotate runs.
func (l *rotatedLog) rotate(growth int64, meanwhile func()) {
	l.t.Helper()
	l.awaitWrites(growth)
	if strings.Contains(l.directives, "dateext") {
		// Logrotate refuses to use a name twice, and its clock may be a tick behind ours.
		eventually(l.t, "a new second", func() bool { return time.Now().Add(-50*time.Millisecond).Unix() > l.rotatedAt.Unix() })
	}
	var said output
	cmd := exec.CommandContext(l.t.Context(), l.logrotate, "--force", "--state", l.path("logrotate.state"), l.path("logrotate.conf"))
	cmd.Stdout, cmd.Stderr = &said, &said
	must(l.t, cmd.Start())
	if meanwhile != nil {
		meanwhile()
	}
	if err := cmd.Wait(); err != nil {
		l.t.Fatalf("logrotate: %v\n%s", err, &said)
	}
	l.rotatedAt = time.Now()
}

// held returns the name of the file that holds each line, by the line's number.
func (l *rotatedLog) held() map[int]string {
	l.t.Helper()
	entries, err := os.ReadDir(l.path("logs"))
	must(l.t, err)
	held := map[int]string{}
	for _, entry := range entries {
		text, err := unpack(entry.Name(), []byte(l.read("logs/"+entry.Name())))
		must(l.t, err)
		for _, line := range wholeLines(string(text)) {
			held[numberOf(l.t, line)] = entry.Name()
		}
	}
	return held
}

func unpack(name string, content []byte) ([]byte, error) {
	switch filepath.Ext(name) {
	case ".gz":
		r, err := gzip.NewReader(bytes.NewReader(content))
		if err != nil {
			return nil, err
		}
		return io.ReadAll(r)
	case ".zst":
		return zstd.DecodeTo(nil, content)
	}
	return content, nil
}
