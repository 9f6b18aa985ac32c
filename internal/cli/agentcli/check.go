package agentcli

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/internal/cli"
)

func checkCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "check FILE",
		Short: "Validate the file of an agent or a topology",
		Long: `Check reports every mistake in a configuration at once, each with its line and column. For a
valid one it prints each sink's guarantee, and the topics and ACLs that the file needs. It does
not touch the network.`,
		Example: "  millrace check agent.yaml",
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
			if file.Agent != nil {
				describeAgent(out, args[0], file.Agent)
			} else {
				describeTopology(out, args[0], file.Topology)
			}
			return out.Flush()
		}),
	}
}

func describeAgent(out io.Writer, path string, c *config.Agent) {
	fmt.Fprintf(out, "%s is a valid agent. It keeps its positions and dead letters in %s.\n", path, c.DataDir)
	printNeeds(out, describeSinks(out, c.Sinks))
}

func describeTopology(out io.Writer, path string, c *config.Topology) {
	fmt.Fprintf(out, "%s is a valid topology, named %s.\n", path, c.Name)
	needs := []string{"group " + c.Name + "\tRead"}
	for _, spout := range c.Spouts {
		for _, topic := range spout.Topics {
			needs = append(needs, "topic "+topic+"\tRead")
		}
	}
	needs = append(needs, describeSinks(out, c.Sinks)...)
	printNeeds(out, append(needs, "topic "+c.DeadLetterTopic()+"\tWrite; Create, unless it is made beforehand"))
}

// describeSinks prints the guarantees, and returns what the sinks need of Kafka.
func describeSinks(out io.Writer, sinks []config.Sink) (needs []string) {
	fmt.Fprintln(out, "\nSinks:")
	for _, sink := range sinks {
		d := component.Description{Guarantee: "at least once"}
		if describer, ok := sink.Settings.(component.Describer); ok {
			d = describer.Describe()
		}
		fmt.Fprintf(out, "  %s\t%s\t%s; on_error: %s\n", sink.Name, sink.Definition.Type, d.Guarantee, sink.OnError)
		for _, topic := range d.Topics {
			if need := "topic " + topic + "\tWrite; Create, unless it is made beforehand"; !slices.Contains(needs, need) {
				needs = append(needs, need)
			}
		}
	}
	return needs
}

func printNeeds(out io.Writer, needs []string) {
	if len(needs) > 0 {
		fmt.Fprintf(out, "\nKafka resources and their ACLs:\n  %s\n", strings.Join(needs, "\n  "))
	}
}
