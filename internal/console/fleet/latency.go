package fleet

import (
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/status"
)

const maxSeries = 1000

// The kinds of chart.
const (
	ofTopic    = "topic"
	ofTopology = "topology"
	intoTopic  = "sink"
)

// Latency sums up a histogram.
type Latency struct {
	Count  int64   `json:"count"`
	Median float64 `json:"p50_ms"`
	P99    float64 `json:"p99_ms"`
	Max    float64 `json:"max_ms"`
}

// latencyOf returns nil if there are no events.
func latencyOf(h *status.Histogram) *Latency {
	if h.Total() <= 0 {
		return nil
	}
	// MaxMillis misses the events of a report that was lost, but their buckets do not.
	return &Latency{Count: h.Total(), Median: h.Quantile(0.5), P99: h.Quantile(0.99), Max: max(h.MaxMillis, h.Quantile(1))}
}

// LatencyPoint is a span of a chart.
type LatencyPoint struct {
	Time    time.Time `json:"time"`
	Seconds float64   `json:"seconds"`
	Latency
}

// bucket has the events of the reports that came in one step of time. Histograms add up; percentiles would not.
type bucket struct {
	start, latest time.Time
	span          time.Duration
	events        status.Histogram
}

type latencies struct {
	step   time.Duration
	series map[key][]bucket
}

func (l *latencies) add(chart key, at time.Time, span time.Duration, events *status.Histogram) {
	buckets, known := l.series[chart]
	if events.Total() <= 0 || !known && len(l.series) >= maxSeries || chart.kind != ofTopology && kafka.CheckTopic(chart.name) != nil {
		return
	}
	start := at.Truncate(l.step)
	i, found := slices.BinarySearchFunc(buckets, start, func(b bucket, t time.Time) int { return b.start.Compare(t) })
	if !found {
		buckets = slices.Insert(buckets, i, bucket{start: start})
	}
	b := &buckets[i]
	if b.span = min(max(b.span, span, l.step), remembered); at.After(b.latest) {
		b.latest = at
	}
	b.events.Add(events)
	l.series[chart] = buckets
}

func (l *latencies) forget(before time.Time) {
	for chart, buckets := range l.series {
		if !buckets[0].latest.Before(before) {
			continue
		}
		if l.series[chart] = slices.DeleteFunc(buckets, func(b bucket) bool { return b.latest.Before(before) }); len(l.series[chart]) == 0 {
			delete(l.series, chart)
		}
	}
}

// TopicLatency returns the end-to-end latency of the topologies that read a topic.
func (f *Fleet) TopicLatency(topic string) []LatencyPoint { return f.points(key{ofTopic, topic}) }

// SinkLatency returns the latency of the agents' sinks that write to a topic.
func (f *Fleet) SinkLatency(topic string) []LatencyPoint { return f.points(key{intoTopic, topic}) }

// TopologyLatency returns a topology's end-to-end latency.
func (f *Fleet) TopologyLatency(name string) []LatencyPoint { return f.points(key{ofTopology, name}) }

func (f *Fleet) points(chart key) []LatencyPoint {
	f.mu.Lock()
	defer f.mu.Unlock()
	points := []LatencyPoint{}
	for _, b := range f.latencies.series[chart] {
		if latency := latencyOf(&b.events); latency != nil {
			points = append(points, LatencyPoint{b.latest, b.span.Seconds(), *latency})
		}
	}
	return points
}
