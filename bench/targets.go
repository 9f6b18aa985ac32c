package main

import (
	"fmt"
	"math"
	"strings"
)

// steadyRate is the number of lines a second at which the share of a core has a target.
const steadyRate = 10_000

// findings are the results of the scenarios that have targets. Those of one that failed are empty.
type findings struct {
	ship   []result
	shapes []shapeResult
	steady []latencyResult // of Millrace alone
	idle   []idleResult    // of Millrace alone, with one file
	jobs   map[string][]result
}

// A relation is how a figure has to compare with its bound.
type relation string

const (
	atLeast relation = "at least"
	atMost  relation = "at most"
	under   relation = "under"
)

type target struct {
	what   string
	figure float64 // NaN if it was not measured
	relation
	bound float64
}

func (f findings) targets() []target {
	share, resident := math.NaN(), math.NaN()
	if len(f.steady) > 0 {
		share = 100 * f.steady[0].share
	}
	if len(f.idle) > 0 {
		resident = float64(f.idle[0].resident) / mebibyte
	}
	filter, count := f.jobs["filter"], f.jobs["count"]
	return []target{
		{"File to Kafka, times kcat", times(f.ship, "millrace", yardstick), atLeast, 2.5},
		{"File to Kafka, peak MiB", figure(f.ship, "millrace", result.peakMiB), atMost, 40},
		{"Exactly once, times at least once", times(f.ship, "millrace-once", "millrace"), atLeast, 0.9},
		{"Exactly once, peak MiB", figure(f.ship, "millrace-once", result.peakMiB), atMost, 44},
		{"Parsed and sent as JSON, times kcat", times(f.ship, "millrace-json", yardstick), atLeast, 0.5},
		{fmt.Sprintf("%d lines a second, %% of a core", steadyRate), share, under, 2},
		{"Idle with one file, resident MiB", resident, under, 25},
		{"Ten times the input, times the CPU", tenfold(f.shapes, result.cpuSeconds), atMost, 10},
		{"Ten times the input, times the memory", tenfold(f.shapes, result.peakMiB), atMost, 1},
		{"Filter, times Kafka Streams", times(filter, "millrace", streamsName), atLeast, 5},
		{"Filter, times Storm", times(filter, "millrace", stormName), atLeast, 15},
		{"Filter, peak MiB", figure(filter, "millrace", result.peakMiB), atMost, 96},
		{"Count, times Kafka Streams", times(count, "millrace", streamsName), atLeast, 10},
		{"Count, peak MiB", figure(count, "millrace", result.peakMiB), atMost, 96},
	}
}

// verdict judges the figure before it is rounded.
func (t target) verdict() string {
	switch {
	case math.IsNaN(t.figure):
		return "not measured"
	case t.relation == atLeast && t.figure >= t.bound, t.relation == atMost && t.figure <= t.bound, t.relation == under && t.figure < t.bound:
		return "yes"
	}
	return "no"
}

func targetsTable(targets []target) string {
	const row = "| %-37s | %12s | %7s | %-12s |\n"
	var out strings.Builder
	out.WriteString("Times a contender are in lines per CPU-second.\n\n")
	fmt.Fprintf(&out, row, "Measure", "Target", "Figure", "Met")
	out.WriteString("|---------------------------------------|-------------:|--------:|--------------|\n")
	for _, t := range targets {
		fmt.Fprintf(&out, row, t.what, fmt.Sprint(t.relation, " ", t.bound), cell(t.figure), t.verdict())
	}
	return out.String()
}
