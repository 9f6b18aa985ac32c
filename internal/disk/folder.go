package disk

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math"
	"os"
	"path/filepath"
	"syscall"

	"github.com/millrace-io/millrace/internal/atomicfile"
)

// folder is all that a log asks of a file system. Tests have one that fails and loses power.
type folder interface {
	make() error
	// list returns the files' sizes by name.
	list() (map[string]int64, error)
	// readAt keeps no file open, so that a slow reader never pins the space of a deleted segment.
	readAt(name string, p []byte, offset int64) (int, error)
	// open opens a file for writing, and creates it if need be.
	open(name string) (file, error)
	remove(name string) error
	// sync makes the names durable.
	sync() error
	free() (int64, error)
}

type file interface {
	io.WriterAt
	io.Closer
	Truncate(size int64) error
	Sync() error
}

type osFolder string

func (d osFolder) path(name string) string { return filepath.Join(string(d), name) }
func (d osFolder) make() error             { return atomicfile.MakeDir(string(d)) }
func (d osFolder) sync() error             { return atomicfile.SyncDir(string(d)) }

func (d osFolder) list() (map[string]int64, error) {
	entries, err := os.ReadDir(string(d))
	if err != nil {
		return nil, unlessMissing(err)
	}
	sizes := make(map[string]int64, len(entries))
	for _, entry := range entries {
		info, err := entry.Info()
		if err == nil {
			sizes[entry.Name()] = info.Size()
		} else if unlessMissing(err) != nil {
			return nil, err
		}
	}
	return sizes, nil
}

func (d osFolder) readAt(name string, p []byte, offset int64) (int, error) {
	f, err := os.Open(d.path(name))
	if err != nil {
		return 0, err
	}
	defer f.Close() //nolint:errcheck // it was only read
	return f.ReadAt(p, offset)
}

func (d osFolder) open(name string) (file, error) {
	const flags, mode = os.O_WRONLY | os.O_CREATE, 0o600
	f, err := os.OpenFile(d.path(name), flags, mode)
	if errors.Is(err, fs.ErrNotExist) && d.make() == nil { // someone has deleted the folder
		f, err = os.OpenFile(d.path(name), flags, mode)
	}
	if err != nil {
		return nil, err
	}
	return osFile{f}, nil
}

type osFile struct{ *os.File }

// Sync fails with fs.ErrNotExist if the file has lost its name: it takes writes that nobody can read.
func (f osFile) Sync() error {
	if err := f.File.Sync(); err != nil {
		return err
	}
	written, err := f.Stat()
	if err != nil {
		return err
	}
	named, err := os.Stat(f.Name())
	if err == nil && !os.SameFile(written, named) {
		return fmt.Errorf("%s was replaced: %w", f.Name(), fs.ErrNotExist)
	}
	return err
}

func (d osFolder) remove(name string) error { return unlessMissing(os.Remove(d.path(name))) }

func (d osFolder) free() (int64, error) {
	var s syscall.Statfs_t
	if err := syscall.Statfs(string(d), &s); err != nil {
		return 0, err
	}
	if s.Blocks == 0 { // the file system does not say
		return math.MaxInt64, nil
	}
	return int64(s.Bavail) * int64(s.Bsize), nil //nolint:unconvert // the types differ between systems
}

func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

func isFull(err error) bool { return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) }

// writeFile writes and syncs a whole file, or leaves none.
func writeFile(f folder, name string, data []byte) error {
	out, err := f.open(name)
	if err != nil {
		return err
	}
	_, err = out.WriteAt(data, 0)
	if err = errors.Join(err, out.Sync(), out.Close()); err != nil {
		_ = f.remove(name) // the first error is the one to report
	}
	return err
}
