// Package monitor keeps a daemon's counters and troubles, and serves them on the admin port.
package monitor

import (
	"slices"
	"sync"
	"sync/atomic"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/status"
)

// Kind is a part's role, and a label of its metrics.
type Kind string

// The kinds of part.
const (
	Source      Kind = "source"
	Processor   Kind = "processor"
	Spout       Kind = "spout"
	Bolt        Kind = "bolt"
	Sink        Kind = "sink"
	Channel     Kind = "channel"      // one that is on disk, optional or has a group
	Group       Kind = "group"        // a topology's membership of its consumer group
	DeadLetters Kind = "dead-letters" // the sink of the dead letters
	Store       Kind = "store"        // an agent's positions
	Report      Kind = "report"       // the reports, and the admin port
)

// Monitor watches one daemon.
type Monitor struct {
	log                        zerolog.Logger
	registry                   *prometheus.Registry
	losses                     *prometheus.CounterVec
	lostEvents                 *prometheus.CounterVec
	reloads, refusals, refused atomic.Int64
	steps                      atomic.Int64
	running, watched           atomic.Bool

	mu    sync.Mutex
	parts []*Part
	// series has the metrics of each part and channel, which go when it does.
	series  map[owner][]prometheus.Collector
	fills   map[owner]level
	outline status.Report
	letters []status.Letter
	taps    []*tap
}

// A level is the fill of a channel, or of a bolt's state.
type level struct {
	capacity int64
	used     func() int64
}

type owner struct {
	kind Kind
	name string
}

// New returns a monitor that logs to log.
func New(log zerolog.Logger) *Monitor {
	m := &Monitor{log: log, registry: prometheus.NewRegistry(), series: map[owner][]prometheus.Collector{}, fills: map[owner]level{}}
	m.losses = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "millrace_losses_total", Help: "Times that data was gone although no rule dropped it.",
	}, []string{"kind", "component", "cause"})
	m.lostEvents = prometheus.NewCounterVec(prometheus.CounterOpts{
		Name: "millrace_events_lost_total", Help: "Events in those losses whose number is known.",
	}, []string{"kind", "component", "cause"})
	m.registry.MustRegister(m.losses, m.lostEvents)
	m.exportDaemon()
	return m
}

// Flow counts events and the bytes of their bodies.
type Flow struct {
	Events, Bytes atomic.Int64
	taps          atomic.Pointer[[]*tap]
}

// Add counts events.
func (f *Flow) Add(events, bytes int) {
	f.Events.Add(int64(events))
	f.Bytes.Add(int64(bytes))
}

// AddBatch counts a batch's events, and offers them to the taps.
func (f *Flow) AddBatch(b *event.Batch) {
	f.Add(b.Len(), b.BodyBytes())
	f.Show(b)
}

// Part is the record of one component. It implements component.Reporter.
type Part struct {
	Kind Kind
	Name string
	Log  zerolog.Logger

	In, Out, Dropped, DeadLettered Flow
	// Failed counts the events that on_error was applied to.
	Failed atomic.Int64
	// Behind is how many bytes a source has yet to read, and Pinned how many it holds in deleted files.
	Behind, Pinned atomic.Int64
	// Dispensable says that the daemon is ready whatever this part's troubles.
	Dispensable atomic.Bool
	// Latency is a sink's: from when an event was read until it was confirmed.
	Latency Latency

	monitor       *Monitor
	started, gone atomic.Bool
	losses        atomic.Int64

	mu       sync.Mutex
	troubles map[string]*repeats
	warnings map[string]*repeats
	inputs   map[string]*input // by topic
}

// Part returns the part of that kind and name, which it adds if need be.
func (m *Monitor) Part(kind Kind, name string) *Part {
	m.mu.Lock()
	defer m.mu.Unlock()
	if i := slices.IndexFunc(m.parts, func(p *Part) bool { return p.Kind == kind && p.Name == name }); i >= 0 {
		p := m.parts[i]
		if p.gone.Swap(false) {
			p.ForgetTroubles("")
			m.export(p)
		}
		return p
	}
	p := &Part{
		Kind: kind, Name: name, Log: m.log.With().Str(string(kind), name).Logger(), monitor: m,
		troubles: map[string]*repeats{}, warnings: map[string]*repeats{}, inputs: map[string]*input{},
	}
	m.export(p)
	m.parts = append(m.parts, p)
	return p
}

// Retain takes the parts and channels that are no longer configured out of the metrics and the
// troubles. They still count towards the totals.
func (m *Monitor) Retain(configured func(kind Kind, name string) bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	for _, p := range m.parts {
		if !configured(p.Kind, p.Name) {
			p.gone.Store(true)
			m.setSeries(owner{p.Kind, p.Name})
		}
	}
	for o := range m.series {
		if o.kind == fill && !configured(Channel, o.name) {
			m.setSeries(o)
			delete(m.fills, owner{Channel, o.name})
		}
	}
}

func (m *Monitor) allParts() []*Part {
	m.mu.Lock()
	defer m.mu.Unlock()
	return slices.Clone(m.parts)
}

// Step notes that the daemon has got on with its work. A retry is no step.
func (p *Part) Step() { p.monitor.steps.Add(1) }

// Steps returns how many steps the parts have taken.
func (m *Monitor) Steps() int64 { return m.steps.Load() }

// Totals sums up a daemon's work.
type Totals struct {
	// Read counts the events from all sources or spouts, and ReadBytes their bodies.
	Read, ReadBytes int64
	// BehindBytes is what the sources know of and have not read.
	BehindBytes int64
	// Delivered counts what the sinks have confirmed: an event that goes to two counts twice.
	Delivered             int64
	Dropped, DeadLettered int64
	// Trouble describes one of the lasting problems that the daemon has now, or is empty.
	Trouble string
}

// Plus adds the totals of a later run.
func (t Totals) Plus(later Totals) Totals {
	later.Read += t.Read
	later.ReadBytes += t.ReadBytes
	later.Delivered += t.Delivered
	later.Dropped += t.Dropped
	later.DeadLettered += t.DeadLettered
	return later
}

// Totals returns the totals so far.
func (m *Monitor) Totals() Totals {
	var t Totals
	for _, p := range m.allParts() {
		switch p.Kind {
		case Source, Spout:
			t.Read += p.In.Events.Load()
			t.ReadBytes += p.In.Bytes.Load()
			t.BehindBytes += p.Behind.Load()
		case Sink:
			t.Delivered += p.Out.Events.Load()
		}
		t.Dropped += p.Dropped.Events.Load()
		t.DeadLettered += p.DeadLettered.Events.Load()
	}
	if troubles := m.Troubles(); len(troubles) > 0 {
		t.Trouble = troubles[0]
	}
	return t
}
