package flume

import (
	"fmt"
	"hash/crc32"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/settings"
)

// maxProperties bounds the work, some of which is for every pair of keys.
const maxProperties = 5000

// A translation is that of one agent of one file.
type translation struct {
	path             string
	errors, warnings config.Problems

	properties map[string]*property // the agent's
	order      []*property
	variables  map[int][]variable // by line
	known      []string           // the keys that have been asked for
	tuned      []*property

	// These are the YAML's sections, and names has what is taken in them.
	sources, channels, sinks *mapping
	names                    map[string]bool
	// showsHeaders says that a sink writes all of an event's headers.
	showsHeaders bool
	// largestRecord is the most that a Kafka producer is set to send.
	largestRecord int64
}

func (t *translation) problem(line int, text string) config.Problem {
	return config.Problem{File: t.path, Line: line, Column: 1, Message: strings.Join(strings.FieldsFunc(text, unicode.IsControl), " ")}
}

func (t *translation) fail(line int, format string, args ...any) {
	t.errors = append(t.errors, t.problem(line, fmt.Sprintf(format, args...)))
}

func (t *translation) translate(text []byte, name string) *mapping {
	if len(text) > settings.MaxFileSize {
		t.fail(0, "the file is larger than 1 MiB, the limit for a configuration")
		return nil
	}
	all := parseProperties(decode(text))
	if len(all) > maxProperties {
		t.fail(0, "the file has more than %d properties", maxProperties)
		return nil
	}
	agents := agentsOf(all)
	if name = t.chooseAgent(agents, name); name == "" {
		return nil
	}
	agent := t.take(all, agents, name)
	if len(t.errors) > 0 {
		return nil
	}
	// Many files call their agent a1, so its name alone would not keep their positions apart.
	folder := fmt.Sprintf(".flume/millrace/%s-%08x", legalName(name), crc32.ChecksumIEEE([]byte(value{text: t.path}.absolute().text)))
	root := agent.mapping().set("data_dir", value{text: inHome(folder)}.absolute().text)
	t.sources, t.channels, t.sinks = agent.mapping(), agent.mapping(), agent.mapping()
	t.wire(agent)
	agent.addOwn(root)
	t.nameTheRest(agent)
	return root.set("sources", t.sources).set("channels", t.channels).set("sinks", t.sinks)
}

func agentsOf(all []*property) (names []string) {
	for _, p := range all {
		name, rest, _ := strings.Cut(p.key, ".")
		if slices.Contains([]string{"sources", "channels", "sinks"}, rest) && !slices.Contains(names, name) {
			names = append(names, name)
		}
	}
	return names
}

func (t *translation) chooseAgent(agents []string, name string) string {
	switch list := strings.Join(agents, ", "); {
	case len(agents) == 0:
		t.fail(0, "the file has no agent: each lists its parts, as in a1.sources = r1")
	case name == "" && len(agents) == 1:
		return agents[0]
	case name == "":
		t.fail(0, "the file has the Flume agents %s: give --name to millrace agent, check or import-flume; other commands take the imported YAML", list)
	case !slices.Contains(agents, name):
		t.fail(0, "the file has no agent %q, only %s", name, list)
	default:
		return name
	}
	return ""
}

// take keeps the properties of one agent, with their references resolved.
func (t *translation) take(all []*property, agents []string, name string) section {
	t.properties, t.variables = map[string]*property{}, map[int][]variable{}
	values, last := map[string]string{}, map[string]*property{}
	for _, p := range all {
		values[p.key], last[p.key] = p.value, p
	}
	top := section{translation: t}
	for _, p := range all {
		warn := func(format string, args ...any) {
			t.warnings = append(t.warnings, t.problem(p.line, top.about(p.key, format, args)))
		}
		owner, _, _ := strings.Cut(p.key, ".")
		switch {
		case p.err != nil:
			t.fail(p.line, "%v", p.err)
		case owner != name && !slices.Contains(agents, owner) && agentKey.MatchString(p.key+"="):
			warn("Flume ignores this key, as there is no agent %q, and so does Millrace", owner)
		case owner != name:
		case last[p.key] != p:
			warn("line %d has the same key, and takes its place", last[p.key].line)
		case p.value != "": // Flume drops an empty one
			if p.misread() {
				warn(`this is UTF-8, which Flume reads as ISO-8859-1, and so does Millrace: write such characters as \uXXXX`)
			}
			if p.losesBackslash() {
				warn(`a properties file drops a single backslash, in Flume too: write \\ to keep it`)
			}
			x := expander{values: values}
			var err error
			if p.value, err = x.expand(p.value, 0); err != nil {
				t.fail(p.line, "%s: %v", p.key, err)
			}
			p.value = trim(p.value)
			t.variables[p.line] = forYAML(x.taken, p.value, warn)
			t.properties[p.key], t.order = p, append(t.order, p)
		}
	}
	agent := section{t, name + ".", name, 0}
	agent.line = agent.lineOf("sources")
	return agent
}

var notInName = regexp.MustCompile(`[^\w-]`)

func legalName(name string) string { return notInName.ReplaceAllString(name[:min(len(name), 48)], "_") }

// add puts a component in a section of the YAML. Flume's names need differ only within a kind, so it returns
// the one that it got.
func (t *translation) add(to *mapping, name string, c *mapping) string {
	name = legalName(name)
	for stem, n := name, 2; t.names[name]; n++ {
		name = stem + "-" + strconv.Itoa(n)
	}
	t.names[name] = true
	to.set(name, c)
	return name
}

// addOwn takes Millrace's own settings from the keys under millrace, which Flume ignores.
func (s section) addOwn(to *mapping) {
	for _, key := range s.keys("millrace.") {
		steps, into := strings.Split(key, "."), to
		for _, step := range steps[:len(steps)-1] {
			into = into.under(step)
		}
		v, last := s.get("millrace."+key), steps[len(steps)-1]
		if n, err := strconv.ParseInt(v.text, 10, 64); err == nil && strconv.FormatInt(n, 10) == v.text || v.text == "true" || v.text == "false" {
			into.set(last, literal(v))
		} else {
			into.set(last, v)
		}
	}
}

// nameTheRest warns of every key that has no effect. It never shows a value, which may be a secret.
func (t *translation) nameTheRest(agent section) {
	top := section{translation: t}
	for _, p := range t.order {
		if p.used {
			continue
		}
		remark := ""
		if meant := t.closestKnown(p.key); meant != "" {
			remark = fmt.Sprintf(" (did you mean %s?)", meant)
		}
		top.warn(p.key, "Flume ignores this key, and so does Millrace%s", remark)
	}
	if len(t.tuned) > 0 {
		slices.SortFunc(t.tuned, func(a, b *property) int { return a.line - b.line })
		var keys []string
		for _, p := range t.tuned {
			parts := strings.SplitN(strings.TrimPrefix(p.key, agent.prefix), ".", 3)
			keys = append(keys, fmt.Sprintf("%s (line %d)", parts[len(parts)-1], p.line))
		}
		t.warnings = append(t.warnings, t.problem(t.tuned[0].line, "these only tune Flume, and are not needed: "+strings.Join(keys, ", ")))
	}
}

// closestKnown looks among the keys of the same component.
func (t *translation) closestKnown(key string) string {
	parts := strings.SplitAfterN(key, ".", 4)
	written := parts[len(parts)-1]
	var rests []string
	for _, known := range t.known {
		if rest, found := strings.CutPrefix(known, strings.TrimSuffix(key, written)); found {
			if strings.HasSuffix(written, "."+rest) || strings.HasSuffix(rest, "."+written) {
				return rest // a prefix too many or too few
			}
			rests = append(rests, rest)
		}
	}
	meant, _ := settings.Closest(written, rests)
	return meant
}
