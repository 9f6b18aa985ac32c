package fleet

import (
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/status"
)

// The limits of one report.
const (
	maxReportBytes = 512 << 10
	maxNameBytes   = 512
	maxNodes       = 1000
	maxEdges       = 4000
	maxInputs      = 1000
	maxLetters     = 100
	// maxNumber is the greatest that JavaScript keeps exact.
	maxNumber = 1 << 53
	// maxBucket leaves room to add up the histograms of all daemons.
	maxBucket = 1 << 48
)

var errNumber = errors.New("it has a number that is negative or too large")

// decode reads a report, which anyone who may write to the topic can have made.
func decode(text []byte) (*status.Report, error) {
	if len(text) > maxReportBytes {
		return nil, fmt.Errorf("it is larger than %d KiB", maxReportBytes>>10)
	}
	r := new(status.Report)
	err := json.Unmarshal(text, r)
	switch {
	case r.Version > status.Version:
		return nil, fmt.Errorf("its format is version %d: upgrade the console", r.Version)
	case err != nil:
		return nil, fmt.Errorf("it is not a report: %.200s", err.Error()) // it may quote the report
	case r.Version < 1 || r.ID == "" || r.Name == "" || r.Role != status.Agent && r.Role != status.Topology:
		return nil, errors.New("it is not a report: it lacks a version, an id, a name or a role")
	case max(len(r.ID), len(r.Name), len(r.Host), len(r.Build)) > maxNameBytes:
		return nil, fmt.Errorf("its id, name, host or build is longer than %d bytes", maxNameBytes)
	case len(r.Nodes) > maxNodes || len(r.Edges) > maxEdges || len(r.Inputs) > maxInputs:
		return nil, fmt.Errorf("it has more than %d nodes, %d edges or %d inputs", maxNodes, maxEdges, maxInputs)
	case !normalize(&r.Started) || !normalize(&r.Time):
		return nil, errors.New("it has a time outside the years 1 to 9999")
	case !inRange(r.DeadLetters.Total, r.Losses) || r.IntervalSeconds < 0:
		return nil, errNumber
	}
	r.DeadLetters.Recent = slices.Clone(last(r.DeadLetters.Recent, maxLetters))
	for i := range r.DeadLetters.Recent {
		if letter := &r.DeadLetters.Recent[i]; !normalize(&letter.Time) {
			letter.Time = r.Time
		}
	}
	return r, checkGraph(r)
}

func checkGraph(r *status.Report) error {
	seen := map[key]bool{}
	for _, n := range r.Nodes {
		if seen[key{n.Kind, n.Name}] {
			return fmt.Errorf("it has the %.20q node %.50q twice", n.Kind, n.Name)
		}
		seen[key{n.Kind, n.Name}] = true
		c := n.Counts
		if !inRange(n.BehindBytes, n.UsedBytes, n.CapacityBytes) || !sound(n.Latency) ||
			c != nil && !inRange(c.In, c.InBytes, c.Out, c.OutBytes, c.Dropped, c.Failed, c.DeadLettered, c.Losses) {
			return errNumber
		}
	}
	for _, e := range r.Edges {
		if min(e.From, e.To) < 0 || max(e.From, e.To) >= len(r.Nodes) {
			return fmt.Errorf("it has an edge from node %d to node %d, but %d nodes", e.From, e.To, len(r.Nodes))
		}
	}
	for _, in := range r.Inputs {
		if !inRange(in.Lag) || !sound(in.Latency) {
			return errNumber
		}
	}
	return nil
}

// normalize makes a time UTC, and reports whether JSON can hold it.
func normalize(t *time.Time) bool {
	*t = t.UTC()
	return t.Year() >= 1 && t.Year() <= 9999
}

func inRange(numbers ...int64) bool {
	return !slices.ContainsFunc(numbers, func(n int64) bool { return n < 0 || n > maxNumber })
}

func sound(h *status.Histogram) bool {
	return h == nil || len(h.Counts) <= len(status.Bounds)+1 && h.MaxMillis >= 0 && h.MaxMillis <= maxNumber &&
		!slices.ContainsFunc(h.Counts, func(n int64) bool { return n < 0 || n > maxBucket })
}

func last[T any](list []T, n int) []T { return list[max(len(list)-n, 0):] }
