package store

import (
	"errors"
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// syncFileSystem syncs all of dir's file system, if it is of a kind where that is as good as syncing each file.
func syncFileSystem(dir string) (done bool, err error) {
	var about unix.Statfs_t
	if unix.Statfs(dir, &about) != nil {
		return false, nil //nolint:nilerr // syncing each file will tell what is wrong
	}
	switch uint32(about.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC:
	default:
		return false, nil
	}
	file, err := os.Open(dir)
	if err != nil {
		return true, err
	}
	if err = unix.Syncfs(int(file.Fd())); err != nil {
		err = &fs.PathError{Op: "syncfs", Path: dir, Err: err}
	}
	return true, errors.Join(err, file.Close())
}
