package lookup

import (
	"bytes"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxColumns = 1024
	// The header is looked for in so many rows and bytes, since spreadsheets often have a title above it.
	headerRows, headerBytes = 10, 1 << 20
)

// A sheet is the text of a CSV file whose header has been found.
type sheet struct {
	text      []byte
	separator rune
	header    []string
	above     int // rows before the header
}

// openSheet takes as the header the first row that, with some separator, names all the key columns.
func openSheet(data []byte, keyColumns []string) (*sheet, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil || !utf8.Valid(text) || bytes.IndexByte(text, 0) >= 0 {
		return nil, errors.New(`it is not text in UTF-8, nor in UTF-16 with a byte order mark: save it as "CSV UTF-8"`)
	}
	if bytes.IndexByte(text, '\n') < 0 {
		text = bytes.ReplaceAll(text, []byte("\r"), []byte("\n"))
	}
	var best *sheet
	var widest []string
	for _, separator := range ",;\t|" {
		s := &sheet{text: text, separator: separator}
		for r := s.reader(text[:min(len(text), headerBytes)]); s.above < headerRows; s.above++ {
			row, err := r.Read()
			if err != nil {
				continue
			}
			s.header = trim(slices.Clone(row))
			for len(s.header) > 0 && s.header[len(s.header)-1] == "" {
				s.header = s.header[:len(s.header)-1]
			}
			if len(s.header) > len(widest) {
				widest = s.header
			}
			if !slices.ContainsFunc(keyColumns, func(name string) bool { return indexOf(s.header, name) < 0 }) {
				if best == nil || len(s.header) > len(best.header) {
					best = s
				}
				break
			}
		}
	}
	switch {
	case len(widest) == 0:
		return nil, errors.New("it has no header row")
	case best == nil:
		return nil, fmt.Errorf("no header row has the key columns (%s): it seems to have %.200s; name the right ones in key_columns", strings.Join(keyColumns, ", "), strings.Join(widest, ", "))
	case len(best.header) > maxColumns:
		return nil, fmt.Errorf("it has %d columns, and the limit is %d", len(best.header), maxColumns)
	}
	return best, nil
}

func (s *sheet) reader(text []byte) *csv.Reader {
	r := csv.NewReader(bytes.NewReader(text))
	// To package csv a tab is a space, and empty cells would be trimmed away.
	r.Comma, r.FieldsPerRecord, r.ReuseRecord, r.TrimLeadingSpace = s.separator, -1, true, s.separator != '\t'
	return r
}

func trim(cells []string) []string {
	for i := range cells {
		cells[i] = strings.TrimSpace(cells[i])
	}
	return cells
}

func blank(cells []string) bool {
	return !slices.ContainsFunc(cells, func(cell string) bool { return cell != "" })
}

// indexOf prefers a name in the same case.
func indexOf(header []string, name string) int {
	if i := slices.Index(header, name); i >= 0 {
		return i
	}
	return slices.IndexFunc(header, func(other string) bool { return strings.EqualFold(other, name) })
}

func (s *sheet) column(name string) (int, error) {
	i := indexOf(s.header, name)
	switch {
	case i < 0:
		return 0, fmt.Errorf("it has no column %q: the columns are %.200s", name, strings.Join(s.header, ", "))
	case slices.Contains(s.header[i+1:], s.header[i]):
		return 0, fmt.Errorf("two columns are named %q: rename one", name)
	}
	return i, nil
}

// each lends the rows below the header that are not blank.
func (s *sheet) each(visit func(line int, cells []string) error) error {
	r := s.reader(s.text)
	for range s.above + 1 {
		_, _ = r.Read() // a title need not be CSV
	}
	for {
		cells, err := r.Read()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return fmt.Errorf("%w: a cell with a quote in it must be in quotes, with that quote doubled", err)
		}
		if blank(trim(cells)) {
			continue
		}
		line, _ := r.FieldPos(0)
		if len(cells) < len(s.header) || !blank(cells[len(s.header):]) {
			return fmt.Errorf("line %d has %d cells, and the header has %d: the file is cut short, or a cell with %q in it needs quotes", line, len(cells), len(s.header), s.separator)
		}
		if err := visit(line, cells); err != nil {
			return fmt.Errorf("line %d: %w", line, err)
		}
	}
}
