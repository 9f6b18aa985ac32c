// Package agentcli is the command line of millrace.
package agentcli

import (
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/agent"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/cli/live"
	"github.com/millrace-io/millrace/internal/cli/tools"
	"github.com/millrace-io/millrace/internal/config"
)

// Main runs the command line, and returns the exit status.
func Main() int { return cli.Execute(Command()) }

// Command returns the command line.
func Command() *cobra.Command {
	root := &cobra.Command{
		Use:   "millrace",
		Short: "Ship log files to Kafka",
		Long: `Millrace ships log lines from the hosts that write them to Kafka, and loses none on the way.
Its other half, millrace-topology, processes them from there.

` + cli.ExitStatus,
		Example: `  millrace demo --once            see it all work, with nothing to set up
  millrace init                   write a first agent.yaml
  millrace check agent.yaml       find the mistakes in a configuration
  millrace agent -c agent.yaml    run the agent`,
	}
	root.AddCommand(agentCommand(), demoCommand(), brokerCommand(), positionsCommand(), channelCommand())
	root.AddCommand(initCommand(), importFlumeCommand(), pluginCommand(), consoleCommand())
	root.AddCommand(tools.Commands(cli.Components())...)
	root.AddCommand(live.Commands(cli.Components())...)
	return root
}

func agentCommand() *cobra.Command {
	var flags cli.DaemonFlags
	var name string
	cmd := &cobra.Command{
		Use:   "agent -c FILE",
		Short: "Run the agent",
		Long: `The agent reads its sources, and delivers their lines to its sinks. A position is saved only
when all before it is confirmed, so after a stop or a crash it goes on without a gap.
SIGHUP reloads the configuration; a faulty one is refused, and the former goes on running.
The file may also be the properties of an Apache Flume agent.

A whole configuration:

  data_dir: /var/lib/millrace
  kafka: {brokers: 127.0.0.1:9092}
  sources:
    app: {type: file, paths: /var/log/app/*.log}
  sinks:
    out: {type: kafka, topic: logs}`,
		Example: `  millrace agent -c agent.yaml
  millrace agent -c agent.yaml --once --timeout 30s
  millrace agent -c flume.conf --name a1`,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			cli.CollectEarly()
			load := func(path string) (*config.File, error) { return cli.Components().LoadNamedAgent(path, name) }
			return flags.Run(cmd, load, func(file *config.File, options agent.Options) (agent.Totals, error) {
				return agent.Run(cmd.Context(), file.Agent, options)
			})
		}),
	}
	flags.Add(cmd, "ship what the files hold now, wait for its delivery, and exit")
	cli.AgentNameFlag(cmd, &name)
	return cmd
}
