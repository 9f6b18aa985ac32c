// Package reorder is the bolt that puts events in order, by a sequence field or by their time.
package reorder

import (
	"cmp"
	"context"
	"math"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/keys"
	"github.com/millrace-io/millrace/processors/internal/stored"
)

// Settings are the settings of a reorder.
type Settings struct {
	Sequence    *event.Path   `yaml:"sequence" help:"The field that numbers the events, in steps of one. Without it they are ordered by their time."`
	By          []event.Path  `yaml:"by" help:"With sequence: each combination of these fields' values is numbered on its own."`
	MaxWait     time.Duration `yaml:"max_wait" default:"5s" min:"10ms" max:"24h" help:"The longest that an event waits for those that belong before it."`
	ExpireAfter time.Duration `yaml:"expire_after" min:"1s" max:"87600h" help:"With sequence: forget how far a sequence has got when it has been silent for this long. The default is 1h."`
}

// Definition defines the bolt.
func Definition() component.Definition {
	return component.DefineBolt("reorder", "Puts events in order, by a sequence field or by their time, within a bounded wait.", open)
}

// Validate checks that every setting has an effect.
func (s *Settings) Validate() error {
	switch {
	case s.Sequence == nil && len(s.By) > 0:
		return component.Invalid("by", "it needs sequence: by time, all events are put in one order")
	case s.Sequence == nil && s.ExpireAfter != 0:
		return component.Invalid("expire_after", "it needs sequence: by time, there is nothing to forget")
	}
	return nil
}

// FieldUse leaves out the mark and the key, which check would warn of wherever a sink has no use for them.
func (s *Settings) FieldUse() component.FieldUse {
	if s.Sequence == nil {
		return component.FieldUse{Reads: []string{"time"}}
	}
	return component.FieldUse{Reads: append(keys.Roots(s.By), s.Sequence.Root())}
}

// DescribeBolt says Drains, so that a long gap holds the input back and fails no event.
func (s *Settings) DescribeBolt() component.BoltDescription {
	d := &component.StateDescription{By: s.By, Drains: true, Lag: s.MaxWait}
	if s.Sequence == nil {
		d.Layout, d.EventTime = "in order of time", true
	} else {
		d.Layout = "sequence: " + s.Sequence.String()
		d.Lag += time.Second // for the tick
	}
	return component.BoltDescription{Tick: 100 * time.Millisecond, State: d}
}

func open(_ context.Context, s *Settings, env component.Env) (component.Bolt, error) {
	out := outlet{by: s.By, key: []byte(env.Name)}
	if s.Sequence == nil {
		return &byTime{outlet: out, maxWait: s.MaxWait, queue: stored.Queue{Timer: component.EventTimer}}, nil
	}
	return &byNumber{outlet: out, field: *s.Sequence, maxWait: s.MaxWait, expiry: cmp.Or(s.ExpireAfter, time.Hour)}, nil
}

var (
	lateField = []byte("_late")
	forever   = time.Unix(0, math.MaxInt64)
)

// An outlet emits events so that a Kafka sink keeps their order. A sink sends those without a key to a partition
// for each input partition, so they get one. A key that is there stays: it may be what a topic is compacted by.
type outlet struct {
	by     []event.Path
	key    []byte // with no by, the bolt's name
	values []event.Value
}

func (o *outlet) emit(t component.Task, e event.Event, late bool) {
	out := t.Emit(component.DefaultStream, e)
	if late {
		out.SetField(lateField, event.Bool(true))
	}
	if e.Key() != nil {
		return
	}
	if len(o.by) > 0 {
		o.values = o.values[:0]
		for _, p := range o.by {
			o.values = append(o.values, component.ValueOf(e, p))
		}
		o.key = keys.AppendText(o.key[:0], o.values)
	}
	out.SetKey(o.key)
}
