package event_test

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
)

// modelEvent is an event in plain Go. A field that is own hides the run's, and deletes it if it is nil.
type modelEvent struct {
	body            string
	key             []byte
	time, start     int64
	run             int
	own             map[string]*string
	dropped, failed bool
}

type modelRun struct {
	stream string
	common map[string]string
}

type modelBatch struct {
	events []modelEvent
	runs   []modelRun
}

func (m modelBatch) clone() modelBatch {
	m = modelBatch{slices.Clone(m.events), slices.Clone(m.runs)}
	for i := range m.events {
		m.events[i].own = maps.Clone(m.events[i].own)
	}
	for i := range m.runs {
		m.runs[i].common = maps.Clone(m.runs[i].common)
	}
	return m
}

func (m modelBatch) fields(i int) map[string]string {
	fields := maps.Clone(m.runs[m.events[i].run].common)
	for name, v := range m.events[i].own {
		if delete(fields, name); v != nil {
			fields[name] = *v
		}
	}
	return fields
}

// machine does each step to a batch and to its model.
type machine struct {
	batch *event.Batch
	modelBatch
	marked   *modelBatch
	failures []int
	steps    int64
}

// Some of the names share their length and their first, middle and last bytes.
func names() []string { return []string{"a", "b", "host", "hast", "hust", "user.id", ""} }

func show(v event.Value) string { return v.Kind().String() + ":" + v.String() }

func (m *machine) pick(t *rapid.T) (event.Event, *modelEvent, int) {
	if len(m.events) == 0 {
		t.Skip("no events")
	}
	i := rapid.IntRange(0, len(m.events)-1).Draw(t, "event")
	return m.batch.At(i), &m.events[i], i
}

// drawBytes returns fresh bytes, or bytes that the batch has lent.
func (m *machine) drawBytes(t *rapid.T) []byte {
	if len(m.events) > 0 && rapid.Bool().Draw(t, "lent") {
		e, _, _ := m.pick(t)
		return e.Body()[rapid.IntRange(0, len(e.Body())).Draw(t, "cut"):]
	}
	return rapid.SliceOfN(rapid.Byte(), 0, 12).Draw(t, "bytes")
}

func (m *machine) drawField(t *rapid.T) (string, event.Value) {
	values := []event.Value{{}, event.Int(m.steps), event.Bool(true), event.Float(0.5), event.Bytes(m.drawBytes(t))}
	return rapid.SampledFrom(names()).Draw(t, "name"), values[rapid.IntRange(0, len(values)-1).Draw(t, "kind")]
}

func (m *machine) Begin(*rapid.T) {
	stream := fmt.Sprint("stream", m.steps)
	m.batch.Begin("log", stream, time.Unix(0, 1))
	m.runs = append(m.runs, modelRun{stream, map[string]string{}})
}

func (m *machine) Add(t *rapid.T) {
	if len(m.runs) == 0 {
		m.Begin(t)
	}
	body := m.drawBytes(t)
	m.events = append(m.events, modelEvent{body: string(body), time: 1, start: m.steps, run: len(m.runs) - 1, own: map[string]*string{}})
	m.batch.Add(body, m.steps, m.steps+1)
}

// SetCommon is for a run that has no events yet, as a source uses it.
func (m *machine) SetCommon(t *rapid.T) {
	if len(m.runs) == 0 || len(m.events) > 0 && m.events[len(m.events)-1].run == len(m.runs)-1 {
		m.Begin(t)
	}
	name, v := m.drawField(t)
	m.runs[len(m.runs)-1].common[name] = show(v)
	m.batch.SetCommon(name, v)
}

func (m *machine) SetDefault(t *rapid.T) {
	name, v := m.drawField(t)
	for _, run := range m.runs {
		if _, has := run.common[name]; !has {
			run.common[name] = show(v)
		}
	}
	m.batch.SetDefault(name, v)
}

func (m *machine) Set(t *rapid.T) {
	e, model, _ := m.pick(t)
	name, v := m.drawField(t)
	model.own[name] = new(show(v))
	if err := e.Set(event.Field(name), v); err != nil {
		t.Fatal(err)
	}
}

func (m *machine) remove(model *modelEvent, name string) {
	delete(model.own, name)
	if _, common := m.runs[model.run].common[name]; common {
		model.own[name] = nil
	}
}

func (m *machine) Delete(t *rapid.T) {
	e, model, _ := m.pick(t)
	name := rapid.SampledFrom(names()).Draw(t, "name")
	m.remove(model, name)
	e.Delete(event.Field(name))
}

func (m *machine) ClearFields(t *rapid.T) {
	e, model, _ := m.pick(t)
	for _, name := range names() {
		m.remove(model, name)
	}
	e.ClearFields()
}

func (m *machine) SetParts(t *rapid.T) {
	e, model, _ := m.pick(t)
	body, key := m.drawBytes(t), rapid.SampledFrom([][]byte{nil, {}, []byte("key")}).Draw(t, "key")
	model.body, model.key, model.time = string(body), key, m.steps
	e.SetBody(body)
	e.SetKey(key)
	e.SetTime(time.Unix(0, m.steps))
}

func (m *machine) Drop(t *rapid.T) {
	e, model, _ := m.pick(t)
	model.dropped = true
	e.Drop()
}

// Mark follows a Sweep, as it does between two processors.
func (m *machine) Mark(t *rapid.T) {
	m.Sweep(t)
	m.marked = new(m.clone())
	m.batch.Mark()
}

func (m *machine) Fail(t *rapid.T) {
	e, model, i := m.pick(t)
	if !model.failed {
		m.failures = append(m.failures, i)
	}
	if m.marked != nil && i < len(m.marked.events) {
		*model = m.marked.clone().events[i]
	}
	model.failed = true
	e.Fail(errors.New("bad"))
}

func (m *machine) Rollback(t *rapid.T) {
	if m.marked == nil {
		t.Skip("no mark")
	}
	m.modelBatch, m.failures = m.marked.clone(), nil
	m.batch.Rollback()
}

func (m *machine) Sweep(*rapid.T) {
	m.events = slices.DeleteFunc(m.events, func(e modelEvent) bool { return e.dropped })
	for i := range m.events {
		m.events[i].failed = false
	}
	m.marked, m.failures = nil, nil
	m.batch.Sweep()
}

// replaceWith goes on with a copy, and overwrites the original to show that they share nothing.
func (m *machine) replaceWith(copied *event.Batch) {
	m.batch.Reset()
	m.batch.Add(make([]byte, 64), 0, 0).SetField([]byte("a"), event.Int(-1))
	m.batch = copied
}

func (m *machine) CopyFrom(t *rapid.T) {
	m.Sweep(t)
	copied := new(event.Batch)
	copied.Add([]byte("stale"), 0, 0)
	copied.CopyFrom(m.batch)
	m.replaceWith(copied)
}

func (m *machine) AppendFrom(t *rapid.T) {
	m.Sweep(t)
	copied, model := new(event.Batch), modelBatch{}
	for range 2 {
		from := rapid.IntRange(0, len(m.events)).Draw(t, "from")
		to := rapid.IntRange(from, len(m.events)).Draw(t, "to")
		copied.AppendFrom(m.batch, from, to)
		source := m.clone()
		for i, e := range source.events[from:to] {
			run := source.runs[e.run]
			if i == 0 || e.run != source.events[from+i-1].run {
				model.runs = append(model.runs, modelRun{run.stream, map[string]string{}})
			}
			for name, v := range run.common {
				if _, hidden := e.own[name]; !hidden {
					model.runs[len(model.runs)-1].common[name] = v
				}
			}
			e.run = len(model.runs) - 1
			model.events = append(model.events, e)
		}
	}
	m.modelBatch = model
	m.replaceWith(copied)
}

func (m *machine) Check(t *rapid.T) {
	m.steps++
	var failures []int
	for _, f := range m.batch.Failures() {
		failures = append(failures, f.Index)
	}
	if m.batch.Len() != len(m.events) || !slices.Equal(failures, m.failures) {
		t.Fatalf("got %d events and failures %v, want %d and %v", m.batch.Len(), failures, len(m.events), m.failures)
	}
	for i, model := range m.events {
		e, fields := m.batch.At(i), m.fields(i)
		listed, found, count := map[string]string{}, map[string]string{}, 0
		for name, v := range e.Fields() {
			listed[string(name)] = show(v)
			count++
		}
		for _, name := range names() {
			if v, ok := e.Lookup(event.Field(name)); ok {
				found[name] = show(v)
			}
		}
		got := []any{string(e.Body()), e.Key(), e.Time().UnixNano(), e.Origin(), listed, found, count}
		origin := event.Origin{Log: "log", Stream: m.runs[model.run].stream, Start: model.start, End: model.start + 1}
		if want := []any{model.body, model.key, model.time, origin, fields, fields, len(fields)}; !reflect.DeepEqual(got, want) {
			t.Fatalf("event %d:\n got %#v\nwant %#v", i, got, want)
		}
	}
}

func TestBatchBehavesLikePlainMaps(t *testing.T) {
	// The same steps run every time, unless -rapid.seed or -rapid.checks asks for others.
	for name, value := range map[string]string{"rapid.seed": "1", "rapid.checks": "2000"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			if err := f.Value.Set(value); err != nil {
				t.Fatal(err)
			}
		}
	}
	rapid.Check(t, func(t *rapid.T) { t.Repeat(rapid.StateMachineActions(&machine{batch: new(event.Batch)})) })
}
