package columns

import (
	"fmt"
	"io"
	"math/rand/v2"
	"syscall"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

func accessLog(t tester, rows int) (*table, *event.Batch) {
	r := rand.New(rand.NewPCG(1, 2))
	var events []object
	for i := range rows {
		events = append(events, object{
			"client": fmt.Sprintf("10.0.%d.%d", r.IntN(20), r.IntN(256)), "method": "GET", "protocol": "HTTP/1.1", "host": "web-1",
			"path": fmt.Sprintf("/shop/items/%d?page=%d", r.IntN(1e6), r.IntN(9)), "status": 200, "bytes": r.IntN(50000),
			"referer":    fmt.Sprint("https://example.com/shop/", r.IntN(100)),
			"user_agent": fmt.Sprintf("Mozilla/5.0 (X11; Linux x86_64) AppleWebKit/537.36 (KHTML, like Gecko) Chrome/%d.0.0.0", r.IntN(30)),
			"kafka":      object{"topic": "logs", "partition": 1, "offset": i},
		})
	}
	x, b := newTable(t, "partition_by: [status]"), batchOf(events...)
	for i := range rows {
		b.At(i).SetTime(noon.Add(time.Duration(i) * time.Millisecond))
	}
	must(t, x.send(b))
	return x, b
}

func shapeAll(x *table, b *event.Batch) func() {
	var folder, row []byte
	return func() {
		for i := range b.Len() {
			var err error
			if folder, row, err = x.Append(folder[:0], row[:0], b.At(i)); err != nil {
				x.t.Fatalf("%v", err)
			}
		}
	}
}

func writeAll(x *table) func() {
	w := NewWriter(x.settings)
	return func() {
		w.Reset(io.Discard, x.Schema())
		for _, row := range x.rows {
			if err := w.Add(row); err != nil {
				x.t.Fatalf("%v", err)
			}
		}
		must(x.t, w.Close())
	}
}

func TestARowCostsNoAllocation(t *testing.T) {
	x, b := accessLog(t, 10000)
	if shaping, writing := testing.AllocsPerRun(1, shapeAll(x, b)), testing.AllocsPerRun(1, writeAll(x)); shaping > 5 || writing > 2000 {
		t.Errorf("%d rows cost %v allocations to shape and %v to write", b.Len(), shaping, writing)
	}
}

func measure(b *testing.B, rows int, run func()) {
	b.ReportAllocs()
	run()
	start := cpuTime(b)
	for b.Loop() {
		run()
	}
	b.ReportMetric(float64(cpuTime(b)-start)/float64(b.N*rows), "cpu-ns/row")
}

func cpuTime(t tester) int64 {
	var used syscall.Rusage
	must(t, syscall.Getrusage(syscall.RUSAGE_SELF, &used))
	return used.Utime.Nano() + used.Stime.Nano()
}

func BenchmarkShape(b *testing.B) { measure(b, 1000, shapeAll(accessLog(b, 1000))) }

func BenchmarkWrite(b *testing.B) {
	for _, rows := range []int{10, 2000, 100000} {
		b.Run(fmt.Sprint(rows, "-rows"), func(b *testing.B) {
			x, _ := accessLog(b, rows)
			measure(b, rows, writeAll(x))
		})
	}
}
