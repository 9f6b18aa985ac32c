package monitor

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// Every label's value is a name from the configuration or a fixed word, so the series are bounded.

func (m *Monitor) export(p *Part) {
	labels := prometheus.Labels{"kind": string(p.Kind), "component": p.Name}
	m.gauge("millrace_troubles", "Lasting problems that the component has now; the log has their causes.", labels,
		func() int64 { return int64(len(p.describeTroubles())) })
	if p.Kind == Group || p.Kind == Store {
		return
	}
	for _, f := range []struct {
		name, help string
		flow       *Flow
	}{
		{"in", "that the component took in or read", &p.In},
		{"out", "that the component passed on, or that a sink confirmed", &p.Out},
		{"dropped", "dropped by a rule or by on_error: skip", &p.Dropped},
		{"dead_lettered", "set aside as dead letters", &p.DeadLettered},
	} {
		m.counter("millrace_events_"+f.name+"_total", "Events "+f.help+".", labels, &f.flow.Events)
		m.counter("millrace_"+f.name+"_bytes_total", "Bytes of the bodies of the events "+f.help+".", labels, &f.flow.Bytes)
	}
	m.counter("millrace_events_failed_total", "Events that on_error was applied to.", labels, &p.Failed)
	if p.Kind == Source {
		m.gauge("millrace_source_behind_bytes", "Bytes that the source knows of and has not read.",
			prometheus.Labels{"component": p.Name}, p.Behind.Load)
		m.gauge("millrace_source_pinned_bytes", "Bytes of deleted files that stay on disk until the source has finished them.",
			prometheus.Labels{"component": p.Name}, p.Pinned.Load)
	}
}

// ExportChannel adds a channel's fill to the metrics.
func (m *Monitor) ExportChannel(name string, capacity int64, used func() int64) {
	labels := prometheus.Labels{"channel": name}
	m.gauge("millrace_channel_used_bytes", "Bytes held by events that the sink has not confirmed.", labels, used)
	m.gauge("millrace_channel_capacity_bytes", "The channel's max_size.", labels, func() int64 { return capacity })
}

// ExportLag adds a spout's lag on one topic to the metrics.
func (m *Monitor) ExportLag(spout, topic string, lag func() int64) {
	m.gauge("millrace_spout_lag_offsets", "Offsets from what the sinks have confirmed to the end of this runner's partitions.",
		prometheus.Labels{"component": spout, "topic": topic}, lag)
}

func (m *Monitor) counter(name, help string, labels prometheus.Labels, n *atomic.Int64) {
	opts := prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}
	m.registry.MustRegister(prometheus.NewCounterFunc(opts, func() float64 { return float64(n.Load()) }))
}

func (m *Monitor) gauge(name, help string, labels prometheus.Labels, value func() int64) {
	opts := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}
	m.registry.MustRegister(prometheus.NewGaugeFunc(opts, func() float64 { return float64(value()) }))
}
