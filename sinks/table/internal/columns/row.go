package columns

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// A row is its version in one byte, then the members of the schema's root. Members are a uvarint count and
// that many values, in the schema's order; the rest are null. A value is its kind in one byte, then:
//
//	null                    nothing
//	string, binary, json    a uvarint length and the bytes
//	double                  64 bits, little-endian
//	list                    its values, then endOfList
//	struct                  its members
//	any other               a varint: 0 or 1, the number, or microseconds or days since 1970
const (
	rowVersion = 1
	endOfList  = 0xff
)

// ErrBadRow is wrapped by Add's error for a row that is damaged or not of the schema. The file is unharmed.
var ErrBadRow = errors.New("the row cannot be read")

// A shredder splits rows into the values of Parquet's columns, which refer to the rows' bytes.
type shredder struct {
	columns []leaf
	cells   int
	rest    []byte
}

// levels say where in a row a value is. They are Parquet's, with the number of lists around the value.
type levels struct{ repetition, definition, lists int }

// shred adds all of a row, or nothing.
func (s *shredder) shred(root *node, row []byte, rowsBefore int) error {
	if len(row) > 0 && row[0] != rowVersion {
		return fmt.Errorf("%w: it has version %d, and this release reads %d", ErrBadRow, row[0], rowVersion)
	}
	if len(row) > 0 {
		if s.rest = row[1:]; s.members(root, 0, levels{}) && len(s.rest) == 0 {
			return nil
		}
	}
	s.keep(rowsBefore)
	return fmt.Errorf("%w: it is damaged, or was made for another table", ErrBadRow)
}

// keep drops all but the first rows.
func (s *shredder) keep(rows int) {
	for i := range s.columns {
		values, seen := asValues(s.columns[i].cells), 0
		for j := range values {
			if values[j].RepetitionLevel() == 0 {
				if seen++; seen > rows {
					s.columns[i].cells = s.columns[i].cells[:j]
					break
				}
			}
		}
	}
}

func (s *shredder) nulls(from, to int, at levels) {
	for i := from; i < to; i++ {
		l := &s.columns[i]
		l.cells = append(l.cells, cell{tag: l.null.of(kindNull, i, at)})
	}
	s.cells += to - from
}

func (s *shredder) members(n *node, column int, at levels) bool {
	count, size := binary.Uvarint(s.rest)
	if size <= 0 || count > uint64(len(n.Members)) {
		return false
	}
	s.rest = s.rest[size:]
	end := column + n.leaves
	for _, m := range n.Members[:count] {
		if !s.value(m, column, at) {
			return false
		}
		column += m.leaves
	}
	s.nulls(column, end, at)
	return true
}

func (s *shredder) value(n *node, column int, at levels) bool {
	if len(s.rest) == 0 {
		return false
	}
	k, p := kind(s.rest[0]), s.rest[1:]
	if s.rest = p; k == kindNull {
		s.nulls(column, column+n.leaves, at)
		return true
	}
	if k != n.Kind {
		return false
	}
	at.definition++
	var v cell
	switch k {
	case kindStruct:
		return s.members(n, column, at)
	case kindList:
		return s.items(n, column, at)
	case kindString, kindBinary, kindJSON:
		length, size := binary.Uvarint(p)
		if size <= 0 || length > uint64(len(p)-size) {
			return false
		}
		v, s.rest = bytesCell(p[size:size+int(length)]), p[size+int(length):]
	case kindDouble:
		if len(p) < 8 {
			return false
		}
		v, s.rest = cell{number: binary.LittleEndian.Uint64(p)}, p[8:]
	default:
		number, size := binary.Varint(p)
		if size <= 0 {
			return false
		}
		v, s.rest = numberCell(k, number), p[size:]
	}
	l := &s.columns[column]
	v.tag = l.other.of(k, column, at)
	l.cells = append(l.cells, v)
	s.cells++
	return true
}

func (s *shredder) items(n *node, column int, at levels) bool {
	if len(s.rest) > 0 && s.rest[0] == endOfList {
		s.nulls(column, column+n.leaves, at)
	}
	at.definition++
	at.lists++
	for ; len(s.rest) > 0; at.repetition = at.lists {
		if s.rest[0] == endOfList {
			s.rest = s.rest[1:]
			return true
		}
		if !s.value(n.Item, column, at) {
			return false
		}
	}
	return false
}
