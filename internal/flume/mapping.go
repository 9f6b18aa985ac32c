package flume

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/millrace-io/millrace/event"
)

// A mapping is YAML in the making. Each entry remembers the line of the Flume file that it comes from.
type mapping struct {
	line    int
	entries []entry
}

type entry struct {
	key   string
	value any
}

// component starts the settings of a source, processor, channel or sink.
func (s section) component(typ string) *mapping { return s.mapping().set("type", typ) }

func (s section) mapping() *mapping { return &mapping{line: s.line} }

// A literal is a number or a boolean, which is written without quotes.
type literal value

// A list is made of one value, whose line it has.
type list struct {
	of    value
	items []string
}

// arguments are a list whose items have their variables' names put in already, for the printed YAML.
type arguments struct {
	list
	printed []string
}

// set takes a value, a literal, a list, arguments, a string, a bool, an integer, a []string, a *mapping or a []*mapping. It returns m.
func (m *mapping) set(key string, v any) *mapping {
	if i := slices.IndexFunc(m.entries, func(e entry) bool { return e.key == key }); i >= 0 {
		m.entries[i].value = v
	} else {
		m.entries = append(m.entries, entry{key, v})
	}
	return m
}

// get returns nil for a key that is not set.
func (m *mapping) get(key string) any {
	if i := slices.IndexFunc(m.entries, func(e entry) bool { return e.key == key }); i >= 0 {
		return m.entries[i].value
	}
	return nil
}

// under returns the mapping of a key, which it adds if need be.
func (m *mapping) under(key string) *mapping {
	inner, is := m.get(key).(*mapping)
	if !is {
		inner = &mapping{line: m.line}
		m.set(key, inner)
	}
	return inner
}

// field returns how a header is written where Millrace takes a field's path.
func field(header string) string {
	if path, err := event.ParsePath(header); err == nil && path.Root() == header {
		return header
	}
	return "[" + strconv.Quote(header) + "]"
}

func (v value) asField() value { return v.with(field(v.text)) }

// render returns the YAML, and for each of its lines that of the Flume file. With variables, by the Flume
// file's lines, it has their names in place of their values.
func (m *mapping) render(variables map[int][]variable) (text string, lines []int) {
	r := &renderer{variables: variables}
	r.mapping(m, "", "")
	return r.text.String(), r.lines
}

type renderer struct {
	variables map[int][]variable
	text      strings.Builder
	lines     []int
}

func (r *renderer) write(line int, text string) {
	r.text.WriteString(text + "\n")
	r.lines = append(r.lines, line)
}

// mapping starts its first line with first, which may have a list's dash.
func (r *renderer) mapping(m *mapping, first, indent string) {
	for _, e := range m.entries {
		start := first + scalar(e.key) + ":"
		first = indent
		switch v := e.value.(type) {
		case *mapping:
			if len(v.entries) == 0 {
				start += " {}"
			}
			r.write(v.line, start)
			r.mapping(v, indent+"  ", indent+"  ")
		case []*mapping:
			r.write(m.line, start)
			for _, item := range v {
				r.mapping(item, indent+"  - ", indent+"    ")
			}
		case []string:
			r.list(start, list{value{line: m.line}, v})
		case list:
			r.list(start, v)
		case arguments:
			if r.variables == nil {
				r.list(start, v.list)
			} else {
				r.items(v.of.line, start, v.printed)
			}
		case literal:
			r.write(v.line, start+" "+named(v.text, r.variables[v.line]))
		case value:
			r.write(v.line, start+" "+r.scalar(v))
		case string:
			r.write(m.line, start+" "+r.scalar(value{text: v}))
		default:
			r.write(m.line, fmt.Sprint(start, " ", v))
		}
	}
}

func (r *renderer) list(start string, l list) {
	items := make([]string, len(l.items))
	for i, item := range l.items {
		items[i] = named(item, r.variables[l.of.line])
	}
	r.items(l.of.line, start, items)
}

func (r *renderer) items(line int, start string, texts []string) {
	scalars := make([]string, len(texts))
	for i, text := range texts {
		scalars[i] = scalar(text)
	}
	r.write(line, start+" ["+strings.Join(scalars, ", ")+"]")
}

func (r *renderer) scalar(v value) string { return scalar(named(v.text, r.variables[v.line])) }

var (
	plain    = regexp.MustCompile(`^[A-Za-z_/][\w./@-]*(:\d+)?$|^\d+(ms|s|m|h|[KMG]iB)$|^\d+(\.\d+){3}:\d+$`)
	keywords = regexp.MustCompile(`^(?i:true|false|null|yes|no|on|off|y|n|nan|inf)$`)
)

// scalar quotes all that could be read as something other than a string.
func scalar(text string) string {
	switch {
	case plain.MatchString(text) && !keywords.MatchString(text):
		return text
	case !strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }):
		return "'" + strings.ReplaceAll(text, "'", "''") + "'"
	}
	return strconv.Quote(text)
}
