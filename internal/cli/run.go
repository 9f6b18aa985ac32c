package cli

import (
	"errors"
	"fmt"
	"os"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/rs/zerolog"
	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/monitor"
)

// DaemonFlags are the flags of either daemon.
type DaemonFlags struct {
	Config   string
	once     bool
	timeout  time.Duration
	logLevel string
}

// Add adds the flags to a command, which takes no arguments. once says what --once does for it.
func (f *DaemonFlags) Add(cmd *cobra.Command, once string) {
	ConfigFlag(cmd, &f.Config)
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) > 0 && cmd.HasSubCommands() && !isPath(args[0]):
			return fmt.Errorf("unknown command %q", args[0])
		case len(args) > 0 && f.Config == "":
			return fmt.Errorf("the configuration goes after -c: %s -c %s", cmd.CommandPath(), args[0])
		case len(args) > 0:
			return fmt.Errorf("unexpected argument %q", args[0])
		case f.Config == "":
			return fmt.Errorf("name the configuration: %s -c FILE", cmd.CommandPath())
		}
		return nil
	}
	cmd.Flags().BoolVar(&f.once, "once", false, once)
	cmd.Flags().DurationVar(&f.timeout, "timeout", 2*time.Minute, "with --once, fail after this long without progress; 0 waits for ever")
	cmd.Flags().StringVar(&f.logLevel, "log-level", "info", "the least `LEVEL` to log: debug, info, warn or error")
}

// isPath tells a configuration's name from a mistyped command.
func isPath(arg string) bool {
	_, err := os.Stat(arg)
	return err == nil || strings.ContainsAny(arg, "./")
}

// Run loads the configuration, runs a daemon with the options that the flags ask for, and logs its totals.
func (f *DaemonFlags) Run(cmd *cobra.Command, load func(path string) (*config.File, error), run func(*config.File, daemon.Options) (monitor.Totals, error)) error {
	var hangups <-chan os.Signal
	if !f.once {
		hangups = catchHangups()
	}
	file, err := load(f.Config)
	if err != nil {
		return err
	}
	level, err := zerolog.ParseLevel(f.logLevel)
	switch {
	case err != nil || level < zerolog.DebugLevel || level > zerolog.ErrorLevel:
		return daemon.Misconfigured(fmt.Errorf("--log-level is debug, info, warn or error, not %q", f.logLevel))
	case cmd.Flags().Changed("timeout") && (!f.once || f.timeout < 0):
		return daemon.Misconfigured(errors.New("--timeout goes with --once, and is not negative"))
	}
	console, started := NewConsole(), time.Now()
	options := daemon.Options{Once: f.once, Timeout: f.timeout, Log: console.Logger(level), Stdout: console.Stdout()}
	for _, warning := range file.Warnings {
		options.Log.Warn().Msg(warning.String())
	}
	if f.once {
		options.Progress = func(t monitor.Totals) { console.SetStatus(Progress(t, time.Since(started))) }
	} else {
		end := serve(cmd.Context(), &options, hangups, func() (*config.File, error) { return load(f.Config) })
		defer end()
	}

	slackenTimers()
	unmapUnusedCode()
	time.AfterFunc(time.Second, unmapUnusedCode) // for the code that has opened the components
	go returnMemory(cmd.Context())
	totals, err := run(file, options)
	console.SetStatus("")
	if err == nil || totals.Read > 0 {
		options.Log.Info().Int64("read", totals.Read).Int64("delivered", totals.Delivered).
			Int64("dropped", totals.Dropped).Int64("dead_lettered", totals.DeadLettered).
			Str("took", time.Since(started).Round(time.Millisecond).String()).Msg("stopped")
	}
	return err
}

// Progress returns the line of progress.
func Progress(t monitor.Totals, elapsed time.Duration) string {
	text := fmt.Sprintf("%s read, %s delivered, %s/s", humanize.Comma(t.Read), humanize.Comma(t.Delivered),
		humanize.Comma(int64(float64(t.Read)/elapsed.Seconds())))
	if t.BehindBytes > 0 {
		text += fmt.Sprintf(", %s to go", humanize.IBytes(uint64(t.BehindBytes)))
	}
	return text
}
