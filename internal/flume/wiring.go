package flume

import (
	"slices"
	"strings"
)

// A channel is one of Flume's. Most are one of Millrace's; Kafka's is two, with a topic between them.
type channel struct {
	section
	// in is what sources feed, and out what sinks drain. Either is empty if the channel is left out.
	in, out string
	// fed and drained say whether a source and a sink name it.
	fed, drained bool
	sinks        []sink
	// required and optional say how sources name it.
	required, optional bool
}

type sink struct {
	section
	settings *mapping
	channel  *channel
}

// wire translates the sinks before the sources, which need to know whether headers show.
func (t *translation) wire(agent section) {
	sources, sinks := agent.listed("sources"), agent.listed("sinks")
	channels := map[string]*channel{}
	var ordered []*channel
	for _, s := range agent.listed("channels") {
		names := func(key string) func(section) bool {
			return func(other section) bool { return slices.Contains(other.get(key).words(), s.name) }
		}
		c := &channel{section: s, fed: slices.ContainsFunc(sources, names("channels")), drained: slices.ContainsFunc(sinks, names("channel"))}
		channels[s.name], ordered = c, append(ordered, c)
		c.translate()
	}
	if len(channels) == 0 {
		agent.need("channels")
	}
	byName := map[string]sink{}
	for _, s := range sinks {
		if k, ok := t.addSink(s, channels); ok {
			byName[s.name] = k
		}
	}
	for _, s := range agent.listed("sinkgroups") {
		addGroup(s, byName)
	}
	for _, s := range sources {
		t.addSource(s, channels)
	}
	for _, c := range ordered {
		c.finish()
	}
	if filters := agent.get("configfilters"); filters.set {
		agent.refuse("configfilters", "config filters are not carried over: write ${env:NAME} where a secret belongs")
		agent.sub("configfilters").skip()
	}
}

// listed returns the sections that a key lists, and warns of those that it does not.
func (s section) listed(key string) (sections []section) {
	names := s.get(key).words()
	if i := slices.IndexFunc(names, func(name string) bool { return strings.ContainsAny(name, "#;,\"'\u00c2") }); i >= 0 && s.keys(key+"."+names[i]+".") == nil {
		s.refuse(key, "%q is no name: put plain spaces between names, with no quotes or commas, and a comment on a line of its own", names[i])
		names = names[:i]
	}
	for i, name := range names {
		if member := s.sub(key).sub(name); slices.Index(names, name) == i {
			if member.line == s.line {
				member.line = s.lineOf(key)
			}
			sections = append(sections, member)
		}
	}
	for _, rest := range s.keys(key + ".") {
		name, _, nested := strings.Cut(rest, ".")
		if nested && !slices.Contains(names, name) && !s.properties[s.prefix+key+"."+rest].used {
			s.warn(key+"."+rest, "%s is not listed in %s%s, so Flume ignores it, and so does Millrace", name, s.prefix, key)
			s.sub(key).sub(name).skip()
		}
	}
	return sections
}

func (t *translation) addSink(s section, channels map[string]*channel) (sink, bool) {
	name := s.need("channel")
	c := channels[name.text]
	if c == nil && name.set {
		s.refuse("channel", "the agent has no channel %q", name.text)
	}
	translate, found := choose(s, slices.Concat(kafkaSinks(), otherSinks()), "", "write a sink plugin in Go or Python, as docs/plugins.md shows")
	if !found {
		return sink{}, false
	}
	k := sink{s, translate(s), c}
	if s.addOwn(k.settings); c == nil || c.out == "" {
		return sink{}, false
	}
	t.add(t.sinks, s.name, k.settings.set("channel", c.out))
	c.sinks = append(c.sinks, k)
	return k, true
}

// addGroup makes a group of the sinks that share a channel.
func addGroup(s section, sinks map[string]sink) {
	processor := s.sub("processor")
	mode, found := choose(processor, []kind[string]{
		{alias: "default", class: "org.apache.flume.sink.DefaultSinkProcessor", translate: "round-robin"},
		{alias: "failover", class: "org.apache.flume.sink.FailoverSinkProcessor", translate: "failover"},
		{alias: "load_balance", class: "org.apache.flume.sink.LoadBalancingSinkProcessor", translate: "round-robin"},
	}, "default", "use failover or load_balance")
	names := s.need("sinks").words()
	if !found {
		return
	}
	if policy := processor.get("selector").or("round_robin").text; strings.Contains(policy, ".") {
		processor.refuse("selector", "%s is a Java class, which Millrace cannot run: use round_robin, or import the file and give the channel a hash group", policy)
	}
	processor.tuning("maxpenalty", "backoff", "selector.maxTimeOut")
	listed := section{s.translation, strings.TrimSuffix(s.prefix, "sinkgroups."+s.name+"."), "", 0}.get("sinks").words()
	for i, name := range names {
		priority := int64(-1 - i)
		if mode == "failover" {
			priority = processor.number("priority."+name, priority)
		}
		k, translated := sinks[name]
		switch {
		case !slices.Contains(listed, name):
			s.refuse("sinks", "the agent has no sink %q", name)
		case !translated:
		case slices.ContainsFunc(names, func(other string) bool { return sinks[other].channel != nil && sinks[other].channel != k.channel }) && mode == "failover":
			s.refuse("sinks", "a failover group's sinks must share a channel here: give them one, or take them out of the group, so that each drains its own")
		case len(k.channel.sinks) > 1:
			if mode == "failover" {
				k.settings.set("priority", priority)
			}
			k.channel.group(s, mode, names)
		}
	}
}

func (c *channel) group(s section, mode string, members []string) {
	outside := slices.IndexFunc(c.sinks, func(k sink) bool { return !slices.Contains(members, k.name) })
	if mode == "failover" && outside >= 0 {
		s.refuse("sinks", "the sink %s drains the same channel from outside this failover group: add it to the group", c.sinks[outside].name)
	}
	c.channels.under(c.out).set("group", s.mapping().set("mode", mode))
}

// finish comes when all that name the channel are known.
func (c *channel) finish() {
	// Flume's sinks compete for a channel's events.
	if len(c.sinks) > 1 && c.channels.under(c.out).get("group") == nil {
		c.group(c.section, "round-robin", nil)
	}
	switch {
	case !c.optional || c.in == "":
	case c.required:
		c.warn("type", "it is optional for some events and required for others, so here it is required for all: none is dropped when it is full")
	default:
		c.channels.under(c.in).set("optional", true)
	}
}
