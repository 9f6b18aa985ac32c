package columns

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"
	"time"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
)

// Shaper turns events into rows. It is for one goroutine.
type Shaper struct {
	settings   *Settings
	zone       *time.Location
	schema     *Schema
	layout     *layout
	undeclared bool // there is no schema, or the settings name something that it lacks

	cells int
	text  []byte
}

var (
	errUndeclared = errors.New("the table lacks columns that the settings name")
	errNoColumns  = errors.New("no column has a type yet, as all values have been null: declare one in columns, or add time")
)

// NewShaper returns a shaper for a stored schema, or for nil if the table has none yet. Its error is that of Fits.
func NewShaper(settings *Settings, schema *Schema) (*Shaper, error) {
	s := &Shaper{settings: settings, zone: settings.Timezone.Location(), undeclared: true}
	if err := s.Adopt(schema); err != nil {
		return nil, err
	}
	return s, nil
}

// Schema returns the schema in use, which is nil until one is adopted.
func (s *Shaper) Schema() *Schema { return s.schema }

// Adopt changes to a schema that has been stored. It fails if that does not fit the settings or cover the present one.
func (s *Shaper) Adopt(schema *Schema) error {
	if !schema.Covers(s.schema) {
		return errors.New("the table's stored schema lacks columns that it had, or has other types for them: restore it, or write to a new path")
	}
	if err := schema.Fits(s.settings); err != nil || schema == nil {
		return err
	}
	s.schema, s.layout = schema, newLayout(s.settings, schema)
	s.undeclared = !schema.Covers(schema.withDeclared(s.settings))
	return nil
}

func (s *Shaper) adds() bool { return s.settings.Schema != "ignore" && s.settings.Schema != "match" }

// Append appends an event's folder, such as status=200/day=2026-01-02 (no slash at either end; empty without
// partition_by), and its encoded row, which does not hold its own length. An error leaves both buffers as
// they were. Once Grow has nothing to add for the event's batch, it is about this event alone.
func (s *Shaper) Append(folder, row []byte, e event.Event) (newFolder, newRow []byte, err error) {
	if s.undeclared {
		return folder, row, errUndeclared
	}
	if newFolder, err = s.appendFolder(folder, e); err != nil {
		return folder, row, err
	}
	root := s.layout.root
	s.cells = 0
	s.layout.gather(e, func(field []byte, v event.Value) { err = s.stray(err, root, field, v) })
	if err == nil && root.leaves == 0 {
		err = errNoColumns
	}
	if err == nil {
		newRow, err = s.appendMembers(append(row, rowVersion), root)
	}
	if size := len(newRow) - len(row); err == nil && size > maxRow {
		err = fmt.Errorf("the row has %d bytes, and the most is %d MiB: leave its largest field out of columns", size, maxRow>>20)
	}
	if err != nil {
		return folder, row, err
	}
	return newFolder, newRow, nil
}

// stray returns the first error for a field without a column.
func (s *Shaper) stray(earlier error, b *binding, field []byte, v event.Value) error {
	if earlier != nil || v.IsNull() || s.settings.Schema == "ignore" {
		return earlier
	}
	why := "schema is match: name it in columns, remove it, or set schema to add or ignore"
	switch {
	case !isField(field):
		why = fmt.Sprintf("its name is not UTF-8 or is longer than %d bytes: rename or remove it", maxField)
	case s.adds():
		why = fmt.Sprintf("a table has at most %d: choose columns, declare objects with many keys as json, or set schema to ignore", maxColumns)
	}
	in := ""
	if b.label != "" {
		in = fmt.Sprintf(" in %q", b.label)
	}
	return fmt.Errorf("the field %s%s, with the value %s, has no column, and %s", show(event.Bytes(field)), in, show(v), why)
}

func (s *Shaper) appendMembers(dst []byte, b *binding) (_ []byte, err error) {
	n := len(b.values)
	for n > 0 && b.values[n-1].IsNull() {
		n--
	}
	dst = binary.AppendUvarint(dst, uint64(n))
	for i, v := range b.values[:n] {
		if dst, err = s.appendValue(dst, b.members[i], v); err != nil {
			return nil, err
		}
	}
	return dst, nil
}

func (s *Shaper) appendValue(dst []byte, b *binding, v event.Value) (_ []byte, err error) {
	if v.IsNull() {
		return append(dst, byte(kindNull)), nil
	}
	dst = append(dst, byte(b.Kind))
	switch b.Kind {
	case kindString, kindBinary, kindJSON:
		if text, ok := s.textOf(b.Kind, v); ok {
			return append(binary.AppendUvarint(dst, uint64(len(text))), text...), nil
		}
	case kindDouble:
		if f, ok := toDouble(v, b.declared); ok {
			return binary.LittleEndian.AppendUint64(dst, math.Float64bits(f)), nil
		}
	case kindList:
		if v.Kind() == event.KindList {
			return s.appendItems(dst, b, v)
		}
	case kindStruct:
		if v.Kind() == event.KindObject {
			if b.gatherMembers(v, func(field []byte, v event.Value) { err = s.stray(err, b, field, v) }); err != nil {
				return nil, err
			}
			return s.appendMembers(dst, b)
		}
	default:
		if n, ok := s.toNumber(b, v); ok {
			return binary.AppendVarint(dst, n), nil
		}
	}
	return nil, misfit("column", b, v)
}

func (s *Shaper) appendItems(dst []byte, b *binding, list event.Value) (_ []byte, err error) {
	for _, item := range list.Items() {
		if s.cells += max(1, b.leaves); s.cells > maxCells {
			return nil, fmt.Errorf("column %q: the row's lists hold more than %d values: declare the column as json", b.label, maxCells)
		}
		if dst, err = s.appendValue(dst, b.item, item); err != nil {
			return nil, err
		}
	}
	return append(dst, endOfList), nil
}

// textOf lends a value as a string, binary or json column holds it.
func (s *Shaper) textOf(k kind, v event.Value) (text []byte, ok bool) {
	switch {
	case k == kindJSON:
		s.text = v.AppendJSON(s.text[:0])
		return s.text, fitsJSON(v)
	case v.Kind() == event.KindString:
		return v.Bytes(), k == kindBinary || utf8.Valid(v.Bytes())
	case v.Kind() > event.KindString:
		return nil, false
	}
	s.text = v.AppendTo(s.text[:0])
	return s.text, fitsJSON(v)
}
