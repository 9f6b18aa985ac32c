package flow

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
)

var noon = time.Date(2026, 3, 4, 12, 0, 0, 0, time.UTC)

// script is a bolt whose behaviour a test writes.
type script struct {
	component.BoltDescription
	process func(worker int, in *event.Batch, t component.Task) error
	tick    func(t component.Task) error
	gathers bool
	places  []*component.Place
}

// scripted has a bolt's settings, and is what it opens.
type scripted struct {
	*script
	worker int
}

func (s scripted) Process(_ context.Context, in *event.Batch, t component.Task) error {
	if s.process == nil {
		return nil
	}
	return s.process(s.worker, in, t)
}

func (s scripted) Tick(_ context.Context, t component.Task) error {
	if s.tick == nil {
		return nil
	}
	return s.tick(t)
}

type gathering struct{ scripted }

func (gathering) Gather() bool { return true }

type described struct {
	Streams []string `yaml:"streams"`
	State   bool     `yaml:"state"`
}

func (d *described) DescribeBolt() (b component.BoltDescription) {
	if b.Streams = d.Streams; d.State {
		b.State = &component.StateDescription{By: []event.Path{event.Field("key")}}
	}
	return b
}

type fataler interface {
	Helper()
	Fatal(...any)
}

func check(t fataler, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

// configure reads bolts and sinks that follow the spout "in". A bolt's type is the name of its script.
func configure(t fataler, text string, scripts map[string]*script) *config.Topology {
	t.Helper()
	definitions := []component.Definition{component.DefineSink[struct{}]("none", "", nil)}
	for name, s := range scripts {
		opened := -1
		definitions = append(definitions, component.DefineBolt(name, "", func(_ context.Context, _ *described, env component.Env) (component.Bolt, error) {
			opened++
			if s.places = append(s.places, env.Place); s.gathers {
				return gathering{scripted{s, opened}}, nil
			}
			return scripted{s, opened}, nil
		}))
	}
	file, err := config.Parse("topology.yaml", []byte("name: t\nkafka: {brokers: unused}\nspouts: {in: {topics: in}}\n"+text), definitions)
	check(t, err)
	for i := range file.Topology.Bolts {
		b := &file.Topology.Bolts[i]
		s := scripts[b.Definition.Type]
		if b.Pinned, b.Fields = s.Pinned, s.Fields; s.State != nil {
			s.State.By, b.State = b.State.By, s.State
		}
	}
	return file.Topology
}

type rig struct {
	*Simulation
	t *testing.T
}

func simulate(t *testing.T, partitions int32, text string, scripts map[string]*script) *rig {
	t.Helper()
	var inputs []Partition
	for id := range partitions {
		inputs = append(inputs, in(id))
	}
	s, err := Simulate(t.Context(), configure(t, text, scripts), map[string][]Partition{"in": inputs}, noon, zerolog.Nop())
	t.Cleanup(s.Close)
	check(t, err)
	return &rig{s, t}
}

func in(id int32) Partition { return Partition{Topic: "in", ID: id} }

// records makes a batch of lines like "key body". A body that is a time of day, like 10:05, is the event's time.
func records(p Partition, offset int64, lines ...string) *event.Batch {
	b := new(event.Batch)
	b.Begin(p.String(), p.String(), noon)
	for i, line := range lines {
		key, body, _ := strings.Cut(line, " ")
		e := b.Add([]byte(body), offset+int64(i), offset+int64(i)+1)
		if e.SetKey([]byte(key)); strings.Contains(body, ":") {
			e.SetTime(at(body))
		}
	}
	return b
}

func at(clock string) time.Time {
	t, _ := time.Parse("2006-01-02 15:04", "2026-03-04 "+clock)
	return t
}

func (r *rig) feed(id int32, lines ...string) {
	r.t.Helper()
	check(r.t, r.Feed(in(id), records(in(id), r.Offset(in(id)), lines...)))
}

func bodies(b *event.Batch) (all []string) {
	for i := 0; b != nil && i < b.Len(); i++ {
		all = append(all, string(b.At(i).Body()))
	}
	return all
}

func (r *rig) want(sink string, want ...string) {
	r.t.Helper()
	got := bodies(r.Outputs[sink])
	if delete(r.Outputs, sink); !slices.Equal(got, want) {
		r.t.Errorf("sink %q has %q, want %q", sink, got, want)
	}
}

func passAll(_ int, b *event.Batch, t component.Task) error {
	for i := range b.Len() {
		t.Emit(component.DefaultStream, b.At(i))
	}
	return nil
}

// tally counts each key, and emits the count.
func tally(e event.Event, t component.Task) {
	n := int64(1)
	if stored := t.State().Get(e.Key()); stored != nil {
		n += component.Ordered(stored)
	}
	if err := t.State().Put(e.Key(), component.AppendOrdered(nil, n)); err != nil {
		e.Fail(err)
		return
	}
	t.Emit(component.DefaultStream, e).SetBody(fmt.Appendf(nil, "%s=%d", e.Key(), n))
}
