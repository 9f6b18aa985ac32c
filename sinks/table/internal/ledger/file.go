package ledger

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// The limits of a partition folder's name, in bytes: of each level, as file systems have it, and of the
// whole, so that a key fits in S3's 1,024.
const (
	maxLevel  = 255
	maxFolder = 750
)

// checkFolder says why files could not be published in a folder. "" is the table's own.
func checkFolder(folder string) error {
	switch {
	case folder == "":
		return nil
	case len(folder) > maxFolder:
		return fmt.Errorf("the partition folder %.40q... has %d bytes, and may have %d: partition by shorter values", folder, len(folder), maxFolder)
	case !fs.ValidPath(folder) || folder == "." || strings.ContainsRune(folder, 0) || strings.HasPrefix(folder+"/", store.Private+"/"):
		return fmt.Errorf("%q cannot be a partition folder: it must be UTF-8 with no NUL, and lie among the table's data", folder)
	}
	for level := range strings.SplitSeq(folder, "/") {
		if len(level) > maxLevel {
			return fmt.Errorf("the partition folder %.40q... has %d bytes, and may have %d: partition by shorter values", level, len(level), maxLevel)
		}
	}
	return nil
}

// A File is staged, and out of readers' sight until its lane commits. It holds a descriptor until it is finished.
type File struct {
	lane     *Lane
	index    int
	move     store.Move
	writer   store.Writer
	finished bool
	failed   error
}

// Stage starts a file that the next commit publishes in folder, under a name that no other file has,
// which ends in suffix, such as ".parquet". ctx bounds the call.
func (n *Lane) Stage(ctx context.Context, folder, suffix string) (*File, error) {
	if n.failed != nil {
		return nil, n.failed
	}
	if err := checkFolder(folder); err != nil {
		return nil, err
	}
	n.count++
	f := &File{lane: n, index: n.count, move: store.Move{
		Staged: fmt.Sprintf("%s/%d.%s.%d.staged", n.staged.dir, n.epoch, n.owner, n.count),
		Final:  path.Join(folder, fmt.Sprintf("%s-%s-%06d%s", time.Now().UTC().Format("20060102T150405Z"), n.owner, n.count, suffix)),
	}}
	err := n.ledger.retry(ctx, n.dir, func() (err error) {
		f.writer, err = n.ledger.Store.Create(f.move.Staged)
		return err
	})
	if err != nil {
		return nil, err
	}
	n.files[f] = true
	return f, nil
}

func (n *Lane) inOrder() []*File {
	return slices.SortedFunc(maps.Keys(n.files), func(a, b *File) int { return a.index - b.index })
}

// Name returns the name that the file will have in the table.
func (f *File) Name() string { return f.move.Final }

// Write goes to a local disk with no buffer. After an error the lane cannot commit.
func (f *File) Write(p []byte) (n int, err error) {
	if f.failed == nil {
		n, f.failed = f.writer.Write(p)
	}
	return n, f.failed
}

// Finish ends the file and frees its descriptor. For a bucket it uploads it.
func (f *File) Finish(ctx context.Context) error {
	if f.failed == nil && !f.finished {
		f.failed = f.lane.ledger.retry(ctx, f.lane.dir, func() error { return f.writer.Finish(ctx) })
		f.finished = true
	}
	return f.failed
}
