package monitor

import (
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
)

// Every label's value is a name from the configuration or a fixed word, so the series are bounded.

// fill is the kind under which a channel's fill is filed, as not every channel has a part.
const fill Kind = "fill"

// setSeries replaces an owner's metrics. The caller holds mu.
func (m *Monitor) setSeries(o owner, series ...prometheus.Collector) {
	for _, former := range m.series[o] {
		m.registry.Unregister(former)
	}
	m.registry.MustRegister(series...)
	m.series[o] = series
}

func (m *Monitor) export(p *Part) { m.setSeries(owner{p.Kind, p.Name}, p.series()...) }

func (p *Part) series() []prometheus.Collector {
	labels := prometheus.Labels{"kind": string(p.Kind), "component": p.Name}
	all := []prometheus.Collector{gauge("millrace_troubles", "Lasting problems that the component has now; the log has their causes.", labels,
		func() int64 { return int64(len(p.describeTroubles())) })}
	if p.Kind == Group || p.Kind == Store || p.Kind == Report {
		return all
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
		all = append(all,
			counter("millrace_events_"+f.name+"_total", "Events "+f.help+".", labels, &f.flow.Events),
			counter("millrace_"+f.name+"_bytes_total", "Bytes of the bodies of the events "+f.help+".", labels, &f.flow.Bytes))
	}
	all = append(all, counter("millrace_events_failed_total", "Events that on_error was applied to.", labels, &p.Failed))
	if p.Kind == Sink {
		all = append(all, histogram("millrace_sink_latency_seconds", "From when this daemon read an event until the sink confirmed it.",
			prometheus.Labels{"component": p.Name}, &p.Latency))
	}
	if p.Kind == Source {
		labels := prometheus.Labels{"component": p.Name}
		all = append(all,
			gauge("millrace_source_behind_bytes", "Bytes that the source knows of and has not read.", labels, p.Behind.Load),
			gauge("millrace_source_pinned_bytes", "Bytes of deleted files that stay on disk until the source has finished them.", labels, p.Pinned.Load))
	}
	return all
}

// ExportChannel puts a channel's fill in the metrics. of is Channel, or Sink for the channel of a topology's sink.
func (m *Monitor) ExportChannel(of Kind, name string, capacity int64, used func() int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fills[owner{of, name}] = level{capacity, used}
	labels := prometheus.Labels{"channel": name}
	m.setSeries(owner{fill, name},
		gauge("millrace_channel_used_bytes", "Bytes held by events that the sink has not confirmed.", labels, used),
		gauge("millrace_channel_capacity_bytes", "The channel's max_size.", labels, func() int64 { return capacity }))
}

// An input is a part's reading of one topic.
type input struct {
	Latency
	lag    func() int64
	series []prometheus.Collector
}

// ExportInput adds the reading of a topic by a spout, a source or a bolt's shuffle to the metrics, unless it is
// there. It returns where a spout counts its latency.
func (p *Part) ExportInput(topic string, lag func() int64) *Latency {
	p.mu.Lock()
	defer p.mu.Unlock()
	if in := p.inputs[topic]; in != nil {
		return &in.Latency
	}
	in, labels := &input{lag: lag}, prometheus.Labels{"component": p.Name, "topic": topic}
	in.series = append(in.series, gauge("millrace_spout_lag_offsets", "Offsets from what the sinks have confirmed to the end of this daemon's partitions.", labels, lag))
	if p.Kind == Spout {
		in.series = append(in.series, histogram("millrace_end_to_end_latency_seconds",
			"From a record's timestamp until the topology had done with it.", labels, &in.Latency))
	}
	p.monitor.registry.MustRegister(in.series...)
	p.inputs[topic] = in
	return &in.Latency
}

// WatchLag is ExportInput for a source, which measures no latency.
func (p *Part) WatchLag(topic string, lag func() int64) { p.ExportInput(topic, lag) }

// ForgetInputs takes them out of the metrics.
func (p *Part) ForgetInputs() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, in := range p.inputs {
		for _, series := range in.series {
			p.monitor.registry.Unregister(series)
		}
	}
	clear(p.inputs)
}

// ExportState adds a bolt's state to the metrics.
func (m *Monitor) ExportState(bolt string, limit int64, used, keys func() int64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.fills[owner{Bolt, bolt}] = level{limit, used}
	labels := prometheus.Labels{"component": bolt}
	m.registry.MustRegister(
		gauge("millrace_state_used_bytes", "About how much memory the bolt's state takes in this runner.", labels, used),
		gauge("millrace_state_capacity_bytes", "The bolt's max_state.", labels, func() int64 { return limit }),
		gauge("millrace_state_keys", "Keys in the bolt's state in this runner.", labels, keys))
}

// ExportPending adds a topology's work in progress to the metrics.
func (m *Monitor) ExportPending(limit int64, used func() int64) {
	m.registry.MustRegister(
		gauge("millrace_pending_used_bytes", "Bytes held by events that wait for a worker or for a transaction.", nil, used),
		gauge("millrace_pending_capacity_bytes", "The topology's max_pending.", nil, func() int64 { return limit }))
}

func (m *Monitor) exportDaemon() {
	const help = "Reloads, by whether they were applied or refused."
	m.registry.MustRegister(
		gauge("millrace_ready", "1 if events can flow, as /readyz tells.", nil, func() int64 { return 1 - int64(min(len(m.notReady()), 1)) }),
		counter("millrace_reloads_total", help, prometheus.Labels{"result": "applied"}, &m.reloads),
		counter("millrace_reloads_total", help, prometheus.Labels{"result": "refused"}, &m.refusals),
		gauge("millrace_reload_refused", "1 if the latest reload was refused, so that the files are not what runs.", nil, m.refused.Load))
}

// Succeed takes over the counts of reloads from the monitor of a topology's former configuration.
func (m *Monitor) Succeed(former *Monitor) {
	m.reloads.Store(former.reloads.Load())
	m.refusals.Store(former.refusals.Load())
}

// Reloaded counts a reload.
func (m *Monitor) Reloaded(applied bool) {
	if applied {
		m.reloads.Add(1)
		m.refused.Store(0)
	} else {
		m.refusals.Add(1)
		m.refused.Store(1)
	}
}

func counter(name, help string, labels prometheus.Labels, n *atomic.Int64) prometheus.Collector {
	opts := prometheus.CounterOpts{Name: name, Help: help, ConstLabels: labels}
	return prometheus.NewCounterFunc(opts, func() float64 { return float64(n.Load()) })
}

func gauge(name, help string, labels prometheus.Labels, value func() int64) prometheus.Collector {
	opts := prometheus.GaugeOpts{Name: name, Help: help, ConstLabels: labels}
	return prometheus.NewGaugeFunc(opts, func() float64 { return float64(value()) })
}
