package tools

import (
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
	kafkasource "github.com/millrace-io/millrace/sources/kafka"
)

type offsetsFlags struct {
	path, brokers, group, to             string
	topics                               []string
	partitions                           []int32
	asJSON, dryRun, keepState, dropState bool

	// check makes these of the flags.
	address kafka.Address
	target  *offsets.Target
}

func offsetsCommand(catalog cli.Catalog) *cobra.Command {
	var f offsetsFlags
	cmd := &cobra.Command{
		Use:   "offsets {-c FILE | --brokers ADDR --group NAME}",
		Short: "Show a consumer group's offsets and lag, or move them",
		Long: `Offsets shows the consumer group of a topology, those of an agent's kafka sources, or any other:
its members, and each partition's committed offset, range, lag and owner.

With --to it moves the offsets, for which the group must have no members. Those of shuffle topics
never move. A topology with state would count events twice if it went back, so that needs
--keep-state or --drop-state.`,
		Example: `  millrace offsets -c topology.yaml
  millrace offsets --brokers 127.0.0.1:9092 --group web-stats --json
  millrace offsets -c topology.yaml --to -1h --dry-run
  millrace offsets -c topology.yaml --to 1200 --topic logs --partition 2
  millrace offsets -c topology.yaml --to earliest --drop-state`,
		Args:    cobra.NoArgs,
		PreRunE: func(cmd *cobra.Command, _ []string) error { return f.check(cmd.Flags().Changed) },
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			readers, err := f.readers(catalog)
			if err != nil {
				return err
			}
			if readers, err = f.measure(cmd.Context(), readers); err != nil {
				return err
			}
			if f.target != nil {
				return f.move(cmd.Context(), cmd.OutOrStdout(), readers)
			}
			return f.show(cmd.OutOrStdout(), readers)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&f.path, "config", "c", "", "the configuration `FILE`, or a folder of them")
	flags.StringVar(&f.brokers, "brokers", "", "the cluster's `ADDR`, as host:port, in place of a file")
	flags.StringVar(&f.group, "group", "", "the consumer group's `NAME`; with a file, only this one of its groups")
	flags.StringSliceVar(&f.topics, "topic", nil, "only the topics with these `NAMES`")
	flags.Int32SliceVar(&f.partitions, "partition", nil, "only the partitions with these `NUMBERS`")
	flags.Lookup("partition").DefValue = ""
	flags.BoolVar(&f.asJSON, "json", false, "print one line of JSON for each group")
	flags.StringVar(&f.to, "to", "", "move to this `PLACE`: earliest, latest, an offset, a time, or a time ago like -1h")
	flags.BoolVar(&f.dryRun, "dry-run", false, "show what --to would do, and change nothing")
	flags.BoolVar(&f.keepState, "keep-state", false, "go back although the stored state has counted those events")
	flags.BoolVar(&f.dropState, "drop-state", false, "first drop the state of all the file's bolts")
	return cmd
}

func (f *offsetsFlags) check(given func(flag string) bool) error {
	moving := given("to")
	switch {
	case (f.path == "") == (f.brokers == ""):
		return errors.New("give either -c FILE, or --brokers ADDR and --group NAME")
	case f.brokers != "" && f.group == "":
		return errors.New("--brokers needs --group NAME; a topology's group is its name")
	case given("group") && f.group == "":
		return errors.New("--group needs a group's name")
	case !moving && (f.dryRun || f.keepState || f.dropState):
		return errors.New("--dry-run, --keep-state and --drop-state are for a move: add --to")
	case given("topic") && len(f.topics) == 0: // an unset shell variable must not choose them all
		return errors.New("--topic needs a topic's name")
	case f.keepState && f.dropState:
		return errors.New("give --keep-state or --drop-state, not both")
	case f.dropState && f.path == "":
		return errors.New("--drop-state needs the topology's file: give -c FILE")
	}
	for _, topic := range f.topics {
		if err := kafka.CheckTopic(topic); err != nil {
			return fmt.Errorf("--topic: %w", err)
		}
	}
	if moving {
		target, err := offsets.ParseTarget(f.to, time.Now())
		if err != nil {
			return fmt.Errorf("--to: %w", err)
		}
		f.target = &target
	}
	if f.brokers != "" {
		return f.address.UnmarshalText([]byte(f.brokers))
	}
	return nil
}

// reader is a consumer group, and what is known of what it reads.
type reader struct {
	name     string
	cluster  *kafka.Settings
	topology *config.Topology
	// patterned has an agent's sources that choose topics by a pattern.
	patterned []*kafkasource.Settings
	// topics is nil for a group that is known by its name alone.
	topics map[string]kafka.Start

	client *kafka.Client
	group  *offsets.Group
}

func (f *offsetsFlags) readers(catalog cli.Catalog) (readers []*reader, err error) {
	if f.path == "" {
		return []*reader{{name: f.group, cluster: &kafka.Settings{Brokers: []kafka.Address{f.address}}}}, nil
	}
	file, err := catalog.Load(f.path)
	if err != nil {
		return nil, err
	}
	if t := file.Topology; t != nil {
		readers = []*reader{{name: t.Name, cluster: &t.Kafka, topology: t, topics: map[string]kafka.Start{}}}
	} else {
		readers = agentReaders(file.Agent)
	}
	switch {
	case len(readers) == 0:
		err = fmt.Errorf("%s has no kafka source, and so no offsets: for its files, see 'millrace positions'", f.path)
	case f.dropState && file.Agent != nil:
		err = fmt.Errorf("%s is for an agent, which has no state: leave out --drop-state", f.path)
	case f.group != "":
		if readers = slices.DeleteFunc(readers, func(r *reader) bool { return r.name != f.group }); len(readers) == 0 {
			err = fmt.Errorf("%s has no group %s: leave out --group, or give --brokers in place of the file", f.path, f.group)
		}
	}
	if err != nil {
		return nil, daemon.Misconfigured(err)
	}
	return readers, nil
}

func agentReaders(a *config.Agent) (readers []*reader) {
	for _, source := range a.Sources {
		s, ok := source.Settings.(*kafkasource.Settings)
		if !ok {
			continue
		}
		i := slices.IndexFunc(readers, func(r *reader) bool { return r.name == s.Group && reflect.DeepEqual(r.cluster, &s.Kafka) })
		if i < 0 {
			i, readers = len(readers), append(readers, &reader{name: s.Group, cluster: &s.Kafka, topics: map[string]kafka.Start{}})
		}
		for _, topic := range s.Topics {
			readers[i].topics[topic] = s.Start
		}
		if s.Pattern != nil {
			readers[i].patterned = append(readers[i].patterned, s)
		}
	}
	return readers
}

// measure reads the groups, with only the topics and partitions that the flags choose. It returns those that
// have any of them.
func (f *offsetsFlags) measure(ctx context.Context, readers []*reader) ([]*reader, error) {
	topics, partitions := map[string]bool{}, map[int32]bool{}
	for _, r := range readers {
		chosen, err := r.open(ctx, f.topics)
		if err != nil {
			return nil, err
		}
		if err := r.group.Measure(ctx, chosen); err != nil {
			return nil, err
		}
		r.group.Partitions = slices.DeleteFunc(r.group.Partitions, func(p offsets.Partition) bool {
			topics[p.Topic], partitions[p.ID] = true, true
			return f.partitions != nil && !slices.Contains(f.partitions, p.ID)
		})
	}
	for _, topic := range f.topics {
		if !topics[topic] {
			return nil, daemon.Misconfigured(fmt.Errorf("topic %s does not exist, or is not one that the file reads: leave out --topic to see those that are", topic))
		}
	}
	for _, id := range f.partitions {
		if !partitions[id] {
			return nil, daemon.Misconfigured(fmt.Errorf("none of the topics has a partition %d: leave out --partition to see those that there are", id))
		}
	}
	return slices.DeleteFunc(readers, func(r *reader) bool {
		return len(r.group.Partitions) == 0 && len(f.topics)+len(f.partitions) > 0
	}), nil
}

// open describes the group, and returns its topics: only the wanted ones, if there are any.
func (r *reader) open(ctx context.Context, wanted []string) (map[string]kafka.Start, error) {
	var err error
	r.client = kafka.NewClient(r.cluster)
	if r.group, err = offsets.Describe(ctx, r.client, r.name); err != nil {
		return nil, err
	}
	if r.topology != nil {
		err = r.addTopologyTopics(ctx)
	} else if len(r.patterned) > 0 {
		err = r.addMatchingTopics(ctx)
	}
	if err != nil {
		return nil, err
	}
	chosen := map[string]kafka.Start{}
	for topic, start := range r.topics {
		if wanted == nil || slices.Contains(wanted, topic) {
			chosen[topic] = start
		}
	}
	if r.topics == nil {
		if wanted == nil {
			wanted = r.group.Topics()
		}
		for _, topic := range wanted {
			chosen[topic] = kafka.Start{}
		}
	}
	return chosen, nil
}

func (r *reader) addMatchingTopics(ctx context.Context) error {
	names, err := r.client.Topics(ctx)
	for _, s := range r.patterned {
		for _, topic := range names {
			if _, named := r.topics[topic]; !named && s.Pattern.Matches(topic) {
				r.topics[topic] = s.Start
			}
		}
	}
	return err
}

func (r *reader) addTopologyTopics(ctx context.Context) error {
	names, err := r.client.Topics(ctx)
	if err != nil {
		return err
	}
	for _, spout := range r.topology.Spouts {
		names = append(names, spout.Topics...)
	}
	for _, topic := range names {
		if spout, found := r.topology.SpoutOf(topic); found || r.isShuffle(topic) {
			r.topics[topic] = spout.Start
		}
	}
	return nil
}

// isShuffle reports whether a topic brings a bolt with state its input. Without a file, only its name can tell.
func (r *reader) isShuffle(topic string) bool {
	if t := r.topology; t != nil {
		return slices.ContainsFunc(t.Stateful(), func(b config.Bolt) bool { return t.ShuffleTopic(b.Name) == topic })
	}
	_, found := boltOf(topic, (&config.Topology{Name: r.name}).ShuffleTopic)
	return found && r.topics == nil
}

// boltOf returns the bolt for which name gives this topic.
func boltOf(topic string, name func(bolt string) string) (string, bool) {
	prefix, suffix, _ := strings.Cut(name("*"), "*")
	rest, starts := strings.CutPrefix(topic, prefix)
	bolt, ends := strings.CutSuffix(rest, suffix)
	return bolt, starts && ends && bolt != ""
}
