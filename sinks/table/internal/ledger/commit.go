package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"time"

	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// Commit publishes every file that has been staged since the last commit, and moves the
// position to next, both or neither. It finishes those that are not finished. There may be no file at all.
//
// After an error it is not known which of the two it was: close the lane, open it again, and go on from its position.
func (n *Lane) Commit(ctx context.Context, next int64) error {
	if n.failed == nil {
		n.failed = n.commit(ctx, next)
	}
	return n.failed
}

func (n *Lane) commit(ctx context.Context, next int64) error {
	if len(n.files) == 0 && next == n.record.Next {
		return nil
	}
	r := n.record
	r.From, r.Next = r.Next, next
	if err := n.prepare(ctx, &r); err != nil {
		return err
	}
	// From here on the files may be in a record, and are not Close's to remove.
	clear(n.files)
	if err := n.append(ctx, r); err != nil {
		if errors.Is(err, ErrFenced) {
			n.withdraw(ctx, r.Files)
		}
		return err
	}
	return n.finish(ctx, false)
}

// prepare makes the staged files durable, and enters them in r.
func (n *Lane) prepare(ctx context.Context, r *record) error {
	if len(n.files) == 0 {
		return nil
	}
	l := n.ledger
	var staged, folders []string
	for _, f := range n.inOrder() {
		if err := f.Finish(ctx); err != nil {
			return err
		}
		r.Files, staged = append(r.Files, f.move), append(staged, f.move.Staged)
		if folder := path.Dir(f.move.Final); folder != "." && l.OnFolder != nil {
			folders = append(folders, folder)
		}
	}
	if err := n.present(ctx, staged); err != nil {
		return err
	}
	if err := l.retry(ctx, n.dir, func() error { return l.Store.Sync(ctx, staged) }); err != nil || len(folders) == 0 {
		return err
	}
	slices.Sort(folders)
	folders = slices.Compact(folders)
	return l.retry(ctx, n.dir, func() (err error) {
		r.Folders, err = l.Store.Vacant(ctx, folders)
		return err
	})
}

// present checks that nobody has removed a staged file. Once it is in a record, that would pass for published.
func (n *Lane) present(ctx context.Context, staged []string) error {
	names, _, err := n.staged.list(ctx)
	if err != nil {
		return err
	}
	for _, name := range staged {
		if _, found := slices.BinarySearch(names, name); found {
			continue
		}
		if last, data, err := n.records.last(ctx); err != nil {
			return err
		} else if last != n.number || !bytes.Equal(data, n.data) {
			return n.fenced()
		}
		return fmt.Errorf("%s was removed before its commit: keep whatever cleans the table out of %s", n.ledger.Store.Location(name), store.Private)
	}
	return nil
}

// withdraw removes the files of a commit that was fenced, unless the new owner has them to publish. If it
// fails, the next owner removes them.
func (n *Lane) withdraw(ctx context.Context, files []store.Move) {
	now := n.ledger.lane(n.dir)
	if len(files) == 0 || now.read(ctx) != nil || slices.Contains(now.record.Files, files[0]) {
		return
	}
	names := make([]string, len(files))
	for i, m := range files {
		names[i] = m.Staged
	}
	_ = n.staged.delete(ctx, names)
}

// finish publishes the files of the last record, runs their hooks, and records that this is done.
// If they are old, a user may have deleted some since.
func (n *Lane) finish(ctx context.Context, old bool) error {
	l, r := n.ledger, n.record
	if len(r.Files) == 0 {
		return nil
	}
	if err := l.retry(ctx, n.dir, func() error { return l.Store.Publish(ctx, r.Files) }); err != nil {
		return err
	}
	occupied := func(ctx context.Context, folder string) (bool, error) {
		vacant, err := l.Store.Vacant(ctx, []string{folder})
		return len(vacant) == 0, err
	}
	for _, folder := range r.Folders {
		if err := n.announce(ctx, l.OnFolder, folder, old, occupied); err != nil {
			return err
		}
	}
	for _, m := range r.Files {
		if err := n.announce(ctx, l.OnFile, m.Final, old, l.Store.Exists); err != nil {
			return err
		}
	}
	r.Files, r.Folders = nil, nil
	return n.append(ctx, r)
}

// announce runs a hook until it succeeds, or what it is about is gone.
func (n *Lane) announce(ctx context.Context, hook Hook, name string, doubt bool, exists func(context.Context, string) (bool, error)) error {
	if hook == nil {
		return nil
	}
	return n.ledger.retry(ctx, n.dir, func() error {
		if doubt {
			if there, err := exists(ctx, name); err != nil || !there {
				return err
			}
		}
		doubt = true
		return hook(ctx, name)
	})
}

// closeTimeout bounds Close, which has no context, since it is called when that has ended.
const closeTimeout = 2 * time.Second

// Close gives up what is staged and in no record. It tries once to remove it, and leaves the rest to the next owner.
func (n *Lane) Close() {
	if n.failed == nil {
		n.failed = fmt.Errorf("%s is closed", n.ledger.Store.Location(n.dir))
	}
	var names []string
	for _, f := range n.inOrder() {
		f.writer.Abort()
		names = append(names, f.move.Staged)
	}
	clear(n.files)
	if len(names) > 0 {
		ctx, cancel := context.WithTimeout(context.Background(), closeTimeout)
		defer cancel()
		_ = n.ledger.Store.Delete(ctx, names...)
	}
}
