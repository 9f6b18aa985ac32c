package agent

import (
	"fmt"
	"slices"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/component/expression"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/monitor"
)

// A router chooses the channels of each event, for one batch at a time.
type router struct {
	by       *event.Path
	cases    map[string]way
	rules    []rule
	fallback way
	spread   []way // unless empty, in place of fallback

	ways []way // of the events of the batch
	text []byte
}

// A way says for each of a wiring's channels whether an event goes there.
type way []bool

type rule struct {
	config.Rule
	when *expression.Evaluator
	way  way
}

func newRouter(c config.Source, channels []*channel) *router {
	wayTo := func(names []string) way {
		w := make(way, len(channels))
		for i, ch := range channels {
			w[i] = slices.Contains(names, ch.Name) || slices.Contains(c.Channels, ch.Name)
		}
		return w
	}
	r := &router{by: c.Route.By, cases: map[string]way{}, fallback: wayTo(c.Route.Default)}
	if c.Route.Spread {
		for _, name := range c.Route.Default {
			r.spread = append(r.spread, wayTo([]string{name}))
		}
	}
	for _, entry := range c.Route.Cases {
		r.cases[entry.Key] = wayTo(entry.Value)
	}
	for _, written := range c.Route.Rules {
		next := rule{Rule: written, way: wayTo(written.Channels)}
		if written.When != nil {
			next.when = written.When.NewEvaluator()
		}
		r.rules = append(r.rules, next)
	}
	return r
}

// decide finds each event's way, and counts for the source what goes on and what goes nowhere.
func (r *router) decide(b *event.Batch, part *monitor.Part) {
	r.ways = r.ways[:0]
	var dropped, droppedBytes int
	var failure error
	for i := range b.Len() {
		w, err := r.choose(b.At(i))
		if r.ways = append(r.ways, w); !slices.Contains(w, true) {
			dropped, droppedBytes = dropped+1, droppedBytes+len(b.At(i).Body())
		}
		if err != nil {
			failure = err
			part.Failed.Add(1)
		}
	}
	part.Dropped.Add(dropped, droppedBytes)
	part.Out.Add(b.Len()-dropped, b.BodyBytes()-droppedBytes)
	part.Out.Show(b)
	if failure != nil {
		part.Warn("route", fmt.Errorf("a rule of the route cannot be evaluated for an event, and is taken not to match: %w", failure))
	}
}

func (r *router) choose(e event.Event) (_ way, failure error) {
	if r.by != nil && r.read(e, *r.by) {
		if w, found := r.cases[string(r.text)]; found {
			return w, nil
		}
	}
	has := func(m component.Entry[event.Path, []string]) bool {
		return r.read(e, m.Key) && slices.ContainsFunc(m.Value, func(value string) bool { return value == string(r.text) })
	}
	lacks := func(m component.Entry[event.Path, []string]) bool { return !has(m) }
	for i := range r.rules {
		rule := &r.rules[i]
		var matches bool
		var err error
		if rule.when == nil {
			matches = slices.ContainsFunc(rule.Any, has) || len(rule.All) > 0 && !slices.ContainsFunc(rule.All, lacks)
		} else if matches, err = rule.when.Bool(e); err != nil {
			failure = err
		}
		if matches {
			return rule.way, failure
		}
	}
	if len(r.spread) > 0 {
		const golden = 0x9e3779b97f4a7c15 // it scatters offsets that are evenly spaced
		hash := (xxhash.Sum64(e.Body()) + uint64(e.Origin().Start)) * golden
		return r.spread[(hash>>32)%uint64(len(r.spread))], failure
	}
	return r.fallback, failure
}

// read puts a field's value into text, and reports false for a missing one.
func (r *router) read(e event.Event, field event.Path) bool {
	v := e.Get(field)
	r.text = v.AppendTo(r.text[:0])
	return !v.IsNull()
}

// goes reports whether an event goes to a channel.
func (r *router) goes(event, channel int) bool { return r.ways[event][channel] }

// count returns how many events go to a channel.
func (r *router) count(channel int) (n int) {
	for _, w := range r.ways {
		if w[channel] {
			n++
		}
	}
	return n
}
