package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A result is all the runs of one contender.
type result struct {
	contender
	runs []usage
}

func (r result) median(of func(usage) float64) float64 {
	values := make([]float64, len(r.runs))
	for i, run := range r.runs {
		values[i] = of(run)
	}
	slices.Sort(values)
	return (values[(len(values)-1)/2] + values[len(values)/2]) / 2
}

// rate returns millions of lines per CPU-second.
func (r result) rate() float64 {
	return r.median(func(u usage) float64 { return float64(u.lines) / 1e6 / u.cpu.Seconds() })
}

// pace returns millions of lines per second.
func (r result) pace() float64 {
	return r.median(func(u usage) float64 { return float64(u.lines) / 1e6 / u.wall.Seconds() })
}

func (r result) cpuSeconds() float64 {
	return r.median(func(u usage) float64 { return u.cpu.Seconds() })
}

func (r result) peakMiB() float64 {
	return r.median(func(u usage) float64 { return float64(u.peak) / mebibyte })
}

// figure returns a measure of the named contender, or NaN if it did not run.
func figure(results []result, name string, of func(result) float64) float64 {
	for _, r := range results {
		if r.name == name {
			return of(r)
		}
	}
	return math.NaN()
}

// times returns one contender's lines per CPU-second over another's, or NaN if either did not run.
func times(results []result, name, other string) float64 {
	return figure(results, name, result.rate) / figure(results, other, result.rate)
}

// cell shows a figure, or a dash for NaN.
func cell(value float64) string {
	if math.IsNaN(value) {
		return "-"
	}
	return fmt.Sprintf("%.2f", value)
}

// table lays out the medians as Markdown that also reads well on a terminal.
func table(title string, results []result, yardsticks ...string) string {
	var out strings.Builder
	fmt.Fprintf(&out, "| %-30s | M lines per CPU-second |", title)
	for _, name := range yardsticks {
		fmt.Fprintf(&out, " %13s |", "Times "+name)
	}
	fmt.Fprintf(&out, " M lines per second | Peak MiB |\n|--------------------------------|-----------------------:|%s-------------------:|---------:|\n",
		strings.Repeat("--------------:|", len(yardsticks)))
	for _, r := range results {
		fmt.Fprintf(&out, "| %-30s | %22.2f |", r.label, r.rate())
		for _, name := range yardsticks {
			fmt.Fprintf(&out, " %13s |", cell(times(results, r.name, name)))
		}
		fmt.Fprintf(&out, " %18.2f | %8.0f |\n", r.pace(), r.peakMiB())
	}
	return out.String()
}
