package live

import (
	"fmt"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/dustin/go-humanize"

	"github.com/millrace-io/millrace/internal/status"
)

// tabulate returns the lines that show what a daemon did between two descriptions. Unless width is 0, it leaves out
// columns until the table fits.
func tabulate(before, now *status.Report, width int) []string {
	seconds := now.Time.Sub(before.Time).Seconds()
	if !before.Started.Equal(now.Started) {
		before, seconds = new(status.Report), now.Time.Sub(now.Started).Seconds()
	}
	rows := [][]string{{"COMPONENT", "KIND", "IN/S", "OUT/S", "BYTES/S", "P50", "P99", "WAITING", "DROPPED", "FAILED", "DEAD"}}
	problems := slices.Concat(now.NotReady, now.Troubles)
	if now.Losses > 0 {
		problems = append(problems, fmt.Sprintf("losses of data since the start: %d; the log has them", now.Losses))
	}
	for _, n := range now.Nodes {
		if n.Counts != nil || n.CapacityBytes > 0 {
			rows = append(rows, rowOf(before, now, n, seconds))
		}
		if problems = append(problems, n.Troubles...); n.Counts != nil && n.Counts.Losses > 0 {
			problems = append(problems, fmt.Sprintf("%s %s: losses of data since the start: %d; the log has them", n.Kind, n.Name, n.Counts.Losses))
		}
	}
	state, name := "ready", now.Name
	if len(now.NotReady) > 0 {
		state = "NOT READY"
	}
	if name != now.Host {
		name += " on " + now.Host
	}
	lines := append([]string{fmt.Sprintf("%s %s: %s, up %s", now.Role, name, state, now.Time.Sub(now.Started).Round(time.Second)), ""}, fit(rows, width)...)
	if slices.Sort(problems); len(problems) > 0 {
		lines = append(append(lines, ""), slices.Compact(problems)...)
	}
	for i, line := range lines {
		lines[i] = printable(line)
	}
	return lines
}

const none = "-"

func rowOf(before, now *status.Report, n status.Node, seconds float64) []string {
	was := status.Node{Counts: new(status.Counts)}
	if i := slices.IndexFunc(before.Nodes, func(o status.Node) bool { return o.Kind == n.Kind && o.Name == n.Name && o.Counts != nil }); i >= 0 {
		was = before.Nodes[i]
	}
	in, out, bytes, dropped, failed, dead := none, none, none, none, none, none
	if c := n.Counts; c != nil {
		dropped, failed, dead = humanize.Comma(c.Dropped), humanize.Comma(c.Failed), humanize.Comma(c.DeadLettered)
		if seconds > 0 {
			in, out = rate(float64(c.In-was.Counts.In)/seconds), rate(float64(c.Out-was.Counts.Out)/seconds)
			bytes = humanize.IBytes(uint64(float64(c.OutBytes-was.Counts.OutBytes) / seconds))
		}
	}
	latency, waiting := n.Latency.Since(was.Latency), none
	switch {
	case n.Kind != "channel" && slices.ContainsFunc(now.Inputs, func(in status.Input) bool { return in.Spout == n.Name }):
		earlier, _ := inputsOf(before, n.Name)
		later, lag := inputsOf(now, n.Name)
		latency, waiting = later.Since(earlier), humanize.Comma(lag)
	case n.Kind == "source":
		waiting = humanize.IBytes(uint64(n.BehindBytes))
	case n.CapacityBytes > 0:
		waiting = fmt.Sprintf("%s %d%%", humanize.IBytes(uint64(n.UsedBytes)), 100*n.UsedBytes/n.CapacityBytes)
	}
	return []string{n.Name, n.Kind, in, out, bytes, quantile(latency, 0.5), quantile(latency, 0.99), waiting, dropped, failed, dead}
}

// inputsOf sums up a spout's topics.
func inputsOf(r *status.Report, spout string) (latency *status.Histogram, lag int64) {
	latency = new(status.Histogram)
	for _, in := range r.Inputs {
		if in.Spout == spout {
			latency.Add(in.Latency)
			lag += in.Lag
		}
	}
	return latency, lag
}

func rate(perSecond float64) string {
	if perSecond > 0 && perSecond < 10 {
		return fmt.Sprintf("%.1f", perSecond)
	}
	return humanize.Comma(int64(perSecond + 0.5))
}

func quantile(h *status.Histogram, q float64) string {
	switch millis := h.Quantile(q); {
	case h.Total() == 0:
		return none
	case millis < 1000:
		return fmt.Sprintf("%.0fms", max(millis, 1))
	case millis < 60_000:
		return fmt.Sprintf("%.1fs", millis/1000)
	default:
		return fmt.Sprintf("%.0fmin", millis/60_000)
	}
}

func fit(rows [][]string, width int) []string {
	for _, least := range []string{"BYTES/S", "P50", "DROPPED", "FAILED", "IN/S"} {
		if width == 0 || len(align(rows)[0]) < width {
			break
		}
		column := slices.Index(rows[0], least)
		for i, row := range rows {
			rows[i] = slices.Delete(row, column, column+1)
		}
	}
	return align(rows)
}

// align puts the first two columns to the left, and the figures to the right.
func align(rows [][]string) []string {
	widths := make([]int, len(rows[0]))
	for _, row := range rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	widths[0], widths[1] = -widths[0], -widths[1]
	lines := make([]string, len(rows))
	for r, row := range rows {
		for i, cell := range row {
			lines[r] += fmt.Sprintf("%*s  ", widths[i], cell)
		}
		lines[r] = strings.TrimRight(lines[r], " ")
	}
	return lines
}
