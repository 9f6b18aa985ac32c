package config

import (
	"cmp"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

const defaultMaxState = 256 << 20

// addBolt reads a bolt, and declares its streams.
func (t *topologyLoader) addBolt(name string, n *settings.Node, s settings.Scope, written *layout.Bolt) {
	before := len(t.Problems)
	c, faults := t.component(component.KindBolt, n, s, written)
	t.miswired = t.miswired || faults["from"]
	bolt := Bolt{
		Processor:   Processor{Name: name, Configured: c, OnError: OnError(written.OnError)},
		Parallelism: written.Parallelism, GroupBy: written.GroupBy, Partitions: written.Partitions,
	}
	describer, describes := c.Settings.(component.BoltDescriber)
	switch valid := len(t.Problems) == before; {
	case !valid && (describes || c.Settings == nil):
		t.unknownStreams[name], t.miswired = true, true
	case valid:
		if describes {
			bolt.BoltDescription = describer.DescribeBolt()
		}
		t.checkBolt(&bolt, n, s, written)
	}
	if bolt.Tick = cmp.Or(written.Tick, bolt.Tick); bolt.State != nil {
		bolt.MaxState = cmp.Or(written.MaxState, defaultMaxState)
	}
	for _, stream := range bolt.Streams {
		t.checkName(settings.Scope{Owner: s.Owner + ": stream " + stream}, settings.Name{Text: stream, Place: s.Place})
		t.feeders.names = append(t.feeders.names, name+"."+stream)
	}
	t.Bolts = append(t.Bolts, bolt)
}

// checkBolt refuses the common settings that would do nothing for this bolt.
func (t *topologyLoader) checkBolt(bolt *Bolt, n *settings.Node, s settings.Scope, written *layout.Bolt) {
	refuse := func(given bool, setting, why string) {
		if given {
			t.Report(s, n.Locate(setting, s.Place), "%s: %s", setting, why)
		}
	}
	refuse(written.Tick != 0 && bolt.Definition.Kind == component.KindProcessor, "tick", "it is not for a processor, which does nothing as time passes")
	if bolt.State == nil {
		refuse(written.Partitions != 0, "partitions", "it is only for a bolt with state; for more workers, write parallelism")
		refuse(written.MaxState != 0, "max_state", "it is only for a bolt with state")
		return
	}
	const why = "a bolt with state has one worker for each of its partitions, and its own key chooses which"
	refuse(written.Parallelism > 1, "parallelism", why+": write partitions")
	refuse(written.Grouping != "", "grouping", why)
	refuse(written.GroupBy != nil, "group_by", why+": write by")
	refuse(written.GroupingFrom != nil, "grouping_from", why)
	if len(bolt.State.By) == 0 && !bolt.State.ByOrigin {
		refuse(written.Partitions > 1, "partitions", "with no by, all events meet in one partition")
		bolt.Partitions = 1
	}
	if err := kafka.CheckTopic(t.ShuffleTopic(bolt.Name)); err != nil && kafka.CheckTopic(t.DeadLetterTopic()) == nil {
		t.Report(s, s.Place, "its name is a part of its topics' names, and %v", err)
	}
}

// streams is resolve for a from, which may name a stream of a bolt that could not be read.
func (t *topologyLoader) streams(s settings.Scope, from []settings.Name) []string {
	from = slices.DeleteFunc(slices.Clone(from), func(name settings.Name) bool {
		return name.Text != Feeder(name.Text) && t.unknownStreams[Feeder(name.Text)]
	})
	return t.resolve(s, "from", from, t.feeders)
}

// wireBolt gives a bolt its inputs, each with its grouping.
func (t *topologyLoader) wireBolt(bolt *Bolt, n *settings.Node, s settings.Scope, written *layout.Bolt) {
	usual := Shuffle
	if len(written.GroupBy) > 0 {
		usual = Fields
	}
	for _, stream := range t.streams(s, written.From) {
		bolt.From = append(bolt.From, Input{stream, cmp.Or(Grouping(written.Grouping), usual)})
	}
	for _, other := range written.GroupingFrom {
		i := slices.IndexFunc(bolt.From, func(in Input) bool { return in.Stream == other.Key.Text })
		switch grouping := Grouping(other.Value); {
		case !slices.Contains([]Grouping{Shuffle, Fields, All, Global}, grouping):
			t.Report(s, other.Key.Place, "grouping_from: %q is not one of shuffle, fields, all and global", other.Value)
		case i >= 0:
			bolt.From[i].Grouping = grouping
		case !t.miswired:
			t.Report(s, other.Key.Place, "grouping_from: %q is not in this bolt's from", other.Key.Text)
		}
	}
	switch byFields := slices.ContainsFunc(bolt.From, func(in Input) bool { return in.Grouping == Fields }); {
	case bolt.State != nil || t.miswired:
	case byFields && len(bolt.GroupBy) == 0:
		t.Report(s, n.Locate("grouping", s.Place), "grouping: fields needs group_by, as in group_by: [user]")
	case !byFields && len(bolt.GroupBy) > 0:
		t.Report(s, n.Locate("group_by", s.Place), "group_by: it is only for the fields grouping")
	}
}
