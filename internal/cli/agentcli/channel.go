package agentcli

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/disk"
	"github.com/millrace-io/millrace/internal/positions"
)

func channelCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "channel -c FILE [NAME]",
		Short: "Show what waits in the disk channels",
		Long: `Channel shows, for each disk channel, how many events wait for the sink, the bytes of their lines,
their sequence numbers, the space in use, and for how long the oldest has waited. It and its
subcommands only read the data folder, and work while the agent runs.`,
		Example: `  millrace channel -c agent.yaml
  millrace channel verify -c agent.yaml
  millrace channel print -c agent.yaml --limit 10`,
		Args: cobra.MaximumNArgs(1),
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			channels, err := inspectChannels(path, args)
			if err != nil {
				return err
			}
			return printDepths(cmd.OutOrStdout(), channels)
		}),
	}
	cli.ConfigFlag(cmd, &path)
	cmd.AddCommand(channelVerifyCommand(), channelPrintCommand())
	return cmd
}

type channelView struct {
	config.Channel
	*disk.View
}

// inspectChannels looks at the disk channel that args names, or at all.
func inspectChannels(path string, args []string) (channels []channelView, err error) {
	file, err := cli.Components().LoadAgent(path)
	if err != nil {
		return nil, err
	}
	stored, _, err := positions.Read(file.Agent.DataDir)
	if err != nil {
		return nil, err
	}
	var others []string
	for _, c := range file.Agent.Channels {
		if c.Type != config.Disk {
			continue
		}
		if len(args) > 0 && c.Name != args[0] {
			others = append(others, c.Name)
			continue
		}
		view, err := disk.Inspect(file.Agent.ChannelDir(c.Name), stored.Delivered(c.Name))
		if err != nil {
			return nil, err
		}
		channels = append(channels, channelView{c, view})
	}
	switch {
	case len(channels) > 0:
		return channels, nil
	case len(others) > 0:
		err = fmt.Errorf("%s has no disk channel %q; it has %s", path, args[0], strings.Join(others, ", "))
	default:
		err = fmt.Errorf("%s has no channel of type disk", path)
	}
	return nil, daemon.Misconfigured(err)
}

func printDepths(w io.Writer, channels []channelView) error {
	out := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(out, "CHANNEL\tEVENTS\tBYTES\tSEQUENCES\tON DISK\tOLDEST")
	for _, c := range channels {
		oldest, err := c.Oldest()
		if err != nil {
			return err
		}
		d, sequences, age := c.Depth(), "-", "-"
		if !oldest.IsZero() {
			sequences, age = fmt.Sprintf("%d-%d", d.First, d.Last), time.Since(oldest).Round(time.Second).String()
		}
		fmt.Fprintf(out, "%s\t%d\t%d\t%s\t%s of %s\t%s\n", c.Name, d.Events, d.Bytes, sequences,
			humanize.IBytes(uint64(d.Used)), humanize.IBytes(uint64(c.MaxSize)), age)
	}
	return out.Flush()
}

func channelVerifyCommand() *cobra.Command {
	var path string
	cmd := &cobra.Command{
		Use:   "verify -c FILE [NAME]",
		Short: "Check the frames that wait in the disk channels",
		Long: `Verify checks and decodes every frame that waits, and lists each damaged stretch. Its exit status
is 1 if there is one. The agent needs no repair: it sets such a stretch aside, and delivers the rest.`,
		Args: cobra.MaximumNArgs(1),
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			channels, err := inspectChannels(path, args)
			if err != nil {
				return err
			}
			out, ctx, damaged := cmd.OutOrStdout(), cmd.Context(), false
			for _, c := range channels {
				frames, events := 0, 0
				err := c.Scan(c.Depth().First, func(b *event.Batch) bool {
					frames, events = frames+1, events+b.Len()
					return ctx.Err() == nil
				}, func(d disk.Damage) {
					damaged = true
					fmt.Fprintf(out, "%s: %s\n", c.Name, d)
				})
				if err = errors.Join(err, ctx.Err()); err != nil {
					return err
				}
				fmt.Fprintf(out, "%s: %d events in %d frames are intact\n", c.Name, events, frames)
			}
			if damaged {
				return errors.New("there is damage: check the disk")
			}
			return nil
		}),
	}
	cli.ConfigFlag(cmd, &path)
	return cmd
}

type printFlags struct {
	from, encoding string
	limit          uint64
}

func channelPrintCommand() *cobra.Command {
	var (
		path  string
		flags printFlags
	)
	cmd := &cobra.Command{
		Use:   "print -c FILE [NAME] [--from SEQUENCE|TIME]",
		Short: "Print the events in a disk channel",
		Long: `Print writes a disk channel's events to standard output, one a line, from the oldest that waits.
--from starts at a sequence number, or at the time when events entered the channel (UTC, unless it
names a zone). That also reaches events which are delivered and not yet deleted.`,
		Example: `  millrace channel print -c agent.yaml --limit 10
  millrace channel print -c agent.yaml buffer --from 2026-12-25T10:00:00Z --encoding json`,
		Args: cobra.MaximumNArgs(1),
		RunE: cli.Action(func(cmd *cobra.Command, args []string) error {
			if enc := component.Encoding(flags.encoding); enc != component.Raw && enc != component.JSON {
				return daemon.Misconfigured(fmt.Errorf("--encoding is raw or json, not %q", enc))
			}
			channels, err := inspectChannels(path, args)
			if err != nil {
				return err
			}
			if len(channels) > 1 {
				return daemon.Misconfigured(fmt.Errorf("%s has several disk channels: name one, such as %s", path, channels[0].Name))
			}
			return flags.print(cmd, channels[0])
		}),
	}
	cli.ConfigFlag(cmd, &path)
	cmd.Flags().StringVar(&flags.from, "from", "", "start at this `SEQUENCE|TIME`")
	cmd.Flags().Uint64Var(&flags.limit, "limit", 0, "print at most `N` events (default all)")
	cmd.Flags().StringVar(&flags.encoding, "encoding", string(component.Raw), "`raw|json`, as for a sink")
	return cmd
}

func (f printFlags) start(c channelView) (uint64, error) {
	if f.from == "" {
		return c.Depth().First, nil
	}
	if seq, err := strconv.ParseUint(f.from, 10, 64); err == nil {
		return seq, nil
	}
	for _, layout := range []string{time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04:05", time.DateTime, time.DateOnly} {
		if t, err := time.Parse(layout, f.from); err == nil {
			return c.SequenceAt(t)
		}
	}
	return 0, daemon.Misconfigured(fmt.Errorf("--from takes a sequence number or a time like 2026-12-25T10:00:00Z, not %q", f.from))
}

func (f printFlags) print(cmd *cobra.Command, c channelView) error {
	from, err := f.start(c)
	if err != nil {
		return err
	}
	var (
		out      = bufio.NewWriterSize(cmd.OutOrStdout(), 64<<10)
		printed  uint64
		writeErr error
		damage   error
	)
	more := func() bool { return writeErr == nil && (f.limit == 0 || printed < f.limit) }
	err = c.Scan(from, func(b *event.Batch) bool {
		for i := 0; i < b.Len() && more(); i++ {
			_, writeErr = out.Write(append(component.Encoding(f.encoding).Append(out.AvailableBuffer(), b.At(i)), '\n'))
			printed++
		}
		return more() && cmd.Context().Err() == nil
	}, func(d disk.Damage) {
		fmt.Fprintf(cmd.ErrOrStderr(), "%s: %s\n", c.Name, d)
		damage = errors.New("damaged events were left out")
	})
	return errors.Join(err, out.Flush(), cmd.Context().Err(), damage) // Flush repeats a write's error
}
