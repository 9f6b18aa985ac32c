package event

import (
	"encoding/binary"
	"fmt"
	"iter"
)

// The bytes of a list are its items in order, and those of an object are pairs of a key (a uvarint
// length, then the text) and an item. An item is its kind in one byte, then nothing for null, a
// 32-bit length and the bytes for a string, list or object, and 64 bits for the rest.
const lengthSize = 4

// AppendEncoded appends the value in a binary form that CutValue of this and later releases reads.
func (v Value) AppendEncoded(dst []byte) []byte { return appendItem(dst, v) }

func appendItem(dst []byte, v Value) []byte {
	dst = append(dst, byte(v.kind))
	switch {
	case v.kind == KindNull:
		return dst
	case v.kind.hasData():
		return append(binary.LittleEndian.AppendUint32(dst, uint32(len(v.data))), v.data...)
	}
	return binary.LittleEndian.AppendUint64(dst, v.num)
}

func cutItem(p []byte) (v Value, rest []byte) {
	v.kind, p = Kind(p[0]), p[1:]
	switch {
	case v.kind == KindNull:
		return v, p
	case v.kind.hasData():
		end := lengthSize + int(binary.LittleEndian.Uint32(p))
		v.data = view(p[lengthSize:end])
		return v, p[end:]
	}
	v.num = binary.LittleEndian.Uint64(p)
	return v, p[8:]
}

func appendKey(dst, key []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(key))), key...)
}

// Items lends the items of a list. Any other kind has none.
func (v Value) Items() iter.Seq2[int, Value] {
	return func(yield func(int, Value) bool) {
		if v.kind != KindList {
			return
		}
		for i, p := 0, viewBytes(v.data); len(p) > 0; i++ {
			var item Value
			if item, p = cutItem(p); !yield(i, item) {
				return
			}
		}
	}
}

// Members lends the keys and values of an object, in order. Any other kind has none. Where a key
// comes twice, the later one counts.
func (v Value) Members() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		if v.kind != KindObject {
			return
		}
		for p := viewBytes(v.data); len(p) > 0; {
			n, at := binary.Uvarint(p)
			end := at + int(n)
			key := p[at:end:end]
			var item Value
			if item, p = cutItem(p[end:]); !yield(key, item) {
				return
			}
		}
	}
}

func (v Value) child(s step) (child Value, found bool) {
	if s.isIndex {
		for i, item := range v.Items() {
			if i == s.index {
				return item, true
			}
		}
		return Value{}, false
	}
	for key, item := range v.Members() {
		if view(key) == s.key {
			child, found = item, true
		}
	}
	return child, found
}

// replace returns a copy of a list or an object in which the child at s is item, or is gone if item is nil.
func (v Value) replace(s step, item *Value) Value {
	out := make([]byte, 0, len(v.data)+len(s.key)+16)
	for i, old := range v.Items() {
		if i != s.index {
			out = appendItem(out, old)
		} else if item != nil {
			out, item = appendItem(out, *item), nil
		}
	}
	for key, old := range v.Members() {
		if view(key) != s.key {
			out = appendItem(appendKey(out, key), old)
		} else if item != nil {
			out, item = appendItem(appendKey(out, key), *item), nil
		}
	}
	if item != nil {
		if !s.isIndex {
			out = appendKey(out, viewBytes(s.key))
		}
		out = appendItem(out, *item)
	}
	return Value{kind: v.kind, data: view(out)}
}

func (v Value) with(steps []step, leaf Value) (Value, error) {
	if len(steps) == 0 {
		return leaf, nil
	}
	s, want := steps[0], KindObject
	if s.isIndex {
		want = KindList
	}
	if v.kind == KindNull {
		v.kind = want
	}
	if v.kind != want {
		return v, fmt.Errorf("it leads through a value of kind %s, not %s", v.kind, want)
	}
	child, found := v.child(s)
	if !found && s.index > 0 {
		if _, follows := v.child(step{isIndex: true, index: s.index - 1}); !follows {
			return v, fmt.Errorf("index %d is past the end of the list", s.index)
		}
	}
	child, err := child.with(steps[1:], leaf)
	if err != nil {
		return v, err
	}
	return v.replace(s, &child), nil
}

func (v Value) without(steps []step) (_ Value, changed bool) {
	child, found := v.child(steps[0])
	if !found {
		return v, false
	}
	if len(steps) == 1 {
		return v.replace(steps[0], nil), true
	}
	// The child is written back even if it is unchanged: that drops earlier members with the same
	// key, which could still hold what is to be deleted.
	child, _ = child.without(steps[1:])
	return v.replace(steps[0], &child), true
}
