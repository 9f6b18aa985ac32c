package agentcli

import (
	"errors"
	"fmt"
	"io"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/internal/cli"
)

func checkCommand() *cobra.Command {
	var connect bool
	cmd := &cobra.Command{
		Use:   "check FILE",
		Short: "Validate the file of an agent or a topology",
		Long: `Check reports every mistake in a configuration at once, each with its line and column. For a
valid one it prints each sink's guarantee, and the topics and ACLs that the file needs. It reads
the certificates and secrets that the file names, and does not touch the network.

With --connect it also tries each cluster: the seeds and the credentials, every broker at its
advertised address, the topics, the coordinators and the ACLs. It writes no record and creates
none of the file's topics. The exit status is 1 if anything has failed.`,
		Example: "  millrace check agent.yaml\n  millrace check --connect agent.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one file: millrace check FILE")
			}
			return nil
		},
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			file, err := cli.Load(args[0])
			if err != nil {
				return err
			}
			for _, warning := range file.Warnings {
				warning.Message = "warning: " + warning.Message
				fmt.Fprintln(cmd.ErrOrStderr(), warning)
			}
			out := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			used := describeFile(out, args[0], file)
			used.print(out)
			if err := out.Flush(); err != nil || !connect {
				return err
			}
			return used.try(cmd.Context(), out)
		}),
	}
	cmd.Flags().BoolVar(&connect, "connect", false, "also try the brokers, credentials and topics")
	return cmd
}

// describeFile prints what the file is, and returns the clusters that it uses.
func describeFile(out io.Writer, path string, file *config.File) (used clusters) {
	var sinks []config.Sink
	if a := file.Agent; a != nil {
		fmt.Fprintf(out, "%s is a valid agent. It keeps its positions and dead letters in %s.\n", path, a.DataDir)
		sinks = a.Sinks
	} else {
		fmt.Fprintf(out, "%s is a valid topology, named %s.\n", path, file.Topology.Name)
		used.addTopology(file.Topology)
		sinks = file.Topology.Sinks
	}
	fmt.Fprintln(out, "\nSinks:")
	for _, sink := range sinks {
		d := component.Description{Guarantee: "at least once"}
		if describer, ok := sink.Settings.(component.Describer); ok {
			d = describer.Describe()
		}
		fmt.Fprintf(out, "  %s\t%s\t%s; on_error: %s\n", sink.Name, sink.Definition.Type, d.Guarantee, sink.OnError)
		used.addSink(sink, d)
	}
	return used
}
