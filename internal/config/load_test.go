package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/config"
)

func TestLoadAnchorsPathsAtTheFilesFolder(t *testing.T) {
	dir := t.TempDir()
	t.Chdir(dir)
	if err := errors.Join(os.Mkdir("etc", 0o700), os.WriteFile("etc/a.yaml", []byte(fullAgent), 0o600)); err != nil {
		t.Fatal(err)
	}
	file, err := config.Load("etc/a.yaml", components())
	if err != nil {
		t.Fatal(err)
	}
	if want := filepath.Join(dir, "etc", "state"); file.Agent.DataDir != want {
		t.Errorf("got %s, want %s", file.Agent.DataDir, want)
	}
}

func TestLoadNamesAFileThatItCannotTake(t *testing.T) {
	t.Chdir(t.TempDir())
	if err := os.WriteFile("big.yaml", []byte(strings.Repeat("#", 2<<20)), 0o600); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"none.yaml": "none.yaml: cannot read the file: no such file or directory",
		".":         ".: the files are larger than 1 MiB together, the limit for a configuration",
		"big.yaml":  "big.yaml: the file is larger than 1 MiB, the limit for a configuration",
	} {
		_, err := config.Load(path, components())
		if problems, _ := errors.AsType[config.Problems](err); problems.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestKindOfFileIsToldFromItsKeys(t *testing.T) {
	const needs = "an agent's file has sources and sinks, and a topology's has name, kafka, spouts and sinks"
	checkErrors(t, []finding{
		{"empty", "", "the file has no settings: " + needs},
		{"only comments", "# nothing yet\n", "the file has no settings: " + needs},
		{"not a mapping", "- a", "1:1: expected a mapping of settings, not a list"},
		{"neither", "sinks: {x: {type: stdout}}", "1:1: cannot tell what the file is for: " + needs},
		{"an agent with a name", "name: a\nsources: {}",
			`1:1: "sources" (line 2) belongs in an agent's file, and "name" (line 1) in a topology's: a file is one or the other`},
		{"a topology with a data folder", "spouts: {}\ndata_dir: a",
			`2:1: "data_dir" (line 2) belongs in an agent's file, and "spouts" (line 1) in a topology's: a file is one or the other`},
		{"a misspelt key", "source: {a: {type: file}}\nsinks: {x: {type: stdout}}", `1:1: unknown setting "source" (did you mean "sources"?)`},
	})
}

const anchored = `
x-sink: &sink {type: stdout, encoding: "${MILLRACE_TEST_ENCODING}"}
x-unused: ${MILLRACE_TEST_UNSET}
sources: {a: {type: file}}
sinks:
  x: *sink
  y: {<<: *sink, on_error: skip}`

func TestAnchorsHaveAHomeUnderXKeys(t *testing.T) {
	t.Setenv("MILLRACE_TEST_ENCODING", "json")
	y := mustParse(t, anchored).Agent.Sinks[1]
	if y.OnError != config.Skip || y.Settings.(*stdoutSettings).Encoding != "json" {
		t.Errorf("got %+v with %+v", y, y.Settings)
	}
}

func TestAMistakeInAnAnchorIsReportedOnce(t *testing.T) {
	t.Setenv("MILLRACE_TEST_ENCODING", "jsno")
	checkErrors(t, []finding{{"two uses", anchored, `1:40: sink "x": encoding: unknown value "jsno" (did you mean "json"?)`}})
}

func FuzzParse(f *testing.F) {
	for _, seed := range []string{fullAgent, fullTopology, anchored, pipeline(rawSink, parser), "a: &a [*a]\n---\n? b\n", "\xff\xfea\x00"} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, text []byte) {
		file, err := config.Parse("f.yaml", text, components())
		if err == nil {
			checkWired(t, file)
			return
		}
		problems, _ := errors.AsType[config.Problems](err)
		if file != nil || len(problems) == 0 || strings.Count(err.Error(), "\n") != len(problems)-1 {
			t.Fatalf("got %v and %q, want only problems, one a line", file, err)
		}
		if !slices.IsSortedFunc(problems, func(a, b config.Problem) int { return a.Line - b.Line }) {
			t.Fatalf("the problems are out of order:\n%v", err)
		}
	})
}

// checkWired checks what the engines rely on: every name leads somewhere, and every part has a type.
func checkWired(t *testing.T, file *config.File) {
	t.Helper()
	known := map[string]bool{}
	need := func(part string, settings any, names ...string) {
		if settings == nil || len(names) == 0 || slices.ContainsFunc(names, func(name string) bool { return !known[name] }) {
			t.Fatalf("%q has settings %v and is wired to %q", part, settings, names)
		}
	}
	if (file.Agent == nil) == (file.Topology == nil) {
		t.Fatalf("got %+v, want one kind", file)
	}
	if a := file.Agent; a != nil {
		for _, c := range a.Channels {
			known[c.Name] = true
		}
		for _, s := range a.Sources {
			need(s.Name, s.Settings, s.Channels...)
		}
		for _, s := range a.Sinks {
			need(s.Name, s.Settings, s.Channel)
			delete(known, s.Channel)
		}
		if len(known) > 0 {
			t.Fatalf("the channels %v have no sink", known)
		}
		return
	}
	for _, s := range file.Topology.Spouts {
		known[s.Name] = true
	}
	for _, b := range file.Topology.Bolts {
		need(b.Name, b.Settings, streamsOf(b)...)
		known[b.Name] = true
	}
	for _, s := range file.Topology.Sinks {
		need(s.Name, s.Settings, s.From...)
	}
}

func streamsOf(b config.Bolt) (streams []string) {
	for _, in := range b.From {
		streams = append(streams, in.Stream)
	}
	return streams
}
