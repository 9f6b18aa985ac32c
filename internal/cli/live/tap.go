package live

import (
	"bufio"
	"errors"
	"fmt"
	"net/url"
	"strconv"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/monitor"
)

func tapCommand(catalog cli.Catalog) *cobra.Command {
	var flags portFlags
	var rate, limit int
	var input, raw bool
	cmd := &cobra.Command{
		Use:   "tap COMPONENT",
		Short: "Print a sample of the events that pass a component now",
		Long: `Tap prints some of the events that a source, processor, spout or bolt passes on, or that a sink is
given, as lines of JSON. A source passes its events on after its processors. The pipeline never waits
for a tap: what exceeds the rate, or is not read in time, is left out of the sample.

` + portHelp,
		Example: `  millrace tap app
  millrace tap app.1.parse --input --limit 5 -c agent.yaml`,
		Args: cobra.ExactArgs(1),
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			if limit < 0 {
				return daemon.Misconfigured(errors.New("--limit must not be negative"))
			}
			port, err := flags.open(catalog)
			if err != nil {
				return err
			}
			query := url.Values{"component": {args[0]}, "rate": {strconv.Itoa(rate)}}
			for name, set := range map[string]bool{"input": input, "raw": raw} {
				if set {
					query.Set(name, "true")
				}
			}
			body, err := port.get(cmd.Context(), "/tap?"+query.Encode())
			if err != nil {
				return err
			}
			defer func() { _ = body.Close() }()
			fmt.Fprintf(cmd.ErrOrStderr(), "Tapping %s, at most %d events a second. Ctrl-C ends it.\n", args[0], rate)
			return copyLines(cmd, bufio.NewReader(body), limit)
		}),
	}
	flags.add(cmd)
	cmd.Flags().IntVar(&rate, "rate", monitor.DefaultTapRate, fmt.Sprintf("at most `N` events a second, up to %d", monitor.MaxTapRate))
	cmd.Flags().IntVar(&limit, "limit", 0, "exit after `N` lines")
	cmd.Flags().BoolVar(&input, "input", false, "sample what goes into the component")
	cmd.Flags().BoolVar(&raw, "raw", false, "print the bodies alone, as they are")
	return cmd
}

func copyLines(cmd *cobra.Command, from *bufio.Reader, limit int) error {
	for n := 0; limit == 0 || n < limit; n++ {
		line, err := from.ReadBytes('\n')
		switch {
		case cmd.Context().Err() != nil:
			return nil //nolint:nilerr // Ctrl-C is how a tap ends
		case err != nil:
			return errors.New("the tap has ended: the daemon has stopped or been reloaded, or the sample was not read for 10 s")
		}
		if _, err := cmd.OutOrStdout().Write(line); err != nil {
			return err
		}
	}
	return nil
}
