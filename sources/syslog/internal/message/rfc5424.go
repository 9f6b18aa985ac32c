package message

import (
	"bytes"
	"slices"

	"github.com/millrace-io/millrace/event"
)

// maxNames bounds the elements of a message and the parameters of an element, since each name is
// compared with the others.
const maxNames = 128

var nameBytes = visibleExcept(`="]`)

// readNew reads what follows the version in RFC 5424.
func (p *Parser) readNew(s *scanner, h *header, e event.Event) bool {
	if !s.skip('-') {
		var d date
		if !s.isoDate(&d) || !p.calendar.place(&d, e, &h.time) {
			return false
		}
	}
	for _, field := range [...]*[]byte{&h.host, &h.app, &h.proc, &h.id} {
		if !s.skip(' ') {
			return false
		}
		if word := s.word(); string(word) != "-" {
			*field = word
		}
	}
	switch {
	case !s.skip(' '):
		return false
	case s.skipText("- "), string(s.rest()) == "-" && s.skip('-'):
	case s.peek() == '[' && p.data.read(s, &h.data):
		s.skip(' ')
	case s.peek() == '[':
		return false
	}
	// Some senders, such as Heroku's drains, leave out the structured data and its dash.
	h.text = s.rest()
	return true
}

// structured reads structured data into an object of objects.
type structured struct {
	builder   event.Builder
	ids       [][]byte
	params    []param
	unescaped []byte
}

type param struct{ name, value []byte }

func (d *structured) read(s *scanner, into *event.Value) bool {
	return s.attempt(func() bool {
		d.builder.Reset()
		d.builder.OpenObject()
		d.ids = d.ids[:0]
		for s.skip('[') {
			id := s.span(nameBytes)
			repeated := slices.ContainsFunc(d.ids, func(other []byte) bool { return bytes.Equal(id, other) })
			if len(id) == 0 || repeated || len(d.ids) == maxNames || !d.readParams(s) {
				return false
			}
			d.ids = append(d.ids, id)
			d.builder.Key(id)
			d.addParams()
		}
		*into = d.builder.Close()
		return true
	})
}

// readParams reads to the end of an element.
func (d *structured) readParams(s *scanner) bool {
	for d.params = d.params[:0]; s.spaces() && s.peek() != ']'; {
		name := s.span(nameBytes)
		if len(name) == 0 || len(d.params) == maxNames || !s.skipText(`="`) {
			return false
		}
		start := s.at
		for !s.skip('"') {
			if s.skip('\\'); s.done() {
				return false
			}
			s.at++
		}
		d.params = append(d.params, param{name, s.text[start : s.at-1]})
	}
	return s.skip(']')
}

// addParams makes a list of the values of a name that is repeated.
func (d *structured) addParams() {
	d.builder.OpenObject()
	for i, first := range d.params {
		if first.name == nil {
			continue
		}
		d.builder.Key(first.name)
		same := func(other param) bool { return bytes.Equal(first.name, other.name) }
		if !slices.ContainsFunc(d.params[i+1:], same) {
			d.addValue(first.value)
			continue
		}
		d.builder.OpenList()
		for j := i; j < len(d.params); j++ {
			if same(d.params[j]) {
				d.addValue(d.params[j].value)
				d.params[j].name = nil
			}
		}
		d.builder.Close()
	}
	d.builder.Close()
}

// addValue undoes the three escapes. Before any other character, a backslash is itself.
func (d *structured) addValue(value []byte) {
	if bytes.IndexByte(value, '\\') >= 0 {
		d.unescaped = d.unescaped[:0]
		for i := 0; i < len(value); i++ {
			if value[i] == '\\' && i+1 < len(value) && (value[i+1] == '"' || value[i+1] == '\\' || value[i+1] == ']') {
				i++
			}
			d.unescaped = append(d.unescaped, value[i])
		}
		value = d.unescaped
	}
	d.builder.Add(event.Bytes(value))
}
