package ledger

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// ErrConflict says that a register has changed since it was read. Read it again, and try again.
var ErrConflict = errors.New("another writer has changed it")

// A Register is a small JSON value that all of a table's writers share. It keeps every revision, so it is
// for what seldom changes.
type Register struct{ revisions series }

type revision struct {
	Version int             `json:"version"`
	Value   json.RawMessage `json:"value"`
}

// Register returns the register of a name, which is a plain word such as "schema".
func (l *Ledger) Register(name string) Register {
	return Register{series{l, store.Private + "/" + name}}
}

// Get returns the value, in compact JSON, and its revision. That is 0 if there is no value yet.
func (r Register) Get(ctx context.Context) (value []byte, rev int64, err error) {
	rev, data, err := r.revisions.last(ctx)
	if err != nil || rev == 0 {
		return nil, 0, err
	}
	var stored revision
	if err := decode(data, &stored); err != nil {
		return nil, 0, fmt.Errorf("%s: %w", r.revisions.Store.Location(r.revisions.name(rev)), err)
	}
	return stored.Value, rev, nil
}

// Swap makes value, which must be JSON, the revision after rev, or returns ErrConflict. Two writers of
// the same value both succeed.
func (r Register) Swap(ctx context.Context, rev int64, value []byte) error {
	data, err := json.Marshal(revision{version, value})
	if err != nil {
		return err
	}
	won, err := r.revisions.put(ctx, rev+1, data)
	if err == nil && !won {
		return ErrConflict
	}
	return err
}
