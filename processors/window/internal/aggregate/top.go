package aggregate

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/window/internal/intern"
)

const topValues = 1 << 10

// A top is a Misra-Gries summary. However it was merged, no count is too high, and none is too low by
// more than one in topValues of all that were counted.
type top struct {
	values, spare intern.Table // of encoded values
	counts        []uint64
	sorted        []uint64
	encoded       []byte
}

func (t *top) reset() {
	t.values.Reset()
	t.counts = t.counts[:0]
}

func (t *top) add(v event.Value) { t.addTimes(v, 1) }

func (t *top) addTimes(v event.Value, times uint64) {
	t.encoded = v.AppendEncoded(t.encoded[:0])
	if n, added := t.values.Number(t.encoded); !added {
		t.counts[n] += times
	} else if t.counts = append(t.counts, times); len(t.counts) > 2*topValues {
		t.prune()
	}
}

// prune takes as much from every count as leaves topValues of them at most.
func (t *top) prune() {
	if len(t.counts) <= topValues {
		return
	}
	t.sorted = append(t.sorted[:0], t.counts...)
	slices.Sort(t.sorted)
	cut, kept := t.sorted[len(t.sorted)-topValues-1], t.counts[:0]
	t.spare.Reset()
	for n, count := range t.counts {
		if count > cut {
			t.spare.Number(t.values.Key(n))
			kept = append(kept, count-cut)
		}
	}
	t.values, t.spare, t.counts = t.spare, t.values, kept
}

func (t *top) appendTo(dst []byte) []byte {
	t.prune()
	dst = binary.AppendUvarint(dst, uint64(len(t.counts)))
	for n, count := range t.counts {
		dst = binary.AppendUvarint(append(dst, t.values.Key(n)...), count)
	}
	return dst
}

func (t *top) merge(r *reader) {
	for range r.upTo(topValues) {
		if v, times := r.value(), r.upTo(maxCount); r.require(times > 0) {
			t.addTimes(v, times)
		}
	}
}

func (t *top) result(c *Call, b *event.Builder) event.Value {
	type item struct {
		value event.Value
		count uint64
	}
	items := make([]item, len(t.counts))
	for n, count := range t.counts {
		items[n].value, _, _ = event.CutValue(t.values.Key(n))
		items[n].count = count
	}
	slices.SortFunc(items, func(x, y item) int {
		if x.count != y.count {
			return cmp.Compare(y.count, x.count)
		}
		return compare(x.value, y.value)
	})
	b.OpenList()
	for _, it := range items[:min(c.k, len(items))] {
		b.OpenObject()
		b.Key([]byte("value"))
		b.Add(it.value)
		b.Key([]byte("count"))
		b.Add(event.Int(int64(it.count)))
		b.Close()
	}
	return b.Close()
}
