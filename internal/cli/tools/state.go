package tools

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
	"github.com/millrace-io/millrace/internal/state"
)

func stateCommand(catalog cli.Catalog) *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "state -c FILE",
		Short: "List the state that a topology has stored, or drop it",
		Long: `State lists the bolts for which Kafka holds state: their partitions, the layout that the state was
made with, and whether the file still has them. It works while the topology runs.`,
		Example: "  millrace state -c topology.yaml\n  millrace state drop -c topology.yaml count",
		Args:    cobra.NoArgs,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			t, err := loadForState(catalog, path)
			if err != nil {
				return err
			}
			return listState(cmd.Context(), cmd.OutOrStdout(), t)
		}),
	}
	cli.ConfigFlag(cmd, &path)
	cmd.AddCommand(dropCommand(catalog))
	return cmd
}

func dropCommand(catalog cli.Catalog) *cobra.Command {
	var path string
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "drop -c FILE BOLT...",
		Short: "Delete the stored state of bolts",
		Long: `Drop deletes a bolt's shuffle topic and its state topic, and waits until they are gone. The bolt
need not be in the file any more. At its next start it has no state, and gets only what the spouts
read from then on; to count from the beginning, see 'millrace offsets --drop-state'.
Stop all the topology's runners first.`,
		Example: "  millrace state drop -c topology.yaml count --dry-run",
		Args: func(_ *cobra.Command, bolts []string) error {
			if len(bolts) == 0 {
				return errors.New("name the bolts whose state to drop: 'millrace state -c FILE' lists them")
			}
			return nil
		},
		RunE: cli.Action(func(cmd *cobra.Command, bolts []string) error {
			t, err := loadForState(catalog, path)
			if err != nil {
				return err
			}
			return dropState(cmd.Context(), cmd.OutOrStdout(), t, slices.Compact(slices.Sorted(slices.Values(bolts))), dryRun)
		}),
	}
	cli.ConfigFlag(cmd, &path)
	cmd.Flags().BoolVar(&dryRun, "dry-run", false, "show what would be deleted, and change nothing")
	return cmd
}

func loadForState(catalog cli.Catalog, path string) (*config.Topology, error) {
	file, err := catalog.Load(path)
	if err != nil {
		return nil, err
	}
	if file.Topology == nil {
		return nil, daemon.Misconfigured(fmt.Errorf("%s is for an agent, and only a topology has state", path))
	}
	return file.Topology, nil
}

func statefulNames(t *config.Topology) (names []string) {
	for _, bolt := range t.Stateful() {
		names = append(names, bolt.Name)
	}
	return names
}

// stored is what Kafka holds under the names of a bolt's topics.
type stored struct {
	bolt string
	// These are empty for a topic that does not exist.
	shuffle, state []offsets.Partition
	// header is nil unless the state topic begins with one of this topology and bolt.
	header *state.Header
}

func readStored(ctx context.Context, client *kafka.Client, t *config.Topology, bolts []string) (*offsets.Group, []stored, error) {
	topics := map[string]kafka.Start{}
	for _, bolt := range bolts {
		topics[t.ShuffleTopic(bolt)], topics[t.StateTopic(bolt)] = kafka.Start{}, kafka.Start{}
	}
	g, err := offsets.Describe(ctx, client, t.Name)
	if err == nil {
		err = g.Measure(ctx, topics)
	}
	if err != nil {
		return nil, nil, err
	}
	of := func(topic string) []offsets.Partition {
		return slices.DeleteFunc(slices.Clone(g.Partitions), func(p offsets.Partition) bool { return p.Topic != topic })
	}
	var all []stored
	for _, bolt := range bolts {
		s := stored{bolt: bolt, shuffle: of(t.ShuffleTopic(bolt)), state: of(t.StateTopic(bolt))}
		if len(s.state) > 0 {
			key, value, err := g.First(ctx, s.state[0])
			if err != nil {
				return nil, nil, err
			}
			if h, err := state.ReadHeader(key, value); err == nil && h.Topology == t.Name && h.Bolt == bolt {
				s.header = &h
			}
		}
		all = append(all, s)
	}
	return g, all, nil
}

// isEmpty reports whether partitions hold no committed record, and none that may yet be committed.
func isEmpty(partitions []offsets.Partition) bool {
	return !slices.ContainsFunc(partitions, func(p offsets.Partition) bool { return p.Next > p.Start || p.Lag > 0 || p.Written > p.End })
}

func listState(ctx context.Context, to io.Writer, t *config.Topology) error {
	client := kafka.NewClient(&t.Kafka)
	topics, err := client.Topics(ctx)
	if err != nil {
		return err
	}
	var names []string
	for _, topic := range topics {
		if bolt, found := boltOf(topic, t.StateTopic); found {
			names = append(names, bolt)
		}
	}
	slices.Sort(names)
	_, bolts, err := readStored(ctx, client, t, names)
	if err != nil {
		return err
	}
	out := newTable(to)
	if bolts = slices.DeleteFunc(bolts, func(s stored) bool { return s.header == nil }); len(bolts) == 0 {
		fmt.Fprintf(out, "Topology %s has no stored state.\n", t.Name)
	} else {
		fmt.Fprintln(out, "BOLT\tPARTITIONS\tIN THE FILE\tLAYOUT")
	}
	for _, s := range bolts {
		inFile := "no"
		if slices.Contains(statefulNames(t), s.bolt) {
			inFile = "yes"
		}
		fmt.Fprintf(out, "%s\t%d\t%s\t%s\n", s.bolt, s.header.Partitions, inFile, printable(s.header.Layout))
	}
	return out.Flush()
}

// drop is the deletion of one bolt's topics.
type drop struct {
	Bolt string `json:"bolt"`
	// Topics has the state topic last: its header is what lets a second try delete the rest.
	Topics      []string `json:"topics"`
	Unprocessed int64    `json:"unprocessed"`
	AtMost      bool     `json:"unprocessed_at_most"`

	group *offsets.Group
}

func dropState(ctx context.Context, out io.Writer, t *config.Topology, bolts []string, dryRun bool) error {
	for _, bolt := range bolts {
		if err := kafka.CheckTopic(t.ShuffleTopic(bolt)); err != nil {
			return daemon.Misconfigured(fmt.Errorf("%q is not a bolt's name: %w", bolt, err))
		}
	}
	drops, err := planDrops(ctx, kafka.NewClient(&t.Kafka), t, bolts)
	if err != nil {
		return err
	}
	for _, d := range drops {
		if len(d.Topics) == 0 && !slices.Contains(statefulNames(t), d.Bolt) {
			return daemon.Misconfigured(fmt.Errorf("topology %s has no state of a bolt %s: 'millrace state' lists those that it has", t.Name, d.Bolt))
		}
	}
	return dropAll(ctx, out, drops, dryRun)
}

// planDrops returns an error unless the topics of all the bolts may be deleted.
func planDrops(ctx context.Context, client *kafka.Client, t *config.Topology, bolts []string) (drops []drop, err error) {
	g, all, err := readStored(ctx, client, t, bolts)
	if err != nil {
		return nil, err
	}
	if err := g.CheckIdle(); err != nil {
		return nil, err
	}
	for _, s := range all {
		d := drop{Bolt: s.bolt, Topics: []string{}, group: g}
		for _, partitions := range [][]offsets.Partition{s.shuffle, s.state} {
			if len(partitions) == 0 {
				continue
			}
			if s.header == nil && !isEmpty(partitions) {
				return nil, fmt.Errorf("topic %s has records, and %s does not begin with the header of bolt %s of topology %s, so they may be "+
					"someone else's: give the bolt another name, or delete the topic with Kafka's own tools", partitions[0].Topic, t.StateTopic(s.bolt), s.bolt, t.Name)
			}
			d.Topics = append(d.Topics, partitions[0].Topic)
		}
		d.Unprocessed, d.AtMost = g.Unread(ctx, s.shuffle)
		drops = append(drops, d)
	}
	return drops, ctx.Err()
}

func dropAll(ctx context.Context, out io.Writer, drops []drop, dryRun bool) error {
	for _, d := range drops {
		if len(d.Topics) == 0 {
			fmt.Fprintf(out, "Bolt %s has no stored state.\n", d.Bolt)
			continue
		}
		verb := "Would drop"
		if !dryRun {
			verb = "Dropped"
			for _, topic := range d.Topics {
				if err := d.group.DeleteTopic(ctx, topic); err != nil {
					return fmt.Errorf("drop the state of bolt %s: %w", d.Bolt, err)
				}
			}
		}
		fmt.Fprintf(out, "%s the state of bolt %s: %s, with %s%s.\n",
			verb, d.Bolt, strings.Join(d.Topics, " and "), bound(d.AtMost), counted(d.Unprocessed, "unprocessed shuffle record"))
	}
	return nil
}
