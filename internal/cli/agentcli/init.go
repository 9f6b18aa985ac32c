package agentcli

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	filesource "github.com/millrace-io/millrace/sources/file"
)

// The folders of the packaged service.
const (
	serviceConfigDir = "/etc/millrace"
	serviceDataDir   = "/var/lib/millrace"
)

// initFlags are the flags of init.
type initFlags struct {
	starter
	output string
	force  bool
}

func initCommand() *cobra.Command {
	var flags initFlags
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a first configuration for the agent",
		Long: `Init writes a small, commented configuration that ships log files to a Kafka topic. On a terminal
it asks for what the flags leave out. It replaces a file only when you say so.

A path may be a pattern with *, ?, [a-z], {a,b} and **. As much of it as names a file or a folder
that exists is taken as it is written. A relative path starts at the current folder.`,
		Example: `  millrace init
  millrace init --paths '/var/log/nginx/*.log' --brokers kafka1:9092,kafka2:9092 --topic web
  sudo millrace init -o /etc/millrace/agent.yaml    for the packaged service`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 {
				return fmt.Errorf("unexpected argument %q: write a pattern in quotes, repeat --paths for several, and name the file to write with -o", args[0])
			}
			return nil
		},
		RunE: cli.Action(func(cmd *cobra.Command, _ []string) error { return flags.run(cmd) }),
	}
	cmd.Flags().StringArrayVar(&flags.paths, "paths", nil, "a log file or a `PATTERN`, in quotes; repeat it for more")
	cmd.Flags().StringVar(&flags.brokers, "brokers", "127.0.0.1:9092", "the brokers, as `HOST:PORT` with commas between them")
	cmd.Flags().StringVar(&flags.topic, "topic", "logs", "the topic's `NAME`")
	cmd.Flags().StringVar(&flags.dataDir, "data-dir", "", "the `FOLDER` for positions (default millrace-data beside the file; for one in "+serviceConfigDir+", "+serviceDataDir+")")
	cmd.Flags().StringVarP(&flags.output, "output", "o", "agent.yaml", "the `FILE` to write, or - for standard output")
	cmd.Flags().BoolVar(&flags.force, "force", false, "replace the file if it exists")
	return cmd
}

func (f *initFlags) run(cmd *cobra.Command) error {
	var dialog *dialog
	if term.IsTerminal(int(os.Stdin.Fd())) {
		dialog = newDialog(cmd.Context(), os.Stdin, cmd.ErrOrStderr())
	}
	if err := f.check(); err != nil {
		return daemon.Misconfigured(err)
	}
	if err := f.mayWrite(dialog); err != nil {
		return err
	}
	if dialog != nil {
		if err := f.ask(dialog, cmd.Flags().Changed); err != nil {
			return err
		}
	} else if len(f.paths) == 0 {
		return daemon.Misconfigured(errors.New("name the logs, as in --paths '/var/log/app/*.log', or run this on a terminal to be asked"))
	}
	if f.dataDir == "" && f.isForTheService() {
		f.dataDir = serviceDataDir
	}
	text, err := f.text()
	if err != nil {
		return daemon.Misconfigured(err)
	}
	written, err := config.Parse(f.output, text, cli.Components())
	if err != nil {
		return err
	}
	for _, pattern := range written.Agent.Sources[0].Settings.(*filesource.Settings).Paths {
		if found, _ := doublestar.FilepathGlob(pattern); len(found) == 0 { // a folder that cannot be read has none
			fmt.Fprintf(cmd.ErrOrStderr(), "No file matches %s yet. The agent waits for one.\n", pattern)
		}
	}
	if f.output == "-" {
		_, err = cmd.OutOrStdout().Write(text)
		return err
	}
	if err := f.write(text); err != nil {
		return err
	}
	if f.isForTheService() {
		if _, err := cli.Components().Load(serviceConfigDir); err != nil {
			fmt.Fprintf(cmd.ErrOrStderr(), "The service reads all files in %s as one, and would not start:\n%v\n", serviceConfigDir, err)
		}
	}
	f.advise(cmd.ErrOrStderr())
	return nil
}

// mayWrite comes before the questions, so that nobody answers them in vain.
func (f *initFlags) mayWrite(d *dialog) (err error) {
	if f.output == "-" {
		return nil
	}
	if info, err := os.Stat(f.output); f.output == "" || err == nil && info.IsDir() {
		return daemon.Misconfigured(fmt.Errorf("-o names a file, such as %s", filepath.Join(f.output, "agent.yaml")))
	}
	if _, err = os.Lstat(f.output); errors.Is(err, fs.ErrNotExist) {
		_, err = os.Stat(filepath.Dir(f.output))
		return cannotWrite(err)
	} else if err != nil || f.force {
		return cannotWrite(err)
	}
	if d != nil {
		if f.force, err = d.confirm(f.output + " exists. Replace it?"); err != nil || f.force {
			return err
		}
	}
	return daemon.Misconfigured(fmt.Errorf("%s exists, and is left as it is: name another file with -o, or replace it with --force", f.output))
}

func cannotWrite(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("cannot write the file: %w", err)
}

func (f *initFlags) ask(d *dialog, given func(flag string) bool) (err error) {
	for more := !given("paths"); more; {
		question := "Log file or pattern, such as /var/log/app/*.log"
		if len(f.paths) > 0 {
			question = "Another one, or Enter to go on"
		}
		path, err := d.ask(question, "", func(answer string) error {
			if answer == "" && len(f.paths) > 0 {
				return nil
			}
			return checkPath(answer)
		})
		if err != nil {
			return err
		}
		if more = path != ""; more {
			f.paths = append(f.paths, path)
		}
	}
	if !given("brokers") {
		f.brokers, err = d.ask("Kafka brokers", f.brokers, checkBrokers)
	}
	if err == nil && !given("topic") {
		f.topic, err = d.ask("Topic", f.topic, checkTopic)
	}
	return err
}

// write keeps the owner and the mode of a file that it replaces.
func (f *initFlags) write(text []byte) error {
	existing := os.O_EXCL
	if f.force {
		existing = os.O_TRUNC
	}
	file, err := os.OpenFile(f.output, os.O_WRONLY|os.O_CREATE|existing, 0o644)
	if err == nil {
		_, err = file.Write(text)
		err = errors.Join(err, file.Close())
	}
	return cannotWrite(err)
}

func (f *initFlags) isForTheService() bool {
	path, err := filepath.Abs(f.output)
	return err == nil && filepath.Dir(path) == serviceConfigDir
}

func (f *initFlags) advise(out io.Writer) {
	name := f.output
	if strings.ContainsFunc(name, func(r rune) bool { return !strings.ContainsRune(plainInAShell, r) }) {
		name = "'" + strings.ReplaceAll(name, "'", `'\''`) + "'"
	}
	run := "millrace agent -c " + name
	if f.isForTheService() {
		name, run = serviceConfigDir, "systemctl enable millrace && systemctl reload-or-restart millrace"
	}
	fmt.Fprintf(out, "Wrote %s. To try the way to Kafka, and to start:\n\n  millrace check --connect %s\n  %s\n", f.output, name, run)
}

const plainInAShell = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-./"
