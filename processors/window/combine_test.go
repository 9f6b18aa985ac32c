package window

import (
	"fmt"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/bolttest"
)

const batchLines = 2000

var jobs = []struct{ name, settings string }{
	{"count", `by: status`},
	{"contract", `by: status, aggregate: {hits: count, bytes: sum(bytes), failed: count(status >= 500)}`},
	{"many keys", `by: client`},
	{"sketches", `by: status, aggregate: {a: distinct(client), b: p99(bytes), c: top(client), d: sum(took)}`},
}

// rows is a task that only takes rows.
type rows struct {
	component.Task
	event.Batch
}

func (r *rows) Row(string) event.Event { return r.Add(nil, 0, 0) }

// combining returns a function that combines one batch of an access log.
func combining(t testing.TB, settings string) func() {
	c, err := bolttest.Configure(Definition(), "size: 1m, "+settings)
	if err != nil {
		t.Fatal(err)
	}
	b, err := component.Open[component.Combiner](t.Context(), c.Bolts[1].Configured, component.Env{})
	if err != nil {
		t.Fatal(err)
	}
	in, out := new(event.Batch), new(rows)
	for i := range batchLines {
		e := in.Add(nil, 0, 0)
		e.SetTime(past.Add(time.Duration(i) * 50 * time.Millisecond))
		e.SetField([]byte("client"), event.String(fmt.Sprintf("10.0.%d.%d", i%7, i%251)))
		e.SetField([]byte("method"), event.String("GET"))
		e.SetField([]byte("path"), event.String("/"))
		e.SetField([]byte("status"), event.Int([]int64{200, 200, 304, 200, 404, 200, 500}[i*i%13%7]))
		e.SetField([]byte("bytes"), event.Int(int64(i*37%5000)))
		e.SetField([]byte("took"), event.String(fmt.Sprintf("0.%03d", i%1000)))
	}
	return func() {
		out.Reset()
		if err := b.Combine(t.Context(), in, out); err != nil || len(in.Failures()) > 0 || out.Len() == 0 {
			t.Fatal(err, in.Failures())
		}
	}
}

func TestCombineAllocatesNothingForALine(t *testing.T) {
	for _, job := range jobs {
		if n := testing.AllocsPerRun(5, combining(t, job.settings)); n > batchLines/20 {
			t.Errorf("%s: %v allocations for %d lines", job.name, n, batchLines)
		}
	}
}

func BenchmarkCombine(b *testing.B) {
	for _, job := range jobs {
		b.Run(job.name, func(b *testing.B) {
			combine := combining(b, job.settings)
			b.ReportAllocs()
			for b.Loop() {
				combine()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*batchLines), "ns/line")
		})
	}
}
