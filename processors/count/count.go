// Package count is the bolt that keeps running totals by key.
package count

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/keys"
	"github.com/millrace-io/millrace/processors/internal/stored"
)

// Settings are the settings of a count.
type Settings struct {
	By          []event.Path  `yaml:"by" help:"Keep a total for each combination of these fields' values. key and body are the event's own. Without it there is one total."`
	As          string        `yaml:"as" default:"count" help:"The name of the total in a row."`
	ExpireAfter time.Duration `yaml:"expire_after" min:"1s" max:"87600h" help:"Forget a key this long after its last row; it then starts again from zero. By default keys are kept for good."`
}

// Definition defines the bolt.
func Definition() component.Definition {
	return component.DefineBolt("count", "Keeps a running total of the events of each key, and emits the totals that have changed.", open)
}

// Validate checks that the fields of a row have different names.
func (s *Settings) Validate() error {
	if s.As == "" {
		return component.Invalid("as", "the total needs a name")
	}
	for i, p := range s.By {
		switch name := p.String(); {
		case name == s.As:
			return component.Invalid("by", "%q is also the name of the total: give that another, as in as: total", name)
		case name == partialField.String():
			return component.Invalid("by", "the name %q is reserved: rename the field first", name)
		case slices.ContainsFunc(s.By[:i], func(earlier event.Path) bool { return earlier.String() == name }):
			return component.Invalid("by", "%q is there twice", name)
		}
	}
	return nil
}

// FieldUse returns the fields of the key, and those of a row.
func (s *Settings) FieldUse() component.FieldUse {
	return component.FieldUse{Reads: keys.Roots(s.By), Writes: append(keys.Roots(s.By), s.As, "key", "body")}
}

// DescribeBolt has no Lag, since a row's time is the time of day. It has no Expiry either: after a long stop,
// that would delete totals that have not gone out.
func (s *Settings) DescribeBolt() component.BoltDescription {
	return component.BoltDescription{Rows: true, Tick: time.Second, State: &component.StateDescription{By: s.By}}
}

// The state has each key's total, and these timers.
const (
	changedTimer = component.WallTimer  // set to changed until the total has gone out
	lastRowTimer = component.EventTimer // when it last did
)

// changed is one time for all keys, so that to set it again costs nothing.
var changed = time.Unix(0, 0)

var errNoPartial = errors.New("the event is not a partial count of this bolt")

type bolt struct {
	*Settings
	names    [][]byte
	as       []byte
	partials partials
	values   []event.Value
	scratch  []byte
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Bolt, error) {
	// scratch is never nil, which as a key means none.
	b := &bolt{Settings: s, as: []byte(s.As), scratch: []byte{}}
	for _, p := range s.By {
		b.names = append(b.names, []byte(p.String()))
	}
	return b, nil
}

// Process adds the partial counts to the totals.
func (b *bolt) Process(_ context.Context, in *event.Batch, t component.Task) error {
	state := t.State()
	for i := range in.Len() {
		e := in.At(i)
		key, more, total := e.Key(), e.Get(partialField).Int(), int64(0)
		if more <= 0 || !b.readKey(key) {
			e.Fail(errNoPartial)
			continue
		}
		if _, err := stored.CutNumbers(state.Get(key), &total); err != nil {
			return err
		}
		b.scratch = stored.AppendNumbers(b.scratch[:0], total+more)
		if err := state.Put(key, b.scratch); err != nil {
			e.Fail(err)
			continue
		}
		state.SetTimer(key, changedTimer, changed)
	}
	return nil
}

// Tick emits the totals that have changed, and then forgets the old ones.
func (b *bolt) Tick(_ context.Context, t component.Task) error {
	state, now := t.State(), t.Clock().Now
	for key, value := range state.Due(changedTimer, changed) {
		var total int64
		if _, err := stored.CutNumbers(value, &total); err != nil || !b.readKey(key) {
			return stored.ErrUnreadable
		}
		row := b.row(t)
		row.SetField(b.as, event.Int(total))
		if len(b.By) == 0 {
			row.SetKey(b.as)
		} else {
			b.scratch = keys.AppendText(b.scratch[:0], b.values)
			row.SetKey(b.scratch)
		}
		state.SetTimer(key, lastRowTimer, now)
	}
	if _, more := state.Next(changedTimer); more || b.ExpireAfter == 0 {
		return nil
	}
	for key := range state.Due(lastRowTimer, now.Add(-b.ExpireAfter)) {
		state.Delete(key)
	}
	return nil
}

// readKey sets values.
func (b *bolt) readKey(key []byte) (ok bool) {
	b.values, ok = component.KeyValues(b.values[:0], key)
	return ok && len(b.values) == len(b.names)
}

// row starts a row with values.
func (b *bolt) row(t component.Task) event.Event {
	row := t.Row(component.DefaultStream)
	for i, v := range b.values {
		row.SetField(b.names[i], v)
	}
	return row
}
