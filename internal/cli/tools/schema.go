package tools

import (
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/schema"
)

func schemaCommand(catalog cli.Catalog) *cobra.Command {
	var partial bool
	cmd := &cobra.Command{
		Use:   "schema",
		Short: "Print the JSON Schema of the configuration, for editors",
		Long: `Schema prints one JSON Schema for the files of agents and of topologies. With it an editor
completes settings, shows their help, and marks most mistakes; 'millrace check' finds them all.
An editor that uses the YAML language server takes it from a line in the file:

  # yaml-language-server: $schema=millrace.schema.json

It knows no plugin's own settings, and takes a plugin's name for a mistake unless 'plugin: {}' is beside it.`,
		Example: "  millrace schema > millrace.schema.json",
		Args:    cobra.NoArgs,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			text, err := schema.JSON(catalog, partial)
			if err == nil {
				_, err = cmd.OutOrStdout().Write(text)
			}
			return err
		}),
	}
	cmd.Flags().BoolVar(&partial, "partial", false, "for one file of a folder: require no top-level setting")
	return cmd
}
