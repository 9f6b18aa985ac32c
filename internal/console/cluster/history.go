package cluster

import (
	"maps"
	"slices"
	"time"
	"unique"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
)

const (
	remembered = time.Hour
	// Past maxSpans or maxAmounts, older spans are joined, so that the history gets coarser and not shorter.
	maxSpans   = 360
	maxAmounts = 1_000_000
	// recentSpans make a current rate.
	recentSpans = 3
)

// A flow is the writing to a topic or, with a group, the reading of it. It is interned, as every span repeats it.
type flow = unique.Handle[flowName]

type flowName struct{ group, topic string }

func flowOf(group, topic string) flow { return unique.Make(flowName{group, topic}) }

// amount is how far a flow has moved in a span, and its lag at the end.
type amount struct{ offsets, lag int64 }

// span is what happened between two measurements. An idle flow takes no room in it.
type span struct {
	end    time.Time
	length time.Duration
	flows  map[flow]amount
	// produced and consumed are the whole cluster's.
	produced int64
	consumed amount
}

func (s *span) rate(offsets int64) float64 {
	if s.length <= 0 {
		return 0
	}
	return float64(offsets) / s.length.Seconds()
}

// between compares partition by partition, so that one which is new, silent or made anew causes no leap.
func between(before, after *offsets.Sample, start, end time.Time) *span {
	s := &span{end: end, length: end.Sub(start), flows: map[flow]amount{}}
	add := func(group, topic string, offsets, lag int64) {
		f := flowOf(group, topic)
		s.flows[f] = amount{s.flows[f].offsets + offsets, s.flows[f].lag + lag}
	}
	for p, now := range after.Ranges {
		if then, ok := before.Ranges[p]; ok && now.End > then.End {
			if add("", p.Topic, now.End-then.End, 0); !internal(p.Topic) {
				s.produced += now.End - then.End
			}
		}
	}
	type place struct {
		group string
		kafka.Partition
	}
	former := map[place]*offsets.Partition{}
	for _, g := range before.Groups {
		for i, p := range g.Partitions {
			former[place{g.Name, kafka.Partition{Topic: p.Topic, ID: p.ID}}] = &g.Partitions[i]
		}
	}
	for _, g := range after.Groups {
		for _, p := range g.Partitions {
			var read int64
			// Next alone would not do: retention moves it for a group that reads nothing.
			if then := former[place{g.Name, kafka.Partition{Topic: p.Topic, ID: p.ID}}]; then != nil && p.Committed != then.Committed {
				read = max(min(p.Committed, p.Next)-then.Next, 0)
			}
			if g.Name != "" && (read > 0 || p.Lag > 0) {
				add(g.Name, p.Topic, read, p.Lag)
				s.consumed = amount{s.consumed.offsets + read, s.consumed.lag + p.Lag}
			}
		}
	}
	return s
}

func join(earlier, later *span) *span {
	s := &span{
		end: later.end, length: earlier.length + later.length, flows: maps.Clone(later.flows), produced: earlier.produced + later.produced,
		consumed: amount{earlier.consumed.offsets + later.consumed.offsets, later.consumed.lag},
	}
	for f, a := range earlier.flows {
		if a.offsets > 0 {
			s.flows[f] = amount{a.offsets + later.flows[f].offsets, later.flows[f].lag}
		}
	}
	return s
}

// history is spans, oldest first. Neither they nor the list are ever changed.
type history struct {
	interval time.Duration
	spans    []*span
}

func (h history) with(latest *span) history {
	h.spans = slices.DeleteFunc(append(slices.Clone(h.spans), latest), func(s *span) bool { return latest.end.Sub(s.end) > remembered })
	for len(h.spans) > recentSpans+1 && (len(h.spans) > maxSpans || h.amounts() > maxAmounts) {
		i := h.shortestPair()
		h.spans = slices.Replace(h.spans, i, i+2, join(h.spans[i], h.spans[i+1]))
	}
	return h
}

func (h history) amounts() (n int) {
	for _, s := range h.spans {
		n += len(s.flows)
	}
	return n
}

// shortestPair returns the index of the oldest two neighbours that cover the least time.
func (h history) shortestPair() (best int) {
	covers := func(i int) time.Duration {
		return (h.spans[i+1].end.Sub(h.spans[i].end) + h.spans[i].length).Round(h.interval)
	}
	for i := range len(h.spans) - recentSpans - 1 {
		if covers(i) < covers(best) {
			best = i
		}
	}
	return best
}

// recent returns the last few spans as one.
func (h history) recent() *span {
	all := &span{}
	for _, s := range h.spans[max(len(h.spans)-recentSpans, 0):] {
		all = join(all, s)
	}
	return all
}
