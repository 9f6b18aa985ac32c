// Package topologycli is the command line of millrace-topology.
package topologycli

import (
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/topology"
)

// Main runs the command line, and returns the exit status.
func Main() int {
	var flags cli.DaemonFlags
	cmd := &cobra.Command{
		Use:   "millrace-topology -c FILE",
		Short: "Process Kafka topics through a graph of bolts",
		Long: `millrace-topology reads Kafka topics with spouts, passes the records through a graph of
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

'millrace check FILE' validates a file, and lists the topics and ACLs that it needs.
SIGHUP reloads it.

` + cli.ExitStatus,
		Example: `  millrace-topology -c topology.yaml
  millrace-topology -c topology.yaml --once > errors.ndjson`,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			return flags.Run(cmd, cli.Components().LoadTopology, func(file *config.File, options topology.Options) (topology.Totals, error) {
				return topology.Run(cmd.Context(), file.Topology, options)
			})
		}),
	}
	flags.Add(cmd, "process what the topics hold now, and exit")
	return cli.Execute(cmd)
}
