package flume

import (
	"regexp"
	"slices"
	"strings"
)

// A source is one of those that a source of Flume's becomes.
type source struct {
	*mapping
	// suffix tells it from the others that there may be. Its positions are stored under it, so it must not depend on their order.
	suffix string
	// processors give its events the headers that Flume's would have. They come before the interceptors.
	processors []*mapping
	// extras are fields that it sets, and Flume's does not. They are dropped after those processors, where they could show.
	extras []string
}

type sourceFunc func(section) []source

func (t *translation) addSource(s section, channels map[string]*channel) {
	wiring := selector{section: s, channels: channels}
	wiring.read()
	translate, found := choose(s, slices.Concat(fileSources(), networkSources(), kafkaSources()), "", "write a source plugin in Go or Python, as docs/plugins.md shows")
	if !found {
		return
	}
	parts, interceptors := translate(s), interceptorsOf(s)
	for _, part := range parts {
		name := s.name
		if part.suffix != "" {
			name += "-" + part.suffix
		}
		wiring.connect(part.mapping)
		s.addOwn(part.mapping)
		t.addTranslated(name, part, interceptors)
	}
}

// addTranslated adds a source that has its channels.
func (t *translation) addTranslated(name string, part source, interceptors []*mapping) {
	processors := slices.Clone(part.processors)
	if extras := slices.DeleteFunc(slices.Clone(part.extras), func(name string) bool { return !t.mayShow(name) }); len(extras) > 0 {
		processors = append(processors, (&mapping{line: part.line}).set("type", "select").set("drop", extras))
	}
	if t.mayShow("host") || t.mayShow("source") {
		part.set("anonymous", true)
	}
	if processors = append(processors, interceptors...); len(processors) > 0 {
		part.set("processors", processors)
	}
	t.add(t.sources, name, part.mapping)
}

// mayShow reports whether a field could make a difference, as some sink writes all, or some property names it.
func (t *translation) mayShow(name string) bool {
	word := regexp.MustCompile(`(^|[^\w/])` + regexp.QuoteMeta(name) + `($|[^\w/])`)
	return t.showsHeaders || slices.ContainsFunc(t.order, func(p *property) bool {
		if parts := strings.SplitN(p.key, ".", 4); len(parts) == 4 && parts[3] != "type" {
			return word.MatchString(p.value) || strings.Contains(parts[3], ".") && word.MatchString(parts[3])
		}
		return false
	})
}

// A selector is the way from a source to its channels.
type selector struct {
	section
	channels map[string]*channel

	own    []string // those that the source lists
	copies []string
	route  *mapping
}

func (x *selector) read() {
	x.own = x.need("channels").words()
	s := x.sub("selector")
	translate, found := choose(s, []kind[func(section)]{
		{alias: "replicating", class: "org.apache.flume.channel.ReplicatingChannelSelector", translate: x.replicate},
		{alias: "multiplexing", class: "org.apache.flume.channel.MultiplexingChannelSelector", translate: x.multiplex},
		{alias: "load_balancing", class: "org.apache.flume.channel.LoadBalancingChannelSelector", translate: x.balance},
	}, "replicating", "use multiplexing, or import the file and give the source a route")
	for _, name := range x.own {
		if x.channels[name] == nil {
			x.refuse("channels", "the agent has no channel %q", name)
		}
	}
	if found {
		translate(s)
	}
}

// resolve returns Millrace's names for some of the source's channels, and notes how they are used.
func (x *selector) resolve(s section, key string, names []string, optional bool) (resolved []string) {
	for _, name := range names {
		switch c := x.channels[name]; {
		case !slices.Contains(x.own, name):
			s.refuse(key, "%s is not among the source's channels", name)
		case c != nil && !slices.Contains(resolved, c.in):
			c.optional, c.required, resolved = c.optional || optional, c.required || !optional, append(resolved, c.in)
		}
	}
	return resolved
}

func without(names, others []string) []string {
	return slices.DeleteFunc(slices.Clone(names), func(name string) bool { return slices.Contains(others, name) })
}

func (x *selector) replicate(s section) {
	optional := s.get("optional").words()
	x.copies = append(x.resolve(s, "", without(x.own, optional), false), x.resolve(s, "optional", optional, true)...)
}

func (x *selector) multiplex(s section) {
	header := s.get("header").or("flume.selector.header")
	x.route = s.mapping().set("by", header.asField())
	fallback := s.get("default").words()
	for _, key := range slices.Concat(s.keys("mapping."), s.keys("optional.")) {
		required := s.get("mapping." + key).or(strings.Join(fallback, " ")).words()
		optional := without(s.get("optional."+key).words(), required)
		x.route.under("cases").set(key, append(x.resolve(s, "mapping."+key, required, false), x.resolve(s, "optional."+key, optional, true)...))
	}
	x.route.set("default", x.resolve(s, "default", fallback, false))
	if x.route.get("cases") == nil {
		x.route, x.copies = nil, x.resolve(s, "default", fallback, false)
	}
}

func (x *selector) balance(s section) {
	s.tuning("policy")
	x.route = s.mapping().set("spread", x.resolve(s, "", x.own, false))
}

func (x *selector) connect(source *mapping) {
	if x.route != nil {
		source.set("route", x.route)
	} else {
		source.set("channels", x.copies)
	}
}
