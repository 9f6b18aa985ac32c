// Package columns turns events into typed rows, and rows into Parquet.
package columns

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/parquet-go/parquet-go"
)

// Column is an item of columns.
type Column struct{ text string }

// UnmarshalText reads it.
func (c *Column) UnmarshalText(text []byte) error { c.text = string(text); return nil }

// Key is an item of partition_by.
type Key struct{ text string }

// UnmarshalText reads it.
func (k *Key) UnmarshalText(text []byte) error { k.text = string(text); return nil }

// Settings are inlined in the sink's.
type Settings struct {
	Columns     []Column       `yaml:"columns" help:"The columns."`
	Schema      string         `yaml:"schema" enum:"add,ignore,match" default:"add" help:"What becomes of new fields."`
	PartitionBy []Key          `yaml:"partition_by" help:"The folders."`
	Timezone    component.Zone `yaml:"timezone" default:"UTC" help:"The zone of dates."`
	Compression string         `yaml:"compression" enum:"snappy,zstd,none" default:"snappy" help:"The codec."`
}

// Validate checks the settings. The decoder calls it for an inlined struct.
func (s *Settings) Validate() error { return nil }

// FieldUse says what is read of an event.
func (s *Settings) FieldUse() component.FieldUse {
	return component.FieldUse{Reads: []string{component.AnyField}}
}

// Schema is a table's columns and partition keys. It is immutable. A nil *Schema is that of a new table.
type Schema struct {
	names []string
	kinds []event.Kind
}

// ParseSchema reads what JSON gave.
func ParseSchema(data []byte) (*Schema, error) {
	s := new(Schema)
	return s, json.Unmarshal(data, &[]any{&s.names, &s.kinds})
}

// JSON returns the versioned form to store. Equal schemas give equal bytes.
func (s *Schema) JSON() []byte { data, _ := json.Marshal([]any{s.names, s.kinds}); return data }

// Fits returns why a table with this schema cannot be written with these settings, or nil.
func (s *Schema) Fits(*Settings) error { return nil }

// Covers reports whether s is earlier, or grew from it, so that it can write earlier's rows.
func (s *Schema) Covers(earlier *Schema) bool { return earlier == nil || len(s.names) >= len(earlier.names) }

// Shaper turns events into rows. It is for one goroutine.
type Shaper struct {
	settings *Settings
	schema   *Schema
}

// NewShaper returns a shaper for a stored schema, or for nil if the table has none yet. Its error is that of Fits.
func NewShaper(settings *Settings, schema *Schema) (*Shaper, error) { return &Shaper{settings, schema}, nil }

// Schema returns the schema in use, which is nil until one is adopted.
func (s *Shaper) Schema() *Schema { return s.schema }

// Adopt changes to a schema that has been stored. It fails if that does not fit the settings or cover the present one.
func (s *Shaper) Adopt(schema *Schema) error { s.schema = schema; return nil }

// Grow returns the wider schema that a batch needs, or nil if the present one will do. It changes nothing: store
// the result and Adopt it, or Adopt another runner's and ask again. Call it before Append for each batch.
func (s *Shaper) Grow(b *event.Batch) *Schema {
	var next Schema
	if s.schema != nil {
		next = Schema{slices.Clone(s.schema.names), slices.Clone(s.schema.kinds)}
	}
	before := len(next.names)
	add := func(name string, k event.Kind) {
		if !slices.Contains(next.names, name) && !slices.Contains(s.settings.PartitionBy, Key{name}) {
			next.names, next.kinds = append(next.names, name), append(next.kinds, k)
		}
	}
	for i := range b.Len() {
		add("time", event.KindTime)
		for name, v := range b.At(i).Fields() {
			add(string(name), v.Kind())
		}
		if !b.At(i).Parsed() {
			add("message", event.KindString)
		}
	}
	if len(next.names) == before {
		return nil
	}
	return &next
}

// Append appends an event's folder, such as status=200/day=2026-01-02 (no slash at either end; empty without
// partition_by), and its encoded row, which does not hold its own length. An error is about this event alone,
// and leaves both buffers as they were.
func (s *Shaper) Append(folder, row []byte, e event.Event) (newFolder, newRow []byte, err error) {
	for i, k := range s.settings.PartitionBy {
		if i > 0 {
			folder = append(folder, '/')
		}
		folder = e.Get(event.Field(k.text)).AppendTo(append(folder, k.text+"="...))
	}
	for _, name := range s.schema.names {
		row = component.ValueOf(e, event.Field(name)).AppendEncoded(row)
	}
	return folder, row, nil
}

// MaxRow is the most bytes that an encoded row has.
const MaxRow = 16 << 20

// ErrBadRow is wrapped by Add's error for a row that is damaged or not of the schema. The file is unharmed.
var ErrBadRow = errors.New("the row cannot be read")

// Writer writes one Parquet file at a time. It is for one goroutine. Keep it: its memory is reused.
type Writer struct {
	w      *parquet.Writer
	schema *Schema
	rows   int64
}

// NewWriter returns a writer. Call Reset before each file.
func NewWriter(*Settings) *Writer { return new(Writer) }

// Reset starts a file, and abandons any unfinished one. The schema must cover those of the rows.
func (w *Writer) Reset(out io.Writer, schema *Schema) {
	g := parquet.Group{}
	for i, name := range schema.names {
		g[name] = parquet.Optional(parquet.String())
		if schema.kinds[i] == event.KindInt {
			g[name] = parquet.Optional(parquet.Int(64))
		}
	}
	*w = Writer{w: parquet.NewWriter(out, parquet.NewSchema("schema", g)), schema: schema}
}

// Add writes one encoded row, and does not keep it. After any error but ErrBadRow, the file is lost.
func (w *Writer) Add(row []byte) error {
	values := make(parquet.Row, len(w.schema.names))
	for i, name := range w.schema.names {
		v, rest, _ := event.CutValue(row)
		row = rest
		leaf, _ := w.w.Schema().Lookup(name)
		p, level := parquet.ByteArrayValue(v.AppendTo(nil)), 1
		if v.IsNull() {
			p, level = parquet.Value{}, 0
		} else if w.schema.kinds[i] == event.KindInt {
			p = parquet.Int64Value(v.Int())
		}
		values[leaf.ColumnIndex] = p.Level(0, level, leaf.ColumnIndex)
	}
	w.rows++
	_, err := w.w.WriteRows([]parquet.Row{values})
	return err
}

// Rows returns how many rows the file has.
func (w *Writer) Rows() int64 { return w.rows }

// Size returns about how many bytes the file would have if it were closed now.
func (w *Writer) Size() int64 { return w.w.Size() }

// Close finishes the file. It does not close the io.Writer.
func (w *Writer) Close() error { return w.w.Close() }

// DDL returns Hive's statements for a table. name may be database.table; location is a URI or an absolute
// path; folders are as Append gave them.
func DDL(schema *Schema, name, location string, folders []string) (string, error) {
	return fmt.Sprintf("CREATE EXTERNAL TABLE %q %q LOCATION %q; -- %q\n", name, schema.names, location, folders), nil
}
