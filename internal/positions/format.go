package positions

import (
	"bytes"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"
	"strings"

	"github.com/millrace-io/millrace/event"
)

const (
	magic   = "millrace positions "
	version = 1
)

// Source is what is stored for one source.
type Source struct {
	Type string `json:"type"`
	// Positions has the values by key. In a record of changes, null forgets a key.
	Positions map[string][]byte `json:"positions"`
}

// Set is every source's positions, by the source's name.
type Set map[string]*Source

func (s Set) source(name, typ string) *Source {
	if s[name] == nil {
		s[name] = &Source{Positions: map[string][]byte{}}
	}
	if typ != "" {
		s[name].Type = typ
	}
	return s[name]
}

func (s Set) note(name string, positions []event.Position) {
	if len(positions) == 0 {
		return
	}
	noted := s.source(name, "").Positions
	for _, p := range positions {
		noted[p.Key] = p.Value
	}
}

func (s Set) apply(changes Set) {
	for name, changed := range changes {
		positions := s.source(name, changed.Type).Positions
		for key, value := range changed.Positions {
			if value == nil {
				delete(positions, key)
			} else {
				positions[key] = value
			}
		}
	}
}

func checksum(p []byte) string {
	return fmt.Sprintf("%08x", crc32.Checksum(p, crc32.MakeTable(crc32.Castagnoli)))
}

// appendRecord writes the JSON by hand, into one buffer: json.Marshal would hold several copies of
// what is megabytes with thousands of files.
func appendRecord(dst []byte, s Set) []byte {
	size := 0
	for _, source := range s {
		for key, value := range source.Positions {
			size += len(key) + base64.StdEncoding.EncodedLen(len(value)) + len(`"":null,`)
		}
	}
	start := len(dst)
	dst = append(slices.Grow(dst, size+256*len(s)), "checksum {"...)
	for name, source := range s {
		dst = append(event.String(name).AppendJSON(dst), `:{"type":`...)
		dst = append(event.String(source.Type).AppendJSON(dst), `,"positions":{`...)
		for key, value := range source.Positions {
			if dst = event.String(key).AppendJSON(dst); value == nil {
				dst = append(dst, ":null,"...)
			} else {
				dst = append(base64.StdEncoding.AppendEncode(append(dst, `:"`...), value), `",`...)
			}
		}
		dst = append(bytes.TrimSuffix(dst, []byte(",")), "}},"...)
	}
	dst = append(bytes.TrimSuffix(dst, []byte(",")), '}')
	copy(dst[start:], checksum(dst[start+len("checksum "):]))
	return append(dst, '\n')
}

func decodeRecord(line []byte) (s Set, ok bool) {
	sum, text, _ := bytes.Cut(line, []byte(" "))
	text, whole := bytes.CutSuffix(text, []byte("\n"))
	if !whole || string(sum) != checksum(text) || json.Unmarshal(text, &s) != nil {
		return nil, false
	}
	for _, source := range s {
		if source == nil {
			return nil, false
		}
	}
	return s, true
}

var errNewer = errors.New("it is from a newer Millrace")

// decode reads a whole file. torn reports that an unfinished last record was left out.
func decode(text []byte) (s Set, torn bool, err error) {
	header, records, _ := bytes.Cut(text, []byte("\n"))
	digits, ours := strings.CutPrefix(string(header), magic)
	switch found, bad := strconv.Atoi(digits); {
	case ours && bad == nil && found > version:
		return nil, false, fmt.Errorf("%w, with format %d", errNewer, found)
	case !ours || found != version || len(records) == 0:
		return nil, false, errors.New("its beginning is damaged")
	}
	s = Set{}
	number, left := 1, len(records)
	for line := range bytes.Lines(records) {
		number++
		left -= len(line)
		changes, ok := decodeRecord(line)
		if !ok && (number == 2 || left > 0) {
			return nil, false, fmt.Errorf("line %d is damaged", number)
		}
		torn = !ok
		s.apply(changes)
	}
	return s, torn, nil
}
