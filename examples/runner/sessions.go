package main

import (
	"context"
	"math"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// lateStream takes the events that come after their session would have ended.
const lateStream = "late"

type settings struct {
	User event.Path    `yaml:"user" required:"true" help:"The field that names the user. An event without it is dropped."`
	Gap  time.Duration `yaml:"gap" default:"30m" min:"1s" max:"168h" help:"The silence, in event time, that ends a session."`
}

// DescribeBolt has the engine bring each user's events to one partition, and keep a watermark for it.
func (s *settings) DescribeBolt() component.BoltDescription {
	return component.BoltDescription{
		Streams: []string{lateStream},
		Rows:    true,
		Tick:    time.Second,
		State:   &component.StateDescription{By: []event.Path{s.User}, Layout: spansLayout, EventTime: true, Lag: s.Gap},
	}
}

// sessions keeps each user's open sessions in the state, with a timer at the last event of the oldest.
// Its own fields are only buffers, as the engine neither undoes nor moves them.
type sessions struct {
	by         []event.Path
	gap        time.Duration
	key, value []byte
	open       spans
}

func openSessions(_ context.Context, s *settings, _ component.Env) (component.Bolt, error) {
	return &sessions{by: []event.Path{s.User}, gap: s.Gap}, nil
}

// Process adds each event to its user's sessions.
func (b *sessions) Process(_ context.Context, in *event.Batch, t component.Task) error {
	state, ended := t.State(), t.Clock().Watermark.Add(-b.gap)
	for i := range in.Len() {
		switch e := in.At(i); {
		case component.ValueOf(e, b.by[0]).IsNull():
			e.Drop()
		case e.Time().Before(ended):
			t.Emit(lateStream, e)
		default:
			b.key = component.AppendKey(b.key[:0], e, b.by)
			b.open = b.open.read(state.Get(b.key)).add(e.Time().UnixMilli(), b.gap.Milliseconds())
			if err := b.store(state, b.key, b.open); err != nil {
				e.Fail(err)
			}
		}
	}
	return nil
}

// Tick emits the sessions that have ended.
func (b *sessions) Tick(_ context.Context, t component.Task) error {
	state, clock := t.State(), t.Clock()
	ended := clock.Watermark.Add(-b.gap)
	switch {
	case clock.Final:
		ended = time.Unix(0, math.MaxInt64)
	case !clock.Quiet.IsZero(): // no event is there to move the watermark
		ended = clock.Quiet.Add(-b.gap)
	}
	for key, value := range state.Due(component.EventTimer, ended) {
		b.open = b.open.read(value)
		emit(t.Row(component.DefaultStream), key, b.open[0])
		if err := b.store(state, key, b.open[1:]); err != nil {
			return err
		}
	}
	return nil
}

func (b *sessions) store(state component.State, key []byte, open spans) error {
	if len(open) == 0 {
		state.Delete(key)
		return nil
	}
	b.value = open.appendTo(b.value[:0])
	if err := state.Put(key, b.value); err != nil {
		return err
	}
	state.SetTimer(key, component.EventTimer, time.UnixMilli(open[0].last))
	return nil
}

func emit(row event.Event, key []byte, s span) {
	values, _ := component.KeyValues(nil, key)
	user := values[0]
	row.SetTime(time.UnixMilli(s.last))
	row.SetField([]byte("user"), user)
	row.SetField([]byte("start"), event.Time(time.UnixMilli(s.first)))
	row.SetField([]byte("seconds"), event.Int((s.last-s.first)/1000))
	row.SetField([]byte("events"), event.Int(s.events))
}
