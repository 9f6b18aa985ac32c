// Package bolttest runs a bolt in a test, from settings written as users write them, on the real engine
// with a controlled clock.
package bolttest

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/processors/parse"
)

// Start is the time of day at which each rig starts.
var Start = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// Configure reads a topology in which a spout feeds the bolt "it" with parsed JSON. settings is the inside
// of a YAML flow mapping, without type and from. The sink "out" takes the default stream, and a sink of
// the same name each of the streams.
func Configure(d component.Definition, settings string, streams ...string) (*config.Topology, error) {
	text := fmt.Sprintf(`name: test
kafka: {brokers: unused}
spouts: {in: {topics: in}}
bolts:
  json: {type: parse, from: in, format: json}
  it: {type: %s, from: json, %s}
sinks:
  out: {type: none, from: it}
`, d.Type, settings)
	for _, stream := range streams {
		text += fmt.Sprintf("  %s: {type: none, from: it.%[1]s}\n", stream)
	}
	file, err := config.Parse("topology.yaml", []byte(text), []component.Definition{d, parse.Definition(), component.DefineSink[struct{}]("none", "", nil)})
	if err != nil {
		return nil, err
	}
	return file.Topology, nil
}

// Refuses checks that each of the settings gives an error that holds the text beside it.
func Refuses(t *testing.T, d component.Definition, cases map[string]string) {
	t.Helper()
	for settings, want := range cases {
		if _, err := Configure(d, settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", settings, err, want)
		}
	}
}

// T is what a rig needs of a test, or of a property.
type T interface {
	Helper()
	Fatalf(format string, args ...any)
	Cleanup(func())
	Context() context.Context
}

// Rig is a bolt at work. Its methods fail the test on any error.
type Rig struct {
	Simulation *flow.Simulation
	t          T
}

// Open starts a bolt whose input has so many partitions.
func Open(t T, d component.Definition, partitions int, settings string, streams ...string) *Rig {
	t.Helper()
	r := &Rig{t: t}
	c, err := Configure(d, settings, streams...)
	r.check(err)
	var inputs []flow.Partition
	for id := range partitions {
		inputs = append(inputs, Partition(id))
	}
	r.Simulation, err = flow.Simulate(t.Context(), c, map[string][]flow.Partition{"in": inputs}, Start, zerolog.Nop())
	t.Cleanup(r.Simulation.Close)
	r.check(err)
	return r
}

// Partition returns a partition of the input.
func Partition(id int) flow.Partition { return flow.Partition{Topic: "in", ID: int32(id)} }

func (r *Rig) check(err error) {
	if r.t.Helper(); err != nil {
		r.t.Fatalf("%v", err)
	}
}

// Line is one record: a JSON object, and its time.
type Line struct {
	Time time.Time
	JSON string
}

// Feed puts one batch in a partition.
func (r *Rig) Feed(partition int, lines ...Line) {
	r.t.Helper()
	p, b := Partition(partition), new(event.Batch)
	name := fmt.Sprintf("in/%d", partition)
	b.Begin(name, name, r.Simulation.Now())
	for i, line := range lines {
		offset := r.Simulation.Offset(p) + int64(i)
		if e := b.Add([]byte(line.JSON), offset, offset+1); !line.Time.IsZero() {
			e.SetTime(line.Time)
		}
	}
	r.check(r.Simulation.Feed(p, b))
}

// Advance moves the clock.
func (r *Rig) Advance(by time.Duration) { r.t.Helper(); r.check(r.Simulation.Advance(by)) }

// Flush ends a run with --once.
func (r *Rig) Flush() { r.t.Helper(); r.check(r.Simulation.Flush()) }

// Restart opens the bolt anew, on its stored state.
func (r *Rig) Restart() { r.t.Helper(); r.check(r.Simulation.Restart()) }

// Take returns the bodies that a sink, or flow.DeadLetters, has got since the last call.
func (r *Rig) Take(sink string) (bodies []string) {
	b := r.Simulation.Outputs[sink]
	delete(r.Simulation.Outputs, sink)
	for i := 0; b != nil && i < b.Len(); i++ {
		bodies = append(bodies, string(b.At(i).Body()))
	}
	return bodies
}

// Want checks what the sink "out" has got since the last look, in order.
func (r *Rig) Want(bodies ...string) {
	r.t.Helper()
	if got := r.Take("out"); !slices.Equal(got, bodies) {
		r.t.Fatalf("got\n  %s\nwant\n  %s", strings.Join(got, "\n  "), strings.Join(bodies, "\n  "))
	}
}
