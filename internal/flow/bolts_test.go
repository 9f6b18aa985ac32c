package flow

import (
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/monitor"
)

func TestEachStreamReachesOnlyThoseThatNameIt(t *testing.T) {
	r := simulate(t, 1, `
bolts: {sort: {type: sort, from: in, streams: [a, b]}}
sinks: {first: {type: none, from: sort.a}, both: {type: none, from: [sort.a, sort.b]}}`,
		map[string]*script{"sort": {process: func(_ int, b *event.Batch, t component.Task) error {
			for i := range b.Len() {
				t.Emit(string(b.At(i).Key()), b.At(i))
			}
			return nil
		}}})
	r.feed(0, "a 1", "b 2", " 3", "a 4", "undeclared 5")
	r.want("first", "1", "4")
	r.want("both", "1", "4", "2")
	if letters := bodies(r.Outputs[DeadLetters]); len(letters) != 1 || !strings.Contains(letters[0], `has not declared the stream \"undeclared\"`) {
		t.Errorf("the dead letters are %q", letters)
	}
	if dropped := r.Monitor.Part(monitor.Bolt, "sort").Dropped.Events.Load(); dropped != 1 {
		t.Errorf("%d events count as dropped, want the one on the default stream", dropped)
	}
}

func TestARowsBodyFollowsItsFields(t *testing.T) {
	r := simulate(t, 1, `
bolts: {make: {type: make, from: in, tick: 1m}, edit: {type: edit, from: make}}
sinks: {out: {type: none}}`, map[string]*script{
		"make": {tick: func(t component.Task) error {
			t.Row("").SetField([]byte("final"), event.Bool(t.Clock().Final))
			return nil
		}},
		"edit": {process: func(_ int, b *event.Batch, t component.Task) error {
			t.Emit("", b.At(0)).SetField([]byte("at"), event.Time(b.At(0).Time()))
			return nil
		}},
	})
	check(t, r.Advance(90*time.Second))
	check(t, r.Flush())
	r.want("out", `{"final":false,"at":"2026-03-04T12:01:00Z"}`, `{"final":true,"at":"2026-03-04T12:01:30Z"}`)
}

const counting = "bolts: {count: {type: count, from: in, state: true, partitions: 1%s}}\nsinks: {out: {type: none}}"

func TestAPanicFailsOneEventAndLeavesNoTrace(t *testing.T) {
	for policy, want := range map[string][]string{"dead-letter": {"a=1", "a=2", "a=3"}, "pass": {"a=1", "a=2", "a=3", "boom"}} {
		r := simulate(t, 1, fmt.Sprintf(counting, ", on_error: "+policy), map[string]*script{"count": {
			process: func(_ int, b *event.Batch, t component.Task) error {
				for i := range b.Len() {
					if tally(b.At(i), t); string(b.At(i).Body()) == "boom" {
						var none map[int]int
						none[i]++ //nolint:staticcheck // the panic is the point
					}
				}
				return nil
			},
		}})
		r.feed(0, "a x", "a x", "a boom", "a x")
		r.want("out", want...)
		if letters := strings.Join(bodies(r.Outputs[DeadLetters]), "\n"); policy != "pass" && !strings.Contains(letters, "nil map, in flow.TestAPanic") {
			t.Errorf("the dead letter does not say where the panic was: %s", letters)
		}
	}
}

func TestAnOutageIsRetriedFromTheSameState(t *testing.T) {
	outages := 2
	r := simulate(t, 1, fmt.Sprintf(counting, ""), map[string]*script{"count": {
		process: func(_ int, b *event.Batch, t component.Task) error {
			for i := range b.Len() {
				tally(b.At(i), t)
			}
			if outages--; outages >= 0 {
				return errors.New("away")
			}
			return nil
		},
	}})
	r.feed(0, "a x", "b x", "a x")
	check(t, r.Restart())
	r.feed(0, "a x")
	r.want("out", "a=1", "b=1", "a=2", "a=3")
}

func TestATickThatFailsIsUndoneAndMadeAgain(t *testing.T) {
	failures := 3
	r := simulate(t, 1, fmt.Sprintf(counting, ", tick: 1h"), map[string]*script{"count": {
		process: func(_ int, b *event.Batch, t component.Task) error {
			defer t.State().SetTimer(b.At(0).Key(), component.WallTimer, noon)
			return t.State().Put(b.At(0).Key(), nil)
		},
		tick: func(t component.Task) error {
			for key := range t.State().Due(component.WallTimer, t.Clock().Now) {
				t.Row("").SetField(key, event.Int(1))
			}
			if failures--; failures >= 0 {
				panic("not yet")
			}
			return nil
		},
	}})
	r.feed(0, "a x")
	check(t, r.Advance(time.Hour+10*time.Second))
	r.want("out", `{"a":1}`)
}

func TestStateHasACapAndAnExpiry(t *testing.T) {
	r := simulate(t, 1, fmt.Sprintf(counting, ", max_state: 1KiB"), map[string]*script{"count": {
		BoltDescription: component.BoltDescription{State: &component.StateDescription{Expiry: time.Minute}},
		process: func(_ int, b *event.Batch, t component.Task) error {
			for i := range b.Len() {
				tally(b.At(i), t)
			}
			return nil
		},
	}})
	r.feed(0, "a", "b", "c", "d", "e", "f", "g", "a")
	r.want("out", "a=1", "b=1", "c=1", "d=1", "e=1", "f=1", "a=2")
	if letters := bodies(r.Outputs[DeadLetters]); len(letters) != 1 || !strings.Contains(letters[0], "raise max_state") {
		t.Errorf("the dead letters are %q", letters)
	}
	check(t, r.Advance(2*time.Minute))
	check(t, r.Restart())
	if keys := r.Graph().Shuffles()[0].Quota.Keys(); keys != 0 {
		t.Errorf("%d keys have outlived their expiry", keys)
	}
}

func TestAnEventTooLargeForAShuffleFailsAlone(t *testing.T) {
	r := simulate(t, 1, fmt.Sprintf(counting, ""), map[string]*script{"count": {process: passAll}})
	r.feed(0, "a 1", "a "+strings.Repeat("x", maxEventBytes), "a 3")
	r.want("out", "1", "3")
	if letters := bodies(r.Outputs[DeadLetters]); len(letters) != 1 || !strings.Contains(letters[0], "the limit for a bolt with state") {
		t.Errorf("there are %d dead letters", len(letters))
	}
}

func FuzzShuffleRecord(f *testing.F) {
	s := &Shuffle{}
	events, _ := records(in(0), 0, "a 1").AppendEvents([]byte{eventsRecord})
	for _, seed := range [][]byte{events, {flushRecord}, append([]byte{markRecord}, s.markRecord(in(0), mark{1, 2, 3})[recordHeader:]...)} {
		f.Add(seed[0], seed[1:])
	}
	f.Fuzz(func(t *testing.T, kind byte, rest []byte) {
		r := simulate(t, 1, fmt.Sprintf(counting, ""), map[string]*script{"count": {
			BoltDescription: component.BoltDescription{State: &component.StateDescription{EventTime: true}}, process: passAll,
		}})
		shuffle := r.Graph().Shuffles()[0]
		r.broadcast(shuffle, append(shuffle.beginRecord(kind, 0), rest...))
		if err := r.settle(); err != nil && !strings.Contains(err.Error(), "cannot be read") {
			t.Error(err)
		}
	})
}
