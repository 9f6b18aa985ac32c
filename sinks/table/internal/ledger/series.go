package ledger

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-io/millrace/sinks/table/internal/store"
)

// A series is a folder of small files that are numbered from 1.
type series struct {
	*Ledger
	dir string
}

func (s series) name(n int64) string { return fmt.Sprintf("%s/%020d.json", s.dir, n) }

// number returns the number that a file's base name starts with, or 0.
func number(name string) int64 {
	digits, _, _ := strings.Cut(path.Base(name), ".")
	n, _ := strconv.ParseUint(digits, 10, 62)
	return int64(n)
}

// list returns the names in order, with those of drafts that a crash has left, and the highest number of a whole file.
func (s series) list(ctx context.Context) (names []string, highest int64, err error) {
	err = s.retry(ctx, s.dir, func() error {
		names, highest = nil, 0
		return s.Store.List(ctx, s.dir, func(e store.Entry) {
			names = append(names, e.Name)
			if n := number(e.Name); e.Name == s.name(n) {
				highest = max(highest, n)
			}
		})
	})
	slices.Sort(names)
	return names, highest, err
}

func (s series) get(ctx context.Context, n int64) (data []byte, found bool, err error) {
	err = s.retry(ctx, s.dir, func() (err error) {
		data, err = s.Store.Get(ctx, s.name(n))
		if found = err == nil; errors.Is(err, store.ErrNotFound) {
			return nil
		}
		return err
	})
	return data, found, err
}

func (s series) holds(ctx context.Context, n int64, data []byte) (bool, error) {
	stored, found, err := s.get(ctx, n)
	return found && bytes.Equal(stored, data), err
}

// last returns the highest file, or 0. It lists again after reading, since by then the number may
// have been freed, and used by a former owner.
func (s series) last(ctx context.Context) (n int64, data []byte, err error) {
	for found := true; ; {
		_, highest, err := s.list(ctx)
		if err != nil {
			return 0, nil, err
		}
		if highest == n && found {
			return n, data, nil
		}
		if highest == 0 {
			return 0, nil, nil
		}
		if highest == n {
			return 0, nil, fmt.Errorf("%s is listed but cannot be read: a table needs a store whose listings are up to date", s.Store.Location(s.name(n)))
		}
		n = highest
		if data, found, err = s.get(ctx, n); err != nil {
			return 0, nil, err
		}
	}
}

// put reports whether file n now holds data. If the name is taken, that may be by an attempt whose answer was lost.
func (s series) put(ctx context.Context, n int64, data []byte) (bool, error) {
	var taken bool
	err := s.retry(ctx, s.dir, func() error {
		err := s.Store.Put(ctx, s.name(n), data)
		if taken = errors.Is(err, store.ErrExists); taken {
			return nil
		}
		return err
	})
	if taken {
		return s.holds(ctx, n, data)
	}
	return err == nil, err
}

func (s series) delete(ctx context.Context, names []string) error {
	if len(names) == 0 {
		return nil
	}
	return s.retry(ctx, s.dir, func() error { return s.Store.Delete(ctx, names...) })
}
