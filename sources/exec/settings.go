// Package exec is the source that runs a command and reads the lines that it prints.
package exec

import (
	"errors"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
)

// Settings configure the source.
type Settings struct {
	Command       []string      `yaml:"command" help:"The program and its arguments, as a list. No shell reads them."`
	Shell         string        `yaml:"shell" help:"In place of command: a script for /bin/sh."`
	Dir           string        `yaml:"dir" path:"file" default:"." help:"The folder that it runs in."`
	Restart       string        `yaml:"restart" default:"always" enum:"always,on-failure,never" help:"When to run it again after it has ended."`
	RestartDelay  time.Duration `yaml:"restart_delay" default:"1s" min:"10ms" help:"The pause before it runs again. After each failure in a row it doubles, up to a minute."`
	framing.Limit `yaml:",inline"`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("exec", "Runs a command, reads the lines that it prints, and runs it again when it ends.", open)
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription { return component.SourceDescription{} }

// Validate checks that there is one thing to run, and that a delay has a restart to go with.
func (s *Settings) Validate() error {
	switch {
	case s.Restart == "never" && s.RestartDelay != time.Second: // the default cannot be told from an absent one
		return component.Invalid("restart_delay", "with restart: never, the command does not run again: remove one of them")
	case len(s.Command) == 0 && s.Shell == "":
		return errors.New("there is nothing to run: write command: [program, argument], or shell: 'a script'")
	case len(s.Command) == 0:
		return nil
	case s.Shell != "":
		return component.Invalid("shell", "it cannot go with command: keep one of them")
	case s.Command[0] == "":
		return component.Invalid("command", "the program's name is empty")
	case len(s.Command) == 1 && strings.ContainsAny(s.Command[0], " \t\n") && !strings.ContainsAny(s.Command[0][:1], "/."):
		return component.Invalid("command", "no shell splits it into words: %s", listOrShell)
	}
	return nil
}

const listOrShell = "write a list like [program, argument], or use shell in place of command"
