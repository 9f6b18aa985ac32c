package columns

import (
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Grow returns the wider schema that a batch needs, or nil if the present one will do. It changes nothing: store
// the result and Adopt it, or Adopt another runner's and ask again. Call it before taking an error of Append for final.
func (s *Shaper) Grow(b *event.Batch) *Schema {
	if b.Len() == 0 {
		return nil
	}
	// An event that passes the cap on columns will be rejected, so it is left out and does not use them up.
	var oversized []int
	for {
		next := s.schema.withDeclared(s.settings)
		g := grower{settings: s.settings, layout: newLayout(s.settings, next), adds: s.adds(), room: maxColumns - next.root.count()}
		root := g.layout.root
		if root.fresh = s.schema == nil; root.fresh && g.layout.rest && root.find(0, timeField) == unknown {
			g.add(root, timeField, event.Value{}) // so that it comes before the other fields
		}
		if i := g.batch(b, oversized); i >= 0 {
			oversized = append(oversized, i)
			continue
		}
		if next.root.count(); s.schema.Covers(next) {
			return nil
		}
		return next
	}
}

// withDeclared returns a copy that also has what the settings name and declare.
func (s *Schema) withDeclared(settings *Settings) *Schema {
	next := &Schema{root: &node{Kind: kindStruct}, zone: settings.keyZone()}
	if s != nil {
		next.root = s.root.clone()
	}
	for i := range settings.PartitionBy {
		k := &settings.PartitionBy[i]
		n := &node{Name: k.name, Field: k.source}
		if s != nil {
			n = s.keys[i].clone()
		}
		if n.Kind == kindNull {
			n.Kind = settings.keyKind(k)
		}
		next.keys = append(next.keys, n)
	}
	for _, c := range settings.chosen() {
		n := next.root.named(c.name)
		if n == nil {
			n = &node{Name: c.name, Field: c.path.String()}
			next.root.Members = append(next.root.Members, n)
		}
		if c.declared != nil {
			n.declare(c.declared)
		}
	}
	return next
}

func (n *node) declare(d *node) {
	if n.Kind = d.Kind; d.Item != nil {
		if n.Item == nil {
			n.Item = new(node)
		}
		n.Item.declare(d.Item)
	}
	for _, dm := range d.Members {
		m := n.reading(dm.Field)
		if m == nil {
			m = &node{Field: dm.Field, Name: freeName(dm.Field, func(name string) bool { return n.named(name) != nil })}
			n.Members = append(n.Members, m)
		}
		m.declare(dm)
	}
}

// A grower widens the nodes of its layout to hold a batch.
type grower struct {
	settings *Settings
	layout   *layout
	adds     bool
	room     int
	full     bool
}

// maxOversized bounds how often Grow starts again for one batch.
const maxOversized = 8

// batch returns the index of an event to leave out in a new attempt, or -1.
func (g *grower) batch(b *event.Batch, without []int) int {
	root := g.layout.root
	other := func(field []byte, v event.Value) { g.add(root, field, v) }
	for i := range b.Len() {
		if slices.Contains(without, i) {
			continue
		}
		e := b.At(i)
		g.layout.gather(e, other)
		if g.members(root); g.full && g.adds && len(without) < maxOversized {
			return i
		}
		for j, k := range g.layout.keys {
			if k.Kind == kindNull || k.fresh {
				g.key(k, component.ValueOf(e, g.settings.PartitionBy[j].path))
			}
		}
	}
	return -1
}

func (g *grower) key(k *binding, v event.Value) {
	seen := kindOf(v)
	switch {
	case seen == kindNull || seen >= kindList || seen == kindString && len(v.Bytes()) == 0:
	case !isKeyKind(seen) || k.fresh && k.Kind != seen:
		k.Kind, k.fresh = kindString, true
	default:
		k.Kind, k.fresh = seen, true
	}
}

func (g *grower) add(b *binding, field []byte, v event.Value) {
	// A table or a struct that is only now taking shape gets its members under any policy.
	if !g.adds && !b.fresh || !isField(field) {
		return
	}
	if g.room <= 0 {
		g.full = g.full || !v.IsNull()
		return
	}
	n := &node{Field: string(field)}
	n.Name = freeName(n.Field, func(name string) bool {
		return b.named(name) != nil || b.depth == 0 && g.settings.key(name) != nil
	})
	g.room--
	b.byField[n.Field] = len(b.members)
	b.Members, b.members, b.values = append(b.Members, n), append(b.members, bind(n, nil, "", b.depth+1)), append(b.values, v)
}

func (g *grower) members(b *binding) {
	for i, m := range b.members {
		if m.Kind == kindNull || m.Kind >= kindList || m.fresh {
			g.value(m, b.values[i])
		}
	}
}

func (g *grower) value(b *binding, v event.Value) {
	seen := kindOf(v)
	if seen == kindNull {
		return
	}
	if b.Kind == kindNull || b.fresh && b.Kind != seen {
		b.become(seen)
	}
	switch {
	case b.Kind != seen:
	case seen == kindList:
		for _, item := range v.Items() {
			g.value(b.item, item)
		}
	case seen == kindStruct:
		b.gatherMembers(v, func(field []byte, v event.Value) { g.add(b, field, v) })
		g.members(b)
	}
}

// become gives a fresh node the narrowest type that holds what it has seen so far, and this too.
func (b *binding) become(seen kind) {
	both := []kind{b.Kind, seen}
	switch {
	case seen >= kindList && b.depth >= maxDepth:
		b.Kind = kindJSON
	case b.Kind == kindNull:
		b.Kind = seen
	case slices.Contains(both, kindLong) && slices.Contains(both, kindDouble):
		b.Kind = kindDouble
	case b.Kind == kindJSON || slices.Max(both) >= kindList:
		b.Kind = kindJSON
	default:
		b.Kind = kindString
	}
	b.fresh, b.Item, b.Members = true, nil, nil
	if b.Kind == kindList {
		b.Item = new(node)
		b.item = bind(b.Item, nil, "", b.depth+1)
	}
}

var eventKinds = [...]kind{
	event.KindBool: kindBoolean, event.KindInt: kindLong, event.KindFloat: kindDouble, event.KindTime: kindTimestamp,
	event.KindString: kindString, event.KindList: kindList, event.KindObject: kindStruct,
}

func kindOf(v event.Value) kind { return eventKinds[v.Kind()] }
