package monitor

import (
	"bytes"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/status"
)

// These keep a report small.
const (
	recentLetters = 10
	maxTroubles   = 5 // of one part, and of the reasons for not being ready
	maxText       = 400
)

// SetOutline gives the monitor what a description has besides the figures: who the daemon is, and its wiring.
// watched says that there is an admin port or a report, so that latency is worth measuring.
func (m *Monitor) SetOutline(outline status.Report, watched bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.outline = outline
	m.watched.Store(watched)
}

// Report describes the daemon, with the latest dead letters, and the greatest latencies since the last call.
func (m *Monitor) Report() status.Report { return m.describe(true) }

func (m *Monitor) describe(report bool) status.Report {
	m.mu.Lock()
	r, parts, fills := m.outline, slices.Clone(m.parts), maps.Clone(m.fills)
	if report {
		r.DeadLetters.Recent = slices.Clone(m.letters)
	}
	m.mu.Unlock()
	r.Time, r.NotReady, r.Nodes = time.Now().UTC(), brief(m.notReady()), slices.Clone(r.Nodes)

	nodes := make(map[owner]*status.Node, len(r.Nodes))
	for i := range r.Nodes {
		n := &r.Nodes[i]
		o := owner{Kind(n.Kind), n.Name}
		if nodes[o] = n; fills[o].used != nil {
			n.UsedBytes, n.CapacityBytes = fills[o].used(), fills[o].capacity
		}
	}
	for _, p := range parts {
		r.DeadLetters.Total += p.DeadLettered.Events.Load()
		if n := nodes[owner{p.Kind, p.Name}]; n != nil {
			p.describe(n, report)
			r.Inputs = append(r.Inputs, p.describeInputs(report)...)
		} else if !p.gone.Load() {
			r.Troubles, r.Losses = append(r.Troubles, p.describeTroubles()...), r.Losses+p.losses.Load()
		}
	}
	r.Troubles = brief(r.Troubles)
	return r
}

func (p *Part) describe(n *status.Node, report bool) {
	n.Troubles, n.BehindBytes = brief(p.describeTroubles()), p.Behind.Load()
	counts := status.Counts{
		In: p.In.Events.Load(), InBytes: p.In.Bytes.Load(), Out: p.Out.Events.Load(), OutBytes: p.Out.Bytes.Load(),
		Dropped: p.Dropped.Events.Load(), Failed: p.Failed.Load(), DeadLettered: p.DeadLettered.Events.Load(), Losses: p.losses.Load(),
	}
	if p.Kind != Channel || counts != (status.Counts{}) { // only an optional memory channel counts
		n.Counts = &counts
	}
	if p.Kind == Sink {
		n.Latency = p.Latency.histogram(report)
	}
}

func (p *Part) describeInputs(report bool) (inputs []status.Input) {
	if p.Kind == Bolt {
		return nil
	}
	p.mu.Lock()
	all := maps.Clone(p.inputs)
	p.mu.Unlock()
	for _, topic := range slices.Sorted(maps.Keys(all)) {
		in := status.Input{Spout: p.Name, Topic: topic, Lag: all[topic].lag()}
		if p.Kind == Spout {
			in.Latency = all[topic].histogram(report)
		}
		inputs = append(inputs, in)
	}
	return inputs
}

// SetAside notes events that have become dead letters.
func (p *Part) SetAside(b *event.Batch, failures []event.Failure) {
	m, now := p.monitor, time.Now().UTC()
	if !m.watched.Load() {
		return
	}
	var letters []status.Letter
	for _, f := range failures[max(len(failures)-recentLetters, 0):] {
		origin := b.At(f.Index).Origin()
		letters = append(letters, status.Letter{
			Time: now, Component: p.Name, Reason: Discreet(b, f), Log: clip(origin.Log), Start: origin.Start, End: origin.End,
		})
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.letters = append(m.letters, letters...)
	m.letters = slices.Delete(m.letters, 0, max(len(m.letters)-recentLetters, 0))
}

// Discreet returns why an event has failed, for where others may read it. It ends where it would quote
// the body, which no mask may have seen yet.
func Discreet(b *event.Batch, f event.Failure) string {
	const quote = 8 // bytes that are the same
	reason, body := []byte(clip(f.Err.Error())), b.At(f.Index).Body()
	for i := 0; i+quote <= len(reason); i++ {
		if bytes.Contains(body, reason[i:i+quote]) {
			return strings.ToValidUTF8(string(reason[:i]), "") + "…"
		}
	}
	return string(reason)
}

func brief(lines []string) []string {
	lines = lines[:min(len(lines), maxTroubles)]
	for i, line := range lines {
		lines[i] = clip(line)
	}
	return lines
}

func clip(text string) string {
	if len(text) > maxText {
		return strings.ToValidUTF8(text[:maxText], "") + "…"
	}
	return text
}
