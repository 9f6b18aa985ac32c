// Package journald is the source that reads systemd's journal, through journalctl's export format.
//
// Invariants:
//   - A batch holds whole entries, and the cursor of the last one that was read.
//   - journalctl is given no filter. With one, a cursor could be vacuumed although nothing was missed,
//     and a pattern would match only the units that had logged before the start.
//   - Nothing is read while a part of the journal is forbidden, or the cursor would pass that part.
package journald

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/priority"
)

// Settings configure the source.
type Settings struct {
	Units         []string `yaml:"units" help:"Read only these units, as journalctl -u does: nginx, cron.service, 'app@*'. The default is all entries."`
	Priority      string   `yaml:"priority" help:"Read only entries that are at least this urgent: emerg, alert, crit, err, warning, notice, info or debug, or 0 to 7."`
	Start         string   `yaml:"start" default:"earliest" enum:"earliest,latest" help:"latest skips what the journal holds at the very first run."`
	Directory     string   `yaml:"directory" path:"file" help:"A folder of journal files to read, in place of this machine's journal."`
	framing.Limit `yaml:",inline"`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("journald", "Reads systemd's journal, and resumes from its cursor.", open)
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Resumes: true}
}

// Validate checks the units and the priority.
func (s *Settings) Validate() error {
	var problems []error
	for _, unit := range s.Units {
		if _, err := path.Match(unitPattern(unit), ""); err != nil || unit == "" || strings.ContainsAny(unit, " ,/") {
			problems = append(problems, component.Invalid("units", "%q is not a unit's name or a pattern: write a list like [nginx, cron.service, 'app@*']", unit))
		}
	}
	if s.Priority != "" && priorityOf(s.Priority) < 0 {
		problems = append(problems, component.Invalid("priority", "%q is not a priority: write one of %s, or 0 to 7", s.Priority, strings.Join(priority.Severities[:], ", ")))
	}
	return errors.Join(problems...)
}

// priorityOf returns the number of a priority, or -1.
func priorityOf(name string) int {
	name = strings.ToLower(name)
	if n, known := map[string]int{"emergency": 0, "critical": 2, "error": 3, "warn": 4}[name]; known {
		return n
	}
	if n := number([]byte(name)); 0 <= n && n < int64(len(priority.Severities)) {
		return int(n)
	}
	return slices.Index(priority.Severities[:], name)
}

func (s *Settings) describe() string {
	if s.Directory == "" {
		return "the journal"
	}
	return fmt.Sprintf("the journal in %s", s.Directory)
}
