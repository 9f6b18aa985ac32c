package tools

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/letter"
	"github.com/millrace-io/millrace/internal/resend"
)

func deadLettersCommand(catalog cli.Catalog) *cobra.Command {
	var path, only string
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "dead-letters -c FILE",
		Short: "List the events that were set aside, and why",
		Long: `Dead-letters lists the events that an agent or a topology has set aside: when, by which
component, where each came from, why, and how it begins. It works while the daemon runs.`,
		Example: `  millrace dead-letters -c agent.yaml
  millrace dead-letters -c topology.yaml --component parse --json
  millrace dead-letters resend -c agent.yaml`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			file, err := catalog.Load(path)
			if err != nil {
				return err
			}
			out := bufio.NewWriter(cmd.OutOrStdout())
			counts, err := eachLetter(cmd.Context(), file, only, cmd.ErrOrStderr(), func(l *letter.Letter, line []byte) {
				if asJSON {
					fmt.Fprintf(out, "%s\n", line)
				} else {
					fmt.Fprintf(out, "%s  %s %s  %q at %d\n  why:  %q\n  body: %.200q\n",
						l.FailedAt.Format(time.RFC3339), l.Kind, l.Component, l.Origin.Log, l.Origin.Start, l.Reason, l.BodyBytes())
				}
			})
			if err == nil && len(counts) == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), noLetters(only))
			}
			return errors.Join(err, out.Flush())
		}),
	}
	cli.ConfigFlag(cmd, &path)
	cmd.Flags().StringVar(&only, "component", "", "only the letters of the component with this `NAME`")
	cmd.Flags().BoolVar(&asJSON, "json", false, "print each letter whole, as one line of JSON")
	cmd.AddCommand(resendCommand(catalog))
	return cmd
}

// noLetters does not say that there are none at all when only one component's were looked for: its name may be misspelt.
func noLetters(only string) string {
	if only != "" {
		return fmt.Sprintf("There are no dead letters of a component named %q.", only)
	}
	return "There are no dead letters."
}

// eachLetter visits the letters of one component, or of all, and counts them by component.
func eachLetter(ctx context.Context, file *config.File, only string, warnings io.Writer, visit func(*letter.Letter, []byte)) (map[string]int, error) {
	counts := map[string]int{}
	return counts, resend.Each(ctx, file, func(line []byte) error {
		if l, err := letter.Unmarshal(line); err != nil {
			fmt.Fprintf(warnings, "warning: %.60q is left out: %v\n", line, err)
		} else if only == "" || l.Component == only {
			counts[l.Component]++
			visit(l, line)
		}
		return ctx.Err()
	})
}

func resendCommand(catalog cli.Catalog) *cobra.Command {
	var path, only string
	var timeout time.Duration
	cmd := &cobra.Command{
		Use:   "resend -c FILE",
		Short: "Send the dead letters again",
		Long: `Resend puts each dead letter back in at the component that failed it, with the settings that the
file has now: mend the cause first. It remembers what it has sent, so a second run sends only
newer letters. One that fails again becomes a new letter. The letters themselves stay, until
you delete them. The daemon may go on running.`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			file, err := catalog.Load(path)
			if err != nil {
				return err
			}
			counts, err := eachLetter(cmd.Context(), file, only, cmd.ErrOrStderr(), func(*letter.Letter, []byte) {})
			if err != nil {
				return err
			}
			if len(counts) == 0 {
				fmt.Fprintln(cmd.ErrOrStderr(), noLetters(only))
			} else if file.Agent != nil {
				if err := cli.CheckOwner(file.Agent.DeadLetterDir()); err != nil {
					return err
				}
			}
			options := daemon.Options{Timeout: timeout, Log: cli.NewConsole().Logger(zerolog.WarnLevel)}
			var problems []error
			for _, name := range slices.Sorted(maps.Keys(counts)) {
				r, err := resend.Run(cmd.Context(), file, name, options)
				if err == nil {
					fmt.Fprintf(cmd.ErrOrStderr(), "%s: %d sent again, of which %d failed again; %d could not be restored\n", name, r.Sent, r.Failed, r.Unfit)
				}
				if err == nil && r.Failed+r.Unfit > 0 {
					err = errors.New("not all of them got through")
				}
				if err != nil {
					problems = append(problems, fmt.Errorf("the letters of %q: %w", name, err))
				}
			}
			return errors.Join(problems...)
		}),
	}
	cli.ConfigFlag(cmd, &path)
	cmd.Flags().StringVar(&only, "component", "", "only the letters of the component with this `NAME`")
	cmd.Flags().DurationVar(&timeout, "timeout", 2*time.Minute, "fail after this long without progress")
	return cmd
}
