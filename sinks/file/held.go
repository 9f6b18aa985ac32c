package file

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"slices"
	"syscall"
	"time"
)

const (
	lockPatience = 5 * time.Second
	lockPause    = 2 * time.Millisecond
)

var errMoved = errors.New("the name no longer leads to the file")

// badName is an error that is due to a file's name, and not to the state of the disk.
type badName struct{ error }

// held is a file that is open for appending, and locked against other sinks.
type held struct {
	*os.File
	root     *os.Root
	name     string
	identity fs.FileInfo
	size     int64
	modified time.Time
}

// acquire opens and locks a file. create is os.O_CREATE or 0.
func acquire(ctx context.Context, folder, name string, create int) (*held, error) {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return nil, err
	}
	f := &held{root: root, name: name}
	if err = f.open(create); err == nil {
		err = f.lock(ctx)
	}
	if err != nil {
		f.release()
		return nil, err
	}
	return f, nil
}

func (f *held) release() {
	if f.File != nil {
		_ = f.Close() // all that counts was fsynced
	}
	_ = f.root.Close()
}

func (f *held) path() string { return path.Join(f.root.Name(), f.name) }

func (f *held) open(create int) (err error) {
	// Without O_NONBLOCK, opening a device could block.
	flags := os.O_RDWR | os.O_APPEND | syscall.O_NONBLOCK | create
	f.File, err = f.root.OpenFile(f.name, flags, 0o640)
	if errors.Is(err, fs.ErrNotExist) && create != 0 {
		if err = f.root.MkdirAll(path.Dir(f.name), 0o750); err == nil {
			f.File, err = f.root.OpenFile(f.name, flags, 0o640)
		}
	}
	if err != nil {
		return blame(err)
	}
	if f.identity, err = f.Stat(); err == nil && !f.identity.Mode().IsRegular() {
		return badName{errors.New("it is not a regular file")}
	}
	return err
}

func blame(err error) error {
	errno, fromKernel := errors.AsType[syscall.Errno](err)
	if !fromKernel { // os.Root's own refusal, which it does not export
		return badName{fmt.Errorf("%w: a symbolic link must be relative, and stay inside the folder", err)}
	}
	ofNames := []syscall.Errno{
		syscall.ENOTDIR, syscall.EISDIR, syscall.EEXIST, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EILSEQ, syscall.EINVAL, syscall.ENXIO,
	}
	if slices.Contains(ofNames, errno) {
		return badName{err}
	}
	return err
}

// lock polls, as a blocking flock could not be given up. A file system that has no locks is written without.
func (f *held) lock(ctx context.Context) error {
	for waited := time.Duration(0); errors.Is(syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB), syscall.EWOULDBLOCK); waited += lockPause {
		if waited >= lockPatience || ctx.Err() != nil {
			return errors.New("another process keeps it locked")
		}
		time.Sleep(lockPause)
	}
	info, err := f.look()
	if err == nil {
		f.size, f.modified = info.Size(), info.ModTime()
	}
	return err
}

// look describes the file, if its whole path still leads to it.
func (f *held) look() (fs.FileInfo, error) {
	info, err := os.Stat(f.path())
	if errors.Is(err, fs.ErrNotExist) || err == nil && !os.SameFile(info, f.identity) {
		return nil, errMoved
	}
	return info, err
}

// append makes data durable at the file's end, or else takes it out again.
func (f *held) append(data []byte) error {
	// The names go first, so that no file with lines in it needs this again, even after a crash.
	if f.size == 0 {
		if err := f.syncFolders(); err != nil {
			return err
		}
	}
	n, err := f.Write(data)
	if err == nil {
		// Whoever has moved the file by now may have read it before these lines came.
		_, err = f.look()
	}
	if err == nil {
		err = f.Sync()
	}
	if err == nil {
		f.size += int64(n)
		return nil
	}
	if info, statErr := f.Stat(); statErr == nil && info.Size() == f.size+int64(n) {
		_ = f.Truncate(f.size) // else the next write mends it
	}
	return err
}

func (f *held) syncFolders() error {
	for name := f.name; name != "."; {
		name = path.Dir(name)
		folder, err := f.root.Open(name)
		if err != nil {
			return err
		}
		if err := errors.Join(folder.Sync(), folder.Close()); err != nil {
			return err
		}
	}
	return nil
}

func (f *held) cut(size int64) error {
	f.size = size
	return errors.Join(f.Truncate(size), f.Sync())
}

// setModified does nothing to a file of another owner, which keeps the kernel's stamp.
func (f *held) setModified(t time.Time) { _ = f.root.Chtimes(f.name, time.Time{}, t) }

// roll renames the file after the time of its last write. The lines are as durable under either name.
func (f *held) roll(ending string) error {
	for at := f.modified; ; at = at.Add(time.Millisecond) {
		rolled := rolledName(f.name, ending, at)
		if _, err := f.root.Lstat(rolled); errors.Is(err, fs.ErrNotExist) {
			return f.root.Rename(f.name, rolled)
		} else if err != nil {
			return err
		}
	}
}
