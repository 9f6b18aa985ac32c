package topology

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/cli/topologycli"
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
	os.Exit(cli.Execute(topologycli.Command(filepath.Base(os.Args[0]), catalog, runnerHooks(p.Hooks))))
}
