// Package delay is the bolt that holds events back until a time.
package delay

import (
	"context"
	"fmt"
	"math"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/component/expression"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/stored"
)

// Settings are the settings of a delay.
type Settings struct {
	For   time.Duration          `yaml:"for" min:"1ms" max:"87600h" help:"Hold each event for this long. Give either for or until."`
	Since string                 `yaml:"since" enum:"arrival,time" help:"What for is counted from: the event's arrival at this bolt, which is the default, or the event's time."`
	Until *expression.Expression `yaml:"until" help:"Hold each event until the time that this field or expression gives: a time, a text in RFC 3339, or seconds since 1970."`
}

// Definition defines the bolt.
func Definition() component.Definition {
	return component.DefineBolt("delay", "Holds events back for a duration or until a time, across restarts.", open)
}

// Validate checks that there is exactly one way to tell the time.
func (s *Settings) Validate() error {
	switch {
	case s.For == 0 && s.Until == nil:
		return component.Invalid("for", "a delay needs for or until, as in for: 10m")
	case s.For != 0 && s.Until != nil:
		return component.Invalid("until", `give for or until, not both: add the duration in the expression, as in date(due) + duration("10m")`)
	case s.Since != "" && s.Until != nil:
		return component.Invalid("since", "it is only for a delay with for")
	}
	return nil
}

// FieldUse returns what the time is read from.
func (s *Settings) FieldUse() component.FieldUse {
	switch {
	case s.Until != nil:
		return component.FieldUse{Reads: s.Until.Reads()}
	case s.Since == "time":
		return component.FieldUse{Reads: []string{"time"}}
	}
	return component.FieldUse{}
}

// DescribeBolt has no Layout: each event is stored with its time of release, which stands when the settings change.
// The Lag allows a second for the tick. With until, no bound is known.
func (s *Settings) DescribeBolt() component.BoltDescription {
	return component.BoltDescription{
		Tick:  100 * time.Millisecond,
		State: &component.StateDescription{ByOrigin: true, Drains: true, Lag: s.For + time.Second},
	}
}

type bolt struct {
	wait      time.Duration
	sinceTime bool
	until     *expression.Evaluator
	queue     stored.Queue
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Bolt, error) {
	b := &bolt{wait: s.For, sinceTime: s.Since == "time", queue: stored.Queue{Timer: component.WallTimer}}
	if s.Until != nil {
		b.until = s.Until.NewEvaluator()
	}
	return b, nil
}

func (b *bolt) Process(_ context.Context, in *event.Batch, t component.Task) error {
	now := t.Clock().Now
	// An event that is due already need not be stored, unless it would overtake one that waits for the next tick.
	free := !b.queue.HasDue(t.State(), now)
	return b.queue.Add(t.State(), in, func(e event.Event) (time.Time, bool) {
		at, err := b.releaseTime(e, now)
		switch {
		case err != nil:
			e.Fail(err)
		case free && !at.After(now):
			t.Emit(component.DefaultStream, e)
		default:
			return at, true
		}
		return at, false
	})
}

func (b *bolt) Tick(_ context.Context, t component.Task) error {
	return b.queue.Release(t.State(), t.Clock().Now, func(e event.Event) { t.Emit(component.DefaultStream, e) })
}

func (b *bolt) releaseTime(e event.Event, now time.Time) (time.Time, error) {
	switch {
	case b.sinceTime:
		return e.Time().Add(b.wait), nil
	case b.until == nil:
		return now.Add(b.wait), nil
	}
	v, err := b.until.Value(e)
	if err != nil {
		return time.Time{}, fmt.Errorf("until: %w", err)
	}
	return timeOf(v)
}

// maxSeconds is in the year 2255. Milliseconds since 1970 are far past it, and so are not misread.
const maxSeconds = 9e9

// timeOf never returns the zero time, which would clear a timer.
func timeOf(v event.Value) (time.Time, error) {
	switch v.Kind() {
	case event.KindTime:
		return v.Time(), nil
	case event.KindString:
		var at time.Time
		if at.UnmarshalText(v.Bytes()) == nil {
			return event.Time(at).Time(), nil
		}
	case event.KindInt, event.KindFloat:
		if seconds, part := math.Modf(v.Float()); math.Abs(seconds) < maxSeconds {
			return time.Unix(int64(seconds), int64(part*1e9)), nil
		}
	}
	return time.Time{}, fmt.Errorf("until gives %.60s, which is neither a time like 2026-12-25T10:00:00Z nor seconds since 1970: "+
		"convert it with date() or parse's types, or add ?? time for events that have none", v.AppendJSON(nil))
}
