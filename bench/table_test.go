package main

import (
	"strings"
	"testing"
	"time"
)

func TestTableShowsMediansAndTheRatioToKcat(t *testing.T) {
	run := func(cpu, wall time.Duration, peak int64) usage {
		return usage{cpu: cpu * time.Second, wall: wall * time.Second, peak: peak * mebibyte}
	}
	fast := result{contender{name: "fast", label: "fast"}, []usage{run(60, 1, 30), run(1, 4, 900), run(2, 9, 20)}}
	kcat := result{contender{name: baseline, label: "kcat"}, []usage{run(4, 6, 40), run(12, 3, 50)}}

	for want, results := range map[string][]result{
		"| fast | 3.00 | 3.00 | 1.50 | 30 | | kcat | 1.00 | 1.00 | 1.50 | 45 |": {fast, kcat},
		"| fast | 3.00 | - | 1.50 | 30 |":                                       {fast},
	} {
		got := table(results, 6_000_000)
		if !strings.HasSuffix(strings.Join(strings.Fields(got), " "), want) {
			t.Errorf("got\n%swant the rows %s", got, want)
		}
	}
}
