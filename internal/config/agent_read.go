package config

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

// agentLoader reads an agent's file. The parts of the Agent are in the order of those of top.
type agentLoader struct {
	*loader
	Agent
	top               layout.Agent
	sources, channels section
	// formerNames maps each renamed_from to the source that claims it.
	formerNames map[string]string
}

func (l *loader) agent(top settings.Scope) *Agent {
	a := &agentLoader{loader: l, formerNames: map[string]string{}}
	faults := l.Decode(l.Root, top, &a.top)
	if a.top.DataDir == "" && !faults["data_dir"] {
		l.Report(top, l.Root.Locate("data_dir", top.Place), "data_dir: must not be empty")
	}
	a.DataDir, a.Admin, l.pluginDirs = a.top.DataDir, a.top.Admin, a.top.PluginDir
	if a.Reporting = reportOf(a.top.Report, a.top.Kafka); a.top.Report != nil && a.top.Kafka == nil && !faults["kafka"] {
		l.Report(top, l.Root.Locate("report", top.Place), "report: it goes to the cluster in kafka, which the top of the file lacks")
	}
	a.sources = sectionOf("source", faults["sources"], a.top.Sources)
	a.channels = sectionOf("channel", faults["channels"], a.top.Channels)
	l.miswired = faults["sources"] || faults["channels"] || faults["sinks"]

	for _, entry := range a.top.Channels {
		s := scopeOf("channel", entry.Key)
		l.checkName(s, entry.Key)
		a.addChannel(entry.Key.Text, entry.Value, s)
	}
	for _, entry := range a.top.Sources {
		a.addSource(entry.Key, entry.Value)
	}
	for _, entry := range a.top.Sinks {
		a.addSink(entry.Key, entry.Value)
	}
	if !l.miswired {
		a.finishWiring()
		a.finishChannels()
		a.checkClaims()
	}
	if len(l.Problems) == 0 {
		l.warnOfLostEdits(a.stages())
		a.warnOfLoss()
	}
	return &a.Agent
}

func (a *agentLoader) addChannel(name string, n *settings.Node, s settings.Scope) {
	var c layout.Channel
	a.miswired = a.Decode(n, s, &c)["group"] || a.miswired
	a.Channels = append(a.Channels, channelOf(name, &c))
}

func (a *agentLoader) addSource(name settings.Name, n *settings.Node) {
	s := a.declare("source", name)
	var common layout.Source
	c, faults := a.component(component.KindSource, n, s, &common)
	a.miswired = a.miswired || faults["channels"] || faults["route"]
	source := Source{Name: name.Text, Configured: c, Digest: a.digestOf(n, c), Fields: common.Fields, Anonymous: common.Anonymous}
	source.Channels = a.resolve(s, "channels", common.Channels, a.channels)
	source.Route = a.route(s, common.Route)
	for _, f := range common.Fields {
		switch f.Value.(type) {
		case []any, component.Mapping[string, any]:
			a.Report(s, n.Locate("fields."+f.Key, s.Place), "fields.%s: expected a string, a number or a bool", f.Key)
		}
	}
	if common.RenamedFrom != nil && !faults["renamed_from"] {
		source.RenamedFrom = common.RenamedFrom.Text
		a.claimFormerName(s, *common.RenamedFrom)
	}
	for i, n := range common.Processors {
		source.Processors = append(source.Processors, a.processor(name.Text, i+1, n))
	}
	a.Sources = append(a.Sources, source)
}

func (a *agentLoader) claimFormerName(s settings.Scope, former settings.Name) {
	owner := s.Owner
	s.Owner += ": renamed_from"
	a.checkName(s, former)
	if slices.Contains(a.sources.names, former.Text) {
		a.Report(s, former.Place, "%q is still a source, and needs its own positions", former.Text)
	} else if other, claimed := a.formerNames[former.Text]; claimed {
		a.Report(s, former.Place, "%s already takes over the positions of %q", other, former.Text)
	} else {
		a.formerNames[former.Text] = owner
	}
}

func (a *agentLoader) processor(source string, number int, n *settings.Node) Processor {
	s := settings.Scope{Owner: fmt.Sprintf("source %q: processor %d", source, number), Place: n.Place}
	var common layout.Processor
	c, _ := a.component(component.KindProcessor, n, s, &common)
	name := fmt.Sprintf("%s.%d.%s", source, number, cmp.Or(c.Definition.Type, common.Type))
	a.owners[name] = s
	if masker, ok := c.Settings.(component.Masker); ok && common.OnError == string(Pass) && masker.Masks() {
		if _, written := n.Lookup("on_error"); written {
			a.warn(s, "on_error: pass lets an event that fails go on unmasked")
		} else {
			common.OnError = string(DeadLetter)
		}
	}
	return Processor{Name: name, Configured: c, Digest: a.digestOf(n, c), OnError: OnError(common.OnError)}
}

func (a *agentLoader) addSink(name settings.Name, n *settings.Node) {
	s := a.declare("sink", name)
	var common layout.AgentSink
	c, faults := a.component(component.KindSink, n, s, &common)
	sink := a.sinkOf(name.Text, c, common.Sink, n, s)
	sink.Digest = a.digestOf(n, c)
	switch {
	case faults["channel"] || faults["from"]:
		a.miswired = true
	case common.Channel != nil && common.From != nil:
		a.Report(s, n.Locate("from", s.Place), "has both channel and from: keep one")
		a.miswired = true
	case common.Channel != nil:
		sink.Channel = a.drain(s, *common.Channel)
	case common.From != nil:
		sink.Channel = a.ownChannel(name.Text, a.resolveFrom(n, s, common.From, a.sources))
	case len(a.top.Sources) > 1 && len(a.top.Sinks) > 1:
		a.Report(s, s.Place, "there are several sources and several sinks: say which it takes, with from or channel")
		a.miswired = true
	default:
		sink.Channel = a.ownChannel(name.Text, a.sources.names)
	}
	if common.Priority != nil && !a.miswired {
		if sink.Priority = *common.Priority; a.groupOf(sink.Channel).Mode != Failover {
			a.Report(s, n.Locate("priority", s.Place), "priority: it is only for a sink whose channel has group: {mode: failover}")
		}
	}
	a.Sinks = append(a.Sinks, sink)
}
