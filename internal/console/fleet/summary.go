package fleet

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/diagram"
	"github.com/millrace-io/millrace/internal/status"
)

// The states of a daemon or a topology.
const (
	Running = "running"
	Trouble = "trouble"
	Stopped = "stopped"
	Silent  = "silent"
)

// maxProblems is how many a summary or a node lists.
const maxProblems = 10

// Health is what the summaries of daemons and topologies share. Like all fields here, openapi.json explains them.
type Health struct {
	Name        string   `json:"name"`
	State       string   `json:"state"`
	Problems    []string `json:"problems"`
	In          float64  `json:"in_per_second"`
	Out         float64  `json:"out_per_second"`
	Failed      float64  `json:"failed_per_second"`
	DeadLetters int64    `json:"dead_letters"`
	Losses      int64    `json:"losses"`
}

// Daemon sums up an agent or a runner.
type Daemon struct {
	ID   string `json:"id"`
	Role string `json:"role"`
	Health
	Host        string    `json:"host"`
	Build       string    `json:"build"`
	Started     time.Time `json:"started"`
	LastSeen    time.Time `json:"last_seen"`
	BehindBytes int64     `json:"behind_bytes"`
}

// Topology sums up the runners of one name.
type Topology struct {
	Health
	Group   string   `json:"group"`
	Runners int      `json:"runners"`
	Lag     int64    `json:"lag"`
	Latency *Latency `json:"latency,omitempty"`
}

// Summary is the whole fleet.
type Summary struct {
	Topic      string     `json:"topic"`
	Exists     bool       `json:"topic_exists"`
	Warnings   []string   `json:"warnings"`
	Daemons    []Daemon   `json:"daemons"`
	Topologies []Topology `json:"topologies"`
}

// Summary returns the fleet as it stands at a time.
func (f *Fleet) Summary(now time.Time) Summary {
	s := Summary{Topic: f.topic, Warnings: f.Warnings(), Daemons: []Daemon{}, Topologies: []Topology{}}
	f.mu.Lock()
	s.Exists = f.exists
	f.mu.Unlock()
	runners := map[string][]*daemon{}
	for _, d := range f.all() {
		if s.Daemons = append(s.Daemons, d.summary(now)); d.Role == status.Topology {
			runners[d.Name] = append(runners[d.Name], d)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(runners)) {
		s.Topologies = append(s.Topologies, topologyOf(runners[name], now))
	}
	return s
}

func (f *Fleet) all() []*daemon {
	f.mu.Lock()
	daemons := slices.Collect(maps.Values(f.daemons))
	f.mu.Unlock()
	slices.SortFunc(daemons, func(a, b *daemon) int {
		return cmp.Or(cmp.Compare(a.Role, b.Role), cmp.Compare(a.Name, b.Name), cmp.Compare(a.ID, b.ID))
	})
	return daemons
}

// live allows for the console's own pause between two reads, which a short interval would not cover.
func (d *daemon) live(now time.Time) bool {
	return !d.Stopped && now.Sub(d.seen) <= missedReports*d.interval()+5*time.Second
}

func (d *daemon) losses() int64 {
	losses := d.Losses
	for _, n := range d.Nodes {
		if n.Counts != nil {
			losses = sum(losses, n.Counts.Losses)
		}
	}
	return losses
}

func (d *daemon) summary(now time.Time) Daemon {
	s := Daemon{ID: d.ID, Role: d.Role, Host: d.Host, Build: d.Build, Started: d.Started, LastSeen: d.seen}
	s.Health = Health{Name: d.Name, State: Running, Problems: []string{}, DeadLetters: d.DeadLetters.Total, Losses: d.losses()}
	if d.Stopped {
		s.State = Stopped
		return s
	}
	live := d.live(now)
	s.Problems = appendNew(appendNew(s.Problems, d.NotReady), d.Troubles)
	for i, n := range d.Nodes {
		if s.Problems, s.BehindBytes = appendNew(s.Problems, n.Troubles), sum(s.BehindBytes, n.BehindBytes); !live {
			continue
		}
		switch s.Failed += d.rates[i].Failed; diagram.Kind(n.Kind) {
		case diagram.Source, diagram.Spout:
			s.In += d.rates[i].Out
		case diagram.Sink:
			s.Out += d.rates[i].Out
		}
	}
	if !live {
		s.State = Silent
	} else if len(s.Problems) > 0 {
		s.State = Trouble
	}
	return s
}

// current returns the runners that speak for a topology, the newest first. One that has died is replaced under
// another ID, so it counts only if none is left.
func current(runners []*daemon, now time.Time) []*daemon {
	live := slices.DeleteFunc(slices.Clone(runners), func(d *daemon) bool { return !d.live(now) })
	if len(live) == 0 {
		return []*daemon{slices.MaxFunc(runners, func(a, b *daemon) int { return a.seen.Compare(b.seen) })}
	}
	slices.SortStableFunc(live, func(a, b *daemon) int { return b.Started.Compare(a.Started) })
	return live
}

func topologyOf(runners []*daemon, now time.Time) Topology {
	t := Topology{Health: Health{Name: runners[0].Name, Problems: []string{}}, Group: runners[0].Name}
	for _, d := range runners {
		t.DeadLetters, t.Losses = sum(t.DeadLetters, d.DeadLetters.Total), sum(t.Losses, d.losses())
	}
	var events status.Histogram
	for _, d := range current(runners, now) {
		s := d.summary(now)
		if t.State != Trouble {
			t.State = s.State
		}
		if t.Problems = appendNew(t.Problems, s.Problems); !d.live(now) {
			continue
		}
		t.Runners, t.In, t.Out, t.Failed = t.Runners+1, t.In+s.In, t.Out+s.Out, t.Failed+s.Failed
		for i, in := range d.Inputs {
			t.Lag = sum(t.Lag, in.Lag)
			events.Add(d.inputLatency[i])
		}
	}
	t.Latency = latencyOf(&events)
	return t
}

func appendNew(problems, more []string) []string {
	for _, problem := range more {
		if len(problems) < maxProblems && !slices.Contains(problems, problem) {
			problems = append(problems, problem)
		}
	}
	return problems
}

// sum adds two numbers of reports, and cannot overflow.
func sum(a, b int64) int64 { return min(a+b, maxNumber) }
