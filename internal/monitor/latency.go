package monitor

import (
	"slices"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/status"
)

// Stamps hold the times of events whose batch will be gone when their latency is known.
type Stamps []stamp

// A stamp stands for neighbouring events of about the same age, and has the time of the oldest.
type stamp struct{ unixMilli, events int64 }

// StampReads appends when the events were read, unless nobody watches the daemon.
func (p *Part) StampReads(to Stamps, b *event.Batch) Stamps {
	return p.stamp(to, b.Len(), func(i int) int64 { return b.At(i).ReadTime().UnixMilli() })
}

// StampTimes appends the events' own times, unless nobody watches the daemon.
func (p *Part) StampTimes(to Stamps, b *event.Batch) Stamps {
	return p.stamp(to, b.Len(), func(i int) int64 { return b.At(i).Time().UnixMilli() })
}

func (p *Part) stamp(to Stamps, events int, timeOf func(int) int64) Stamps {
	if events == 0 || !p.monitor.watched.Load() {
		return to
	}
	now := time.Now().UnixMilli()
	for i := 0; i < events; {
		from, first := i, timeOf(i)
		oldest, slack := first, max(now-first, 0)/32 // far finer than the buckets
		for i++; i < events; i++ {
			at := timeOf(i)
			if at < first-slack || at > first+slack {
				break
			}
			oldest = min(oldest, at)
		}
		to = append(to, stamp{oldest, int64(i - from)})
	}
	return to
}

// Confirmed counts the latency of a batch that a sink has just confirmed.
func (p *Part) Confirmed(b *event.Batch) {
	var room [8]stamp
	p.Latency.Observe(p.StampReads(room[:0], b))
}

// Latency counts events by how old they were at some point.
type Latency struct {
	mu        sync.Mutex
	counts    [len(status.Bounds) + 1]int64
	sumMillis float64
	maxMillis int64 // since the latest report
}

// Observe counts events with the age that they have now. One from the future has none.
func (l *Latency) Observe(stamps Stamps) {
	if len(stamps) == 0 {
		return
	}
	now := time.Now().UnixMilli()
	l.mu.Lock()
	defer l.mu.Unlock()
	for _, s := range stamps {
		age := max(now-s.unixMilli, 0)
		bucket, _ := slices.BinarySearch(status.Bounds[:], age)
		l.counts[bucket] += s.events
		l.sumMillis += float64(age) * float64(s.events)
		l.maxMillis = max(l.maxMillis, age)
	}
}

// histogram takes the maximum away if it is for a report.
func (l *Latency) histogram(report bool) *status.Histogram {
	l.mu.Lock()
	defer l.mu.Unlock()
	used := len(l.counts)
	for used > 0 && l.counts[used-1] == 0 {
		used--
	}
	h := &status.Histogram{Counts: append([]int64{}, l.counts[:used]...)}
	if report {
		h.MaxMillis, l.maxMillis = float64(l.maxMillis), 0
	}
	return h
}

type latencySeries struct {
	*Latency
	desc *prometheus.Desc
}

func histogram(name, help string, labels prometheus.Labels, l *Latency) prometheus.Collector {
	return latencySeries{l, prometheus.NewDesc(name, help, nil, labels)}
}

func (s latencySeries) Describe(to chan<- *prometheus.Desc) { to <- s.desc }

func (s latencySeries) Collect(to chan<- prometheus.Metric) {
	s.mu.Lock()
	counts, sum := s.counts, s.sumMillis
	s.mu.Unlock()
	buckets, total := map[float64]uint64{}, uint64(0)
	for i, n := range counts {
		if total += uint64(n); i < len(status.Bounds) && exported(status.Bounds[i]) {
			buckets[float64(status.Bounds[i])/1000] = total
		}
	}
	to <- prometheus.MustNewConstHistogram(s.desc, total, sum/1000, buckets)
}

// exported picks the bounds 1, 3, 10, 30 and so on, which keeps the series few.
func exported(bound int64) bool {
	for bound%10 == 0 {
		bound /= 10
	}
	return bound == 1 || bound == 3
}
