package parse

import (
	"bytes"
	"errors"
	"fmt"
)

// A cutter cuts a row of CSV into its cells. Beyond RFC 4180, it allows spaces around a quoted cell, and
// quotes inside one that is not quoted.
type cutter struct {
	separator []byte
	cells     [][]byte
	unescaped []byte // only appended to while a row is cut, so the cells in it stay valid
}

// cut lends the cells until the next call.
func (c *cutter) cut(row []byte) ([][]byte, error) {
	c.cells, c.unescaped = c.cells[:0], c.unescaped[:0]
	hasBreak := bytes.IndexByte(row, '\n') >= 0
	for at := 0; ; at += len(c.separator) {
		if len(c.cells) == maxFields {
			return nil, fmt.Errorf("the row has more than %d columns", maxFields)
		}
		var cell []byte
		if quote := c.skipSpaces(row, at); quote < len(row) && row[quote] == '"' {
			var err error
			if cell, at, err = c.quoted(row, quote); err != nil {
				return nil, err
			}
		} else {
			cell, _, _ = bytes.Cut(row[at:], c.separator)
			if hasBreak && bytes.IndexByte(cell, '\n') >= 0 {
				return nil, errors.New("the text has more than one row: put a split with by: lines before this")
			}
			at += len(cell)
		}
		if c.cells = append(c.cells, cell); at == len(row) {
			return c.cells, nil
		}
	}
}

func (c *cutter) skipSpaces(row []byte, at int) int {
	for at < len(row) && row[at] == ' ' && !bytes.HasPrefix(row[at:], c.separator) {
		at++
	}
	return at
}

// quoted reads a cell from its opening quote, up to the next separator.
func (c *cutter) quoted(row []byte, quote int) (cell []byte, end int, err error) {
	from := len(c.unescaped)
	for at := quote + 1; ; at = end + 1 {
		n := bytes.IndexByte(row[at:], '"')
		if n < 0 {
			return nil, 0, fmt.Errorf("not CSV: the quote at byte %d is not closed; if a value has several lines, join them with the source's multiline", quote+1)
		}
		cell, end = row[at:at+n], at+n+1
		if end == len(row) || row[end] != '"' {
			break
		}
		c.unescaped = append(c.unescaped, row[at:end]...)
	}
	if len(c.unescaped) > from {
		c.unescaped = append(c.unescaped, cell...)
		cell = c.unescaped[from:]
	}
	if end = c.skipSpaces(row, end); end < len(row) && !bytes.HasPrefix(row[end:], c.separator) {
		return nil, 0, fmt.Errorf("not CSV: expected %q after the closing quote, at byte %d: check separator, and that quotes inside a value are doubled", c.separator, end+1)
	}
	return cell, end, nil
}

// release lets go of what the batch has lent.
func (c *cutter) release() { clear(c.cells) }
