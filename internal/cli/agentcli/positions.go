package agentcli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/positions"
)

func positionsCommand() *cobra.Command {
	var path, source string
	reset := &cobra.Command{
		Use:   "reset -c FILE --source NAME",
		Short: "Forget a source's positions",
		Args:  cobra.NoArgs,
		RunE: cli.Action(func(*cobra.Command, []string) error {
			file, err := cli.LoadAgent(path)
			if err != nil {
				return err
			}
			store, err := positions.Open(file.Agent.DataDir)
			if err != nil {
				return err
			}
			if store.All()[source] == nil {
				err = daemon.Misconfigured(fmt.Errorf("no positions are stored for a source %q", source))
			}
			store.Forget(source)
			return errors.Join(err, store.Close())
		}),
	}
	cli.ConfigFlag(reset, &path)
	reset.Flags().StringVar(&source, "source", "", "the source's `NAME`")
	cmd := &cobra.Command{Use: "positions", Short: "Manage an agent's positions"}
	cmd.AddCommand(reset)
	return cmd
}
