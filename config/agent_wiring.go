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
	if other := a.sinkOn(channel.Text); other != nil {
		a.Report(s, channel.Place, "channel: sink %q already drains %q: give each sink its own channel, or use from", other.Name, channel.Text)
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

func (a *agentLoader) sinkOn(channel string) *Sink {
	if i := slices.IndexFunc(a.Sinks, func(s Sink) bool { return s.Channel == channel }); i >= 0 {
		return &a.Sinks[i]
	}
	return nil
}

// finishWiring connects the sources that have only one way to go, and reports the loose ends.
func (a *agentLoader) finishWiring() {
	fed := map[string]bool{}
	for i := range a.Sources {
		source := &a.Sources[i]
		if len(source.Channels) == 0 && len(a.channels.names) == 1 {
			source.Channels = []string{a.channels.names[0]}
		}
		if len(source.Channels) == 0 {
			s := a.owners[source.Name]
			a.Report(s, s.Place, "reaches no sink: give it channels, or name it in a sink's from")
		}
		for _, channel := range source.Channels {
			fed[channel] = true
		}
	}
	for _, entry := range a.top.Channels {
		s, name := scopeOf("channel", entry.Key), entry.Key.Text
		switch drained := a.sinkOn(name) != nil; {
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
	byChannel := map[string]*stage{}
	for _, sink := range a.Sinks {
		byChannel[sink.Channel] = sinkStage(a.owners[sink.Name], sink)
		sinks = append(sinks, byChannel[sink.Channel])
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
		for _, channel := range source.Channels {
			last.next = append(last.next, byChannel[channel])
		}
	}
	return append(stages, sinks...)
}
