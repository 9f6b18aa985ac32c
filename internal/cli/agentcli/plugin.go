package agentcli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/scaffold"
)

func pluginCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "plugin",
		Short: "Start a new plugin, or verify one",
		Long: `A plugin is a program that adds a source, a processor, a bolt or a sink.
'millrace components' lists and explains those that are installed.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(pluginNewCommand(), pluginVerifyCommand())
	return cmd
}

func oneArgument(what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) != 1 {
			return errors.New("name " + what + ": " + strings.TrimSuffix(cmd.UseLine(), " [flags]"))
		}
		return nil
	}
}

func pluginNewCommand() *cobra.Command {
	var sdk, kind string
	cmd := &cobra.Command{
		Use:   "new NAME --sdk CLONE",
		Short: "Write a plugin in Go that works, to make your own of",
		Long: `New writes a Go module in the folder NAME: a small plugin, its test, and a configuration that
runs it. The module takes the SDK from a clone of Millrace. No file is ever overwritten.`,
		Example: `  millrace plugin new mysink --sdk ~/millrace
  millrace plugin new enrich --sdk ~/millrace --kind processor`,
		Args: oneArgument("the plugin"),
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			plugin, err := scaffold.New(args[0], component.Kind(kind), sdk)
			if err != nil {
				return daemon.Misconfigured(err)
			}
			if err := plugin.Write(); err != nil {
				return err
			}
			_, err = fmt.Fprintf(cmd.OutOrStdout(), "Wrote the %s %s. Its code is in main.go. Next:\n\n  %s\n",
				plugin.Kind, plugin.Name, strings.Join(plugin.Next(), "\n  "))
			return err
		}),
	}
	cmd.Flags().StringVar(&sdk, "sdk", "", "the folder of a `CLONE` of Millrace")
	cmd.Flags().StringVar(&kind, "kind", "sink", "the `KIND`: sink, source, processor or bolt")
	cobra.CheckErr(cmd.MarkFlagRequired("sdk"))
	return cmd
}
