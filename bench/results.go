package main

import (
	"fmt"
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

// table lays out the medians as Markdown that also reads well on a terminal.
func table(title string, results []result, lines int64, yardstick string) string {
	perCPUSecond := func(u usage) float64 { return float64(lines) / 1e6 / u.cpu.Seconds() }
	perSecond := func(u usage) float64 { return float64(lines) / 1e6 / u.wall.Seconds() }
	peak := func(u usage) float64 { return float64(u.peak) / mebibyte }
	base := slices.IndexFunc(results, func(r result) bool { return r.name == yardstick })

	var out strings.Builder
	fmt.Fprintf(&out, "| %-30s | M lines per CPU-second | %13s | M lines per second | Peak MiB |\n", title, "Times "+yardstick)
	out.WriteString("|--------------------------------|-----------------------:|--------------:|-------------------:|---------:|\n")
	for _, r := range results {
		ratio := "-"
		if base >= 0 {
			ratio = fmt.Sprintf("%.2f", r.median(perCPUSecond)/results[base].median(perCPUSecond))
		}
		fmt.Fprintf(&out, "| %-30s | %22.2f | %13s | %18.2f | %8.0f |\n",
			r.label, r.median(perCPUSecond), ratio, r.median(perSecond), r.median(peak))
	}
	return out.String()
}
