// Package cli is what the command lines of millrace and millrace-topology have in common.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"slices"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/flume"
	"github.com/millrace-io/millrace/internal/version"
	"github.com/millrace-io/millrace/processors"
	"github.com/millrace-io/millrace/sinks"
	"github.com/millrace-io/millrace/sources"
)

// ExitStatus is the part of the help that both commands end with.
const ExitStatus = `Logs go to standard error, and data to standard output.
Exit status: 0 done, 1 failed while running, 2 wrong usage or configuration.`

// Catalog is the components that a program has.
type Catalog []component.Definition

// Components returns the built-in components.
func Components() Catalog {
	return slices.Concat(sources.All(), processors.All(), sinks.All())
}

// failure is an error of a command's own work, as against cobra's complaints about its arguments.
type failure struct{ error }

func (f failure) Unwrap() error { return f.error }

// Action makes a command's RunE of its work.
func Action(work func(cmd *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		if err := work(cmd, args); err != nil {
			return failure{err}
		}
		return nil
	}
}

// Execute runs a command line, and returns the exit status. SIGINT and SIGTERM end the command's context.
func Execute(root *cobra.Command) int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	defer context.AfterFunc(ctx, exitInTime)()
	root.Version = version.Long()
	root.SetVersionTemplate("{{.Name}} {{.Version}}\n")
	root.SilenceErrors, root.SilenceUsage = true, true

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil {
		return 0
	}
	if problems, ok := errors.AsType[config.Problems](err); ok {
		fmt.Fprintln(root.ErrOrStderr(), problems.Error())
		return 2
	}
	fmt.Fprintf(root.ErrOrStderr(), "%s: %v\n", root.Name(), err)
	if _, ok := errors.AsType[failure](err); !ok {
		fmt.Fprintf(root.ErrOrStderr(), "See '%s --help'.\n", cmd.CommandPath())
		return 2
	}
	if daemon.IsMisconfigured(err) {
		return 2
	}
	return 1
}

// exitInTime keeps the promise of 10 s even when the log is blocked, as it is behind a pager. Nothing is
// lost by that: no position is ever ahead of what was delivered.
func exitInTime() {
	time.AfterFunc(9*time.Second, func() { os.Exit(1) })
}

// Load reads a configuration of either kind, or Flume's.
func (c Catalog) Load(path string) (*config.File, error) { return c.LoadNamed(path, "") }

// LoadNamed is Load for a file that may have several agents of Flume's.
func (c Catalog) LoadNamed(path, agent string) (*config.File, error) {
	if text := flume.Read(path); text != nil {
		imported, err := flume.Import(path, text, agent, c)
		if err != nil {
			return nil, daemon.Misconfigured(err)
		}
		return imported.File, nil
	}
	file, err := config.Load(path, c)
	if err == nil && agent != "" {
		err = fmt.Errorf("--name chooses an agent of a Flume configuration, and %s is none", path)
	}
	if err != nil {
		return nil, daemon.Misconfigured(err)
	}
	return file, nil
}

// LoadAgent reads an agent's configuration.
func (c Catalog) LoadAgent(path string) (*config.File, error) { return c.LoadNamedAgent(path, "") }

// LoadNamedAgent is LoadAgent for a file that may have several agents of Flume's.
func (c Catalog) LoadNamedAgent(path, agent string) (*config.File, error) {
	file, err := c.LoadNamed(path, agent)
	if err == nil && file.Agent == nil {
		err = daemon.Misconfigured(fmt.Errorf("%s is a topology: run it with millrace-topology", path))
	}
	return file, err
}

// LoadTopology reads a topology's configuration.
func (c Catalog) LoadTopology(path string) (*config.File, error) {
	file, err := c.Load(path)
	if err == nil && file.Topology == nil {
		err = daemon.Misconfigured(fmt.Errorf("%s is for an agent: run it with millrace agent", path))
	}
	return file, err
}

// AgentNameFlag adds the flag that chooses an agent of a Flume configuration.
func AgentNameFlag(cmd *cobra.Command, name *string) {
	cmd.Flags().StringVarP(name, "name", "n", "", "the `AGENT` to take, if the file is Flume's and has several")
}

// PrintWarnings prints a configuration's warnings on standard error.
func PrintWarnings(cmd *cobra.Command, file *config.File) {
	for _, warning := range file.Warnings {
		warning.Message = "warning: " + warning.Message
		fmt.Fprintln(cmd.ErrOrStderr(), warning)
	}
}

// ConfigFlag adds the flag that names the configuration.
func ConfigFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVarP(path, "config", "c", "", "the configuration `FILE`, or a folder of them")
	cobra.CheckErr(cmd.MarkFlagRequired("config"))
}
