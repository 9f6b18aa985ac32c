package http

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
	logs "github.com/millrace-io/millrace/internal/sample"
)

func discarding(t testing.TB, settings string) (*rig, *event.Batch) {
	r := newServer(t, nil)
	r.server.Config.Handler = http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) { _, _ = io.Copy(io.Discard, req.Body) })
	r.server.Start()
	log, lines := logs.NewAccessLog(1, time.Now(), time.Millisecond), batch()
	for range 2000 {
		lines.Add([]byte(strings.TrimSpace(string(log.Append(nil)))), 0, 0).SetField([]byte("v"), event.String("shop"))
	}
	return r.open(settings), lines
}

func TestALineCostsNoAllocation(t *testing.T) {
	r, lines := discarding(t, "url: 'http://SERVER/%{v}/%Y', format: ndjson")
	if n := testing.AllocsPerRun(5, func() { must(t, r.send(lines)) }); n > 500 {
		t.Errorf("%d lines cost %v allocations", lines.Len(), n)
	}
}

func BenchmarkSink(b *testing.B) {
	for _, settings := range []string{"format: lines", "format: ndjson", "compression: gzip"} {
		b.Run(settings, func(b *testing.B) {
			r, lines := discarding(b, "url: 'http://SERVER', "+settings)
			for b.Loop() {
				must(b, r.send(lines))
			}
			b.ReportMetric(float64(b.N*lines.Len())/b.Elapsed().Seconds(), "lines/s")
		})
	}
}
