package config

import (
	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

// topologyLoader reads a topology's file.
type topologyLoader struct {
	*loader
	Topology
	// feeders are the spouts and bolts.
	feeders section
	// readers maps each topic to its spout.
	readers map[string]string
}

func (l *loader) topology(scope settings.Scope) *Topology {
	var top layout.Topology
	faults := l.Decode(l.Root, scope, &top)
	t := &topologyLoader{
		loader:   l,
		Topology: Topology{Name: top.Name.Text, Kafka: top.Kafka, Admin: adminOf(top.Admin), Digest: l.Digest(l.Root, &top)},
		feeders:  sectionOf("spout or bolt", faults["spouts"] || faults["bolts"], top.Spouts, top.Bolts),
		readers:  map[string]string{},
	}
	if err := kafka.CheckTopic(t.DeadLetterTopic()); err != nil {
		l.Report(scope, top.Name.Place, "name: it starts the names of the topology's own topics, and %v", err)
	}
	l.miswired = t.feeders.faulty || faults["sinks"]

	// Every name is declared first, because from may name what comes later in the file.
	spouts, bolts, sinks := t.declareAll("spout", top.Spouts), t.declareAll("bolt", top.Bolts), t.declareAll("sink", top.Sinks)
	for i, entry := range top.Spouts {
		t.addSpout(entry.Key.Text, entry.Value, spouts[i])
	}
	for i, entry := range top.Bolts {
		t.addBolt(entry.Key.Text, entry.Value, bolts[i])
	}
	for i, entry := range top.Sinks {
		t.addSink(entry.Key.Text, entry.Value, sinks[i])
	}
	t.sortBolts()
	if !l.miswired {
		t.finishWiring()
	}
	if len(l.Problems) == 0 {
		t.warnOfLoops()
		l.warnOfLostEdits(t.stages())
	}
	return &t.Topology
}

func (t *topologyLoader) declareAll(role string, entries layout.Named) []settings.Scope {
	scopes := make([]settings.Scope, len(entries))
	for i, entry := range entries {
		scopes[i] = t.declare(role, entry.Key)
	}
	return scopes
}

func (t *topologyLoader) addSpout(name string, n *settings.Node, s settings.Scope) {
	var written layout.Spout
	t.Decode(n, s, &written)
	spout := Spout{Name: name, Start: written.Start}
	for _, topic := range written.Topics {
		reader, taken := t.readers[topic.Text]
		switch err := kafka.CheckTopic(topic.Text); {
		case topic.Line == 0: // it could not be read, which has been reported
		case err != nil:
			t.Report(s, topic.Place, "topics: %v", err)
		case taken && reader == name:
			t.Report(s, topic.Place, "topics: %q is listed twice", topic.Text)
		case taken:
			t.Report(s, topic.Place, "topics: spout %q already reads %q, and spouts share one consumer group: name that spout in from instead", reader, topic.Text)
		default:
			t.readers[topic.Text] = name
			spout.Topics = append(spout.Topics, topic.Text)
		}
	}
	t.Spouts = append(t.Spouts, spout)
}

func (t *topologyLoader) addBolt(name string, n *settings.Node, s settings.Scope) {
	var common layout.Bolt
	c, faults := t.component(component.KindProcessor, n, s, &common)
	t.miswired = t.miswired || faults["from"]
	from := t.resolve(s, "from", common.From, t.feeders)
	t.Bolts = append(t.Bolts, Processor{Name: name, Configured: c, OnError: OnError(common.OnError), From: from})
}

func (t *topologyLoader) addSink(name string, n *settings.Node, s settings.Scope) {
	var common layout.TopologySink
	c, faults := t.component(component.KindSink, n, s, &common)
	t.miswired = t.miswired || faults["from"]
	sink := sinkOf(name, c, common.Sink)
	t.refuseExactlyOnce(&sink, n, s)
	if common.From != nil {
		sink.From = t.resolveFrom(n, s, common.From, t.feeders)
	}
	t.Sinks = append(t.Sinks, sink)
}
