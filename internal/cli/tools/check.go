package tools

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
)

func checkCommand(catalog cli.Catalog) *cobra.Command {
	var connect bool
	var name string
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Validate the file of an agent, a topology or Flume",
		Long: `Check reports every mistake in a configuration at once, each with its line and column. For a
valid one it prints the guarantee of each source and sink, and the topics and ACLs that it needs.
It reads the certificates and secrets that the file names, and starts its plugins to have them check
their settings. It does not touch the network.

With --connect it also tries each cluster: the seeds and the credentials, every broker at its
advertised address, the topics, the coordinators and the ACLs. It writes no record and creates
none of the file's topics. The exit status is 1 if anything has failed.`,
		Example: "  millrace check agent.yaml\n  millrace check --connect agent.yaml",
		Args:    oneFile,
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			file, err := catalog.LoadNamed(args[0], name)
			if err != nil {
				return err
			}
			cli.PrintWarnings(cmd, file)
			out := newTable(cmd.OutOrStdout())
			used := describeFile(out, args[0], file)
			used.print(out)
			if err := out.Flush(); err != nil || !connect {
				return err
			}
			return used.try(cmd.Context(), out)
		}),
	}
	cmd.Flags().BoolVar(&connect, "connect", false, "also try the brokers, credentials and topics")
	cli.AgentNameFlag(cmd, &name)
	return cmd
}

// describeFile prints what the file is, and returns the clusters that it uses.
func describeFile(out io.Writer, path string, file *config.File) (used clusters) {
	var sinks []config.Sink
	if a := file.Agent; a != nil {
		fmt.Fprintf(out, "%s is a valid agent. It keeps its positions and dead letters in %s.\n", path, a.DataDir)
		sinks = a.Sinks
		used.addReport(a.Reporting)
		fmt.Fprintln(out, "\nSources:")
		for _, source := range a.Sources {
			fmt.Fprintf(out, "  %s\t%s\t%s\n", source.Name, source.Definition.Type, sourceGuarantee(a, source))
			used.addSource(source)
		}
	} else {
		fmt.Fprintf(out, "%s is a valid topology, named %s.\n", path, file.Topology.Name)
		used.addTopology(file.Topology)
		used.addReport(file.Topology.Reporting)
		sinks = file.Topology.Sinks
		for i, bolt := range file.Topology.Stateful() {
			if i == 0 {
				fmt.Fprintln(out, "\nBolts with state:")
			}
			fmt.Fprintf(out, "  %s\t%s\ttakes each event exactly once; max_state: %s\n", bolt.Name, bolt.Definition.Type, bolt.MaxState)
		}
	}
	fmt.Fprintln(out, "\nSinks:")
	for _, sink := range sinks {
		d := sink.Describe()
		if file.Agent != nil {
			d.Guarantee = throughChannel(file.Agent, sink, d.Guarantee)
		} else {
			d.Guarantee = inTopology(file.Topology, sink, d.Guarantee)
		}
		fmt.Fprintf(out, "  %s\t%s\t%s; on_error: %s\n", sink.Name, sink.Definition.Type, d.Guarantee, sink.OnError)
		used.addSink(sink, d)
	}
	return used
}

// inTopology words a sink's guarantee for a topology.
func inTopology(t *config.Topology, sink config.Sink, guarantee string) string {
	if t.Lands(sink) {
		guarantee = strings.Replace(guarantee, "at least once", "exactly once, by offsets of its own", 1)
	} else if t.InTransaction(sink) {
		guarantee = strings.Replace(guarantee, "at least once", "exactly once for readers of committed records", 1)
	}
	return strings.Replace(guarantee, "each log in order", "each partition's results in order", 1)
}

func sourceGuarantee(a *config.Agent, s config.Source) string {
	_, inMemory := a.MemoryChannelOf(s)
	switch d := s.Describe(); {
	case d.Resumes:
		return "goes on from its stored positions"
	case d.Acknowledges:
		return "confirms only what is durable; the rest must be sent again"
	case inMemory:
		return "a crash loses what is in memory"
	}
	return "a crash loses what is not yet on disk"
}

// throughChannel adds to a sink's guarantee what its channel does to it.
func throughChannel(a *config.Agent, sink config.Sink, guarantee string) string {
	c := a.Channels[slices.IndexFunc(a.Channels, func(c config.Channel) bool { return c.Name == sink.Channel })]
	if c.Group != nil {
		guarantee += fmt.Sprintf(", for its share of a %s group", c.Group.Mode)
	}
	if c.Optional || c.Type == config.Disk && c.WhenFull != "block" {
		guarantee += ", but its channel drops events when full"
	}
	return guarantee
}
