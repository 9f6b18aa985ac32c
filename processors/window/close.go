package window

import (
	"context"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/window/internal/aggregate"
)

// closedBy returns the last window whose grace is over at a time, which may be unknown.
func (w *bolt) closedBy(t time.Time) int64 {
	if t.IsZero() {
		return none
	}
	return w.grid.endedBy(t.Add(-w.grace))
}

// Tick emits the windows that have closed, and then the late rows.
func (w *bolt) Tick(_ context.Context, t component.Task) error {
	state, clock := t.State(), t.Clock()
	stored, passed, quiet := through(state), w.closedBy(clock.Watermark), w.closedBy(clock.Quiet)

	// A flush or a quiet time closes windows for all keys only as far as the input has got, so that the rest
	// of an old log is not late.
	covered := stored
	if !clock.Latest.IsZero() {
		reached := w.grid.paneOf(clock.Latest)
		if !clock.Final {
			reached = min(reached, quiet)
		}
		covered = max(covered, reached)
	}
	closed := max(covered, passed)

	until := w.endOf(max(closed, quiet))
	if clock.Final {
		until = dusk
	}
	for id, value := range state.Due(component.EventTimer, until) {
		if err := w.emitEntry(t, id, value); err != nil {
			return err
		}
		if window := component.Ordered(id[1:]); window <= closed {
			covered = max(covered, window)
			state.Delete(id)
		} else if err := state.Put(id, marker); err != nil {
			return err
		} else {
			state.SetTimer(id, component.WallTimer, w.grid.end(window))
		}
	}
	swept, err := w.sweep(t, closed)
	if covered = max(covered, swept); err != nil || covered == stored {
		return err
	}
	// This can be refused only while there is no such key, and then no window has ever been open.
	if refusal := putThrough(state, covered); refusal != nil {
		w.report.Warn("state", refusal)
	}
	return nil
}

// endOf returns a time for State.Due.
func (w *bolt) endOf(window int64) time.Time {
	if window == none {
		return time.Time{}
	}
	return w.grid.end(window)
}

// sweep emits the late rows once a second, although a moving watermark brings many more ticks. It also
// removes the markers of windows up to closed, and returns the last of those.
func (w *bolt) sweep(t component.Task, closed int64) (last int64, err error) {
	state, clock := t.State(), t.Clock()
	if last = none; clock.Now.Unix() == w.sweptAt && !clock.Final {
		return last, nil
	}
	until := w.endOf(closed)
	if until.Before(dawn) {
		until = dawn
	}
	for id, value := range state.Due(component.WallTimer, until) {
		if id[0] != lateEntry {
			last = max(last, component.Ordered(id[1:]))
		} else if err := w.emitEntry(t, id, value); err != nil {
			return last, err
		}
		state.Delete(id)
	}
	// The state holds dawn as the nanosecond after it.
	if next, found := state.Next(component.WallTimer); !found || next.After(until.Add(1)) {
		w.sweptAt = clock.Now.Unix()
	}
	return last, nil
}

func (w *bolt) emitEntry(t component.Task, id, value []byte) error {
	err := w.load(value)
	if err == nil {
		w.emit(t, component.Ordered(id[1:]), id[1+numberBytes:], w.totals, id[0] == lateEntry)
	}
	return err
}

func (w *bolt) emit(t component.Task, window int64, key []byte, totals aggregate.Totals, late bool) {
	row, start := t.Row(component.DefaultStream), w.grid.start(window)
	row.SetTime(start)
	row.SetField([]byte(startField), boundary(start))
	row.SetField([]byte(endField), boundary(w.grid.end(window)))
	w.values, _ = component.KeyValues(w.values[:0], key) // check has seen it
	for i, v := range w.values {
		row.SetField(w.fields[i], v)
	}
	for i, name := range w.fields[len(w.by):] {
		row.SetField(name, w.plan.Result(totals, i))
	}
	if late {
		row.SetField([]byte(lateField), event.Bool(true))
	}
}

// boundary gives text for a time that a field cannot hold, which reads the same in JSON.
func boundary(t time.Time) event.Value {
	if event.InRange(t) {
		return event.Time(t)
	}
	return event.String(t.Format(time.RFC3339Nano))
}
