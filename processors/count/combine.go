package count

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// partialField says how many events a partial count stands for. It differs from the total's name, so that
// one that fails and is passed on is not taken for a total.
var (
	partialField = event.Field("_count")
	partialName  = []byte(partialField.String())
)

// Combine emits a partial count for each key. Its values are fields too, for whoever reads it as a dead letter.
func (b *bolt) Combine(_ context.Context, in *event.Batch, t component.Task) error {
	b.seen.Reset()
	b.counts = b.counts[:0]
	for i := range in.Len() {
		b.scratch = component.AppendKey(b.scratch[:0], in.At(i), b.By)
		if n, added := b.seen.Number(b.scratch); added {
			b.counts = append(b.counts, 1)
		} else {
			b.counts[n]++
		}
	}
	for n, events := range b.counts {
		key := b.seen.Key(n)
		b.readKey(key)
		row := b.row(t)
		row.SetField(partialName, event.Int(events))
		row.SetKey(key)
	}
	return nil
}
