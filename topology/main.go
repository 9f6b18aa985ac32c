package topology

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/cli/live"
	"github.com/millrace-io/millrace/internal/cli/tools"
)

// Program is what a runner has besides all that millrace-topology has.
type Program struct {
	// Components are its bolts, processors and sinks. One may not have the type of a built-in.
	Components []component.Definition
	// Hooks are called in their order.
	Hooks []Hooks
}

// Main is the whole main function of a runner. It has the command line of millrace-topology, with check, test and
// graph, and does not return.
func Main(p Program) {
	catalog := cli.Components()
	for _, d := range p.Components {
		if slices.ContainsFunc(catalog, func(other component.Definition) bool {
			return other.Type == d.Type && (other.Kind.Serves(d.Kind) || d.Kind.Serves(other.Kind))
		}) {
			fmt.Fprintf(os.Stderr, "this program defines the %s %q twice: give its own another type\n", d.Kind, d.Type)
			os.Exit(2)
		}
		catalog = append(catalog, d)
	}
	os.Exit(cli.Execute(command(filepath.Base(os.Args[0]), catalog, p.Hooks)))
}

func command(name string, catalog cli.Catalog, hooks []Hooks) *cobra.Command {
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
			return flags.Run(cmd, catalog.LoadTopology, func(file *config.File, options Options) (Totals, error) {
				return Run(cmd.Context(), file.Topology, options, hooks...)
			})
		}),
	}
	flags.Add(cmd, "process what the topics hold now, flush all windows, and exit")
	cmd.AddCommand(tools.Commands(catalog)...)
	cmd.AddCommand(live.Commands(catalog)...)
	return cmd
}
