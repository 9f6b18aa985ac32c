package count

import (
	"bytes"
	"context"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// partialField says how many events a partial count stands for. It differs from the total's name, so that
// one that fails and is passed on is not taken for a total.
var (
	partialField = event.Field("_count")
	partialName  = []byte(partialField.String())
)

// partials counts the keys of one batch, in memory that serves the next batch too.
type partials struct {
	byHash map[uint64]int
	counts []partial
	keys   []byte
}

type partial struct {
	from, to int // in keys
	events   int64
}

func (p *partials) reset() {
	if p.byHash == nil {
		p.byHash = map[uint64]int{}
	}
	clear(p.byHash)
	p.counts, p.keys = p.counts[:0], p.keys[:0]
}

// add starts a further partial count if two keys have one hash. The totals are the same.
func (p *partials) add(key []byte) {
	hash := xxhash.Sum64(key)
	if i, found := p.byHash[hash]; found && bytes.Equal(key, p.key(p.counts[i])) {
		p.counts[i].events++
		return
	}
	p.byHash[hash] = len(p.counts)
	p.counts = append(p.counts, partial{len(p.keys), len(p.keys) + len(key), 1})
	p.keys = append(p.keys, key...)
}

func (p *partials) key(c partial) []byte { return p.keys[c.from:c.to] }

// Combine emits a partial count for each key. Its values are fields too, for whoever reads it as a dead letter.
func (b *bolt) Combine(_ context.Context, in *event.Batch, t component.Task) error {
	b.partials.reset()
	for i := range in.Len() {
		b.scratch = component.AppendKey(b.scratch[:0], in.At(i), b.By)
		b.partials.add(b.scratch)
	}
	for _, c := range b.partials.counts {
		key := b.partials.key(c)
		b.readKey(key)
		row := b.row(t)
		row.SetField(partialName, event.Int(c.events))
		row.SetKey(key)
	}
	return nil
}
