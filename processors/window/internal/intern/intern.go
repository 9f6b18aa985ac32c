// Package intern numbers byte strings. Unlike a map, it allocates nothing for a new one once it has grown.
package intern

import (
	"bytes"

	"github.com/cespare/xxhash/v2"
)

const minSlots = 16

// Table gives keys the numbers 0, 1, 2... in the order they come. The zero Table is empty.
type Table struct {
	arena   []byte
	entries []entry
	slots   []int32 // a key's number plus one; a power of two of them, at most half in use
}

type entry struct {
	hash     uint64
	from, to int
}

// Len returns the number of keys.
func (t *Table) Len() int { return len(t.entries) }

// Key lends a key until Reset.
func (t *Table) Key(n int) []byte {
	e := &t.entries[n]
	return t.arena[e.from:e.to:e.to]
}

// Number returns a key's number, and whether the key is new.
func (t *Table) Number(key []byte) (n int, added bool) {
	if 2*len(t.entries) >= len(t.slots) {
		t.grow()
	}
	hash, mask := xxhash.Sum64(key), uint64(len(t.slots)-1)
	at := hash & mask
	for ; t.slots[at] != 0; at = (at + 1) & mask {
		if n := int(t.slots[at] - 1); t.entries[n].hash == hash && bytes.Equal(t.Key(n), key) {
			return n, false
		}
	}
	t.entries = append(t.entries, entry{hash, len(t.arena), len(t.arena) + len(key)})
	t.arena, t.slots[at] = append(t.arena, key...), int32(len(t.entries))
	return len(t.entries) - 1, true
}

func (t *Table) grow() {
	size := max(minSlots, 2*len(t.slots))
	t.slots = append(t.slots[:0], make([]int32, size)...)
	for n, e := range t.entries {
		at := int(e.hash & uint64(size-1))
		for t.slots[at] != 0 {
			at = (at + 1) & (size - 1)
		}
		t.slots[at] = int32(n + 1)
	}
}

// Reset empties the table and keeps its memory.
func (t *Table) Reset() {
	if len(t.slots) > 8*len(t.entries) { // one large use must not slow all later ones
		t.slots = t.slots[:0]
	}
	clear(t.slots)
	t.arena, t.entries = t.arena[:0], t.entries[:0]
}
