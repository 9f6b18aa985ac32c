package flow

import (
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
)

func (g *Graph) placeOf(bolt config.Bolt, worker int) *component.Place {
	c := g.config
	place := &component.Place{Topology: c.Name, Tick: bolt.Tick, Worker: worker, Workers: map[string]int{}}
	add := func(in config.Input, to config.Bolt) {
		w := component.Wire{To: to.Name, Grouping: string(in.Grouping), Fields: g.fieldsOf(in.Stream)}
		w.From, w.Stream, _ = strings.Cut(in.Stream, ".")
		for _, p := range to.GroupBy {
			w.GroupBy = append(w.GroupBy, p.String())
		}
		if w.To == bolt.Name {
			place.Inputs = append(place.Inputs, w)
		} else if w.From == bolt.Name {
			place.Outputs = append(place.Outputs, w)
		}
	}
	for _, s := range c.Spouts {
		place.Workers[s.Name] = 1
	}
	for _, b := range c.Bolts {
		place.Workers[b.Name] = b.Parallelism
		for _, in := range b.From {
			add(in, b)
		}
	}
	for _, s := range c.Sinks {
		place.Workers[s.Name] = 1
		for _, stream := range s.From {
			add(config.Input{Stream: stream, Grouping: config.Shuffle}, config.Bolt{Processor: config.Processor{Name: s.Name}})
		}
	}
	return place
}

// fieldsOf returns the fields that were declared for a stream's events, or nil. A bolt that makes no rows
// passes on what all its inputs have.
func (g *Graph) fieldsOf(stream string) []string {
	name, own, _ := strings.Cut(stream, ".")
	i := slices.IndexFunc(g.config.Bolts, func(b config.Bolt) bool { return b.Name == name })
	if i < 0 {
		return nil
	}
	b := g.config.Bolts[i]
	if fields := b.Fields[own]; fields != nil || b.Rows {
		return fields
	}
	first := g.fieldsOf(b.From[0].Stream)
	if slices.ContainsFunc(b.From[1:], func(in config.Input) bool { return !slices.Equal(g.fieldsOf(in.Stream), first) }) {
		return nil
	}
	return first
}
