// Package window is the bolt that aggregates events by key, in windows of event time.
//
// Combine makes partials of each batch where it is read. Process adds them to the windows in the state, and
// Tick turns those into rows.
//
// Invariants:
//   - For each window that holds it, an event is in exactly one row or stored entry.
//   - Once a window and key have had a row that is not late, the state says so for good: the window is not
//     after the one under throughKey, or its entry is a marker. That holds whatever grace becomes.
//   - No window is stored before throughKey is, so closing one never needs more room.
package window

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/window/internal/aggregate"
)

// An entry's key is one of these, a window's number, and the by fields.
const (
	// windowEntry has totals and an EventTimer at the window's end, or is a marker with a WallTimer there.
	windowEntry = 'w'
	// lateEntry has totals, and a WallTimer at dawn, before those of the markers.
	lateEntry = 'l'
)

// none is before the number of any window.
const none = math.MinInt64

var (
	// throughKey has the number of the last window that is closed for every key.
	throughKey = []byte{'t'}
	// A marker is shorter than any totals.
	marker = []byte{0}

	dawn, dusk = time.Unix(0, math.MinInt64), time.Unix(0, math.MaxInt64)
)

type bolt struct {
	grid   grid
	grace  time.Duration
	by     []event.Path
	fields [][]byte // of a row: by, then the aggregates
	plan   *aggregate.Plan
	report component.Reporter

	// sweptAt is the second in which late rows last went out. It only paces them, so it need not be kept.
	sweptAt int64

	// These are memory for one call.
	groups             groups
	totals             aggregate.Totals
	id, value, partial []byte
	values             []event.Value
}

func open(_ context.Context, s *Settings, env component.Env) (component.Bolt, error) {
	plan, err := s.plan()
	if err != nil {
		return nil, err
	}
	w := &bolt{
		grid:  grid{slide: s.slide().Milliseconds(), span: int64(s.Size / s.slide()), zone: s.zone()},
		grace: s.Grace, by: s.By, plan: plan, report: env.Report, totals: plan.NewTotals(),
	}
	for _, field := range s.By {
		w.fields = append(w.fields, []byte(field.String()))
	}
	for _, entry := range s.Aggregate {
		w.fields = append(w.fields, []byte(entry.Key))
	}
	return w, nil
}

// Process adds partials to their windows.
func (w *bolt) Process(_ context.Context, in *event.Batch, t component.Task) error {
	w.gather(in)
	state := t.State()
	w.sweptAt = cmp.Or(w.sweptAt, t.Clock().Now.Unix())
	var refusal, noThrough error
	if state.Get(throughKey) == nil {
		noThrough = putThrough(state, none)
	}
	closed := max(through(state), w.closedBy(t.Clock().Watermark))
	for n := range w.groups.ids.Len() {
		id, totals := w.groups.ids.Key(n), w.groups.totals[n]
		pane, key := component.Ordered(id), id[numberBytes:]
		w.partial = totals.AppendTo(w.partial[:0])
		for window := pane - w.grid.span + 1; window <= pane; window++ {
			refused := noThrough
			if refused == nil {
				var err error
				if refused, err = w.store(state, window, key, window <= closed); err != nil {
					return err
				}
			}
			if refused != nil {
				refusal = refused
				w.emit(t, window, key, totals, true)
			}
		}
	}
	if refusal != nil {
		w.report.Warn("state", fmt.Errorf("what cannot be stored comes out at once, in rows marked late: %w", refusal))
	}
	return nil
}

// gather merges a batch's partials, so that each entry of the state is written less often.
func (w *bolt) gather(in *event.Batch) {
	w.groups.reset()
	for i := range in.Len() {
		e := in.At(i)
		err := w.check(e)
		if err == nil {
			w.id = append(append(w.id[:0], e.Body()[:numberBytes]...), e.Key()...)
			n := w.groups.of(w.id, w.plan)
			err = w.plan.Merge(w.groups.totals[n], e.Body()[numberBytes:])
		}
		if err != nil {
			e.Fail(err)
		}
	}
}

// check tries a partial out, because a merge that fails halfway cannot be undone.
func (w *bolt) check(partial event.Event) error {
	var isKey bool
	w.values, isKey = component.KeyValues(w.values[:0], partial.Key())
	body, most := partial.Body(), (dusk.UnixMilli()+day.Milliseconds())/w.grid.slide+1
	if !isKey || len(w.values) != len(w.by) || len(body) < numberBytes || component.Ordered(body) < -most || component.Ordered(body) > most {
		return errors.New("the event is not a part of one of this bolt's windows")
	}
	w.totals.Reset()
	return w.plan.Merge(w.totals, body[numberBytes:])
}

// store adds w.partial to a window's entry. If there is no room, it changes nothing and gives the refusal.
func (w *bolt) store(state component.State, window int64, key []byte, late bool) (refusal, err error) {
	w.id = append(component.AppendOrdered(append(w.id[:0], windowEntry), window), key...)
	former := state.Get(w.id)
	if late = late || len(former) == len(marker); late {
		w.id[0] = lateEntry
		former = state.Get(w.id)
	}
	if former != nil {
		if err := errors.Join(w.load(former), w.plan.Merge(w.totals, w.partial)); err != nil {
			return nil, err
		}
		w.value = w.totals.AppendTo(w.value[:0])
		return state.Put(w.id, w.value), nil
	}
	// After a refusal there is no key, and so no timer is set.
	if refusal = state.Put(w.id, w.partial); late {
		state.SetTimer(w.id, component.WallTimer, dawn)
	} else {
		state.SetTimer(w.id, component.EventTimer, w.grid.end(window))
	}
	return refusal, nil
}

// load reads an entry into w.totals.
func (w *bolt) load(stored []byte) error {
	w.totals.Reset()
	if err := w.plan.Merge(w.totals, stored); err != nil {
		return fmt.Errorf("read a stored window: %w", err)
	}
	return nil
}

func through(state component.State) int64 {
	if stored := state.Get(throughKey); stored != nil {
		return component.Ordered(stored)
	}
	return none
}

func putThrough(state component.State, window int64) error {
	return state.Put(throughKey, component.AppendOrdered(nil, window))
}
