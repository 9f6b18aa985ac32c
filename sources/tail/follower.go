package tail

import (
	"bytes"
	"context"
	"errors"
	"io"
	"os"
	"strconv"
	"syscall"
	"time"

	"github.com/nxadm/tail"
)

// gatherTime is how long a line waits for others to share its batch.
const gatherTime = 5 * time.Millisecond

// follower is an io.Reader of one file. While the file has its name, the library gives its lines. The
// library would leave the rest of a renamed file unread, so that is read directly.
type follower struct {
	ctx  context.Context
	file *os.File
	info os.FileInfo

	tail        *tail.Tail // nil when the rest is being read
	err         error      // that ended it
	look        *time.Ticker
	lines       bytes.Buffer
	offset, end int64 // of the rest
}

func (f *follower) follow() (err error) {
	// The library exits the process when a stat fails, as it does once a folder on the way is forbidden.
	// That cannot happen to the descriptor's own name, which also cannot come to mean another file.
	name := "/proc/self/fd/" + strconv.Itoa(int(f.file.Fd()))
	if _, err := os.Stat(name); err != nil {
		name = f.file.Name()
	}
	// Its use of inotify is one table for the whole process, and misses a write just before the first wait.
	f.tail, err = tail.TailFile(name, tail.Config{
		Location: &tail.SeekInfo{Offset: f.offset}, MustExist: true, Follow: true, Poll: true, CompleteLines: true,
		Logger: tail.DiscardingLogger,
	})
	f.look = time.NewTicker(lookEvery)
	return err
}

func (f *follower) stop() {
	if f.tail == nil {
		return
	}
	f.err = f.tail.Stop()
	f.look.Stop()
	f.tail = nil
	if info, err := f.file.Stat(); err == nil {
		f.end = info.Size()
	}
}

func (f *follower) Read(p []byte) (int, error) {
	if f.lines.Len() == 0 {
		f.gather(len(p))
	}
	if f.lines.Len() > 0 {
		return f.lines.Read(p)
	}
	if f.offset >= f.end || f.ctx.Err() != nil {
		return 0, io.EOF
	}
	n, err := f.file.ReadAt(p[:min(int64(len(p)), f.end-f.offset)], f.offset)
	f.offset += int64(n)
	return n, err
}

// gather waits for lines, up to about so many bytes.
func (f *follower) gather(size int) {
	var gathered <-chan time.Time
	for f.tail != nil && f.lines.Len() < size {
		select {
		case line, open := <-f.tail.Lines:
			if !open {
				f.stop()
				return
			}
			f.lines.WriteString(line.Text)
			f.lines.WriteByte('\n')
			if f.offset = line.SeekInfo.Offset; gathered == nil {
				gathered = time.After(gatherTime)
			}
		case <-gathered:
			return
		case <-f.look.C:
			if f.replaced() {
				f.stop()
			}
		case <-f.ctx.Done():
			f.stop()
		}
	}
}

// replaced reports whether the name is another file's, or the file is deleted. One that is only renamed
// is followed on, since its writer keeps it until it makes the next.
func (f *follower) replaced() bool {
	named, err := os.Stat(f.file.Name())
	if !errors.Is(err, os.ErrNotExist) {
		return err == nil && !os.SameFile(named, f.info)
	}
	held, err := f.file.Stat()
	return err != nil || held.Sys().(*syscall.Stat_t).Nlink == 0
}
