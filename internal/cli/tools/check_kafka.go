package tools

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"reflect"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/audit"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/probe"
	kafkasink "github.com/millrace-io/millrace/sinks/kafka"
	kafkasource "github.com/millrace-io/millrace/sources/kafka"
)

// clusters is what a file needs of Kafka. One cluster is there twice if it is used with two logins.
type clusters []*cluster

type cluster struct {
	settings *kafka.Settings
	needs    []probe.Need
}

func (cs *clusters) add(settings *kafka.Settings, need probe.Need) {
	i := slices.IndexFunc(*cs, func(c *cluster) bool { return reflect.DeepEqual(c.settings, settings) })
	if i < 0 {
		i, *cs = len(*cs), append(*cs, &cluster{settings: settings})
	}
	c := (*cs)[i]
	for j, known := range c.needs {
		if known.Resource() == need.Resource() {
			need.Read, need.Write, need.Create = need.Read || known.Read, need.Write || known.Write, cmp.Or(known.Create, need.Create)
			need.Patterns = slices.Concat(known.Patterns, need.Patterns)
			c.needs[j] = need
			return
		}
	}
	c.needs = append(c.needs, need)
}

func (cs *clusters) addPattern(settings *kafka.Settings, prefix string, matches func(topic string) bool) {
	cs.add(settings, probe.Need{Kind: probe.Topic, Name: prefix, Prefix: true, Patterns: []func(string) bool{matches}, Read: true})
}

func (cs *clusters) addTopology(t *config.Topology) {
	cs.add(&t.Kafka, probe.Need{Kind: probe.Group, Name: t.Name, Read: true})
	for _, spout := range t.Spouts {
		for _, topic := range spout.Topics {
			cs.add(&t.Kafka, probe.Need{Kind: probe.Topic, Name: topic, Read: true})
		}
		if spout.Pattern != nil {
			cs.addPattern(&t.Kafka, spout.Pattern.Prefix(), func(topic string) bool {
				_, read := t.SpoutOf(topic)
				return read && spout.Pattern.Matches(topic)
			})
		}
	}
	if t.Transactional() {
		cs.add(&t.Kafka, probe.Need{Kind: probe.TransactionalID, Name: t.Name + "-", Prefix: true, Write: true})
	}
	for _, bolt := range t.Stateful() {
		own := probe.Need{Kind: probe.Topic, Read: true, Write: true, Own: true, Create: &kafka.NewTopic{Partitions: bolt.Partitions, Replication: t.Replication}}
		own.Name = t.StateTopic(bolt.Name)
		cs.add(&t.Kafka, own)
		own.Name, own.Trim = t.ShuffleTopic(bolt.Name), true
		cs.add(&t.Kafka, own)
	}
	cs.add(&t.Kafka, probe.Need{Kind: probe.Topic, Name: t.DeadLetterTopic(), Write: true, Create: &kafka.NewTopic{}})
}

func (cs *clusters) addReport(r *config.Report) {
	if r != nil {
		cs.add(&r.Kafka, probe.Need{Kind: probe.Topic, Name: r.Topic, Write: true, Create: &kafka.NewTopic{Partitions: 1}})
	}
}

func (cs *clusters) addSource(source config.Source) {
	if s, ok := source.Settings.(*kafkasource.Settings); ok {
		cs.add(&s.Kafka, probe.Need{Kind: probe.Group, Name: s.Group, Read: true})
		for _, topic := range s.Topics {
			cs.add(&s.Kafka, probe.Need{Kind: probe.Topic, Name: topic, Read: true})
		}
		if s.Pattern != nil {
			cs.addPattern(&s.Kafka, s.Pattern.Prefix(), s.Pattern.Matches)
		}
	}
}

func (cs *clusters) addSink(sink config.Sink, d component.Description) {
	s, ok := sink.Settings.(*kafkasink.Settings)
	if !ok {
		return
	}
	for _, topic := range d.Topics {
		name, _, template := strings.Cut(topic, "%")
		cs.add(&s.Kafka, probe.Need{Kind: probe.Topic, Name: name, Prefix: template, Write: true, Create: s.CreateTopics})
	}
	if d.Audit {
		cs.add(&s.Kafka, probe.Need{Kind: probe.Topic, Name: audit.RefusalsTopic, Write: true, Create: &kafka.NewTopic{}})
	}
	if d.ExactlyOnce {
		cs.add(&s.Kafka, probe.Need{Kind: probe.Topic, Name: d.CheckpointTopic, Read: true, Create: s.CreateTopics})
		cs.add(&s.Kafka, probe.Need{Kind: probe.Group, Name: kafka.CheckpointPrefix, Prefix: true, Read: true})
		cs.add(&s.Kafka, probe.Need{Kind: probe.TransactionalID, Name: kafka.CheckpointPrefix, Prefix: true, Write: true})
	}
}

func (c *cluster) String() string {
	text := strings.Join(c.settings.Seeds(), ",")
	if sasl := c.settings.SASL; sasl != nil {
		if user := cmp.Or(sasl.Username, sasl.ClientID, sasl.Principal); user != "" {
			text += " as " + user
		}
	}
	return text
}

func (cs *clusters) print(out io.Writer) {
	for _, c := range *cs {
		fmt.Fprintf(out, "\nKafka resources and their ACLs, at %s:\n", c)
		for _, need := range c.needs {
			fmt.Fprintf(out, "  %s\t%s\n", need.Resource(), need.ACLs())
		}
		if slices.ContainsFunc(c.needs, func(n probe.Need) bool { return n.Write }) {
			fmt.Fprintln(out, "  cluster\tIdempotentWrite, only before Kafka 2.8")
		}
	}
}

func (cs *clusters) try(ctx context.Context, out *tabwriter.Writer) error {
	if len(*cs) == 0 {
		fmt.Fprintln(out, "\nThe file uses no Kafka cluster, so there is nothing to connect to.")
		return out.Flush()
	}
	failures := 0
	for _, c := range *cs {
		fmt.Fprintf(out, "\nConnecting to %s:\n", c)
		for _, f := range probe.Run(ctx, c.settings, c.needs) {
			fmt.Fprintf(out, "  %s\t%s\t%s\n", f.Verdict, f.Subject, f.Text)
			if f.Verdict == probe.Failed {
				failures++
			}
		}
		if err := out.Flush(); err != nil {
			return err
		}
	}
	if failures > 0 {
		return fmt.Errorf("%d of the checks failed", failures)
	}
	return nil
}
