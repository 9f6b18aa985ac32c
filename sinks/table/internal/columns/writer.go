package columns

import (
	"fmt"
	"io"

	"github.com/klauspost/compress/s2"
	"github.com/parquet-go/parquet-go"
	"github.com/parquet-go/parquet-go/compress"
)

const (
	// maxGroup bounds a row group before compression, and so the memory that it takes.
	maxGroup = 24 << 20
	// cellCost is what a value may take in a page beyond its bytes in a row.
	cellCost = 6
	// Rows go to parquet-go by column, in runs that stay in the processor's cache.
	runBytes = 64 << 10
	runCells = 4096
	// A column with more distinct text than this gains little from a dictionary, and goes on without.
	maxDictionary = 256 << 10
)

// Writer writes one Parquet file at a time. It is for one goroutine. Keep it: its memory is reused.
type Writer struct {
	codec  compress.Codec
	schema *Schema
	file   *parquet.GenericWriter[any]
	open   bool
	err    error

	shredder
	run        []byte // the rows that the shredder's values refer to
	runRows    int
	rows       int64
	groupBytes int
	size       int64 // of the file without the run
}

// fastSnappy takes less CPU than parquet-go's encoder, which searches harder.
type fastSnappy struct{ compress.Codec }

func (fastSnappy) Encode(dst, src []byte) ([]byte, error) {
	return s2.EncodeSnappy(dst[:cap(dst)], src), nil
}

// NewWriter returns a writer. Call Reset before each file.
func NewWriter(settings *Settings) *Writer {
	w := &Writer{codec: fastSnappy{&parquet.Snappy}}
	switch settings.Compression {
	case "zstd":
		w.codec = &parquet.Zstd
	case "none":
		w.codec = &parquet.Uncompressed
	}
	return w
}

// Reset starts a file, and abandons any unfinished one. The schema must cover those of the rows.
func (w *Writer) Reset(out io.Writer, schema *Schema) {
	switch {
	case schema == nil || schema.root.leaves == 0:
		*w = Writer{codec: w.codec, err: errNoColumns}
		return
	// parquet-go's Reset keeps the unwritten values of a column that has given up its dictionary.
	case !w.open && w.err == nil && (schema == w.schema || schema.Covers(w.schema) && w.schema.Covers(schema)):
		w.file.Reset(out)
	default:
		w.columns = make([]leaf, schema.root.leaves)
		w.file = parquet.NewGenericWriter[any](out, parquet.NewSchema("schema", parquetNode(schema.root)),
			parquet.Compression(w.codec),
			parquet.DataPageVersion(1), // Hive's vectorized reader takes no other
			parquet.DataPageStatistics(false),
			parquet.DictionaryMaxBytes(maxDictionary),
			parquet.PageBufferSize(min(64<<10, 1<<20/schema.root.leaves)),
		)
	}
	w.schema, w.open, w.err = schema, true, nil
	w.run, w.runRows, w.cells, w.rows, w.groupBytes, w.size = w.run[:0], 0, 0, 0, 0, 0
}

// Add writes one encoded row, and does not keep it. After any error but ErrBadRow, the file is lost.
func (w *Writer) Add(row []byte) error {
	if w.err != nil {
		return w.err
	}
	start := len(w.run)
	w.run = append(w.run, row...)
	if err := w.shred(w.schema.root, w.run[start:], w.runRows); err != nil {
		w.run = w.run[:start]
		return err
	}
	w.rows++
	if w.runRows++; len(w.run) >= runBytes || w.cells >= runCells {
		w.fail(w.writeRun())
	}
	return w.err
}

func (w *Writer) writeRun() error {
	if w.runRows == 0 {
		return nil
	}
	for i, c := range w.file.ColumnWriters() {
		if _, err := c.WriteRowValues(asValues(w.columns[i].cells)); err != nil {
			return err
		}
		w.columns[i].cells = w.columns[i].cells[:0]
	}
	w.groupBytes += len(w.run) + w.cells*cellCost
	w.run, w.runRows, w.cells = w.run[:0], 0, 0
	var err error
	if w.groupBytes >= maxGroup {
		w.groupBytes, err = 0, w.file.Flush()
	}
	w.size = w.file.Size()
	return err
}

func (w *Writer) fail(err error) {
	if err != nil {
		w.err = fmt.Errorf("write Parquet: %w", err)
	}
}

// Rows returns how many rows the file has.
func (w *Writer) Rows() int64 { return w.rows }

// Size returns about how many bytes the file would have if it were closed now.
func (w *Writer) Size() int64 { return w.size + int64(len(w.run)) }

// Close finishes the file. It does not close the io.Writer.
func (w *Writer) Close() error {
	if w.err == nil {
		w.fail(w.writeRun())
	}
	if w.err == nil && w.open {
		w.fail(w.file.Close())
		w.size = w.file.Size()
	}
	w.open = false
	return w.err
}

// orderedGroup keeps the schema's order, where a parquet.Group sorts by name.
type orderedGroup struct {
	parquet.Group
	fields []parquet.Field
}

func (g orderedGroup) Fields() []parquet.Field { return g.fields }

func parquetNode(n *node) parquet.Node {
	switch n.Kind {
	case kindStruct:
		g := orderedGroup{Group: parquet.Group{}}
		for _, m := range n.Members {
			if m.leaves > 0 {
				g.Group[m.Name] = parquet.Optional(parquetNode(m))
				g.fields = append(g.fields, parquet.Group{m.Name: g.Group[m.Name]}.Fields()...)
			}
		}
		return g
	case kindList:
		return parquet.List(parquet.Optional(parquetNode(n.Item)))
	case kindBoolean:
		return parquet.Leaf(parquet.BooleanType)
	case kindInt:
		return parquet.Leaf(parquet.Int32Type)
	case kindLong:
		return parquet.Leaf(parquet.Int64Type)
	case kindDouble:
		return parquet.Leaf(parquet.DoubleType)
	case kindTimestamp:
		return parquet.Timestamp(parquet.Microsecond)
	case kindDate:
		return parquet.Date()
	case kindBinary:
		return parquet.Encoded(parquet.Leaf(parquet.ByteArrayType), &parquet.Plain)
	default: // json too, as not every reader knows Parquet's JSON
		return parquet.Encoded(parquet.String(), &parquet.RLEDictionary)
	}
}
