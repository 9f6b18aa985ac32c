package parse

import (
	"bytes"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/event"
)

// delimited cuts a line at the literal text between the slots of a pattern. It never backtracks.
type delimited struct {
	prefix []byte
	slots  []slot
}

// A slot is one %{...} and the delimiter that follows it.
type slot struct {
	field     event.Path
	skipped   bool
	padded    bool
	delimiter []byte
}

func newDelimited(pattern string) (*delimited, error) {
	prefix, rest, more := strings.Cut(pattern, "%{")
	d := &delimited{prefix: []byte(prefix)}
	for more {
		inside, after, closed := strings.Cut(rest, "}")
		if !closed || strings.Contains(inside, "%{") {
			return nil, fmt.Errorf("the %%{ at byte %d is not closed with }", len(pattern)-len(rest)-1)
		}
		s, err := newSlot(inside)
		if err != nil {
			return nil, fmt.Errorf("%%{%s}: %w", inside, err)
		}
		var delimiter string
		if delimiter, rest, more = strings.Cut(after, "%{"); more && delimiter == "" {
			return nil, fmt.Errorf("nothing shows where %%{%s} ends: put a delimiter after it", inside)
		}
		if !s.skipped && slices.Contains(d.names(), s.field.String()) {
			return nil, fmt.Errorf("the field %s is named twice", s.field)
		}
		s.delimiter = []byte(delimiter)
		d.slots = append(d.slots, s)
	}
	if d.names() == nil {
		return nil, errors.New("it names no field: write it like %{level} %{message}")
	}
	return d, nil
}

func newSlot(inside string) (s slot, err error) {
	name, padded := strings.CutSuffix(inside, "->")
	s = slot{padded: padded, skipped: name == "" || name == "_" || name[0] == '?'}
	switch {
	case s.skipped:
	case strings.ContainsAny(name[:1], "+*&"):
		err = fmt.Errorf("there is no modifier %c: combine fields with a set processor", name[0])
	case strings.Contains(name, ":"):
		err = errors.New("write the field's name alone, and its type under types")
	default:
		s.field, err = event.ParsePath(name)
	}
	return s, err
}

func (d *delimited) names() []string {
	var names []string
	for _, s := range d.slots {
		if !s.skipped {
			names = append(names, s.field.String())
		}
	}
	return names
}

func (d *delimited) parse(text []byte, e event.Event) error {
	rest, ok := bytes.CutPrefix(text, d.prefix)
	if !ok {
		return fmt.Errorf("the text does not match the pattern: it does not start with %q", d.prefix)
	}
	for i := range d.slots {
		s := &d.slots[i]
		var value []byte
		if i == len(d.slots)-1 {
			if value, ok = bytes.CutSuffix(rest, s.delimiter); !ok {
				return fmt.Errorf("the text does not match the pattern: it does not end with %q", s.delimiter)
			}
		} else {
			at := len(text) - len(rest)
			if value, rest, ok = bytes.Cut(rest, s.delimiter); !ok {
				return fmt.Errorf("the text does not match the pattern: no %q from byte %d on, to end slot %d", s.delimiter, at+1, i+1)
			}
			for s.padded && bytes.HasPrefix(rest, s.delimiter) {
				rest = rest[len(s.delimiter):]
			}
		}
		if s.skipped {
			continue
		}
		if s.padded {
			value = bytes.Trim(value, " ")
		}
		setNested(e, s.field, event.Bytes(value))
	}
	return nil
}
