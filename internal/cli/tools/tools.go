// Package tools has the commands that work on a configuration without running it. Every program has them,
// so that they know the components that are compiled into it.
package tools

import (
	"errors"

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
		deadLettersCommand(catalog),
		stateCommand(catalog),
		tableCommand(catalog),
	}
}

func oneFile(cmd *cobra.Command, args []string) error {
	if len(args) != 1 {
		return errors.New("name one file: " + cmd.CommandPath() + " FILE")
	}
	return nil
}
