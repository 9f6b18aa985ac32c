package spool

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/millrace-io/millrace/component"
)

// Reader reads a spool's frames in order.
type Reader struct {
	spool  *Spool
	report component.Reporter
	mark   Mark
	file   *os.File // that of mark, or nil
	data   []byte
}

// Read returns a reader of what comes after a mark, which must have been released. It must be closed.
func (s *Spool) Read(from Mark, report component.Reporter) *Reader {
	return &Reader{spool: s, report: report, mark: from}
}

// Mark returns the place after the latest frame.
func (r *Reader) Mark() Mark { return r.mark }

// Close frees the reader.
func (r *Reader) Close() {
	if r.file != nil {
		_ = r.file.Close() // it was only read
		r.file = nil
	}
}

// Next lends the next frame until it is called again. It returns io.EOF if there is none yet. It passes over what
// is torn or damaged, and reports that.
func (r *Reader) Next() (data []byte, err error) {
	for {
		seg, end := r.seek()
		if seg == nil {
			return nil, io.EOF
		}
		path := filepath.Join(r.spool.dir, seg.name())
		if r.file == nil {
			if r.file, err = os.Open(path); err != nil {
				return nil, r.spool.explain(err)
			}
		}
		at := r.mark.offset()
		switch r.data, err = readFrame(r.file, at, end, r.data); {
		case err == nil:
			r.mark += Mark(headerSize + len(r.data))
			return r.data, nil
		case errors.Is(err, io.ErrUnexpectedEOF):
			r.mark = markAt(seg.tag, end)
			r.report.Warn("torn", fmt.Errorf("%s ends with an unfinished write of %d bytes, which was never confirmed and is left out", path, end-at))
		case errors.Is(err, errDamaged):
			if end, err = nextHeader(r.file, at, end); err != nil {
				return nil, fmt.Errorf("read %s: %v", path, err) //nolint:errorlint // an io.EOF must not pass for the end
			}
			r.mark = markAt(seg.tag, end)
			r.report.Lost("damaged", fmt.Errorf("%d bytes at offset %d of %s are damaged, and the rows in them are left out: "+
				"unless the power failed while they were written, check the disk", end-at, at, path))
		default:
			return nil, fmt.Errorf("read %s: %v", path, err) //nolint:errorlint // as above
		}
	}
}

// seek moves on to the first segment with something to read, if there is one, and returns where that ends.
func (r *Reader) seek() (_ *segment, end int64) {
	s := r.spool
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, seg := range s.segments[max(0, s.find(r.mark.tag())):] {
		if seg.tag != r.mark.tag() {
			r.Close()
			r.mark = markAt(seg.tag, 0)
		}
		if r.mark.offset() < seg.synced {
			return seg, seg.synced
		}
	}
	if len(s.segments) == 0 {
		r.Close() // or else a deleted file would keep its room
	}
	return nil, 0
}
