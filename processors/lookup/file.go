package lookup

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-io/millrace/component"
)

const (
	maxFileBytes = 64 << 20
	// checkEvery is also how long a file must have been left alone before it is read again: one that is
	// written up to the end of a row looks whole.
	checkEvery  = time.Second
	fileTrouble = "its file"
)

var errChanging = errors.New("the file changed while it was read")

// A file has the latest table that could be read.
type file struct {
	table atomic.Pointer[table]

	mu        sync.Mutex
	checkedAt time.Time
	seen      fs.FileInfo // at the latest check
	read      fs.FileInfo // what table was made of, or else broken
	broken    error
	doubts    []error // of table, until they are reported
}

func same(a, b fs.FileInfo) bool {
	return a != nil && os.SameFile(a, b) && a.Size() == b.Size() && a.ModTime().Equal(b.ModTime())
}

func (f *file) loadOnce(s *Settings) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.table.Load() != nil {
		return nil
	}
	info, err := os.Stat(s.File)
	if err != nil {
		return err
	}
	return f.load(s, info)
}

// current returns the table, after a look at the file if one is due. Other workers do not wait for that.
func (f *file) current(s *Settings, report component.Reporter) *table {
	if !f.mu.TryLock() {
		return f.table.Load()
	}
	defer f.mu.Unlock()
	if now := time.Now(); now.Sub(f.checkedAt) >= checkEvery {
		f.checkedAt = now
		switch err := f.check(s, now); {
		case errors.Is(err, errChanging):
		case err != nil:
			report.Trouble(fileTrouble, fmt.Errorf("%w; the former table stays in use", err))
		default:
			report.Recovered(fileTrouble)
		}
		if f.doubts != nil {
			report.Warn("table", fmt.Errorf("%s: %w", s.File, errors.Join(f.doubts...)))
			f.doubts = nil
		}
	}
	return f.table.Load()
}

func (f *file) check(s *Settings, now time.Time) error {
	info, err := os.Stat(s.File)
	if err != nil {
		return err
	}
	// The file's time may be from another clock, so two checks that see the same will do too.
	settled := now.Sub(info.ModTime()) >= checkEvery || same(f.seen, info)
	switch f.seen = info; {
	case same(f.read, info):
		return f.broken
	case !settled:
		return errChanging
	}
	return f.load(s, info)
}

// load remembers a fault in the content, which lasts until the file changes, but not a failure to read.
func (f *file) load(s *Settings, info fs.FileInfo) error {
	data, err := readFile(s.File, info)
	if err != nil {
		return err
	}
	t, err := readTable(s, data)
	if f.read, f.broken = info, nil; err != nil {
		f.broken = fmt.Errorf("%s: %w", s.File, err)
		return f.broken
	}
	f.table.Store(t)
	f.doubts = t.doubts
	return nil
}

func readFile(path string, info fs.FileInfo) ([]byte, error) {
	switch {
	case !info.Mode().IsRegular():
		return nil, fmt.Errorf("%s is not a regular file", path)
	case info.Size() > maxFileBytes:
		return nil, fmt.Errorf("%s has %s, and the limit is %s: leave out the columns that are not needed", path, component.Size(info.Size()), component.Size(maxFileBytes))
	}
	in, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = in.Close() }()
	data := make([]byte, info.Size())
	_, err = io.ReadFull(in, data)
	if after, statErr := in.Stat(); statErr == nil && !same(info, after) {
		return nil, fmt.Errorf("%s: %w", path, errChanging)
	}
	return data, err
}
