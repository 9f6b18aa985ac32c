package agentcli

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/flume"
)

func importFlumeCommand() *cobra.Command {
	var path, name string
	cmd := &cobra.Command{
		Use:   "import-flume FILE",
		Short: "Print an Apache Flume configuration as an agent's YAML",
		Long: `Import-flume prints what millrace agent makes of a Flume 1.x properties file. The YAML keeps the
same data_dir, so a change from one to the other repeats and skips nothing. What is not carried over
goes to standard error, with its line. If that would change the data, nothing is printed.`,
		Example: "  millrace import-flume flume.conf --name a1 > agent.yaml",
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 1 && path == "" {
				path = args[0]
			} else if len(args) > 0 || path == "" {
				return fmt.Errorf("name one file: %s FILE", cmd.CommandPath())
			}
			return nil
		},
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			text := flume.Read(path)
			if text == nil {
				return daemon.Misconfigured(fmt.Errorf("%s is not a file that can be read and has Flume's properties, such as a1.sources = r1", path))
			}
			imported, err := flume.Import(path, text, name, cli.Components())
			if err != nil {
				return err
			}
			cli.PrintWarnings(cmd, imported.File)
			_, err = io.WriteString(cmd.OutOrStdout(), imported.YAML)
			return err
		}),
	}
	cmd.Flags().StringVarP(&path, "config", "c", "", "the `FILE`, as millrace agent takes it")
	cli.AgentNameFlag(cmd, &name)
	return cmd
}
