package main

import (
	"strings"
	"testing"
	"time"
)

func TestTableShowsMediansAndTheRatioToKcat(t *testing.T) {
	run := func(cpu, wall time.Duration, peak int64) usage {
		return usage{cpu: cpu * time.Second, wall: wall * time.Second, peak: peak * mebibyte, lines: 6_000_000}
	}
	fast := result{contender{name: "fast", label: "fast"}, []usage{run(60, 1, 30), run(1, 4, 900), run(2, 9, 20)}}
	kcat := result{contender{name: yardstick, label: "kcat"}, []usage{run(4, 6, 40), run(12, 3, 50)}}

	for want, results := range map[string][]result{
		"| fast | 3.00 | 3.00 | 1.50 | 30 | | kcat | 1.00 | 1.00 | 1.50 | 45 |": {fast, kcat},
		"| fast | 3.00 | - | 1.50 | 30 |":                                       {fast},
	} {
		wantRows(t, table("", results, yardstick), want)
	}
}

func wantRows(t *testing.T, table, rows string) {
	t.Helper()
	if !strings.HasSuffix(strings.Join(strings.Fields(table), " "), rows) {
		t.Errorf("got\n%swant the rows %s", table, rows)
	}
}

func TestIdleTableComparesEachContenderWithItsFirstRow(t *testing.T) {
	wantRows(t, idleTable([]idleResult{
		{label: "a", layout: layout{10, 2}, share: 0.002, resident: 20 * mebibyte, anonymous: 8 * mebibyte, peak: 21 * mebibyte},
		{label: "a", layout: layout{100, 2}, share: 0.01, resident: 50 * mebibyte, peak: 70 * mebibyte},
		{label: "b", layout: layout{10, 2}, share: 0.5, failed: true},
		{label: "b", layout: layout{100, 2}, share: 0.5, resident: mebibyte, peak: mebibyte},
	}), "| a | 10 | 2 | 0.20 | 1.0 | 20 | 1.0 | 8 | 21 | | a | 100 | 2 | 1.00 | 5.0 | 50 | 2.5 | 0 | 70 | "+
		"| b | 10 | 2 | failed | - | - | - | - | - | | b | 100 | 2 | 50.00 | - | 1 | - | 0 | 1 |")
}

func TestSocketsTableComparesEachLoadWithRsyslog(t *testing.T) {
	ran := func(name string, cpu time.Duration) result {
		return result{contender{name: name, label: name}, []usage{{cpu: cpu * time.Second, wall: time.Second, peak: 30 * mebibyte}}}
	}
	wantRows(t, socketsTable([]socketsResult{
		{load{connections: 4}, []result{ran("a", 1), ran("rsyslog", 4)}},
		{load{syslog: true, connections: 9}, []result{ran("a", 2), {contender: contender{name: "rsyslog", label: "rsyslog"}}}},
	}, 2_000_000), "| a | lines | 4 | 2.00 | 4.0 | 2.00 | 30 | | rsyslog | lines | 4 | 0.50 | 1.0 | 2.00 | 30 | "+
		"| a | syslog | 9 | 1.00 | - | 2.00 | 30 | | rsyslog | syslog | 9 | failed | - | - | - |")
}

func TestLatencyTableShowsPercentiles(t *testing.T) {
	var delays []time.Duration
	for ms := 200; ms > 0; ms-- {
		delays = append(delays, time.Duration(ms)*time.Millisecond)
	}
	wantRows(t, latencyTable([]latencyResult{{label: "a", delays: delays, share: 0.05}, {label: "b", failed: true}}),
		"| a | 200 | 100.0 | 198.0 | 200.0 | 5.0 | | b | failed | - | - | - | - |")
}
