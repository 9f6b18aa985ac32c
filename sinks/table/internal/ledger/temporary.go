package ledger

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

const temporaryDir = store.Private + "/temporary"

// abandoned is how long a temporary lane must have been still before Sweep removes it.
const abandoned = 24 * time.Hour

// OpenTemporary opens a lane that nobody will open again, for a writer with no lasting name. End it with
// Remove. If it is swept while it is idle, its next commit ends in ErrFenced: write the rows to a new one.
func (l *Ledger) OpenTemporary(ctx context.Context) (*Lane, error) {
	for {
		// A lane that a sweeper has touched is never written to again, so each attempt has a new name.
		n := l.lane(temporaryDir + "/" + l.newID())
		if err := n.append(ctx, record{}); err == nil {
			n.epoch = n.number
			return n, nil
		} else if !errors.Is(err, ErrFenced) {
			return nil, err
		}
	}
}

// Remove closes a temporary lane and deletes its records. If a commit has failed, it leaves them to Sweep.
func (n *Lane) Remove(ctx context.Context) error {
	failed := n.failed
	n.Close()
	if failed != nil {
		return nil //nolint:nilerr // Commit has returned it
	}
	// Staged files go first, and then the records from the lowest, as the fence needs it.
	for _, s := range []series{n.staged, n.records} {
		names, _, err := s.list(ctx)
		if err != nil {
			return err
		}
		if err := s.delete(ctx, names); err != nil {
			return err
		}
	}
	n.ledger.Store.Tidy(n.dir)
	return nil
}

// Sweep finishes and removes the temporary lanes in which nothing has been written since abandoned before now.
// Each is taken over first, so an owner that still lives is fenced.
func (l *Ledger) Sweep(ctx context.Context, now time.Time) error {
	inUse := map[string]bool{}
	err := l.retry(ctx, temporaryDir, func() error {
		return l.Store.List(ctx, temporaryDir, func(e store.Entry) {
			if id, _, ok := strings.Cut(strings.TrimPrefix(e.Name, temporaryDir+"/"), "/"); ok {
				inUse[id] = inUse[id] || now.Sub(e.Modified) < abandoned
			}
		})
	})
	if err != nil {
		return err
	}
	var errs []error
	for _, id := range slices.Sorted(maps.Keys(inUse)) {
		if inUse[id] {
			continue
		}
		if err := l.lane(temporaryDir + "/" + id).sweep(ctx); !errors.Is(err, ErrFenced) {
			errs = append(errs, err)
		}
	}
	return errors.Join(errs...)
}

func (n *Lane) sweep(ctx context.Context) error {
	if err := n.takeOver(ctx, nil, Position{}); err != nil {
		return err
	}
	if err := n.finish(ctx, true); err != nil {
		return err
	}
	return n.Remove(ctx)
}
