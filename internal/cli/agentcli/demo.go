package agentcli

import (
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/demo"
)

func demoCommand() *cobra.Command {
	var once bool
	cmd := &cobra.Command{
		Use:   "demo [FILE...]",
		Short: "Run a broker, an agent, a topology and the console in one process",
		Long: `Demo starts the embedded broker, ships log files to it with an agent, and processes them with
a topology. Access logs are counted: requests per minute by status. With no files, it writes
such a log itself. Other files are shown line by line, parsed if they are JSON. Your files are
only read. The broker holds all of them in memory, and nothing is kept afterwards.
Without --once it prints the address of a console that shows all of this live.`,
		Example: `  millrace demo --once
  millrace demo /var/log/nginx/access.log`,
		RunE: cli.Action(func(cmd *cobra.Command, files []string) error {
			return demo.Run(cmd.Context(), files, once)
		}),
	}
	cmd.Flags().BoolVar(&once, "once", false, "handle what the files hold now, print the first results, and exit")
	return cmd
}
