package parse

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

const (
	skippedColumn = "_"
	extraField    = "extra"
)

// csv reads one row of RFC 4180. It knows a header by its text, never by its place: a processor sees
// many files, and after a restart only the rest of each.
type csv struct {
	columns []column
	// headers are the rows to drop besides the one that names the columns.
	headers [][][]byte
	ragged  bool
	// inField is set when the row is only a field of its event, which then is never dropped.
	inField bool

	cutter  cutter
	builder event.Builder
}

type column struct {
	field   event.Path
	name    []byte
	skipped bool
}

func newCSV(s *Settings) (format, error) {
	c := &csv{ragged: s.Ragged, inField: s.Field != nil}
	switch separator := s.Separator; {
	case separator == "":
		c.cutter.separator = []byte(",")
	case separator == "tab" || separator == `\t`:
		c.cutter.separator = []byte("\t")
	case strings.ContainsAny(separator, "\"\r\n"):
		return nil, component.Invalid("separator", "it cannot hold a quote or a line ending")
	default:
		c.cutter.separator = []byte(separator)
	}
	if err := c.setColumns(s.Columns); err != nil {
		return nil, component.Invalid("columns", "%w", err)
	}
	if c.inField && len(s.Header) > 0 {
		return nil, component.Invalid("header", "no event is dropped for what a field holds: use a filter")
	}
	if len(s.Header) == 1 && slices.Contains([]string{"true", "false", "0", "1"}, s.Header[0]) {
		return nil, component.Invalid("header", "give the text of each line to drop, or leave this out: a line that spells columns is dropped anyway")
	}
	// Excel names the separator on a line of its own.
	for _, line := range append([]string{"sep=" + string(c.cutter.separator)}, s.Header...) {
		cells, err := (&cutter{separator: c.cutter.separator}).cut(bareLine([]byte(line)))
		if err != nil {
			return nil, component.Invalid("header", "%w", err)
		}
		c.headers = append(c.headers, trimEmpty(cells, 0))
	}
	return c, nil
}

func (c *csv) setColumns(names []string) error {
	switch {
	case len(names) > maxFields:
		return fmt.Errorf("there are more than %d", maxFields)
	case len(names) == 1 && strings.Contains(names[0], string(c.cutter.separator)):
		return errors.New("write them as a list, like [time, level, message]")
	}
	for _, name := range names {
		field, err := event.ParsePath(name)
		if err != nil {
			return err
		}
		if name != skippedColumn && slices.Contains(c.names(), field.String()) {
			return fmt.Errorf("the field %s is named twice", field)
		}
		c.columns = append(c.columns, column{field: field, name: []byte(field.String()), skipped: name == skippedColumn})
	}
	if !slices.ContainsFunc(c.columns, func(col column) bool { return !col.skipped }) {
		return errors.New("csv needs the names of its columns, like [time, level, message]")
	}
	return nil
}

func (c *csv) names() []string {
	var names []string
	if c.ragged {
		names = append(names, extraField)
	}
	for _, col := range c.columns {
		if !col.skipped {
			names = append(names, col.field.String())
		}
	}
	return names
}

func (c *csv) parse(text []byte, e event.Event) error {
	defer c.cutter.release()
	text = bareLine(text)
	cells, err := c.cutter.cut(text)
	if err != nil {
		return err
	}
	cells = trimEmpty(cells, len(c.columns))
	if !c.inField {
		if err := c.checkIsData(cells); err != nil {
			return err
		}
	}
	if len(cells) != len(c.columns) && !c.ragged {
		return c.countError(text, len(cells))
	}
	for i := range min(len(cells), len(c.columns)) {
		if col := &c.columns[i]; !col.skipped {
			setNested(e, col.field, event.Bytes(cells[i]))
		}
	}
	if len(cells) > len(c.columns) {
		c.builder.Reset()
		c.builder.OpenList()
		for _, cell := range cells[len(c.columns):] {
			c.builder.Add(event.Bytes(cell))
		}
		e.SetField([]byte(extraField), c.builder.Close())
	}
	return nil
}

// trimEmpty removes the empty cells that spreadsheets put at the end of a row, but leaves so many.
func trimEmpty(cells [][]byte, leave int) [][]byte {
	for len(cells) > leave && len(bytes.TrimSpace(cells[len(cells)-1])) == 0 {
		cells = cells[:len(cells)-1]
	}
	return cells
}

func sameName(a, b []byte) bool { return bytes.EqualFold(bytes.TrimSpace(a), bytes.TrimSpace(b)) }

// checkIsData returns errNoData for an empty row or a header.
func (c *csv) checkIsData(cells [][]byte) error {
	filled := trimEmpty(cells, 0)
	if len(filled) == 0 || slices.ContainsFunc(c.headers, func(h [][]byte) bool { return slices.EqualFunc(h, filled, sameName) }) {
		return errNoData
	}
	if len(cells) < len(c.columns) {
		return nil
	}
	inOrder := true
	for i := range c.columns {
		col := &c.columns[i]
		if col.skipped || sameName(col.name, cells[i]) {
			continue
		}
		if !slices.ContainsFunc(cells, func(cell []byte) bool { return sameName(col.name, cell) }) {
			return nil
		}
		inOrder = false
	}
	if !inOrder {
		return errors.New("this header has the columns in another order, so the rows below it get the wrong names: list columns as the file has them")
	}
	return errNoData
}

func (c *csv) countError(text []byte, cells int) error {
	remedy := "mend columns, set ragged: true, or list the line under header"
	for _, other := range []string{",", ";", "\t", "|"} {
		if cells < len(c.columns) && other != string(c.cutter.separator) && bytes.Count(text, []byte(other)) >= len(c.columns)-1 {
			remedy = fmt.Sprintf("it may need separator: %q", other)
		}
	}
	return fmt.Errorf("the row has %d columns, not %d: %s", cells, len(c.columns), remedy)
}
