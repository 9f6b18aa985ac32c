package tools

import (
	"io"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cases"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/diagram"
)

func graphCommand(catalog cli.Catalog) *cobra.Command {
	return &cobra.Command{
		Use:   "graph FILE",
		Short: "Print the wiring of an agent or a topology as Mermaid",
		Long: `Graph prints the way that events take through a configuration, as a Mermaid flowchart.
GitHub and GitLab draw one that is in a block of Markdown marked mermaid.`,
		Example: "  millrace graph topology.yaml > topology.mmd",
		Args:    oneFile,
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			file, err := cases.LoadConfiguration(args[0], catalog, nil)
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), diagram.Of(file).Mermaid())
			}
			return err
		}),
	}
}
