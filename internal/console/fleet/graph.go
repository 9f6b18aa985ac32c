package fleet

import (
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/status"
)

// Rates are status.Counts per second.
type Rates struct {
	In           float64 `json:"in"`
	InBytes      float64 `json:"in_bytes"`
	Out          float64 `json:"out"`
	OutBytes     float64 `json:"out_bytes"`
	Dropped      float64 `json:"dropped"`
	Failed       float64 `json:"failed"`
	DeadLettered float64 `json:"dead_lettered"`
}

// Node is a part of the wiring, in one daemon or summed over several.
type Node struct {
	Kind          string         `json:"kind"`
	Name          string         `json:"name"`
	Notes         []string       `json:"notes"`
	Troubles      []string       `json:"troubles"`
	Counts        *status.Counts `json:"counts,omitempty"`
	Rates         *Rates         `json:"rates,omitempty"`
	BehindBytes   int64          `json:"behind_bytes,omitempty"`
	UsedBytes     int64          `json:"used_bytes,omitempty"`
	CapacityBytes int64          `json:"capacity_bytes,omitempty"`
	Latency       *Latency       `json:"latency,omitempty"`

	events status.Histogram
}

// Input is a spout's reading of one topic.
type Input struct {
	Spout   string   `json:"spout"`
	Topic   string   `json:"topic"`
	Lag     int64    `json:"lag"`
	Latency *Latency `json:"latency,omitempty"`

	events status.Histogram
}

// DeadLetters is what has been set aside.
type DeadLetters struct {
	Place  string          `json:"place"`
	Total  int64           `json:"total"`
	Recent []status.Letter `json:"recent"`
}

// Graph is the wiring with its numbers.
type Graph struct {
	Nodes       []*Node       `json:"nodes"`
	Edges       []status.Edge `json:"edges"`
	Inputs      []*Input      `json:"inputs"`
	DeadLetters DeadLetters   `json:"dead_letters"`
}

// DaemonDetail is all that is known of a daemon.
type DaemonDetail struct {
	Daemon Daemon `json:"daemon"`
	Graph
}

// TopologyDetail is all that is known of a topology.
type TopologyDetail struct {
	Topology Topology `json:"topology"`
	Runners  []Daemon `json:"runners"`
	Graph
}

// Daemon returns nil if none has reported with that ID.
func (f *Fleet) Daemon(id string, now time.Time) *DaemonDetail {
	f.mu.Lock()
	d := f.daemons[id]
	f.mu.Unlock()
	if d == nil {
		return nil
	}
	return &DaemonDetail{d.summary(now), graphOf([]*daemon{d}, now)}
}

// Topology returns nil if no runner has reported with that name.
func (f *Fleet) Topology(name string, now time.Time) *TopologyDetail {
	runners := slices.DeleteFunc(f.all(), func(d *daemon) bool { return d.Role != status.Topology || d.Name != name })
	if len(runners) == 0 {
		return nil
	}
	t := &TopologyDetail{Topology: topologyOf(runners, now), Graph: graphOf(runners, now)}
	for _, d := range runners {
		t.Runners = append(t.Runners, d.summary(now))
	}
	return t
}

// graphOf takes the wiring from the newest daemon, since the others may have yet to get a change.
func graphOf(daemons []*daemon, now time.Time) Graph {
	shown := current(daemons, now)
	newest := shown[0]
	g := Graph{Nodes: []*Node{}, Edges: append([]status.Edge{}, newest.Edges...), Inputs: []*Input{}, DeadLetters: lettersOf(daemons)}
	g.DeadLetters.Place = newest.DeadLetters.Place
	nodes, inputs := map[key]*Node{}, map[key]*Input{}
	for _, n := range newest.Nodes {
		node := &Node{Kind: n.Kind, Name: n.Name, Notes: append([]string{}, n.Notes...), Troubles: []string{}}
		nodes[key{n.Kind, n.Name}], g.Nodes = node, append(g.Nodes, node)
	}
	for _, d := range shown {
		live := d.live(now)
		for i, n := range d.Nodes {
			if node := nodes[key{n.Kind, n.Name}]; node != nil && live {
				node.add(n, d.rates[i], d.nodeLatency[i])
			} else if node != nil {
				node.add(n, Rates{}, nil)
			}
		}
		for i, in := range d.Inputs {
			input := inputs[key{in.Spout, in.Topic}]
			if input == nil {
				input = &Input{Spout: in.Spout, Topic: in.Topic}
				inputs[key{in.Spout, in.Topic}], g.Inputs = input, append(g.Inputs, input)
			}
			if input.Lag = sum(input.Lag, in.Lag); live {
				input.events.Add(d.inputLatency[i])
				input.Latency = latencyOf(&input.events)
			}
		}
	}
	return g
}

func (n *Node) add(from status.Node, rates Rates, events *status.Histogram) {
	n.Troubles = appendNew(n.Troubles, from.Troubles)
	n.BehindBytes, n.UsedBytes, n.CapacityBytes = sum(n.BehindBytes, from.BehindBytes), sum(n.UsedBytes, from.UsedBytes), sum(n.CapacityBytes, from.CapacityBytes)
	n.events.Add(events)
	if n.Latency = latencyOf(&n.events); from.Counts == nil {
		return
	}
	if n.Counts == nil {
		n.Counts, n.Rates = new(status.Counts), new(Rates)
	}
	c, more, r := n.Counts, from.Counts, n.Rates
	*c = status.Counts{
		In: sum(c.In, more.In), InBytes: sum(c.InBytes, more.InBytes), Out: sum(c.Out, more.Out), OutBytes: sum(c.OutBytes, more.OutBytes),
		Dropped: sum(c.Dropped, more.Dropped), Failed: sum(c.Failed, more.Failed), DeadLettered: sum(c.DeadLettered, more.DeadLettered),
		Losses: sum(c.Losses, more.Losses),
	}
	*r = Rates{
		In: r.In + rates.In, InBytes: r.InBytes + rates.InBytes, Out: r.Out + rates.Out, OutBytes: r.OutBytes + rates.OutBytes,
		Dropped: r.Dropped + rates.Dropped, Failed: r.Failed + rates.Failed, DeadLettered: r.DeadLettered + rates.DeadLettered,
	}
}

func lettersOf(daemons []*daemon) DeadLetters {
	all := DeadLetters{Recent: []status.Letter{}}
	for _, d := range daemons {
		all.Total, all.Recent = sum(all.Total, d.DeadLetters.Total), append(all.Recent, d.DeadLetters.Recent...)
	}
	slices.SortStableFunc(all.Recent, func(a, b status.Letter) int { return a.Time.Compare(b.Time) })
	all.Recent = last(all.Recent, maxLetters)
	return all
}
