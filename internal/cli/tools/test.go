package tools

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/cases"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
)

func testCommand(catalog cli.Catalog) *cobra.Command {
	var (
		pattern string
		chosen  *regexp.Regexp
		limit   time.Duration
	)
	cmd := &cobra.Command{
		Use:   "test FILE...",
		Short: "Run cases of input and expected output against an agent or a topology",
		Long: `Test feeds lines to an agent's processors and routes, or to a whole topology, and compares what
the sinks would send with what is expected. It needs no broker, opens no source or sink, and has a
clock that moves only when a case says so.

FILE is a file of cases, or a configuration that has them beside it: agent.test.yaml for agent.yaml.

  cases:
    - name: only failed requests get through
      input: ['{"status": 200}', '{"status": 503}']
      expect:
        out: [{status: 503}]

Exit status: 0 all passed, 1 a case failed, 2 wrong usage or a faulty file.`,
		Example: "  millrace test agent.yaml\n  millrace test tests/*.yaml --run 'late|restart'",
		Args: func(cmd *cobra.Command, args []string) (err error) {
			if len(args) == 0 {
				return errors.New("name a file: " + cmd.CommandPath() + " FILE")
			}
			if limit <= 0 {
				return errors.New("--timeout must be more than 0")
			}
			if chosen, err = regexp.Compile(pattern); err != nil {
				return fmt.Errorf("--run: %w", err)
			}
			return nil
		},
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			files, err := loadCases(args, catalog)
			if err != nil {
				return err
			}
			for _, file := range files {
				file.Cases = slices.DeleteFunc(file.Cases, func(c *cases.Case) bool { return !chosen.MatchString(c.Name) })
			}
			if files = slices.DeleteFunc(files, func(f *cases.File) bool { return len(f.Cases) == 0 }); len(files) == 0 {
				return daemon.Misconfigured(fmt.Errorf("no case has a name that matches %q", pattern))
			}
			return runCases(cmd, files, limit)
		}),
	}
	cmd.Flags().StringVar(&pattern, "run", "", "run only the cases whose names match this regular expression")
	cmd.Flags().DurationVar(&limit, "timeout", 5*time.Second, "fail a case if one of its steps takes this long")
	return cmd
}

// loadCases reads each file once, and reports the problems of all.
func loadCases(paths []string, catalog cli.Catalog) (files []*cases.File, _ error) {
	var problems config.Problems
	for _, path := range paths {
		var file *cases.File
		path, err := cases.Find(path)
		if err == nil {
			file, err = cases.Load(path, catalog)
		}
		found, _ := errors.AsType[config.Problems](err)
		for _, p := range found {
			if !slices.Contains(problems, p) {
				problems = append(problems, p)
			}
		}
		if err == nil && !slices.ContainsFunc(files, func(f *cases.File) bool { return f.Path == path }) {
			files = append(files, file)
		}
	}
	if len(problems) > 0 {
		return nil, problems
	}
	return files, nil
}

func runCases(cmd *cobra.Command, files []*cases.File, limit time.Duration) error {
	out, all, failed := cmd.OutOrStdout(), 0, 0
	for _, file := range files {
		if len(files) > 1 {
			fmt.Fprintln(out, file.Path)
		}
		for _, c := range file.Cases {
			result := c.Run(cmd.Context(), limit)
			if cmd.Context().Err() != nil {
				return errors.New("stopped before the end")
			}
			result.Print(out)
			all, failed = all+1, failed+min(len(result.Failures), 1)
		}
	}
	if failed > 0 {
		return fmt.Errorf("%d of %d cases failed", failed, all)
	}
	fmt.Fprintf(out, "%d of %d cases passed\n", all, all)
	return nil
}
