package table

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sinks/table/internal/columns"
	"github.com/millrace-io/millrace/sinks/table/internal/ledger"
)

// schemas keeps a sink in step with the stored schema, which all the table's writers share, and which only grows.
type schemas struct {
	settings *columns.Settings
	register ledger.Register
	location string

	// latest has been stored, and covers all rows that the sink holds. It is nil for a new table.
	latest   atomic.Pointer[columns.Schema]
	changing slots
	revision int64
}

func newSchemas(settings *columns.Settings, l *ledger.Ledger) *schemas {
	return &schemas{settings: settings, register: l.Register("schema"), location: l.Store.Location(""), changing: make(slots, 1)}
}

func (s *schemas) read(ctx context.Context) (*columns.Schema, int64, error) {
	data, revision, err := s.register.Get(ctx)
	if err != nil || revision == 0 {
		return nil, 0, err
	}
	schema, err := columns.ParseSchema(data)
	if err != nil {
		return nil, 0, s.refuse(err)
	}
	return schema, revision, nil
}

func (s *schemas) refuse(err error) error {
	return component.Fatal(fmt.Errorf("the table in %s: %w", s.location, err))
}

var errReplaced = errors.New("its columns are not those that the sink knew, so it is another table")

// refresh reads the stored schema, which must cover needed. If there is none, as after the table was deleted, it stores needed.
func (s *schemas) refresh(ctx context.Context, needed *columns.Schema) error {
	if err := s.changing.take(ctx); err != nil {
		return err
	}
	defer s.changing.free()
	return s.load(ctx, needed)
}

func (s *schemas) load(ctx context.Context, needed *columns.Schema) error {
	if latest := s.latest.Load(); latest != nil {
		if !latest.Covers(needed) {
			return s.refuse(errReplaced)
		}
		needed = latest
	}
	for {
		stored, revision, err := s.read(ctx)
		if err != nil || stored == nil && needed == nil {
			return err
		}
		if stored == nil {
			stored = needed
		}
		if err := stored.Fits(s.settings); err != nil {
			return s.refuse(err)
		}
		if !stored.Covers(needed) {
			return s.refuse(errReplaced)
		}
		if revision > 0 {
			s.revision = revision
			s.latest.Store(stored)
			return nil
		}
		if err := s.register.Swap(ctx, 0, needed.JSON()); err != nil && !errors.Is(err, ledger.ErrConflict) {
			return err
		}
	}
}

// widen makes wider the latest schema, unless that is no longer from. Then it is whatever another writer has stored.
func (s *schemas) widen(ctx context.Context, from, wider *columns.Schema) error {
	if err := s.changing.take(ctx); err != nil {
		return err
	}
	defer s.changing.free()
	if s.latest.Load() != from {
		return nil
	}
	switch err := s.register.Swap(ctx, s.revision, wider.JSON()); {
	case errors.Is(err, ledger.ErrConflict):
		return s.load(ctx, nil)
	case err != nil:
		return err
	}
	s.revision++
	s.latest.Store(wider)
	return nil
}
