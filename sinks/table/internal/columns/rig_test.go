package columns

import (
	"bytes"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
)

type tester interface {
	Helper()
	Fatalf(string, ...any)
}

func must(t tester, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

var noon = time.Date(2026, 1, 2, 23, 4, 5, 123456000, time.UTC)

// configure reads the lines of a sink's settings.
func configure(lines string) (*Settings, error) {
	type sink struct {
		Settings `yaml:",inline"`
	}
	text := "sources: {in: {type: none}}\nsinks:\n  out:\n    type: table\n    " + strings.ReplaceAll(lines, "\n", "\n    ")
	file, err := config.Parse("agent.yaml", []byte(text), []component.Definition{
		component.DefineSource[struct{}]("none", "", nil), component.DefineSink[sink]("table", "", nil),
	})
	if err != nil {
		return nil, err
	}
	return &file.Agent.Sinks[0].Settings.(*sink).Settings, nil
}

type object = map[string]any

func valueOf(v any) event.Value {
	var b event.Builder
	switch v := v.(type) {
	case bool:
		return event.Bool(v)
	case int:
		return event.Int(int64(v))
	case float64:
		return event.Float(v)
	case string:
		return event.String(v)
	case time.Time:
		return event.Time(v)
	case []any:
		b.OpenList()
		for _, item := range v {
			b.Add(valueOf(item))
		}
		return b.Close()
	case object:
		b.OpenObject()
		for _, key := range slices.Sorted(maps.Keys(v)) {
			b.Key([]byte(key))
			b.Add(valueOf(v[key]))
		}
		return b.Close()
	}
	return event.Value{}
}

func batchOf(events ...object) *event.Batch {
	b := new(event.Batch)
	b.Begin("", "", noon)
	for _, fields := range events {
		e := b.Add([]byte("line"), 0, 0)
		e.SetParsed(true)
		for name, v := range valueOf(fields).Members() {
			e.SetField(name, v)
		}
	}
	return b
}

// A table does what the sink does.
type table struct {
	*Shaper
	t       tester
	folders []string
	rows    [][]byte
}

func newTable(t tester, lines string) *table {
	t.Helper()
	settings, err := configure(lines)
	must(t, err)
	s, err := NewShaper(settings, nil)
	must(t, err)
	return &table{Shaper: s, t: t}
}

// send returns the last event's error, if any has one.
func (x *table) send(b *event.Batch) (failure error) {
	x.t.Helper()
	if wider := x.Grow(b); wider != nil {
		stored, err := ParseSchema(wider.JSON())
		must(x.t, err)
		must(x.t, x.Adopt(stored))
		if again := x.Grow(b); again != nil {
			x.t.Fatalf("the schema grows twice for one batch, from %s to %s", stored.root, again.root)
		}
	}
	for i := range b.Len() {
		folder, row, err := x.Append(nil, nil, b.At(i))
		if err != nil {
			if failure = err; len(folder)+len(row) > 0 {
				x.t.Fatalf("a rejected event left %q and %q", folder, row)
			}
			continue
		}
		x.folders, x.rows = append(x.folders, string(folder)), append(x.rows, row)
	}
	return failure
}

func (x *table) file(w *Writer) []byte {
	x.t.Helper()
	var out bytes.Buffer
	w.Reset(&out, x.Schema())
	for _, row := range x.rows {
		must(x.t, w.Add(row))
	}
	must(x.t, w.Close())
	if w.Rows() != int64(len(x.rows)) || w.Size() != int64(out.Len()) {
		x.t.Fatalf("the writer counts %d rows and %d bytes, not %d and %d", w.Rows(), w.Size(), len(x.rows), out.Len())
	}
	return out.Bytes()
}

// withoutNulls gives JSON in which a null member and a missing one look alike.
func withoutNulls(v any) string {
	var prune func(any)
	prune = func(v any) {
		switch v := v.(type) {
		case []any:
			for _, item := range v {
				prune(item)
			}
		case object:
			maps.DeleteFunc(v, func(_ string, member any) bool { prune(member); return member == nil })
		}
	}
	prune(v)
	text, _ := json.Marshal(v)
	return string(text)
}
