package table

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sinks/table/internal/buffer"
	"github.com/millrace-io/millrace/sinks/table/internal/columns"
)

// pieceSize is how many bytes of rows are passed on at a time. Each Kafka partition has a piece, so it is not a whole batch.
const pieceSize = 64 << 10

// A shaper turns batches into rows of the stored schema. It is for one goroutine.
type shaper struct {
	*columns.Shaper
	schemas     *schemas
	folder, row []byte
	piece       buffer.Rows
}

func (t *table) newShaper() (*shaper, error) {
	inner, err := columns.NewShaper(&t.Shape, t.schemas.latest.Load())
	if err != nil {
		return nil, t.schemas.refuse(err)
	}
	return &shaper{Shaper: inner, schemas: t.schemas}, nil
}

// widen stores the schema that a batch needs.
func (s *shaper) widen(ctx context.Context, b *event.Batch) error {
	for {
		if latest := s.schemas.latest.Load(); latest != s.Schema() {
			if err := s.Adopt(latest); err != nil {
				return s.schemas.refuse(err)
			}
		}
		wider := s.Grow(b)
		if wider == nil {
			return nil
		}
		if err := s.schemas.widen(ctx, s.Schema(), wider); err != nil {
			return err
		}
	}
}

// shape lends a batch's rows to keep, in pieces. It looks for new columns at the first event that does not fit,
// which spares all other batches that pass.
func (s *shaper) shape(ctx context.Context, b *event.Batch, keep func(rows []byte) error) (rejected component.Rejected, err error) {
	s.piece.Reset()
	widened := false
	for i := range b.Len() {
		folder, row, err := s.Append(s.folder[:0], s.row[:0], b.At(i))
		if err != nil && !widened {
			if err := s.widen(ctx, b); err != nil {
				return nil, err
			}
			widened = true
			folder, row, err = s.Append(s.folder[:0], s.row[:0], b.At(i))
		}
		if err != nil {
			rejected = append(rejected, event.Failure{Index: i, Err: err})
			continue
		}
		s.folder, s.row = folder, row
		if s.piece.Add(folder, row); len(s.piece.Bytes) >= pieceSize {
			if err := keep(s.piece.Bytes); err != nil {
				return nil, err
			}
			s.piece.Reset()
		}
	}
	if len(s.piece.Bytes) > 0 {
		err = keep(s.piece.Bytes)
	}
	if cap(s.row) > 4*pieceSize {
		s.row, s.piece = nil, buffer.Rows{}
	}
	return rejected, err
}

// outcome is what a sink says of a batch whose other events are delivered.
func outcome(rejected component.Rejected) error {
	if len(rejected) == 0 {
		return nil
	}
	return rejected
}
