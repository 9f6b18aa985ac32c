// Package ledger makes files appear in a table exactly once.
//
// A lane is one writer's sequence of numbered records, each created only if it is absent. The highest
// says how far the lane has come, and which staged files may still have to be published.
//
// Invariants:
//   - A record counts if, after it was created, the one before it is still what its writer last saw, and
//     none is higher. Old records are deleted lowest first, and only below one that counts. So a former
//     owner may create a record in the gap, but it never counts, and nobody builds on it.
//   - A file is published only once a record that counts names it. Each later record names it too, until
//     it is published and its hooks have run.
//   - Publishing uses up the staged file, so doing it again brings nothing back.
//   - A staged file's name has the number of the record by which its owner took over. An owner removes
//     only its own and earlier owners' files, and only those that the highest record does not name.
package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// ErrFenced says that another owner has taken the lane over. A commit that ends so may have been recorded
// first, and then the new owner finishes it: the position that Open finds tells.
var ErrFenced = errors.New("another writer has taken over")

// Reporter is the part of component.Reporter that hears of outages.
type Reporter interface {
	Trouble(with string, err error)
	Recovered(with string)
}

// A Hook is told of something new in the table, at least once, by its name in the store. After an error it
// is called again, and the lane waits, unless the thing has been deleted meanwhile.
type Hook func(ctx context.Context, name string) error

// A Ledger keeps the records of one table. It may be used from several goroutines.
type Ledger struct {
	Store store.Store
	// Report hears of outages, which are retried until the call's context ends. Without it nothing is
	// retried, as suits a command.
	Report Reporter
	// OnFolder hears of each partition folder that has got its first file, and then OnFile of each file.
	// Either may be nil. Different lanes call them at the same time.
	OnFolder, OnFile Hook

	// In tests, these take the place of the wait between attempts, and of chance.
	pause func(context.Context) error
	ids   func() string
}

// newID returns 80 random bits as text.
func (l *Ledger) newID() string {
	if l.ids != nil {
		return l.ids()
	}
	return strings.ToLower(rand.Text()[:16])
}

// retry calls try until it succeeds or is hopeless. with is the name in the store that the trouble is about.
func (l *Ledger) retry(ctx context.Context, with string, try func() error) error {
	var wait backoff.Backoff
	pause := wait.Sleep
	if l.pause != nil {
		pause = l.pause
	}
	for failed := false; ; failed = true {
		if err := ctx.Err(); err != nil {
			return err
		}
		err := try()
		if err == nil || l.Report == nil || store.Hopeless(err) {
			return err
		}
		if ctx.Err() == nil {
			if !failed {
				defer l.Report.Recovered(l.Store.Location(with))
			}
			l.Report.Trouble(l.Store.Location(with), err)
		}
		if stopped := pause(ctx); stopped != nil {
			return errors.Join(stopped, err)
		}
	}
}

// Folders returns the partition folders that hold files, such as "day=2026-01-31/status=200", sorted.
func (l *Ledger) Folders(ctx context.Context) ([]string, error) {
	found := map[string]bool{}
	err := l.retry(ctx, "", func() error {
		return l.Store.List(ctx, "", func(e store.Entry) {
			if folder := path.Dir(e.Name); !store.Hidden(path.Base(e.Name)) && isPartition(folder) {
				found[folder] = true
			}
		})
	})
	return slices.Sorted(maps.Keys(found)), err
}

func isPartition(folder string) bool {
	for part := range strings.SplitSeq(folder, "/") {
		if !strings.Contains(part, "=") {
			return false
		}
	}
	return true
}
