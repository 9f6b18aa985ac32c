package lookup

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-io/millrace/event"
)

// A table is never changed, so workers share it.
type table struct {
	names [][]byte // of the fields
	// rows has a list for each key, with an item for each name.
	rows map[string]event.Value
	// doubts are what the file's owner may not have meant.
	doubts []error
}

func appendKeyPart[T string | []byte](key []byte, text T) []byte {
	return append(binary.AppendUvarint(key, uint64(len(text))), text...)
}

func readTable(s *Settings, data []byte) (*table, error) {
	in, err := openSheet(data, s.keyColumns())
	if err != nil {
		return nil, err
	}
	var keyed []int
	for _, name := range s.keyColumns() {
		i, err := in.column(name)
		if err != nil {
			return nil, err
		}
		keyed = append(keyed, i)
	}
	columns, err := chooseColumns(s, in, keyed)
	if err != nil {
		return nil, err
	}
	err = in.each(func(line int, cells []string) error {
		for i := range columns {
			columns[i].see(line, cells[columns[i].index])
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	t := &table{rows: map[string]event.Value{}}
	for _, c := range columns {
		t.names = append(t.names, []byte(s.Prefix+c.name))
		if c.texts > 0 && c.numbers >= c.texts {
			t.doubts = append(t.doubts, fmt.Errorf("column %s is mostly numbers, but is added as text because of line %d: mend that, or name its type in types", c.name, c.firstText))
		}
	}
	return t, t.fill(in, keyed, columns)
}

func chooseColumns(s *Settings, in *sheet, keyed []int) (columns []column, err error) {
	names := s.Columns
	if len(names) == 0 {
		for i, name := range in.header {
			if name != "" && !slices.Contains(keyed, i) {
				names = append(names, name)
			}
		}
	}
	// With no_match, a list of keys alone is of use.
	if len(names) == 0 && s.NoMatch == "keep" {
		return nil, errors.New("it has no column to add: to keep only the events that it lists, write no_match: drop")
	}
	for _, name := range names {
		i, err := in.column(name)
		if err != nil {
			return nil, err
		}
		columns = append(columns, column{name: name, index: i})
	}
	for _, entry := range s.Types {
		index := indexOf(in.header, entry.Key)
		i := slices.IndexFunc(columns, func(c column) bool { return c.index == index })
		if i < 0 {
			return nil, fmt.Errorf("types names %q, which is not one of the columns that are added", entry.Key)
		}
		columns[i].typ, columns[i].given = entry.Value, true
	}
	return columns, nil
}

func (t *table) fill(in *sheet, keyed []int, columns []column) error {
	var key []byte
	var row event.Builder
	repeated := false
	return in.each(func(line int, cells []string) error {
		key = key[:0]
		for _, i := range keyed {
			key = appendKeyPart(key, cells[i])
		}
		if _, taken := t.rows[string(key)]; taken {
			if !repeated {
				repeated = true
				t.doubts = append(t.doubts, fmt.Errorf("line %d has the key of an earlier row, and only the first row of a key is used", line))
			}
			return nil
		}
		row.Reset()
		row.OpenList()
		for _, c := range columns {
			v, ok := c.typ.read(cells[c.index])
			if !ok {
				return fmt.Errorf("%.40q in column %s is no %s: mend it, or change types", cells[c.index], c.name, event.Kind(c.typ))
			}
			row.Add(v)
		}
		t.rows[string(key)], _, _ = event.CutValue(row.Close().AppendEncoded(nil))
		return nil
	})
}
