package component_test

import (
	"bytes"
	"cmp"
	"math"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

func keyOf(a, b event.Value) []byte {
	e := new(event.Batch).Add([]byte("line"), 0, 0)
	e.SetField([]byte("a"), a)
	e.SetField([]byte("b"), b)
	return component.AppendKey(nil, e, []event.Path{event.Field("a"), event.Field("b"), event.Field("body")})
}

func TestKeysAreEqualOnlyForEqualValues(t *testing.T) {
	seen := map[string]int{}
	for i, pair := range [][2]event.Value{
		{}, {event.String("")}, {event.String("ab"), event.String("c")}, {event.String("a"), event.String("bc")},
		{event.Int(1)}, {event.String("1")}, {event.Float(1.5)}, {event.Bool(true)}, {event.Float(math.Inf(1))},
	} {
		key := keyOf(pair[0], pair[1])
		if other, twice := seen[string(key)]; twice {
			t.Errorf("pairs %d and %d have the same key", other, i)
		}
		seen[string(key)] = i
		if values, ok := component.KeyValues(nil, key); !ok || len(values) != 3 || values[0] != pair[0] || values[1] != pair[1] || values[2] != event.String("line") {
			t.Errorf("pair %d comes back as %v", i, values)
		}
	}
	if !bytes.Equal(keyOf(event.Float(200), event.Value{}), keyOf(event.Int(200), event.Value{})) {
		t.Error("200.0 and 200 have different keys")
	}
}

func TestOrderedNumbersSortAsBytes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		a, b := rapid.Int64().Draw(t, "a"), rapid.Int64().Draw(t, "b")
		if x, y := component.AppendOrdered(nil, a), component.AppendOrdered(nil, b); bytes.Compare(x, y) != cmp.Compare(a, b) || component.Ordered(x) != a {
			t.Fatalf("%x and %x", x, y)
		}
	})
}

func FuzzKeyValues(f *testing.F) {
	f.Add(keyOf(event.Int(1), event.String("x")))
	f.Fuzz(func(t *testing.T, key []byte) {
		values, ok := component.KeyValues(nil, key)
		var again []byte
		for _, v := range values {
			v.AppendJSON(nil)
			again = v.AppendEncoded(again)
		}
		if ok && !bytes.Equal(again, key) {
			t.Errorf("%x comes back as %x", key, again)
		}
	})
}
