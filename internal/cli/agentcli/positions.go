package agentcli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/disk"
	"github.com/millrace-io/millrace/internal/positions"
)

func positionsCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "positions -c FILE",
		Short: "Show how far each file has been delivered",
		Long: `Positions lists each file that the agent knows, how many of its bytes have been delivered, and
how many remain. It reads the data folder, and works while the agent runs.`,
		Example: `  millrace positions -c agent.yaml
  millrace positions reset -c agent.yaml /var/log/app/app.log`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			file, err := cli.Components().LoadAgent(path)
			if err != nil {
				return err
			}
			stored, _, err := positions.Read(file.Agent.DataDir)
			if err != nil {
				return err
			}
			rows, err := listPositions(file.Agent, stored)
			if err != nil {
				return err
			}
			return printPositions(cmd.OutOrStdout(), rows, file.Agent.DataDir)
		}),
	}
	cli.ConfigFlag(cmd, &path)
	cmd.AddCommand(resetCommand())
	return cmd
}

type positionRow struct {
	source string
	component.Progress
}

func listPositions(c *config.Agent, stored positions.Set) (rows []positionRow, err error) {
	for name := range stored {
		if !positions.IsSource(name) {
			continue
		}
		i := slices.IndexFunc(c.Sources, func(s config.Source) bool { return s.Name == name || s.RenamedFrom == name })
		if i < 0 {
			rows = append(rows, positionRow{name, component.Progress{Name: "-", Note: "this source is not configured"}})
			continue
		}
		if lister, ok := c.Sources[i].Settings.(component.PositionLister); ok {
			own, _ := positions.SplitChains(stored.Saved(name))
			list, err := lister.ListPositions(own)
			if err != nil {
				return nil, fmt.Errorf("source %s: %w", name, err)
			}
			for _, progress := range list {
				rows = append(rows, positionRow{name, progress})
			}
		}
	}
	slices.SortFunc(rows, func(a, b positionRow) int {
		return cmp.Or(strings.Compare(a.source, b.source), strings.Compare(a.Name, b.Name), strings.Compare(a.Note, b.Note))
	})
	return rows, nil
}

func printPositions(w io.Writer, rows []positionRow, dir string) error {
	if len(rows) == 0 {
		_, err := fmt.Fprintf(w, "There are no positions in %s.\n", dir)
		return err
	}
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "SOURCE\tFILE\tPOSITION\tREMAINING\tNOTE")
	for _, r := range rows {
		name := r.Name
		if quoted := strconv.Quote(name); quoted[1:len(quoted)-1] != name {
			name = quoted // a name may hold a newline, or a terminal's escape
		}
		fmt.Fprintf(out, "%s\t%s\t%d\t%d\t%s\n", r.source, name, r.Offset, r.Remaining, cmp.Or(r.Note, "-"))
	}
	return out.Flush()
}

func resetCommand() *cobra.Command {
	var path, source string
	cmd := &cobra.Command{
		Use:   "reset -c FILE [--source NAME] [PATH]",
		Short: "Forget a file's position, or all of a source's",
		Long: `Reset forgets the position of the file at PATH, so that the next run reads it from its start.
With --source and no PATH, it forgets all that is stored for that source, whose next run is then
like its very first. The agent must be stopped.`,
		Example: `  millrace positions reset -c agent.yaml /var/log/app/app.log
  millrace positions reset -c agent.yaml --source app`,
		Args: cobra.MaximumNArgs(1),
		RunE: cli.Action(func(cmd *cobra.Command, args []string) (err error) {
			if source == "" && len(args) == 0 {
				return daemon.Misconfigured(errors.New("name a file to reset, or a source with --source"))
			}
			file, err := cli.Components().LoadAgent(path)
			if err != nil {
				return err
			}
			if err := cli.CheckOwner(filepath.Join(file.Agent.DataDir, "positions")); errors.Is(err, fs.ErrNotExist) {
				return daemon.Misconfigured(fmt.Errorf("no positions are stored in %s", file.Agent.DataDir))
			} else if err != nil {
				return err
			}
			store, err := positions.Open(file.Agent.DataDir)
			if err != nil {
				return err
			}
			defer func() { err = errors.Join(err, store.Close()) }()
			if err := takeFramePositions(file.Agent, store); err != nil {
				return err
			}
			if source != "" && (store.All()[source] == nil || !positions.IsSource(source)) {
				return daemon.Misconfigured(fmt.Errorf("no positions are stored for a source %q; `millrace positions` lists them", source))
			}
			if len(args) == 1 {
				return resetFile(cmd.OutOrStdout(), file.Agent, store, source, args[0])
			}
			store.Forget(source)
			fmt.Fprintf(cmd.OutOrStdout(), "Source %s starts afresh.\n", source)
			return nil
		}),
	}
	cli.ConfigFlag(cmd, &path)
	cmd.Flags().StringVar(&source, "source", "", "only for the source with this `NAME`")
	return cmd
}

// takeFramePositions stores the positions that a crash has left in the disk channels alone. The next run
// would else put them over the reset.
func takeFramePositions(c *config.Agent, store *positions.Store) error {
	for _, ch := range c.Channels {
		notes := positions.OfChannel(ch.Name)
		view, err := disk.Inspect(c.ChannelDir(ch.Name), 0)
		if err != nil {
			return err
		}
		applied := store.All().Number(notes, positions.Applied)
		if view.Depth().Last <= applied {
			continue
		}
		if err := view.Positions(applied, store.Set); err != nil {
			return err
		}
		store.Set(notes, []event.Position{positions.Number(positions.Applied, view.Depth().Last)})
	}
	store.Flush()
	return nil
}

func resetFile(out io.Writer, c *config.Agent, store *positions.Store, source, name string) error {
	path, err := filepath.Abs(name)
	if err != nil {
		return err
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		path = resolved
	}
	rows, err := listPositions(c, store.All())
	if err != nil {
		return err
	}
	rows = slices.DeleteFunc(rows, func(r positionRow) bool { return r.Name != path || source != "" && r.source != source })
	if len(rows) == 0 {
		return daemon.Misconfigured(fmt.Errorf("no position is stored for %s; `millrace positions` lists them", path))
	}
	for _, r := range rows {
		store.ForgetKey(r.source, r.Key)
		fmt.Fprintf(out, "Source %s has forgotten position %d of %s.\n", r.source, r.Offset, path)
	}
	return nil
}
