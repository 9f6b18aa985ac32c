// Package flume reads the configuration of an Apache Flume 1.x agent, and translates it into an agent's YAML.
// That is what runs, so `millrace import-flume` prints exactly what `millrace agent` does with the file.
//
// Invariants:
//   - Each key of the agent is either read by a translator, or named in a warning.
//   - What would change the data and cannot be carried over is an error, with the nearest alternative.
//   - Flume's headers are an event's fields. Those that Flume would not have set reach no sink.
//   - Every problem has the line of the Flume file, also one that is found in the YAML.
package flume

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/settings"
)

var agentKey = regexp.MustCompile(`(?m)(^|\r)[ \t\f]*[^\s:=#!]+\.(sources|channels|sinks|sinkgroups)[\s.:=]`)

// Read returns the text of a file if that is Flume's, as its keys tell, and else nil.
func Read(path string) []byte {
	ending := strings.ToLower(filepath.Ext(path))
	if info, err := os.Stat(path); err != nil || !info.Mode().IsRegular() || ending == ".yaml" || ending == ".yml" {
		return nil // a pipe can be read only once
	}
	f, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer func() { _ = f.Close() }()
	raw, err := io.ReadAll(io.LimitReader(f, settings.MaxFileSize+1))
	if err != nil || !agentKey.MatchString(decode(raw)) {
		return nil
	}
	return raw
}

// Imported is a Flume agent as Millrace's.
type Imported struct {
	YAML string
	// File is what the YAML means. Its warnings are about the Flume file.
	File *config.File
}

// Import translates one agent of a file's text. Its name is needed only if there are several. Any error is of
// type config.Problems.
func Import(path string, text []byte, name string, components []component.Definition) (*Imported, error) {
	t := &translation{path: path, names: map[string]bool{}}
	root := t.translate(text, name)
	if len(t.errors) > 0 {
		return nil, sorted(t.errors)
	}
	yaml, lines := root.render(nil)
	file, err := config.Parse(path, []byte(yaml), components)
	if problems, invalid := errors.AsType[config.Problems](err); invalid {
		return nil, sorted(retrace(problems, lines))
	}
	file.Warnings = sorted(append(t.warnings, retrace(file.Warnings, lines)...))
	yaml, _ = root.render(t.variables)
	return &Imported{YAML: yaml, File: file}, nil
}

// retrace moves problems from the lines of the YAML to those that they were made of.
func retrace(problems config.Problems, lines []int) config.Problems {
	for i, p := range problems {
		if problems[i].Line, problems[i].Column = 0, 1; p.Line > 0 && p.Line <= len(lines) {
			problems[i].Line = lines[p.Line-1]
		}
	}
	return problems
}

func sorted(problems config.Problems) config.Problems {
	slices.SortFunc(problems, func(a, b config.Problem) int { return cmp.Or(a.Line-b.Line, strings.Compare(a.Message, b.Message)) })
	return slices.Compact(problems)
}
