package main

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// sink has one connection. It never reconnects: after an error, Millrace opens a new sink and sends the batch again.
type sink struct {
	conn    *pgconn.PgConn
	sql     statements
	encoder *encoder
	// rows is the batch as text, and starts has where each row begins, and the last one ends.
	rows   []byte
	starts []int
}

func open(ctx context.Context, s *settings, _ component.Env) (component.Sink, error) {
	config, err := s.connection()
	if err != nil {
		return nil, err
	}
	out := &sink{sql: newStatements(s)}
	if out.encoder, err = newEncoder(s); err != nil {
		return nil, err
	}
	if out.conn, err = pgconn.ConnectConfig(ctx, config); err != nil {
		return nil, err
	}
	for _, statement := range out.sql.prepare {
		if err := out.exec(ctx, statement); err != nil {
			_ = out.Close(ctx)
			return nil, fmt.Errorf("prepare the table %q: %w%s", s.Table, err, remedy(err))
		}
	}
	return out, nil
}

func (s *sink) Send(ctx context.Context, b *event.Batch) (component.Wait, error) {
	s.rows, s.starts = s.rows[:0], append(s.starts[:0], 0)
	for i := range b.Len() {
		s.rows = s.encoder.appendRow(s.rows, b.At(i))
		s.starts = append(s.starts, len(s.rows))
	}
	var rejected component.Rejected
	if err := s.write(ctx, 0, b.Len(), &rejected); err != nil {
		return nil, fmt.Errorf("write rows: %w%s", err, remedy(err))
	}
	if len(rejected) > 0 {
		return nil, rejected
	}
	return nil, nil
}

func (s *sink) Close(ctx context.Context) error {
	_ = s.conn.Close(ctx) // all that was confirmed is committed
	return nil
}

// write stores the rows from..to-1. One bad row fails a whole COPY, so it is found by halving.
func (s *sink) write(ctx context.Context, from, to int, rejected *component.Rejected) error {
	rows := s.rows[s.starts[from]:s.starts[to]]
	_, err := s.conn.CopyFrom(ctx, bytes.NewReader(rows), s.sql.copy)
	if s.encoder.withID && code(err) == uniqueViolation {
		err = s.merge(ctx, rows)
	}
	switch {
	case !blamesRow(err):
		return err
	case to-from == 1:
		*rejected = append(*rejected, event.Failure{Index: from, Err: err})
		return nil
	}
	middle := (from + to) / 2
	if err := s.write(ctx, from, middle, rejected); err != nil {
		return err
	}
	return s.write(ctx, middle, to, rejected)
}

// merge is the slower way, for a replay: COPY itself cannot skip a row.
func (s *sink) merge(ctx context.Context, rows []byte) error {
	err := s.exec(ctx, s.sql.stage)
	if err == nil {
		_, err = s.conn.CopyFrom(ctx, bytes.NewReader(rows), s.sql.copyStaged)
	}
	if err == nil {
		err = s.exec(ctx, s.sql.merge)
	}
	if blamesRow(err) {
		if broken := s.exec(ctx, "ROLLBACK"); broken != nil {
			return broken
		}
	}
	return err
}

func (s *sink) exec(ctx context.Context, sql string) error { return s.conn.Exec(ctx, sql).Close() }

// The SQLSTATE codes that are told apart.
const (
	uniqueViolation = "23505"
	raisedByTrigger = "P0001"
	noTable         = "42P01"
	noColumn        = "42703"
	noUniqueIndex   = "42P10"
)

func code(err error) string {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		return refusal.Code
	}
	return ""
}

// blamesRow tells a row that will never fit from an outage. The classes are bad data, broken constraints and limits.
func blamesRow(err error) bool {
	c := code(err)
	return strings.HasPrefix(c, "22") || strings.HasPrefix(c, "23") || strings.HasPrefix(c, "54") || c == raisedByTrigger
}

func remedy(err error) string {
	switch code(err) {
	case noTable:
		return ": create the table, or set create: true"
	case noColumn:
		return ": the table needs each of columns and, unless deduplicate is false, " + idColumn + " uuid UNIQUE"
	case noUniqueIndex:
		return ": make " + idColumn + " UNIQUE, or set deduplicate: false"
	}
	return ""
}
