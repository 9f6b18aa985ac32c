package lookup

import (
	"fmt"
	"strings"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/scalar"
)

// A columnType is the kind of a column's values. The zero one is that of a column with only empty cells.
type columnType event.Kind

const (
	typeInt    = columnType(event.KindInt)
	typeFloat  = columnType(event.KindFloat)
	typeBool   = columnType(event.KindBool)
	typeString = columnType(event.KindString)
	// exactDigits is how many digits a float keeps.
	exactDigits = 15
)

// UnmarshalText reads the name of a type.
func (t *columnType) UnmarshalText(text []byte) error {
	for _, known := range []columnType{typeInt, typeFloat, typeBool, typeString} {
		if event.Kind(known).String() == string(text) {
			*t = known
			return nil
		}
	}
	return fmt.Errorf("%q is not a type: write int, float, bool or string", text)
}

type column struct {
	name  string
	index int
	typ   columnType
	given bool // the type is from the settings

	// These count the cells that have been seen. firstText is a line.
	numbers, texts, firstText int
}

// see makes the type fit one more cell.
func (c *column) see(line int, cell string) {
	if c.given || cell == "" {
		return
	}
	own := guess(cell)
	if own.isNumber() {
		c.numbers++
	} else if c.texts++; c.texts == 1 {
		c.firstText = line
	}
	switch {
	case c.typ == 0 || c.typ == own:
		c.typ = own
	case c.typ.isNumber() && own.isNumber():
		c.typ = typeFloat
	default:
		c.typ = typeString
	}
}

func (t columnType) isNumber() bool { return t == typeInt || t == typeFloat }

// guess leaves as text whatever a number would change: 01234, +4930123, 1e5, and ids too long for a float.
func guess(cell string) columnType {
	if strings.EqualFold(cell, "true") || strings.EqualFold(cell, "false") {
		return typeBool
	}
	whole, part, dotted := strings.Cut(strings.TrimPrefix(cell, "-"), ".")
	switch {
	case !isDigits(whole) || len(whole) > 1 && whole[0] == '0' || len(whole) > exactDigits:
		return typeString
	case !dotted:
		return typeInt
	case isDigits(part):
		return typeFloat
	}
	return typeString
}

func isDigits(text string) bool { return text != "" && strings.TrimLeft(text, "0123456789") == "" }

// read returns null for an empty cell.
func (t columnType) read(cell string) (_ event.Value, ok bool) {
	if cell == "" {
		return event.Value{}, true
	}
	return scalar.Read(event.Kind(t), []byte(cell))
}
