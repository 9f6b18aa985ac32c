package config

import (
	"slices"

	"github.com/millrace-io/millrace/internal/settings"
)

// drain gives a declared channel to a sink.
func (a *agentLoader) drain(s settings.Scope, channel settings.Name) string {
	if len(a.resolve(s, "channel", []settings.Name{channel}, a.channels)) == 0 {
		return ""
	}
	if others := a.SinksOn(channel.Text); len(others) > 0 && a.groupOf(channel.Text).Mode == "" && !a.miswired {
		a.Report(s, channel.Place, "channel: sink %q already drains %q: give each sink its own channel, or this one a group", others[0].Name, channel.Text)
		a.miswired = true
	}
	return channel.Text
}

// ownChannel makes a channel for one sink, has the sources feed it, and returns its name.
func (a *agentLoader) ownChannel(sink string, sources []string) string {
	name := sink
	if slices.Contains(a.channels.names, name) {
		name += ".own" // no declared name has a dot
	}
	a.addChannel(name, &settings.Node{}, settings.Scope{})
	for i := range a.Sources {
		if source := &a.Sources[i]; slices.Contains(sources, source.Name) {
			source.Channels = append(source.Channels, name)
		}
	}
	return name
}

// groupOf returns the zero Group for a channel that has none.
func (a *agentLoader) groupOf(channel string) Group {
	for _, c := range a.Channels {
		if c.Name == channel && c.Group != nil {
			return *c.Group
		}
	}
	return Group{}
}

// finishWiring connects the sources that have only one way to go, and reports the loose ends.
func (a *agentLoader) finishWiring() {
	fed := map[string]bool{}
	for i := range a.Sources {
		source := &a.Sources[i]
		if len(source.Channels) == 0 && source.Route == nil && len(a.channels.names) == 1 {
			source.Channels = []string{a.channels.names[0]}
		}
		if len(source.Reaches()) == 0 {
			s := a.owners[source.Name]
			a.Report(s, s.Place, "reaches no sink: give it channels, or name it in a sink's from")
		}
		for _, channel := range source.Reaches() {
			fed[channel] = true
		}
	}
	for _, entry := range a.top.Channels {
		s, name := scopeOf("channel", entry.Key), entry.Key.Text
		switch drained := len(a.SinksOn(name)) > 0; {
		case !drained && !fed[name]:
			a.Report(s, s.Place, "has no source and no sink: name it in a source's channels and a sink's channel, or remove it")
		case !drained:
			a.Report(s, s.Place, "has no sink: write channel: %s on one", name)
		case !fed[name]:
			a.Report(s, s.Place, "has no source: write channels: [%s] on one", name)
		}
	}
}

// stages returns the agent's flow of events, each stage after those that feed it.
func (a *agentLoader) stages() []*stage {
	var stages, sinks []*stage
	byChannel := map[string][]*stage{}
	for _, sink := range a.Sinks {
		last := sinkStage(a.owners[sink.Name], sink)
		if field := a.groupOf(sink.Channel).Field; field != nil {
			byChannel[sink.Channel] = append(byChannel[sink.Channel], reader(field.Root()))
		}
		byChannel[sink.Channel], sinks = append(byChannel[sink.Channel], last), append(sinks, last)
	}
	for i, source := range a.Sources {
		last := &stage{scope: a.owners[source.Name]}
		last.scope.Place = a.top.Sources[i].Value.Locate("fields", last.scope.Place)
		for _, f := range source.Fields {
			last.adds = append(last.adds, f.Key)
		}
		stages = append(stages, last)
		for _, p := range source.Processors {
			next := processorStage(a.owners[p.Name], p)
			last.next, last = []*stage{next}, next
			stages = append(stages, next)
		}
		if source.Route != nil {
			last.next = append(last.next, reader(source.Route.reads()...))
		}
		for _, channel := range source.Reaches() {
			last.next = append(last.next, byChannel[channel]...)
		}
	}
	return append(stages, sinks...)
}
