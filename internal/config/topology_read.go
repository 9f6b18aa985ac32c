package config

import (
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

const (
	defaultCommitInterval = 500 * time.Millisecond
	defaultIdleAfter      = 5 * time.Second
)

// topologyLoader reads a topology's file.
type topologyLoader struct {
	*loader
	Topology
	// feeders are the spouts, the bolts and their named streams.
	feeders section
	// readers maps each topic to its spout.
	readers map[string]string
	// unknownStreams has the bolts whose settings are too faulty to tell their streams.
	unknownStreams map[string]bool
}

func (l *loader) topology(scope settings.Scope) *Topology {
	var top layout.Topology
	faults := l.Decode(l.Root, scope, &top)
	t := &topologyLoader{
		loader: l,
		Topology: Topology{
			Name: top.Name.Text, Kafka: top.Kafka, Admin: top.Admin, Reporting: reportOf(top.Report, &top.Kafka), Digest: l.Digest(l.Root, &top),
			MaxPending: top.MaxPending, Replication: top.Replication,
		},
		feeders: sectionOf("spout or bolt", faults["spouts"] || faults["bolts"], top.Spouts, top.Bolts),
		readers: map[string]string{}, unknownStreams: map[string]bool{},
	}
	if err := kafka.CheckTopic(t.DeadLetterTopic()); err != nil {
		l.Report(scope, top.Name.Place, "name: it starts the names of the topology's own topics, and %v", err)
	}
	l.miswired, l.pluginDirs = t.feeders.faulty || faults["sinks"], top.PluginDir

	// Every name is declared first, because from may name what comes later in the file.
	spouts, bolts, sinks := t.declareAll("spout", top.Spouts), t.declareAll("bolt", top.Bolts), t.declareAll("sink", top.Sinks)
	for i, entry := range top.Spouts {
		t.addSpout(entry.Key.Text, entry.Value, spouts[i])
	}
	// So is every stream, which a bolt's settings declare.
	written := make([]layout.Bolt, len(top.Bolts))
	for i, entry := range top.Bolts {
		t.addBolt(entry.Key.Text, entry.Value, bolts[i], &written[i])
	}
	for i, entry := range top.Bolts {
		t.wireBolt(&t.Bolts[i], entry.Value, bolts[i], &written[i])
	}
	t.finishDelivery(scope, &top)
	for i, entry := range top.Sinks {
		t.addSink(entry.Key.Text, entry.Value, sinks[i])
	}
	t.Digest += l.pluginDigests
	t.sortBolts()
	if !l.miswired {
		t.finishWiring()
	}
	if len(l.Problems) == 0 {
		t.checkLanders()
		t.warnOfLoops()
		l.warnOfLostEdits(t.stages())
	}
	return &t.Topology
}

// checkLanders is for the sinks that can keep offsets of their own.
func (t *topologyLoader) checkLanders() {
	const most = 32
	landers := 0
	for _, sink := range t.Sinks {
		s := t.owners[sink.Name]
		if !t.Lands(sink) {
			if sink.Describe().OwnOffsets {
				t.warn(s, "it is behind bolt %q, so it delivers at least once, and every few seconds: for exactly once, "+
					"send that bolt's output to a topic, and read it with another spout", t.detour(sink.From...))
			}
			continue
		}
		if landers++; landers > most {
			t.Report(s, s.Place, "a topology has %d sinks at most that keep offsets of their own", most)
		}
		if sink.Batch != (Batch{MaxEvents: sink.Describe().MaxEvents}) {
			t.Report(s, s.Place, "batch is not for a sink that keeps offsets of its own, which takes events as they come")
		}
	}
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
	spout := Spout{Name: name, Start: written.Start, Pattern: written.Pattern, MaxEvents: written.MaxEvents}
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

// finishDelivery fills in the defaults that depend on the bolts.
func (t *topologyLoader) finishDelivery(s settings.Scope, top *layout.Topology) {
	t.ExactlyOnce = top.Delivery == "exactly-once" || top.Delivery == "" && len(t.Stateful()) > 0
	t.CommitInterval, t.IdleAfter = defaultCommitInterval, defaultIdleAfter
	if top.CommitInterval != nil {
		t.CommitInterval = *top.CommitInterval
	}
	if top.IdleAfter != nil {
		t.IdleAfter = *top.IdleAfter
	}
	if len(t.Problems) > 0 {
		return // a bolt that could not be read may have state
	}
	needless := func(setting, why string) {
		t.Report(s, t.Root.Locate(setting, s.Place), "%s: it is only for %s", setting, why)
	}
	if top.CommitInterval != nil && !t.Transactional() {
		needless("commit_interval", "delivery: exactly-once, or a topology with state")
	}
	if top.IdleAfter != nil && !slices.ContainsFunc(t.Stateful(), func(b Bolt) bool { return b.State.EventTime }) {
		needless("idle_after", "a topology with a bolt that goes by event time, such as window")
	}
	if top.Replication != 0 && len(t.Stateful()) == 0 {
		needless("replication", "a topology with state")
	}
}

func (t *topologyLoader) addSink(name string, n *settings.Node, s settings.Scope) {
	var common layout.TopologySink
	c, faults := t.component(component.KindSink, n, s, &common)
	t.miswired = t.miswired || faults["from"]
	sink := t.sinkOf(name, c, common.Sink, n, s)
	t.refuseAgentsSettings(sink.Describe(), n, s)
	if len(common.From) > 0 {
		sink.From = t.streams(s, common.From)
	} else if common.From != nil {
		t.resolveFrom(n, s, common.From, t.feeders)
	}
	if t.InTransaction(sink) && common.Batch != (layout.Batch{}) {
		t.Report(s, n.Locate("batch", s.Place), "batch cannot go with exactly-once, as a transaction ends only where an offset does: use linger and max_batch_size")
	}
	t.Sinks = append(t.Sinks, sink)
}

// refuseAgentsSettings refuses what a sink can do only in an agent.
func (t *topologyLoader) refuseAgentsSettings(d component.Description, n *settings.Node, s settings.Scope) {
	if d.ExactlyOnce {
		t.Report(s, n.Locate("delivery", s.Place), "delivery: in a topology, write it at the top of the file: it holds for all Kafka sinks")
	}
	if d.Audit {
		t.Report(s, n.Locate("audit", s.Place), "audit: it is only for an agent's sinks, as partitions move between runners and bolts reorder "+
			"and merge events: remove it, and use delivery: exactly-once")
	}
}
