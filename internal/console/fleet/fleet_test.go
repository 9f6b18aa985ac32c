package fleet

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/internal/status"
)

var noon = time.Date(2026, 3, 1, 12, 0, 0, 0, time.UTC)

func at(seconds int) time.Time { return noon.Add(time.Duration(seconds) * time.Second) }

func runner(id string, started, now time.Time, events int64) status.Report {
	return status.Report{
		Version: 1, ID: id, Role: status.Topology, Name: "stats", Started: started, Time: now, IntervalSeconds: 10,
		Nodes:  []status.Node{{Kind: "topic", Name: "logs"}, {Kind: "spout", Name: "in", Counts: &status.Counts{In: events, Out: events}}},
		Edges:  []status.Edge{{From: 0, To: 1}},
		Inputs: []status.Input{{Spout: "in", Topic: "logs", Latency: &status.Histogram{Counts: []int64{events}}}},
	}
}

func encode(r status.Report) []byte {
	text, _ := json.Marshal(r) // a report always can be
	return text
}

// hear gives the fleet a report as it arrives.
func (f *Fleet) hear(r status.Report, now time.Time) { f.take(encode(r), now.Add(-time.Second), now) }

func newFleet() *Fleet { return New("reports", 5*time.Second) }

func TestRatesSurviveRestartsLostReportsAndWrongClocks(t *testing.T) {
	for _, skew := range []time.Duration{0, 3 * time.Hour, -3 * time.Hour} {
		f := newFleet()
		for _, step := range []struct {
			what         string
			started, now int
			events       int64
			rate         float64
		}{
			{"the first of an old daemon", -5000, 0, 1e6, 0},
			{"the second", -5000, 10, 1e6 + 100, 10},
			{"after a lost one", -5000, 30, 1e6 + 500, 20},
			{"after a restart", 35, 40, 150, 30},
			{"counts that went back", 35, 50, 50, 0},
			{"a repeat", 35, 50, 50, 0},
		} {
			f.hear(runner("a", at(step.started).Add(skew), at(step.now).Add(skew), step.events), at(step.now))
			if d := f.Daemon("a", at(step.now)).Daemon; d.In != step.rate || d.State != Running {
				t.Errorf("skew %v, %s: %s at %g a second, not %g", skew, step.what, d.State, d.In, step.rate)
			}
		}
		var counts []int64
		for _, p := range f.TopologyLatency("stats") {
			if counts = append(counts, p.Count); p.Time.Before(noon) || p.Time.After(at(50)) {
				t.Errorf("skew %v: a point at %v", skew, p.Time)
			}
		}
		if fmt.Sprint(counts) != "[100 400 150]" {
			t.Errorf("skew %v: the chart has %v events", skew, counts)
		}
		if d := f.Daemon("a", at(90)).Daemon; d.State != Silent {
			t.Errorf("skew %v: after four intervals it is %s", skew, d.State)
		}
		if f.forget(at(3700)); len(f.daemons)+len(f.latencies.series)+f.bytes != 0 {
			t.Errorf("skew %v: something is left after an hour", skew)
		}
	}
}

func TestATopologyIsAsItsLiveRunnersAre(t *testing.T) {
	f := newFleet()
	check := func(now int, wanted string) {
		t.Helper()
		got := f.Topology("stats", at(now)).Topology
		if text := fmt.Sprintf("%s %d %g %v %d", got.State, got.Runners, got.In, got.Problems, got.Losses); text != wanted {
			t.Errorf("after %d s it is %s, not %s", now, text, wanted)
		}
	}
	f.hear(runner("killed", at(0), at(10), 100), at(10))
	check(10, "running 1 10 [] 0")
	check(60, "silent 0 0 [] 0")
	f.hear(runner("a", at(60), at(70), 200), at(70))
	check(70, "running 1 20 [] 0")
	b := runner("b", at(60), at(70), 300)
	b.Troubles, b.Losses = []string{"no coordinator"}, 2
	f.hear(b, at(71))
	check(71, "trouble 2 50 [no coordinator] 2")
	b.Stopped, b.Time = true, at(75)
	f.hear(b, at(75))
	check(75, "running 1 20 [] 2")
	check(200, "stopped 0 0 [] 2")
}

func TestLeavesOutAFaultyReportAndSaysWhy(t *testing.T) {
	for cause, spoil := range map[string]func(*status.Report){
		"upgrade the console": func(r *status.Report) { r.Version = 2 },
		"lacks":               func(r *status.Report) { r.Role = "other" },
		"512 KiB":             func(r *status.Report) { r.NotReady = []string{strings.Repeat("x", maxReportBytes)} },
		"512 bytes":           func(r *status.Report) { r.Host = strings.Repeat("x", maxNameBytes+1) },
		"1000 nodes":          func(r *status.Report) { r.Nodes = make([]status.Node, maxNodes+1) },
		"4000 edges":          func(r *status.Report) { r.Edges = make([]status.Edge, maxEdges+1) },
		"twice":               func(r *status.Report) { r.Nodes[0] = r.Nodes[1] },
		"to node 2":           func(r *status.Report) { r.Edges[0].To = 2 },
		"from node -1":        func(r *status.Report) { r.Edges[0].From = -1 },
		"negative":            func(r *status.Report) { r.Nodes[1].Counts.Failed = -1 },
		"too large":           func(r *status.Report) { r.Inputs[0].Latency.Counts = make([]int64, 50) },
		"years":               func(r *status.Report) { r.Time = time.Date(9999, 12, 31, 23, 0, 0, 0, time.FixedZone("", -7200)) },
	} {
		f, r := newFleet(), runner("a", noon, noon, 1)
		spoil(&r)
		f.hear(r, noon)
		if s := f.Summary(noon); len(s.Daemons) != 0 || !strings.Contains(fmt.Sprint(s.Warnings), cause) {
			t.Errorf("%s: %d daemons, and the warnings %v", cause, len(s.Daemons), s.Warnings)
		}
	}
}

func TestAFullFleetForgetsOnlyDaemonsThatHaveEnded(t *testing.T) {
	f := newFleet()
	for i := range maxDaemons + 1 {
		f.hear(runner(fmt.Sprint(i), noon, noon, 0), noon)
	}
	if f.Daemon(fmt.Sprint(maxDaemons), noon) != nil || !strings.Contains(fmt.Sprint(f.Warnings()), "at most 5000 daemons") {
		t.Errorf("one too many was taken, with the warnings %v", f.Warnings())
	}
	f.hear(runner("0", noon, at(60), 0), at(60))
	f.hear(runner("new", noon, at(60), 0), at(60))
	if len(f.daemons) != maxDaemons || f.daemons["0"] == nil || f.daemons["new"] == nil {
		t.Errorf("%d daemons, with %v and %v", len(f.daemons), f.daemons["0"], f.daemons["new"])
	}
}

func FuzzReports(f *testing.F) {
	agent := runner("a", noon, at(20), 7)
	agent.Role, agent.Nodes[1].Kind, agent.Nodes[1].Latency = status.Agent, "sink", &status.Histogram{Counts: []int64{1, 2}, MaxMillis: 2}
	agent.Edges, agent.DeadLetters.Recent = []status.Edge{{From: 1}}, []status.Letter{{Time: noon}}
	f.Add(encode(runner("a", noon, at(10), 5)), encode(agent))
	f.Fuzz(func(t *testing.T, first, second []byte) {
		fleet, now := newFleet(), at(20)
		fleet.take(first, time.Time{}, now)
		fleet.take(second, at(10), now)
		s := fleet.Summary(now)
		answers := []any{s, fleet.TopicLatency("logs"), fleet.SinkLatency("logs")}
		for _, d := range s.Daemons {
			if d.In < 0 || d.Out < 0 || d.BehindBytes < 0 {
				t.Errorf("a number is negative in %+v", d)
			}
			answers = append(answers, fleet.Daemon(d.ID, now), fleet.Topology(d.Name, now), fleet.TopologyLatency(d.Name))
		}
		if _, err := json.Marshal(answers); err != nil {
			t.Error(err)
		}
	})
}
