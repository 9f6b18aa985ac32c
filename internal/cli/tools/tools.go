// Package tools has the commands that work on a configuration without running it. Every program has them,
// so that they know the components that are compiled into it.
package tools

import (
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
)

// Commands returns them.
func Commands(catalog cli.Catalog) []*cobra.Command {
	return []*cobra.Command{
		checkCommand(catalog),
		testCommand(catalog),
		graphCommand(catalog),
		schemaCommand(catalog),
		componentsCommand(catalog),
		offsetsCommand(catalog),
		auditCommand(catalog),
		stateCommand(catalog),
		tableCommand(catalog),
	}
}
