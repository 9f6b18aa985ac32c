package tools

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/sinks/table"
)

func tableCommand(catalog cli.Catalog) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "table",
		Short: "Work with what a table sink has written",
		Args:  cobra.NoArgs,
		RunE:  func(cmd *cobra.Command, _ []string) error { return cmd.Help() },
	}
	cmd.AddCommand(ddlCommand(catalog))
	return cmd
}

var notInTableName = regexp.MustCompile(`\W`)

func ddlCommand(catalog cli.Catalog) *cobra.Command {
	var path, name, location string
	cmd := &cobra.Command{
		Use:   "ddl -c FILE [SINK]",
		Short: "Print the statements that make a table known to Hive or Spark",
		Long: `Ddl prints CREATE EXTERNAL TABLE with the columns that a table sink has stored, and ADD PARTITION for
each folder that has files. It only reads, and works while the sink runs. Name the sink if the file
has several tables.`,
		Example: "  millrace table ddl -c topology.yaml --name logs.access > access.sql",
		Args:    cobra.MaximumNArgs(1),
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			file, err := catalog.Load(path)
			if err != nil {
				return err
			}
			sink, err := chooseTable(file, args)
			if err != nil {
				return daemon.Misconfigured(fmt.Errorf("%s: %w", path, err))
			}
			name := cmp.Or(name, notInTableName.ReplaceAllString(sink.Name, "_"))
			statements, err := sink.Settings.(*table.Settings).DDL(cmd.Context(), name, location)
			if err == nil {
				_, err = io.WriteString(cmd.OutOrStdout(), statements)
			}
			return err
		}),
	}
	cli.ConfigFlag(cmd, &path)
	cmd.Flags().StringVar(&name, "name", "", "the `TABLE` or DATABASE.TABLE in the statements (default: the sink's name)")
	cmd.Flags().StringVar(&location, "location", "", "the `URI` at which Hive finds the files (default: where the sink writes them)")
	return cmd
}

// chooseTable returns the table sink that is named, or else the only one.
func chooseTable(file *config.File, named []string) (chosen config.Sink, _ error) {
	var sinks []config.Sink
	if file.Agent != nil {
		sinks = file.Agent.Sinks
	} else {
		sinks = file.Topology.Sinks
	}
	var names []string
	for _, sink := range sinks {
		if _, is := sink.Settings.(*table.Settings); !is {
			continue
		}
		if chosen, names = sink, append(names, sink.Name); len(named) > 0 && sink.Name == named[0] {
			return sink, nil
		}
	}
	switch {
	case len(names) == 0:
		return chosen, errors.New("it has no sink of type table")
	case len(named) > 0:
		return chosen, fmt.Errorf("it has no table sink %q, only %s", named[0], strings.Join(names, ", "))
	case len(names) > 1:
		return chosen, fmt.Errorf("name one of its table sinks: %s", strings.Join(names, ", "))
	}
	return chosen, nil
}
