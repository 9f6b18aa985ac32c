package config

import (
	"slices"
	"strings"
)

// sortBolts puts each bolt after those that feed it, and otherwise keeps the file's order. It reports
// the cycles that make this impossible.
func (t *topologyLoader) sortBolts() {
	unsorted := map[string]Bolt{}
	for _, bolt := range t.Bolts {
		unsorted[bolt.Name] = bolt
	}
	for _, spout := range t.Spouts {
		delete(unsorted, spout.Name) // a bolt of that name has been reported, and only seems to feed itself
	}
	var sorted []Bolt
	var trail []string // each is fed by the next
	var visit func(name string)
	visit = func(name string) {
		bolt, waiting := unsorted[name]
		if !waiting {
			return
		}
		if start := slices.Index(trail, name); start >= 0 {
			cycle := append(slices.Clone(trail[start:]), name)
			slices.Reverse(cycle)
			t.Report(t.owners[name], t.owners[name].Place, "feeds itself: %s", strings.Join(cycle, " -> "))
			t.miswired = true
			delete(unsorted, name) // one cycle through a bolt is enough to show
			return
		}
		trail = append(trail, name)
		for _, in := range bolt.From {
			visit(Feeder(in.Stream))
		}
		trail = trail[:len(trail)-1]
		delete(unsorted, name)
		sorted = append(sorted, bolt)
	}
	for _, bolt := range t.Bolts {
		visit(bolt.Name)
	}
	t.Bolts = sorted
}

// finishWiring connects the sinks that name no feeder, and reports the loose ends. With no cycles,
// whatever reaches no sink leads to one of those.
func (t *topologyLoader) finishWiring() {
	consumed := map[string]bool{}
	for _, bolt := range t.Bolts {
		for _, in := range bolt.From {
			consumed[in.Stream] = true
		}
	}
	for _, sink := range t.Sinks {
		for _, name := range sink.From {
			consumed[name] = true
		}
	}
	ends := slices.DeleteFunc(slices.Clone(t.feeders.names), func(name string) bool { return consumed[name] })
	loose := ends
	for i := range t.Sinks {
		sink := &t.Sinks[i]
		if sink.From != nil {
			continue
		}
		loose = nil
		if s := t.owners[sink.Name]; len(ends) == 1 {
			sink.From = []string{ends[0]}
		} else {
			t.Report(s, s.Place, `missing setting "from": say which spouts or bolts feed it`)
		}
	}
	for _, name := range loose {
		s := t.owners[Feeder(name)]
		switch {
		case name != Feeder(name):
			t.Report(s, s.Place, "a stream of it reaches no sink: name %s in the from of a bolt or a sink", name)
		case slices.ContainsFunc(t.Bolts, func(b Bolt) bool { return b.Name == name && len(b.Streams) > 0 }):
			t.warn(s, "nothing takes its default stream, so any events on that are dropped: name %s in a from to keep them", name)
		default:
			t.Report(s, s.Place, "its output reaches no sink: name it in the from of a bolt or a sink")
		}
	}
}

func (t *topologyLoader) warnOfLoops() {
	for _, sink := range t.Sinks {
		for _, topic := range sink.Describe().Topics {
			if spout, read := t.SpoutOf(topic); read && t.feeds(spout.Name, sink.From) {
				t.warn(t.owners[sink.Name], "writes the topic %q, which spout %q reads: events may go round without end", topic, spout.Name)
			}
		}
	}
}

// feeds reports whether a spout's events can get to any of these streams.
func (t *topologyLoader) feeds(spout string, streams []string) bool {
	reached := map[string]bool{spout: true}
	for _, b := range t.Bolts {
		reached[b.Name] = slices.ContainsFunc(b.From, func(in Input) bool { return reached[Feeder(in.Stream)] })
	}
	return slices.ContainsFunc(streams, func(stream string) bool { return reached[Feeder(stream)] })
}

// stages returns the topology's flow of events, each stage after those that feed it.
func (t *topologyLoader) stages() []*stage {
	var stages []*stage
	byName := map[string]*stage{}
	add := func(name string, s *stage, from []string) {
		stages, byName[name] = append(stages, s), s
		for _, feeder := range from {
			before := byName[Feeder(feeder)]
			before.next, s.rows = append(before.next, s), s.rows || before.rows
		}
	}
	for _, spout := range t.Spouts {
		add(spout.Name, &stage{}, nil)
	}
	for _, bolt := range t.Bolts {
		s := processorStage(t.owners[bolt.Name], bolt.Processor)
		s.rows = bolt.Rows
		for _, field := range bolt.GroupBy {
			s.Reads = append(s.Reads, field.Root())
		}
		var from []string
		for _, in := range bolt.From {
			from = append(from, in.Stream)
		}
		add(bolt.Name, s, from)
	}
	for _, sink := range t.Sinks {
		add(sink.Name, sinkStage(t.owners[sink.Name], sink), sink.From)
	}
	return stages
}
