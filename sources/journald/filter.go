package journald

import (
	"path"
	"slices"
	"strings"
)

// maxVerdicts bounds what is remembered of units, as each session and container has its own.
const maxVerdicts = 1024

var unitTypes = []string{".service", ".socket", ".device", ".mount", ".automount", ".swap", ".target", ".path", ".timer", ".slice", ".scope"}

// filter chooses entries as journalctl's --unit and --priority do.
type filter struct {
	patterns []string
	priority int // -1 takes all
	verdicts map[string]bool
}

func newFilter(s *Settings) filter {
	f := filter{priority: priorityOf(s.Priority), verdicts: map[string]bool{}}
	for _, unit := range s.Units {
		f.patterns = append(f.patterns, unitPattern(unit))
	}
	return f
}

func unitPattern(unit string) string {
	if !strings.ContainsAny(unit, "*?[") && !slices.Contains(unitTypes, path.Ext(unit)) {
		unit += ".service"
	}
	return strings.NewReplacer(`\`, `\\`, "[!", "[^").Replace(unit) // a backslash is a letter, as in a\x2db.mount
}

func (f *filter) takes(e *entry) bool {
	if f.priority >= 0 {
		if n := number(e.get("PRIORITY")); n < 0 || n > int64(f.priority) {
			return false
		}
	}
	if len(f.patterns) == 0 || f.matches(e.get("_SYSTEMD_UNIT")) || f.matches(e.subject()) {
		return true
	}
	slice := e.get("_SYSTEMD_SLICE")
	return f.matches(slice) && slices.ContainsFunc(f.patterns, func(p string) bool {
		matches, _ := path.Match(p, string(slice))
		return matches && strings.HasSuffix(p, ".slice")
	})
}

func (f *filter) matches(unit []byte) bool {
	verdict, known := f.verdicts[string(unit)]
	if known || len(unit) == 0 {
		return verdict
	}
	verdict = slices.ContainsFunc(f.patterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, string(unit)) // Validate has checked the pattern
		return matches
	})
	if len(f.verdicts) >= maxVerdicts {
		clear(f.verdicts)
	}
	if len(unit) <= maxName {
		f.verdicts[string(unit)] = verdict
	}
	return verdict
}

// subject returns the unit that systemd or a privileged service speaks of, or nil. Any program can
// write these fields, so the sender counts.
func (e *entry) subject() []byte {
	if unit := e.get("UNIT"); unit != nil && string(e.get("_PID")) == "1" {
		return unit
	}
	if string(e.get("_UID")) != "0" {
		return nil
	}
	if unit := e.get("COREDUMP_UNIT"); unit != nil {
		return unit
	}
	return e.get("OBJECT_SYSTEMD_UNIT")
}
