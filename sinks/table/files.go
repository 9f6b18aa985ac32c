package table

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sinks/table/internal/buffer"
	"github.com/millrace-io/millrace/sinks/table/internal/columns"
	"github.com/millrace-io/millrace/sinks/table/internal/ledger"
)

const (
	// maxOpenFiles counts the one that is being written, and those that are being uploaded.
	maxOpenFiles = 8
	// aim is the part of roll_size at which a lot is due, so that a guess a little too low leaves no small file over.
	aim = 0.9
)

// A fileWriter makes Parquet files for all the lanes of a sink, one at a time, since each takes a row group's memory.
type fileWriter struct {
	size, rows int64
	report     component.Reporter
	// full is how many bytes of rows make a full file, to judge by the last large one.
	full atomic.Int64

	open, writing slots
	parquet       *columns.Writer
	out           *bufio.Writer
}

// A stagedFile has the name that it will be published by.
type stagedFile struct {
	name string
	rows int64
}

func newFileWriter(s *Settings, report component.Reporter) *fileWriter {
	w := &fileWriter{
		size: int64(s.RollSize), rows: s.RollRows, report: report, open: make(slots, maxOpenFiles), writing: make(slots, 1),
		parquet: columns.NewWriter(&s.Shape), out: bufio.NewWriterSize(nil, 256<<10),
	}
	w.full.Store(int64(aim * float64(w.size)))
	return w
}

// stage writes all the rows into files of a lane.
func (w *fileWriter) stage(ctx context.Context, lane *ledger.Lane, rows *buffer.Buffer, schema *columns.Schema) (files []stagedFile, err error) {
	uploads, ctx := errgroup.WithContext(ctx)
	var reader buffer.Reader
	for _, folder := range rows.Folders() {
		reader.Start(folder)
		for left := folder.Rows; left > 0 && err == nil; {
			if err = w.open.take(ctx); err != nil {
				break
			}
			var file *ledger.File
			var taken, written int64
			if file, err = lane.Stage(ctx, folder.Name, ".parquet"); err == nil {
				taken, written, err = w.write(ctx, file, schema, &reader, min(left, cmp.Or(w.rows, left)))
			}
			if err != nil {
				w.open.free()
				break
			}
			left, files = left-taken, append(files, stagedFile{file.Name(), written})
			uploads.Go(func() error {
				defer w.open.free()
				return file.Finish(ctx)
			})
		}
	}
	return files, cmp.Or(uploads.Wait(), err)
}

// write fills one file with at most so many rows.
func (w *fileWriter) write(ctx context.Context, file *ledger.File, schema *columns.Schema, from *buffer.Reader, most int64) (taken, written int64, _ error) {
	if err := w.writing.take(ctx); err != nil {
		return 0, 0, err
	}
	defer w.writing.free()
	counted := &countingWriter{to: file}
	w.out.Reset(counted)
	w.parquet.Reset(w.out, schema)
	var bytes, looked int64
	for taken < most {
		row, err := from.Next()
		if err == nil {
			err = w.parquet.Add(row)
		}
		if errors.Is(err, columns.ErrBadRow) {
			w.report.LostEvents("damaged", 1, fmt.Errorf("a row that waited for %s is left out: %w", file.Name(), err))
		} else if err != nil {
			return 0, 0, fmt.Errorf("write %s: %w", file.Name(), err)
		}
		if taken, bytes = taken+1, bytes+int64(len(row))+1; bytes-looked >= min(w.size/16, 1<<20) {
			if err := ctx.Err(); err != nil {
				return 0, 0, err
			}
			// The writer counts what it has yet to compress, so its word alone would make small files.
			if looked = bytes; counted.n >= w.size || aim*float64(bytes) >= float64(w.full.Load()) && w.parquet.Size() >= w.size {
				break
			}
		}
	}
	written = w.parquet.Rows()
	if err := cmp.Or(w.parquet.Close(), w.out.Flush()); err != nil {
		return 0, 0, fmt.Errorf("write %s: %w", file.Name(), err)
	}
	if bytes >= w.full.Load()/4 || counted.n >= w.size/4 { // a small file compresses worse
		w.full.Store(int64(aim * float64(w.size) * float64(bytes) / float64(counted.n)))
	}
	return taken, written, nil
}

type countingWriter struct {
	to *ledger.File
	n  int64
}

func (c *countingWriter) Write(p []byte) (int, error) {
	c.n += int64(len(p))
	return c.to.Write(p)
}
