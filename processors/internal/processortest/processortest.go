// Package processortest runs a processor in a test, from settings written as users write them.
package processortest

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/sample"
)

// ReadTime is when the events of Lines were read.
const ReadTime = "2026-03-04T05:06:07Z"

// Configure reads a processor's settings: the inside of a YAML flow mapping, without type.
func Configure(d component.Definition, settings string) (component.Configured, error) {
	text := "sources: {in: {type: none, processors: [{type: " + d.Type + ", " + settings + "}]}}\nsinks: {out: {type: none}}"
	file, err := config.Parse("agent.yaml", []byte(text), []component.Definition{
		d, component.DefineSource[struct{}]("none", "", nil), component.DefineSink[struct{}]("none", "", nil),
	})
	if err != nil {
		return component.Configured{}, err
	}
	return file.Agent.Sources[0].Processors[0].Configured, nil
}

// Open opens a processor with valid settings.
func Open(t testing.TB, d component.Definition, settings string) component.Processor {
	t.Helper()
	configured, err := Configure(d, settings)
	if err != nil {
		t.Fatal(err)
	}
	p, err := component.Open[component.Processor](t.Context(), configured, component.Env{})
	if err != nil {
		t.Fatal(err)
	}
	return p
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

// FieldUse returns what valid settings say they touch.
func FieldUse(t *testing.T, d component.Definition, settings string) component.FieldUse {
	t.Helper()
	configured, err := Configure(d, settings)
	if err != nil {
		t.Fatal(err)
	}
	return configured.Settings.(component.FieldUser).FieldUse()
}

// Lines returns a batch with these bodies.
func Lines(bodies ...string) *event.Batch {
	read, _ := time.Parse(time.RFC3339, ReadTime)
	b := new(event.Batch)
	b.Begin("", "", read)
	for _, body := range bodies {
		b.Add([]byte(body), 0, 0)
	}
	return b
}

// AccessLog returns a batch of lines in the combined format, step apart in time.
func AccessLog(lines int, step time.Duration) *event.Batch {
	b := Lines()
	log := sample.NewAccessLog(1, time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), step)
	for range lines {
		line := log.Append(nil)
		b.Add(line[:len(line)-1], 0, 0)
	}
	return b
}

// Run processes a batch as the engine does, and returns the first failure. Failed events stay.
func Run(t testing.TB, p component.Processor, b *event.Batch) (failure error) {
	b.Mark()
	if err := p.Process(t.Context(), b); err != nil {
		t.Fatal(err)
	}
	if failures := b.Failures(); len(failures) > 0 {
		failure = failures[0].Err
	}
	b.Sweep()
	return failure
}

// JSON returns an event's JSON form, without its time if that is still ReadTime.
func JSON(e event.Event) string {
	const unchanged = `"time":"` + ReadTime + `"`
	return strings.NewReplacer(unchanged+",", "", unchanged, "").Replace(string(e.AppendJSON(nil)))
}

// Bodies returns the bodies of a batch.
func Bodies(b *event.Batch) []string {
	var bodies []string
	for i := range b.Len() {
		bodies = append(bodies, string(b.At(i).Body()))
	}
	return bodies
}

// rerun returns a function that processes a fresh copy of the batch, in which nothing may fail.
func rerun(t testing.TB, p component.Processor, input *event.Batch) func() {
	var b event.Batch
	return func() {
		b.CopyFrom(input)
		if err := Run(t, p, &b); err != nil {
			t.Fatal(err)
		}
	}
}

// AllocatesNothing checks that the batch costs no allocation once the buffers have grown.
func AllocatesNothing(t *testing.T, p component.Processor, input *event.Batch) {
	t.Helper()
	if n := testing.AllocsPerRun(10, rerun(t, p, input)); n != 0 {
		t.Errorf("%d events cost %v allocations", input.Len(), n)
	}
}

// Benchmark reports the time per event, with the copy of the batch, Mark and Sweep.
func Benchmark(b *testing.B, p component.Processor, input *event.Batch) {
	run := rerun(b, p, input)
	run()
	b.ReportAllocs()
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*input.Len()), "ns/event")
}
