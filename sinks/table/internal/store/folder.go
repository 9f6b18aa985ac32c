package store

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path"
	"path/filepath"
	"slices"
	"syscall"
)

// Folder returns the store in a folder.
func Folder(dir string) Store { return folder(filepath.Clean(dir)) }

type folder string

func (f folder) Location(name string) string { return filepath.Join(string(f), name) }

func (folder) Close() {}

// The umask decides who may read, since a table is there for other programs.
const fileMode, folderMode = 0o666, 0o777

func (f folder) create(name string) (*os.File, error) {
	at := f.Location(name)
	if err := os.MkdirAll(filepath.Dir(at), folderMode); err != nil {
		return nil, err
	}
	return os.OpenFile(at, os.O_WRONLY|os.O_CREATE|os.O_EXCL, fileMode)
}

func (f folder) Create(name string) (Writer, error) {
	file, err := f.create(name)
	if err != nil {
		return nil, err
	}
	return localFile{file}, nil
}

type localFile struct{ file *os.File }

func (l localFile) Write(p []byte) (int, error) { return l.file.Write(p) }

func (l localFile) Abort() { _ = l.file.Close() }

func (l localFile) Finish(context.Context) error {
	if err := l.file.Close(); err != nil {
		return hopeless{err}
	}
	return nil
}

func (f folder) Sync(ctx context.Context, names []string) error {
	// The kernel reports a failed write once, so a second sync would succeed without the data.
	if err := f.sync(ctx, append(above(names), names...)); err != nil {
		return hopeless{err}
	}
	return nil
}

// manySyncs is the count from which one sync of the whole file system is likely to be quicker.
const manySyncs = 32

// sync skips what is gone: whoever removed it has no need of it.
func (f folder) sync(ctx context.Context, names []string) error {
	if len(names) >= manySyncs {
		if done, err := syncFileSystem(string(f)); done {
			return err
		}
	}
	return each(ctx, len(names), func(i int) error {
		file, err := os.Open(f.Location(names[i]))
		if missing(err) || names[i] == ".." && errors.Is(err, fs.ErrPermission) {
			return nil
		} else if err != nil {
			return err
		}
		return errors.Join(file.Sync(), file.Close())
	})
}

// above returns the folders that lead to the files, any of which may be new, from the one that holds the table.
func above(names []string) []string {
	folders := map[string]bool{"..": true}
	for _, name := range names {
		for dir := path.Dir(name); !folders[dir]; dir = path.Dir(dir) {
			folders[dir] = true
		}
	}
	return slices.Collect(maps.Keys(folders))
}

func (f folder) Publish(ctx context.Context, moves []Move) error {
	names := make([]string, 0, 2*len(moves))
	for _, m := range moves {
		names = append(names, m.Staged, m.Final)
		if staged, err := f.Exists(ctx, m.Staged); err != nil {
			return err
		} else if !staged {
			continue
		}
		final := f.Location(m.Final)
		if err := os.MkdirAll(filepath.Dir(final), folderMode); err != nil {
			return err
		}
		if err := os.Rename(f.Location(m.Staged), final); err != nil {
			if staged, statErr := f.Exists(ctx, m.Staged); staged || statErr != nil {
				return err
			}
		}
	}
	return f.sync(ctx, above(names))
}

func (f folder) Put(ctx context.Context, name string, data []byte) error {
	draft := name + "." + rand.Text() + ".tmp"
	file, err := f.create(draft)
	if err != nil {
		return err
	}
	defer func() { _ = os.Remove(file.Name()) }()
	_, err = file.Write(data)
	if err := errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	err = os.Link(file.Name(), f.Location(name))
	switch {
	case errors.Is(err, errors.ErrUnsupported) || errors.Is(err, syscall.EPERM):
		return hopeless{fmt.Errorf("%w: a table needs a file system with hard links; for a mounted bucket, use s3 in place of path", err)}
	case errors.Is(err, fs.ErrExist):
		err = ErrExists // perhaps by an attempt that failed to sync
	case err != nil:
		return err
	}
	if err := f.sync(ctx, above([]string{name})); err != nil {
		return err
	}
	return err
}

func (f folder) Get(_ context.Context, name string) ([]byte, error) {
	data, err := os.ReadFile(f.Location(name))
	if missing(err) {
		return nil, ErrNotFound
	}
	return data, err
}

func (f folder) Exists(_ context.Context, name string) (bool, error) {
	_, err := os.Lstat(f.Location(name))
	if missing(err) {
		return false, nil
	}
	return err == nil, err
}

func (f folder) List(ctx context.Context, dir string, visit func(Entry)) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	entries, err := os.ReadDir(f.Location(dir))
	if err != nil && !missing(err) {
		return err
	}
	for _, e := range entries {
		name := path.Join(dir, e.Name())
		if e.IsDir() {
			if name == "lost+found" { // only root may read it
				continue
			}
			if err := f.List(ctx, name, visit); err != nil {
				return err
			}
			continue
		}
		// A file that has gone since is listed all the same, so that the listing is of one moment.
		entry := Entry{Name: name}
		if info, err := e.Info(); err == nil {
			entry.Modified = info.ModTime()
		} else if !missing(err) {
			return err
		}
		visit(entry)
	}
	return nil
}

func (f folder) Vacant(ctx context.Context, folders []string) ([]string, error) {
	return vacant(ctx, folders, func(name string) (bool, error) {
		dir, err := os.Open(f.Location(name))
		if err != nil {
			if missing(err) {
				err = nil
			}
			return false, err
		}
		defer func() { _ = dir.Close() }()
		for {
			entries, err := dir.ReadDir(16)
			switch {
			case slices.ContainsFunc(entries, func(e fs.DirEntry) bool { return !e.IsDir() && !Hidden(e.Name()) }):
				return true, nil
			case errors.Is(err, io.EOF):
				return false, nil
			case err != nil:
				return false, err
			}
		}
	})
}

func (f folder) Delete(_ context.Context, names ...string) error {
	for _, name := range names {
		if err := os.Remove(f.Location(name)); err != nil && !missing(err) {
			return err
		}
	}
	return nil
}

func (f folder) Tidy(dir string) {
	entries, _ := os.ReadDir(f.Location(dir))
	for _, e := range entries {
		if e.IsDir() {
			f.Tidy(path.Join(dir, e.Name()))
		}
	}
	_ = syscall.Rmdir(f.Location(dir))
}

func missing(err error) bool { return errors.Is(err, fs.ErrNotExist) }
