// Package topologycli is the command line of millrace-topology, and of every other runner.
package topologycli

import (
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/cli/live"
	"github.com/millrace-io/millrace/internal/cli/tools"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/runner"
)

// Command returns the command line of the runner called name.
func Command(name string, catalog cli.Catalog, hooks []runner.Hooks) *cobra.Command {
	var flags cli.DaemonFlags
	cmd := &cobra.Command{
		Use:   name + " -c FILE",
		Short: "Process Kafka topics through a graph of bolts",
		Long: name + ` reads Kafka topics with spouts, passes the records through a graph of
bolts, and writes the results to sinks. An offset is committed only after the sinks have
confirmed. To scale out, run the same file on more machines: they share the partitions.

A whole topology, which prints the failed requests of an access log:

  name: web-errors
  kafka: {brokers: 127.0.0.1:9092}
  spouts:
    logs: {topics: logs}
  bolts:
    parse: {type: parse, from: logs, format: combined}
    errors: {type: filter, from: parse, keep: status >= 500}
  sinks:
    show: {type: stdout, from: errors, encoding: json}

SIGHUP reloads the file.

` + cli.ExitStatus,
		Example: "  " + name + " -c topology.yaml\n  " + name + " -c topology.yaml --once > errors.ndjson",
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			return flags.Run(cmd, catalog.LoadTopology, func(file *config.File, options daemon.Options) (monitor.Totals, error) {
				return runner.Run(cmd.Context(), file.Topology, options, hooks)
			})
		}),
	}
	flags.Add(cmd, "process what the topics hold now, flush all windows, and exit")
	cmd.AddCommand(tools.Commands(catalog)...)
	cmd.AddCommand(live.Commands(catalog)...)
	return cmd
}
