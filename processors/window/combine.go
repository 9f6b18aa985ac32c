package window

import (
	"bytes"
	"context"
	"fmt"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/window/internal/aggregate"
	"github.com/millrace-io/millrace/processors/window/internal/intern"
)

const (
	// numberBytes is the length of a pane's or a window's number, from component.AppendOrdered.
	numberBytes = 8
	// maxKeyBytes leaves room in a shuffle's event for the largest totals.
	maxKeyBytes = 64 << 10
	// keptGroups bounds the totals whose memory is kept from one batch for the next.
	keptGroups = 8192
)

// groups has one batch's totals, by a pane's number followed by a key.
type groups struct {
	ids    intern.Table
	totals []aggregate.Totals
}

func (g *groups) reset() {
	if g.ids.Reset(); len(g.totals) > keptGroups {
		g.totals = slices.Delete(g.totals, keptGroups, len(g.totals))
	}
}

func (g *groups) of(id []byte, plan *aggregate.Plan) (n int) {
	n, added := g.ids.Number(id)
	if n == len(g.totals) {
		g.totals = append(g.totals, plan.NewTotals())
	} else if added {
		g.totals[n].Reset()
	}
	return n
}

// Combine emits a partial for each pane and key. Its body is the pane's number and the totals.
func (w *bolt) Combine(_ context.Context, in *event.Batch, t component.Task) error {
	w.groups.reset()
	var (
		from, to int64 // the pane whose number is at the start of id, in milliseconds
		lastID   []byte
		totals   aggregate.Totals
	)
	id := w.id
	for i := range in.Len() {
		e := in.At(i)
		if err := w.plan.Read(e); err != nil {
			e.Fail(err)
			continue
		}
		if ms := e.Time().UnixMilli(); ms < from || ms >= to {
			pane := w.grid.paneOf(e.Time())
			from, to = w.grid.start(pane).UnixMilli(), w.grid.start(pane+1).UnixMilli()
			id = component.AppendOrdered(id[:0], pane)
		}
		if id = component.AppendKey(id[:numberBytes], e, w.by); !bytes.Equal(id, lastID) {
			if size := len(id) - numberBytes; size > maxKeyBytes {
				e.Fail(fmt.Errorf("the fields in by have %d bytes, and the limit is %s: shorten them in an earlier bolt", size, component.Size(maxKeyBytes)))
				continue
			}
			n := w.groups.of(id, w.plan)
			lastID, totals = w.groups.ids.Key(n), w.groups.totals[n]
		}
		w.plan.Add(totals)
	}
	w.id = id

	for n := range w.groups.ids.Len() {
		id := w.groups.ids.Key(n)
		w.value = w.groups.totals[n].AppendTo(append(w.value[:0], id[:numberBytes]...))
		partial := t.Row(component.DefaultStream)
		partial.SetBody(w.value)
		partial.SetKey(id[numberBytes:])
		partial.SetTime(w.grid.start(component.Ordered(id)))
	}
	return nil
}
