package cases

import (
	"bytes"
	"cmp"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/settings"
)

type writtenFile struct {
	Config string                            `yaml:"config" path:"file"`
	Env    component.Mapping[string, string] `yaml:"env"`
	Cases  []*settings.Node                  `yaml:"cases" required:"true"`
}

type writtenCase struct {
	Name  string         `yaml:"name" required:"true"`
	Start *instant       `yaml:"start"`
	Steps *settings.Node `yaml:"steps"`
	Flush bool           `yaml:"flush" default:"true"`
}

type writtenAdvance struct {
	By *time.Duration `yaml:"advance" min:"1ms" max:"3650d"`
}

type reader struct {
	settings.Decoder
	config *config.File
}

var variableName = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// Load reads a file of cases, and its configuration. Any error is of type config.Problems.
func Load(path string, components []component.Definition) (*File, error) {
	text, err := readAtMost(path, settings.MaxFileSize+1)
	if err != nil {
		return nil, config.Problems{{File: path, Message: "cannot read the file: " + err.Error()}}
	}
	return parse(path, text, components)
}

func parse(path string, text []byte, components []component.Definition) (*File, error) {
	// Log lines have ${...} in them, and are to be taken as they are.
	root, problems := settings.Read(bytes.ReplaceAll(text, []byte("${"), []byte("$${")), func(name string) (string, bool) { return "${" + name + "}", true })
	if root == nil {
		return nil, arrange(path, problems)
	}
	r := &reader{Decoder: settings.Decoder{Dir: filepath.Dir(path), Root: root.Without("x-"), Problems: problems}}
	top := settings.Scope{Place: root.Place}
	var written writtenFile
	faults := r.Decode(r.Root, top, &written)
	for _, variable := range written.Env {
		if !variableName.MatchString(variable.Key) {
			r.Report(top, root.Locate("env."+variable.Key, top.Place), "env: %q is not a variable's name, which has capitals, digits and '_'", variable.Key)
		}
	}
	configuration := cmp.Or(written.Config, configurationOf(path))
	if configuration == "" && !faults["config"] {
		r.Report(top, top.Place, "say which configuration the cases are for, as in config: agent.yaml")
	}
	if len(r.Problems) > 0 {
		return nil, arrange(path, r.Problems)
	}
	var err error
	if r.config, err = LoadConfiguration(configuration, components, written.Env); err != nil {
		return nil, err
	}
	file, lines := &File{Path: path}, map[string]int{}
	for _, n := range written.Cases {
		c := r.readCase(n)
		if line, taken := lines[c.Name]; taken && c.Name != "" {
			r.Report(top, n.Place, "the case on line %d is named %q too: each needs its own name", line, c.Name)
		}
		c.path, lines[c.Name] = path, c.Line
		file.Cases = append(file.Cases, c)
	}
	if len(r.Problems) > 0 {
		return nil, arrange(path, r.Problems)
	}
	return file, nil
}

func arrange(path string, found []settings.Problem) config.Problems {
	var problems config.Problems
	for _, p := range found {
		if p.Subject != "" {
			p.Text = p.Subject + ": " + p.Text
		}
		problems = append(problems, config.Problem{File: path, Line: p.Line, Column: p.Column, Message: printable(p.Text)})
	}
	slices.SortStableFunc(problems, func(a, b config.Problem) int { return cmp.Or(a.Line-b.Line, a.Column-b.Column) })
	return slices.Compact(problems)
}

func (r *reader) readCase(n *settings.Node) *Case {
	before := len(r.Problems)
	s := settings.Scope{Owner: "case", Place: n.Place}
	if name, named := n.Lookup("name"); named {
		s.Owner = fmt.Sprintf("case %q", name.Text)
	}
	var (
		written writtenCase
		input   writtenInput
		output  writtenOutput
	)
	r.Decode(n, s, &written, &input, &output)
	c := &Case{Name: written.Name, Line: n.Line, config: r.config, start: defaultStart}
	if written.Start != nil {
		c.start = written.Start.Time
	}
	if input.given() {
		c.steps = append(c.steps, r.readInput(n, s, &input))
	}
	r.refuseStrayDetails(s, &input)
	end := c.start
	for _, item := range r.items(n, s, "steps") {
		next := r.readStep(item, settings.Scope{Owner: s.Owner, Place: item.Place})
		if end = end.Add(next.by); next.by > 0 && !event.InRange(end) {
			r.Report(s, item.Place, "advance: it takes the clock past the year 2261")
		}
		c.steps = append(c.steps, next)
	}
	if written.Flush {
		c.steps = append(c.steps, step{action: flush, line: n.Line})
	}
	if output.given() {
		c.steps = append(c.steps, r.readOutput(n, s, &output))
	}
	if len(r.Problems) == before && !slices.ContainsFunc(c.steps, func(s step) bool { return len(s.expectations) > 0 }) {
		r.Report(s, s.Place, "it expects nothing: add expect, as in expect: {%s: []} for no events", r.sinks()[0])
	}
	return c
}

func (r *reader) readStep(item item, s settings.Scope) step {
	const choices = "a step is restart, flush, or has one of input, file, advance and expect"
	words := []string{"restart", "flush"}
	keys, isMapping := item.Keys()
	switch {
	case item.text == "restart":
		return step{action: restart, line: item.Line}
	case item.text == "flush":
		return step{action: flush, line: item.Line}
	case !isMapping:
		if _, near := settings.Closest(item.text, words); near {
			r.Report(s, s.Place, "unknown step %q %s", item.text, settings.Suggest(item.text, words))
		} else {
			r.Report(s, s.Place, choices)
		}
		return step{}
	case len(keys) == 1 && slices.Contains(words, keys[0].Text):
		r.Report(s, s.Place, "write this step as the word alone: - %s", keys[0].Text)
		return step{}
	}
	var (
		input  writtenInput
		clock  writtenAdvance
		output writtenOutput
	)
	before := len(r.Problems)
	r.Decode(item.Node, s, &input, &clock, &output)
	r.refuseStrayDetails(s, &input)
	switch feeds, advances, expects := input.given(), clock.By != nil, output.given(); {
	case len(r.Problems) > before:
	case feeds && !advances && !expects:
		return r.readInput(item.Node, s, &input)
	case advances && !feeds && !expects:
		return step{action: advance, line: item.Line, by: *clock.By}
	case expects && !feeds && !advances:
		return r.readOutput(item.Node, s, &output)
	default:
		r.Report(s, s.Place, "%s: start each with a dash", choices)
	}
	return step{}
}

func (r *reader) sinks() (names []string) {
	for _, sink := range sinksOf(r.config) {
		names = append(names, sink.Name)
	}
	return names
}

func sinksOf(file *config.File) []config.Sink {
	if file.Agent != nil {
		return file.Agent.Sinks
	}
	return file.Topology.Sinks
}
