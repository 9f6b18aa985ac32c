package file

import (
	"io/fs"
	"syscall"
	"time"
)

// inode tells files apart for as long as both exist. A later file may get the same one.
type inode struct {
	Dev uint64 `json:"dev"`
	Ino uint64 `json:"ino"`
}

// stamp changes when a file is written to.
type stamp struct {
	Size     int64 `json:"size"`
	Modified int64 `json:"modified"` // in nanoseconds
}

func (s stamp) time() time.Time { return time.Unix(0, s.Modified) }

type status struct {
	inode
	stamp
	deleted bool
}

func statusOf(info fs.FileInfo) status {
	sys := info.Sys().(*syscall.Stat_t)
	return status{
		inode:   inode{Dev: uint64(sys.Dev), Ino: sys.Ino}, //nolint:unconvert // its type differs between systems
		stamp:   stamp{Size: info.Size(), Modified: info.ModTime().UnixNano()},
		deleted: sys.Nlink == 0,
	}
}
