package table

import (
	"context"
	"time"

	"github.com/millrace-io/millrace/sinks/table/internal/buffer"
	"github.com/millrace-io/millrace/sinks/table/internal/ledger"
)

// maxFolders bounds the work of one commit, and the size of its record.
const maxFolders = 2000

// A lot is the rows that wait for one commit. It must be dropped in the end.
type lot struct {
	table *table
	rows  *buffer.Buffer
	// since is when it first had something to commit, which may be only a position. It is zero until then.
	since time.Time
}

func (t *table) newLot() *lot { return &lot{table: t, rows: t.pool.NewBuffer()} }

func (l *lot) begun() bool { return !l.since.IsZero() }

func (l *lot) begin() {
	if !l.begun() {
		l.since = time.Now()
	}
}

func (l *lot) add(rows []byte) error {
	l.begin()
	return l.rows.Add(rows)
}

// left returns how long a lot that has begun may still wait.
func (l *lot) left() time.Duration { return l.table.RollAge - time.Since(l.since) }

func (l *lot) due() bool {
	if !l.begun() {
		return false
	}
	t := l.table
	rows, bytes := l.rows.Largest()
	return l.left() <= 0 || t.RollRows > 0 && rows >= t.RollRows || bytes >= t.files.full.Load() ||
		l.rows.Len() >= maxFolders || l.rows.Crowded()
}

// publish commits the rows together with a position, and leaves the lot empty. After an error, the lane must be closed.
func (l *lot) publish(ctx context.Context, lane *ledger.Lane, next int64) error {
	t := l.table
	files, err := t.files.stage(ctx, lane, l.rows, t.schemas.latest.Load())
	if l.drop(); err != nil {
		return err
	}
	if t.hook != nil {
		defer t.hook.expect(files)()
	}
	if err := lane.Commit(ctx, next); err != nil || len(files) == 0 {
		return err
	}
	var rows int64
	for _, f := range files {
		rows += f.rows
	}
	t.env.Log.Debug().Int("files", len(files)).Int64("rows", rows).Msg("published")
	return nil
}

func (l *lot) drop() {
	l.rows.Reset()
	l.since = time.Time{}
}
