package component_test

import (
	"context"
	"errors"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

type refusal struct{ Reason error }

func refusingSink(reason error) component.Configured {
	def := component.DefineSink("refuse", "", func(_ context.Context, s *refusal, _ component.Env) (component.Sink, error) {
		return component.SinkFunc(func(context.Context, *event.Batch) error { return s.Reason }), nil
	})
	settings := def.NewSettings().(*refusal)
	settings.Reason = reason
	return component.Configured{Definition: def, Settings: settings}
}

func TestOpenHandsAComponentItsSettings(t *testing.T) {
	reason := errors.New("full")
	sink, err := component.Open[component.Sink](t.Context(), refusingSink(reason), component.Env{})
	if err != nil {
		t.Fatal(err)
	}
	if wait, err := sink.Send(t.Context(), new(event.Batch)); wait != nil || !errors.Is(err, reason) {
		t.Errorf("got %v, want %v and no Wait", err, reason)
	}
}

func TestOpenRefusesAnotherKind(t *testing.T) {
	_, err := component.Open[component.Source](t.Context(), refusingSink(nil), component.Env{})
	if want := "refuse is a sink, which cannot be used here"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}

func TestOpenRefusesADefinitionWithoutAConstructor(t *testing.T) {
	described := component.Configured{Definition: component.Definition{Kind: component.KindSink, Type: "bare"}}
	_, err := component.Open[component.Sink](t.Context(), described, component.Env{})
	if want := "bare has no constructor: make its definition with DefineSink or the like"; err == nil || err.Error() != want {
		t.Errorf("got %v, want %s", err, want)
	}
}
