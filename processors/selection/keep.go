package selection

import (
	"strconv"
	"strings"

	"github.com/millrace-io/millrace/event"
)

// A shape says what to keep of a value: all of it, or some of its members or items.
type shape struct {
	whole   bool
	members map[string]*shape
	items   map[int]*shape
}

func branch[K comparable](children *map[K]*shape, key K) *shape {
	if *children == nil {
		*children = map[K]*shape{}
	}
	if (*children)[key] == nil {
		(*children)[key] = &shape{}
	}
	return (*children)[key]
}

// add marks the value at a path as kept. The text comes from an event.Path, so it is well formed.
func (s *shape) add(text string) {
	for text != "" {
		inside, bracketed := strings.CutPrefix(text, "[")
		if !bracketed {
			text = strings.TrimPrefix(text, ".")
			end := strings.IndexAny(text+".", ".[")
			s, text = branch(&s.members, text[:end]), text[end:]
		} else if quoted, err := strconv.QuotedPrefix(inside); err == nil {
			key, _ := strconv.Unquote(quoted)
			s, text = branch(&s.members, key), inside[len(quoted)+1:]
		} else {
			digits, rest, _ := strings.Cut(inside, "]")
			index, _ := strconv.Atoi(digits)
			s, text = branch(&s.items, index), rest
		}
	}
	s.whole = true
}

// keepsPartOf reports whether anything of v is kept. A nil shape keeps nothing.
func (s *shape) keepsPartOf(v event.Value) bool {
	if s == nil || s.whole {
		return s != nil
	}
	for key, member := range v.Members() {
		if s.members[string(key)].keepsPartOf(member) {
			return true
		}
	}
	for i, item := range v.Items() {
		if s.items[i].keepsPartOf(item) {
			return true
		}
	}
	return false
}

// prune adds what is kept of v to the builder, and lends it.
func (s *shape) prune(v event.Value, b *event.Builder) event.Value {
	switch {
	case s.whole:
		b.Add(v)
		return v
	case v.Kind() == event.KindObject:
		b.OpenObject()
		for key, member := range v.Members() {
			if inner := s.members[string(key)]; inner.keepsPartOf(member) {
				b.Key(key)
				inner.prune(member, b)
			}
		}
		return b.Close()
	}
	b.OpenList()
	length := 0
	for i, item := range v.Items() {
		if inner := s.items[i]; inner.keepsPartOf(item) {
			for ; length < i; length++ {
				b.Add(event.Value{}) // so that a kept item keeps its index
			}
			inner.prune(item, b)
			length++
		}
	}
	return b.Close()
}

type field struct {
	name  []byte
	value event.Value
}

// A keeper removes all fields but some.
type keeper struct {
	shape   shape
	kept    []field
	builder event.Builder
}

func newKeeper(paths []event.Path) *keeper {
	k := &keeper{}
	for _, p := range paths {
		// A path also names the top-level field that has its whole text as a name.
		branch(&k.shape.members, p.String()).whole = true
		if p.Root() != p.String() {
			k.shape.add(p.String())
		}
	}
	return k
}

func (k *keeper) apply(e event.Event) {
	k.builder.Reset()
	for name, v := range e.Fields() {
		if s := k.shape.members[string(name)]; s.keepsPartOf(v) {
			if !s.whole {
				v = s.prune(v, &k.builder)
			}
			k.kept = append(k.kept, field{name, v})
		}
	}
	e.ClearFields()
	for _, f := range k.kept {
		e.SetField(f.name, f.value)
	}
	clear(k.kept)
	k.kept = k.kept[:0]
}
