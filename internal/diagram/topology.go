package diagram

import (
	"fmt"
	"strings"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
)

func (g *Graph) addTopology(t *config.Topology) {
	feeders := map[string]int{}
	connect := func(stream string, to int, grouping string) {
		feeder, named, _ := strings.Cut(stream, ".")
		g.link(feeders[feeder], to, when(named != "", "stream "+named)+when(named != "" && grouping != "", ", ")+grouping)
	}
	for _, s := range t.Spouts {
		feeders[s.Name] = g.node(Spout, s.Name, "spout")
		for _, topic := range s.Topics {
			g.link(g.node(Topic, topic), feeders[s.Name], "")
		}
		if s.Pattern != nil {
			g.link(g.node(Pattern, s.Pattern.String()), feeders[s.Name], "pattern")
		}
	}
	for _, b := range t.Bolts {
		bolt := g.node(Bolt, b.Name, b.Definition.Type+" bolt", when(b.Parallelism > 1, fmt.Sprint(b.Parallelism, " workers")))
		entry := bolt
		if feeders[b.Name] = bolt; b.State != nil {
			entry = g.node(Shuffle, t.ShuffleTopic(b.Name), when(b.Partitions > 1, fmt.Sprint(b.Partitions, " partitions")))
			g.link(entry, bolt, keyOf(b))
			g.link(bolt, g.node(State, t.StateTopic(b.Name)), "")
		}
		for _, in := range b.From {
			// With one worker, every grouping is the same.
			connect(in.Stream, entry, when(b.Parallelism > 1, string(in.Grouping)+when(in.Grouping == config.Fields, ": "+join(b.GroupBy))))
		}
	}
	for _, s := range t.Sinks {
		sink := g.addSink(s)
		for _, stream := range s.From {
			connect(stream, sink, "")
		}
	}
}

func keyOf(b config.Bolt) string {
	switch {
	case b.State.ByOrigin:
		return "by input partition"
	case len(b.State.By) == 0:
		return "one partition"
	}
	return "by " + join(b.State.By)
}

func join(paths []event.Path) string {
	names := make([]string, len(paths))
	for i, p := range paths {
		names[i] = p.String()
	}
	return strings.Join(names, ", ")
}
