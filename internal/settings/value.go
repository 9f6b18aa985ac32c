package settings

import (
	"reflect"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// value fills v from n. The tags of f apply to every scalar in it.
func (d *Decoder) value(n *Node, s Scope, f Field, v reflect.Value) {
	switch form := FormOf(v.Type()); {
	case form == Deferred:
		v.Set(reflect.ValueOf(n))
	case form == Any:
		if x := d.untyped(n, s); x != nil {
			v.Set(reflect.ValueOf(x))
		}
	case form == Group:
		d.structs(n, s, true, v)
	case n.shape == null:
		d.Report(s, s.Place, "has no value: give it one, or leave it out")
	case form == Optional:
		v.Set(reflect.New(v.Type().Elem()))
		d.value(n, s, f, v.Elem())
	case form == List:
		d.list(n, s, f, v)
	case form == Mapping:
		d.mapping(n, s, f, v)
	case d.expect(n, s, scalar, "a single value"):
		if err := d.scalar(n, f, v); err != nil {
			d.Report(s, n.Place, "%v", err)
		}
	}
}

// expect reports a problem unless n has the wanted shape.
func (d *Decoder) expect(n *Node, s Scope, want shape, phrase string) bool {
	switch n.shape {
	case want:
		return true
	case broken:
		d.Report(s, n.Place, "%s", n.text)
	default:
		d.Report(s, n.Place, "expected %s, not %s", phrase, n.describe())
	}
	return false
}

func (d *Decoder) list(n *Node, s Scope, f Field, v reflect.Value) {
	items := n.items
	if n.shape != list {
		items = []*Node{n}
	}
	v.Set(reflect.MakeSlice(v.Type(), len(items), len(items)))
	for i, item := range items {
		s.Place = item.Place
		if f.Path != "" && item.shape == scalar && item.text == "" {
			d.Report(s, item.Place, "a path must not be empty")
			continue
		}
		d.value(item, s, f, v.Index(i))
	}
}

func (d *Decoder) mapping(n *Node, s Scope, f Field, v reflect.Value) {
	if !d.expect(n, s, mapping, "a mapping") {
		return
	}
	if f.Required && len(n.pairs) == 0 {
		d.Report(s, s.Place, "must not be empty")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.pairs), len(n.pairs)))
	f.Required = false
	for i, p := range n.pairs {
		d.value(p.key, s, Field{}, v.Index(i).FieldByName("Key"))
		d.value(p.value, s.child(p.key.text, p.key.Place), f, v.Index(i).FieldByName("Value"))
	}
}

// ScalarValue converts a bool, a number or a string that was read into an any. All else is null.
func ScalarValue(v any) event.Value {
	switch v := v.(type) {
	case bool:
		return event.Bool(v)
	case int64:
		return event.Int(v)
	case float64:
		return event.Float(v)
	case string:
		return event.String(v)
	}
	return event.Value{}
}

// untyped returns nil, a bool, an int64, a float64, a string, a []any or a Mapping[string, any].
func (d *Decoder) untyped(n *Node, s Scope) any {
	switch n.shape {
	case scalar:
		if n.quoted {
			return n.text
		}
		return resolve(n.text)
	case list:
		items := make([]any, len(n.items))
		for i, item := range n.items {
			items[i] = d.untyped(item, s)
		}
		return items
	case mapping:
		entries := make(component.Mapping[string, any], len(n.pairs))
		for i, p := range n.pairs {
			entries[i].Key, entries[i].Value = p.key.text, d.untyped(p.value, s.child(p.key.text, p.key.Place))
		}
		return entries
	case broken:
		d.Report(s, n.Place, "%s", n.text)
	}
	return nil
}
