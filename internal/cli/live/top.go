package live

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/status"
)

func topCommand(catalog cli.Catalog) *cobra.Command {
	var flags portFlags
	var interval time.Duration
	var once bool
	cmd := &cobra.Command{
		Use:   "top",
		Short: "Show a running daemon's rates, latency and troubles",
		Long: `Top shows, for each component of an agent or a topology runner, the events a second, what waits, how
late the events are, and what has failed. On a terminal it redraws until q is pressed; elsewhere it
prints one table.

` + portHelp,
		Example: `  millrace top
  millrace top -c topology.yaml --interval 5s`,
		Args: cobra.NoArgs,
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error {
			if interval < 100*time.Millisecond {
				return daemon.Misconfigured(errors.New("--interval is at least 100ms"))
			}
			port, err := flags.open(catalog)
			if err != nil {
				return err
			}
			first, err := port.status(cmd.Context())
			if err != nil {
				return err
			}
			if !once && term.IsTerminal(int(os.Stdout.Fd())) {
				return port.redraw(cmd.Context(), first, interval)
			}
			if !pause(cmd.Context(), interval) {
				return nil
			}
			second, err := port.status(cmd.Context())
			if err == nil {
				_, err = fmt.Fprintln(cmd.OutOrStdout(), strings.Join(tabulate(first, second, 0), "\n"))
			}
			return err
		}),
	}
	flags.add(cmd)
	cmd.Flags().DurationVar(&interval, "interval", 2*time.Second, "the time that each table covers")
	cmd.Flags().BoolVar(&once, "once", false, "print one table, and exit")
	return cmd
}

func (p *port) status(ctx context.Context) (*status.Report, error) {
	body, err := p.get(ctx, "/status")
	if err != nil {
		return nil, err
	}
	defer func() { _ = body.Close() }()
	report := new(status.Report)
	if err := json.NewDecoder(io.LimitReader(body, 16<<20)).Decode(report); err != nil || report.Version != status.Version {
		return nil, fmt.Errorf("what answers at %s is not the admin port of a daemon that this version knows", p.url)
	}
	return report, nil
}

func pause(ctx context.Context, length time.Duration) bool {
	select {
	case <-time.After(length):
		return true
	case <-ctx.Done():
		return false
	}
}

// redraw outlasts a restart of the daemon.
func (p *port) redraw(ctx context.Context, latest *status.Report, interval time.Duration) error {
	const enter, leave = "\x1b[?1049h\x1b[?25l", "\x1b[?25h\x1b[?1049l" // the other screen, with no cursor
	ctx, quit := context.WithCancel(ctx)
	defer quit()
	keyboard := int(os.Stdin.Fd())
	if cooked, err := term.MakeRaw(keyboard); err == nil {
		defer term.Restore(keyboard, cooked) //nolint:errcheck // the terminal has gone
		go awaitQuit(quit)
	}
	fmt.Print(enter)
	defer fmt.Print(leave)
	for before, failure := latest, error(nil); ; {
		width, height, err := term.GetSize(int(os.Stdout.Fd()))
		if err != nil || width == 0 || height == 0 {
			width, height = 120, 50
		}
		lines := tabulate(before, latest, width)
		if failure != nil {
			lines = []string{printable(failure.Error())}
		}
		if err := draw(lines, width, height); err != nil || !pause(ctx, interval) {
			return err
		}
		var next *status.Report
		if next, failure = p.status(ctx); failure == nil {
			before, latest = latest, next
		}
	}
}

func awaitQuit(quit func()) {
	const ctrlC, ctrlD = 3, 4
	for key := make([]byte, 1); key[0] != 'q' && key[0] != ctrlC && key[0] != ctrlD; {
		if _, err := os.Stdin.Read(key); err != nil {
			break
		}
	}
	quit()
}

// draw cuts the lines to the terminal, as one that wraps would push the top off the screen.
func draw(lines []string, width, height int) error {
	if len(lines) > height {
		lines = append(lines[:height-1:height-1], fmt.Sprintf("… %d more lines: --once prints them all", len(lines)-height+1))
	}
	cut := make([]string, len(lines))
	for i, line := range lines {
		cut[i] = fmt.Sprintf("%.*s", width-1, line)
	}
	_, err := fmt.Print("\x1b[H", strings.Join(cut, "\x1b[K\r\n"), "\x1b[J")
	return err
}
