package table

import (
	"context"
	"errors"
	"fmt"
	"io"
	"path/filepath"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/sinks/table/internal/columns"
	"github.com/millrace-io/millrace/sinks/table/internal/ledger"
	"github.com/millrace-io/millrace/sinks/table/internal/spool"
)

const (
	maxSpool     = 1 << 30
	spoolTrouble = "publishing"
)

// A spooler is the way in for an agent. It confirms rows once they are in its spool, from which a goroutine publishes
// them. The position of its lane is a mark in the spool.
type spooler struct {
	*table
	spool   *spool.Spool
	maxSize int64
	shaper  *shaper
	labeled *columns.Schema
	rows    []byte // of the batch in hand
	pieces  []int  // their sizes
	// flushes takes channels to close once the spool is empty.
	flushes chan chan struct{}

	// These belong to the goroutine.
	flushed []chan struct{}
	retries backoff.Backoff
	overdue bool // it is not known how long the rows have waited
}

func openSpooler(ctx context.Context, t *table, maxSize int64) (_ *spooler, err error) {
	s := &spooler{table: t, maxSize: maxSize, flushes: make(chan chan struct{})}
	dir := filepath.Join(t.env.DataDir, "spool")
	if s.spool, err = spool.Open(dir, t.env.Host, maxSize); errors.Is(err, spool.ErrVersion) {
		return nil, component.Fatal(err)
	} else if err != nil {
		return nil, err
	}
	if err := s.adoptLeftovers(ctx); component.IsFatal(err) {
		return nil, fmt.Errorf("%w; rows from an earlier run wait in %s: run with the former settings until they are published, or delete that folder and lose them", err, dir)
	} else if err != nil {
		return nil, err
	}
	if s.shaper, err = t.newShaper(); err != nil {
		return nil, err
	}
	s.overdue = s.spool.Size() > 0
	t.background.Go(s.run)
	return s, nil
}

// adoptLeftovers sees to it that the table, which may be another by now, has the columns of the rows in the spool.
func (s *spooler) adoptLeftovers(ctx context.Context) error {
	if s.spool.Schema() == nil {
		return nil
	}
	needed, err := columns.ParseSchema(s.spool.Schema())
	if err != nil {
		return component.Fatal(err)
	}
	return s.schemas.refresh(ctx, needed)
}

func (s *spooler) Send(ctx context.Context, b *event.Batch) (component.Wait, error) {
	if s.life.Err() != nil {
		return nil, context.Cause(s.life)
	}
	// A full spool would never get room from a goroutine that has failed.
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.life, func() { cancel(context.Cause(s.life)) })()

	// Shaping may wait for the store to take a new column. Rows that were in the spool by then would come twice after a stop.
	s.rows, s.pieces = s.rows[:0], s.pieces[:0]
	rejected, err := s.shaper.shape(ctx, b, func(piece []byte) error {
		s.rows, s.pieces = append(s.rows, piece...), append(s.pieces, len(piece))
		return nil
	})
	if err != nil {
		return nil, err
	}
	ticket, err := s.store(ctx)
	if err != nil {
		return nil, err
	}
	return func(context.Context) error {
		if err := s.spool.Sync(ticket); err != nil {
			return err
		}
		return outcome(rejected)
	}, nil
}

// store appends the shaped rows to the spool, after the schema that they need.
func (s *spooler) store(ctx context.Context) (ticket int64, err error) {
	if schema := s.shaper.Schema(); schema != s.labeled {
		if err := s.spool.SetSchema(schema.JSON()); err != nil {
			return 0, err
		}
		s.labeled = schema
	}
	rest := s.rows
	for _, size := range s.pieces {
		if ticket, err = s.spool.Append(ctx, rest[:size]); err != nil {
			return 0, err
		}
		rest = rest[size:]
	}
	return ticket, nil
}

// Flush implements component.Flusher.
func (s *spooler) Flush(ctx context.Context) error {
	done := make(chan struct{})
	for flushes := s.flushes; s.spool.Size() > 0; flushes = nil {
		select {
		case flushes <- done:
		case <-done:
			return nil
		case <-s.life.Done():
			return context.Cause(s.life)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

func (s *spooler) Close(context.Context) error {
	s.close()
	return s.spool.Close()
}

// run retries by itself, because with no Send to fail, the engine would not.
func (s *spooler) run() {
	defer s.env.Report.Recovered(spoolTrouble)
	for {
		err := s.publishAll(s.life)
		if s.life.Err() != nil {
			return
		}
		if component.IsFatal(err) {
			s.env.Log.Error().Err(err).Msg("nothing more can be published")
			s.end(err)
			return
		}
		s.env.Report.Trouble(spoolTrouble, fmt.Errorf("%w; the rows stay in the spool, and it is retried", err))
		if s.overdue = true; s.retries.Sleep(s.life) != nil {
			return
		}
	}
}

// publishAll takes the lane over, and publishes from its position on until there is an error.
func (s *spooler) publishAll(ctx context.Context) error {
	if err := s.schemas.refresh(ctx, nil); err != nil {
		return err
	}
	lane, err := s.ledger.Open(ctx, []string{s.spool.ID(), s.env.Name}, ledger.Position{})
	if err != nil {
		return err
	}
	defer lane.Close()
	mark := spool.Mark(lane.Position().Next)
	if err := s.spool.Release(mark); err != nil {
		return err
	}
	reader, lot := s.spool.Read(mark, s.env.Report), s.newLot()
	defer reader.Close()
	defer lot.drop()
	for held := int64(0); ctx.Err() == nil; {
		rows, err := reader.Next()
		atEnd := errors.Is(err, io.EOF)
		if err == nil {
			err, held = lot.add(rows), held+int64(len(rows))
		}
		if err != nil && !atEnd {
			return err
		}
		if reader.Mark() != mark {
			lot.begin()
		}
		// At half of the spool, there is room for what comes while it is published.
		if lot.due() || held >= s.maxSize/2 || atEnd && lot.begun() && (s.overdue || len(s.flushed) > 0) {
			mark, held = reader.Mark(), 0
			if err := lot.publish(ctx, lane, int64(mark)); err != nil {
				return err
			}
			if err := s.spool.Release(mark); err != nil {
				return err
			}
			s.overdue = s.overdue && !atEnd
			s.working()
		} else if atEnd {
			s.overdue = false
			s.working()
			s.idle(ctx, lot)
		}
	}
	return ctx.Err()
}

func (s *spooler) working() {
	s.retries.Reset()
	s.env.Report.Recovered(spoolTrouble)
}

// idle is for when all that is synced has been read.
func (s *spooler) idle(ctx context.Context, lot *lot) {
	for _, done := range s.flushed {
		close(done)
	}
	s.flushed = nil
	var aged <-chan time.Time
	if lot.begun() {
		aged = time.After(lot.left())
	}
	select {
	case done := <-s.flushes:
		s.flushed = append(s.flushed, done)
	case <-s.spool.Synced:
	case <-aged:
	case <-ctx.Done():
	}
}
