package disk

import (
	"errors"
	"io"
	"syscall"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/sample"
)

// accessLogs returns batches like those of a file source: 256 KiB of lines of about 165 bytes.
func accessLogs() []*event.Batch {
	log, batches := sample.NewAccessLog(1, time.Unix(1_800_000_000, 0), time.Millisecond), make([]*event.Batch, 16)
	for i := range batches {
		b := new(event.Batch)
		b.Begin("web-1:/var/log/access.log", "generation", time.Now())
		b.SetCommon("host", event.String("web-1"))
		for at := int64(0); at < 256<<10; {
			text := log.Append(nil)
			b.Add(text, at, at+int64(len(text)))
			at += int64(len(text))
		}
		batches[i] = b
	}
	return batches
}

func cpuTime(b *testing.B) time.Duration {
	var usage syscall.Rusage
	must(b, syscall.Getrusage(syscall.RUSAGE_SELF, &usage))
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// BenchmarkThroughTheDisk appends, syncs, reads and releases. An operation is a batch.
func BenchmarkThroughTheDisk(b *testing.B) {
	part := monitor.New(zerolog.Nop()).Part(monitor.Sink, "buffer")
	l, err := Open(Options{Dir: b.TempDir(), MaxSize: 1 << 30, Part: part}, 0)
	must(b, err)
	batches, positions, read := accessLogs(), reaching(1), make(chan error)
	b.ReportAllocs()
	b.ResetTimer()
	began := cpuTime(b)
	go func() {
		var batch event.Batch
		for frames := 1; ; frames++ {
			seq, err := l.Read(b.Context(), &batch)
			if err != nil {
				read <- err
				return
			}
			if batch.Reset(); frames%256 == 0 {
				l.Release(seq)
			}
		}
	}()
	for i := range b.N {
		must(b, l.Append(b.Context(), "app", batches[i%len(batches)], positions, func(uint64) {}))
	}
	l.CloseWrite()
	if err := <-read; !errors.Is(err, io.EOF) || part.Out.Events.Load() != part.In.Events.Load() {
		b.Fatalf("read %d of %d events: %v", part.Out.Events.Load(), part.In.Events.Load(), err)
	}
	events := float64(part.Out.Events.Load())
	_, body := new(encoder).encode("app", batches[0], positions)
	b.ReportMetric(float64(cpuTime(b)-began)/events, "cpu-ns/line")
	b.ReportMetric(events/b.Elapsed().Seconds(), "lines/s")
	b.ReportMetric(float64(len(body))/float64(batches[0].Len()), "disk-B/line")
	must(b, l.Close())
}
