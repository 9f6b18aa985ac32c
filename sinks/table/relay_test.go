package table

import (
	"errors"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

func TestARelayConfirmsOnlyWhatIsPublished(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	sink := r.runner("roll_age: 100ms")
	must(t, r.deliver(sink, numbered(0, 10, 1)))
	r.wantRows(10)
	must(t, r.deliver(sink, numbered(10, 20, 1)))
	r.wantRows(20)
	must(t, sink.Close(t.Context()))
	if left, _ := os.ReadDir(r.path("out/_millrace/temporary")); len(left) > 0 {
		t.Fatalf("%v is left", left)
	}
}

func TestARelayIsDueSoonerThanOtherWays(t *testing.T) {
	t.Parallel()
	for name, hurry := range map[string]func(*relay){
		"once":  func(r *relay) { r.env.Once = true },
		"bytes": func(r *relay) { r.filling.bytes = relayBytes },
		"age":   func(r *relay) { r.filling.since = r.filling.since.Add(-relayAge) },
	} {
		sink := newRig(t).runner("")
		sink.started.Do(func() {})
		_, err := sink.Send(t.Context(), numbered(0, 10, 1))
		must(t, err)
		if s, _ := sink.take(); s != nil {
			t.Fatal("it is due at once")
		}
		hurry(sink)
		if s, _ := sink.take(); s == nil {
			t.Errorf("%s: it is not due", name)
		}
	}
}

func TestARelayLeavesHalfOfAHandOverForPublishing(t *testing.T) {
	t.Parallel()
	const handOver = 4 * time.Second
	sink := newRig(t).runner("")
	sink.started.Do(func() {})
	_, err := sink.Send(t.Context(), numbered(0, 10, 1))
	must(t, err)
	sink.filling.since = sink.filling.since.Add(-handOver / 2)
	if s, _ := sink.take(); s == nil {
		t.Fatal("it is not due, so a clean stop would publish rows whose offsets are not committed")
	}
}

func TestARelayThatIsClosedConfirmsNothing(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	sink := r.runner("")
	sink.started.Do(func() {})
	wait, err := sink.Send(t.Context(), numbered(0, 10, 1))
	must(t, err)
	if must(t, sink.Close(t.Context())); wait(t.Context()) == nil {
		t.Fatal("it has confirmed")
	}
	must(t, r.deliver(r.open("", component.Env{Once: true}), numbered(0, 10, 1)))
	r.wantRows(10)
}

func TestEventsThatDoNotFitAreRejectedInEachWay(t *testing.T) {
	t.Parallel()
	const settings = "partition_by: part"
	for name, deliver := range map[string]func(*rig, *event.Batch) error{
		"relay": func(r *rig, b *event.Batch) error { return r.deliver(r.open(settings, component.Env{Once: true}), b) },
		"spooler": func(r *rig, b *event.Batch) error {
			sink := r.agent(settings)
			defer func() { must(t, sink.Flush(t.Context())) }()
			return r.deliver(sink, b)
		},
		"landing": func(r *rig, b *event.Batch) error {
			l, _ := r.land(r.runner(settings), "id", 0, 0)
			defer r.feed(l, 12, 12, 1, true)
			return l.Write(t.Context(), b)
		},
	} {
		r, b := newRig(t), numbered(0, 12, 1)
		must(t, r.deliver(r.open(settings, component.Env{Once: true}), numbered(10, 11, 1)))
		b.At(10).SetField([]byte("n"), event.String("ten"))
		b.At(11).SetField([]byte("part"), event.String(strings.Repeat("x", 300)))
		if rejected, _ := errors.AsType[component.Rejected](deliver(r, b)); len(rejected) != 2 || rejected[0].Index != 10 || rejected[1].Index != 11 {
			t.Fatalf("%s: %#v", name, rejected)
		}
		r.wantRows(11)
	}
}

func TestSettingsThatDoNotFitTheTableAreFatal(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	must(t, r.deliver(r.open("partition_by: part", component.Env{Once: true}), numbered(0, 1, 1)))
	_, err := r.tryOpen("partition_by: n", component.Env{})
	if wantError(t, err, r.path("out")); !component.IsFatal(err) {
		t.Fatal("it is not fatal")
	}
}
