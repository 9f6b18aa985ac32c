package columns

import (
	"bytes"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// A binding joins a node to the fields of events, and has room for one value of each member.
type binding struct {
	*node
	label    string // such as user.tags[], for errors
	declared bool   // the user has given its type, so text is converted
	fresh    bool   // Grow has just given it its type, and may still change that
	depth    int

	item    *binding
	members []*binding
	byField map[string]int
	recent  []place // by a field's place in the last object; most events have the same fields in the same order
	values  []event.Value
}

type place struct {
	field []byte
	index int
}

// What find gives for a field without a member.
const (
	unknown = -1
	taken   = -2 // a chosen column or a partition key has it
)

func bind(n, declared *node, label string, depth int) *binding {
	b := &binding{node: n, label: label, declared: declared != nil, depth: depth, byField: map[string]int{}}
	if declared == nil {
		declared = new(node)
	}
	if n.Item != nil {
		b.item = bind(n.Item, declared.Item, label+"[]", depth+1)
	}
	for i, m := range n.Members {
		b.byField[m.Field] = i
		b.members = append(b.members, bind(m, declared.reading(m.Field), label+"."+m.Name, depth+1))
	}
	b.values = make([]event.Value, len(b.members))
	return b
}

func (n *node) reading(field string) *node {
	for _, m := range n.Members {
		if m.Field == field {
			return m
		}
	}
	return nil
}

// find returns the index of the member for the at-th field of an object.
func (b *binding) find(at int, field []byte) int {
	if at < len(b.recent) && bytes.Equal(b.recent[at].field, field) {
		return b.recent[at].index
	}
	i, ok := b.byField[string(field)]
	if !ok {
		return unknown
	}
	if at < len(b.recent) {
		b.recent[at] = place{append(b.recent[at].field[:0], field...), i}
	} else if at < maxColumns {
		for len(b.recent) <= at {
			b.recent = append(b.recent, place{bytes.Clone(field), i})
		}
	}
	return i
}

// A layout binds a whole schema under some settings.
type layout struct {
	root   *binding
	rest   bool
	chosen []chosenColumn
	keys   []*binding
	body   []byte
}

type chosenColumn struct {
	index int
	path  event.Path
}

func newLayout(settings *Settings, schema *Schema) *layout {
	root := &binding{node: schema.root, byField: map[string]int{}, values: make([]event.Value, len(schema.root.Members))}
	l := &layout{root: root, rest: settings.takesRest()}
	for _, c := range settings.chosen() {
		root.byField[c.path.String()] = taken
	}
	for i, n := range schema.keys {
		k := &settings.PartitionBy[i]
		b := bind(n, nil, n.Name, 1)
		b.declared = true // a folder's name is text anyway
		l.keys = append(l.keys, b)
		if k.template == nil && nameOf(k.path.String()) == k.name {
			root.byField[k.path.String()] = taken
		}
	}
	for i, n := range schema.root.Members {
		var declared *node
		if c := settings.column(n.Name); c != nil {
			declared = c.declared
			l.chosen = append(l.chosen, chosenColumn{i, c.path})
		} else if _, has := root.byField[n.Field]; !has {
			root.byField[n.Field] = i
		}
		root.members = append(root.members, bind(n, declared, n.Name, 1))
	}
	return l
}

var timeField = []byte("time")

// bodyName returns the first of message, body, body_, body__ and so on that is not a field of the event.
func (l *layout) bodyName(e event.Event) []byte {
	l.body = append(l.body[:0], "message"...)
	for first := true; ; first = false {
		if _, isField := e.Lookup(event.Field(lend(event.Bytes(l.body)))); !isField {
			return l.body
		}
		if l.body = append(l.body, '_'); first {
			l.body = append(l.body[:0], "body"...)
		}
	}
}

// gather puts the values that the JSON encoding would have, and those of the chosen columns, in root.values.
// Fields without a column go to other.
func (l *layout) gather(e event.Event, other func(field []byte, v event.Value)) {
	b := l.root
	clear(b.values)
	if l.rest {
		at, hasTime := 0, false
		for field, v := range e.Fields() {
			hasTime = hasTime || string(field) == "time"
			if i := b.find(at, field); i >= 0 { // put, which is too large to be inlined
				b.values[i] = v
			} else if i == unknown {
				other(field, v)
			}
			at++
		}
		if !hasTime {
			b.put(at, timeField, event.Time(e.Time()), other)
		}
		if !e.Parsed() {
			b.put(at+1, l.bodyName(e), event.Bytes(e.Body()), other)
		}
	}
	for i := range l.chosen {
		b.values[l.chosen[i].index] = component.ValueOf(e, l.chosen[i].path)
	}
}

// gatherMembers is gather for an object.
func (b *binding) gatherMembers(object event.Value, other func(field []byte, v event.Value)) {
	clear(b.values)
	at := 0
	for field, v := range object.Members() {
		b.put(at, field, v, other)
		at++
	}
}

func (b *binding) put(at int, field []byte, v event.Value, other func([]byte, event.Value)) {
	if i := b.find(at, field); i >= 0 {
		b.values[i] = v
	} else if i == unknown {
		other(field, v)
	}
}
