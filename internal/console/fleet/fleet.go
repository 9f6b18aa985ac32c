// Package fleet follows the topic to which daemons report, and says how each of them and each topology is doing.
//
// Reports are untrusted, and so are the daemons' clocks. A rate divides by the time between two reports of one
// daemon, in which an offset of its clock cancels out. Silence and charts go by the console's clock.
package fleet

import (
	"cmp"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-io/millrace/internal/diagram"
	"github.com/millrace-io/millrace/internal/status"
)

const (
	remembered = time.Hour
	maxDaemons = 5000
	// maxBytes is for the latest reports of all daemons, as JSON.
	maxBytes = 64 << 20
	// usualInterval stands in for one that a report does not give.
	usualInterval = 10 * time.Second
	// missedReports make a daemon silent.
	missedReports = 3
)

// Fleet is what is known of the daemons. Its methods may be called from any goroutine.
type Fleet struct {
	topic    string
	interval time.Duration

	mu        sync.Mutex
	daemons   map[string]*daemon
	bytes     int
	latencies latencies
	exists    bool
	failure   error
	refused   int
	refusal   error
	refusedAt time.Time
}

// New returns an empty fleet, which Follow fills from a topic. interval is the console's.
func New(topic string, interval time.Duration) *Fleet {
	return &Fleet{topic: topic, interval: interval, daemons: map[string]*daemon{}, latencies: latencies{step: 2 * interval, series: map[key][]bucket{}}}
}

// key is a node's kind and name, an input's spout and topic, or a chart's kind and subject.
type key struct{ kind, name string }

// daemon is a latest report, with what has happened since the one before. It is never changed.
type daemon struct {
	*status.Report
	size int
	seen time.Time
	// rates and nodeLatency go with Nodes, and inputLatency with Inputs.
	rates                     []Rates
	nodeLatency, inputLatency []*status.Histogram
}

func (d *daemon) interval() time.Duration {
	return cmp.Or(time.Duration(min(d.IntervalSeconds, remembered.Seconds())*float64(time.Second)), usualInterval)
}

// take adds a report that was written to the topic after from and before now.
func (f *Fleet) take(text []byte, from, now time.Time) {
	r, err := decode(text)
	f.mu.Lock()
	defer f.mu.Unlock()
	if err == nil {
		err = f.add(&daemon{Report: r, size: len(text)}, from, now)
	}
	if err != nil {
		f.refused, f.refusal, f.refusedAt = f.refused+1, err, now
	}
}

func (f *Fleet) add(d *daemon, from, now time.Time) error {
	if d.seen = d.Time; d.seen.After(now) {
		d.seen = now
	} else if d.seen.Before(from) {
		d.seen = from
	}
	former := f.daemons[d.ID]
	f.remove(d.ID)
	if !f.makeRoom(d.size, now) {
		return fmt.Errorf("the console holds at most %d daemons and %d MiB of their reports", maxDaemons, maxBytes>>20)
	}
	f.daemons[d.ID], f.bytes = d, f.bytes+d.size
	span := d.compare(former)
	// In a backlog, a clock that is ahead would pile all its reports on the present.
	if now.Sub(d.seen) <= remembered && (now.Sub(from) < remembered || !d.Time.After(now)) {
		f.chart(d, span)
	}
	return nil
}

func (f *Fleet) remove(id string) {
	if d := f.daemons[id]; d != nil {
		f.bytes -= d.size
		delete(f.daemons, id)
	}
}

// makeRoom forgets daemons that have ended, the oldest first, but none that runs.
func (f *Fleet) makeRoom(size int, now time.Time) bool {
	for len(f.daemons) >= maxDaemons || f.bytes+size > maxBytes {
		var oldest *daemon
		for _, d := range f.daemons {
			if !d.live(now) && (oldest == nil || d.seen.Before(oldest.seen)) {
				oldest = d
			}
		}
		if oldest == nil {
			return false
		}
		f.remove(oldest.ID)
	}
	return true
}

// compare works out rates and latencies, and returns the time that they cover.
func (d *daemon) compare(former *daemon) time.Duration {
	d.rates = make([]Rates, len(d.Nodes))
	d.nodeLatency, d.inputLatency = make([]*status.Histogram, len(d.Nodes)), make([]*status.Histogram, len(d.Inputs))
	base := &status.Report{Time: d.Started}
	if former != nil && former.Started.Equal(d.Started) {
		base = former.Report
	} else if d.Time.Sub(d.Started) > missedReports*d.interval() {
		return 0 // its counts are of a long past, and say nothing about now
	}
	span := d.Time.Sub(base.Time)
	nodes, inputs := map[key]status.Node{}, map[key]*status.Histogram{}
	for _, n := range base.Nodes {
		nodes[key{n.Kind, n.Name}] = n
	}
	for _, in := range base.Inputs {
		inputs[key{in.Spout, in.Topic}] = in.Latency
	}
	for i, n := range d.Nodes {
		then := nodes[key{n.Kind, n.Name}]
		if d.nodeLatency[i] = n.Latency.Since(then.Latency); n.Counts != nil && span > 0 {
			d.rates[i] = ratesOf(cmp.Or(then.Counts, &status.Counts{}), n.Counts, span)
		}
	}
	for i, in := range d.Inputs {
		d.inputLatency[i] = in.Latency.Since(inputs[key{in.Spout, in.Topic}])
	}
	return span
}

func ratesOf(then, now *status.Counts, span time.Duration) Rates {
	rate := func(then, now int64) float64 { return float64(max(now-then, 0)) / span.Seconds() }
	return Rates{
		In: rate(then.In, now.In), InBytes: rate(then.InBytes, now.InBytes), Out: rate(then.Out, now.Out), OutBytes: rate(then.OutBytes, now.OutBytes),
		Dropped: rate(then.Dropped, now.Dropped), Failed: rate(then.Failed, now.Failed), DeadLettered: rate(then.DeadLettered, now.DeadLettered),
	}
}

func (f *Fleet) chart(d *daemon, span time.Duration) {
	for i, in := range d.Inputs {
		f.latencies.add(key{ofTopic, in.Topic}, d.seen, span, d.inputLatency[i])
		if d.Role == status.Topology {
			f.latencies.add(key{ofTopology, d.Name}, d.seen, span, d.inputLatency[i])
		}
	}
	for _, e := range d.Edges {
		if to := d.Nodes[e.To]; d.Role == status.Agent && d.Nodes[e.From].Kind == string(diagram.Sink) && to.Kind == string(diagram.Topic) {
			f.latencies.add(key{intoTopic, to.Name}, d.seen, span, d.nodeLatency[e.From])
		}
	}
}

// forget drops what is older than an hour.
func (f *Fleet) forget(now time.Time) {
	for _, d := range f.daemons {
		if now.Sub(d.seen) > remembered {
			f.remove(d.ID)
		}
	}
	if f.latencies.forget(now.Add(-remembered)); now.Sub(f.refusedAt) > remembered {
		f.refused = 0
	}
}

// Warnings say what is missing from the fleet, and why.
func (f *Fleet) Warnings() []string {
	f.mu.Lock()
	defer f.mu.Unlock()
	warnings := []string{}
	if f.failure != nil {
		warnings = append(warnings, fmt.Sprintf("the daemons' reports cannot be read: %v", f.failure))
	}
	if f.refused > 0 {
		warnings = append(warnings, fmt.Sprintf("reports left out of topic %s: %d; the last because %v", f.topic, f.refused, f.refusal))
	}
	if len(f.latencies.series) >= maxSeries {
		warnings = append(warnings, fmt.Sprintf("latency has no more than %d charts", maxSeries))
	}
	return warnings
}
