package config_test

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/agent"
	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/processors"
	"github.com/millrace-io/millrace/sinks"
	"github.com/millrace-io/millrace/sources"
	"github.com/millrace-io/millrace/topology"
)

var components = slices.Concat(sources.All(), processors.All(), sinks.All())

func parse(t *testing.T, text string) *config.File {
	t.Helper()
	file, err := config.Parse(filepath.Join(t.TempDir(), "file.yaml"), []byte(text), components)
	if err != nil {
		t.Fatal(err)
	}
	return file
}

func TestProblemsComeWithTheirPlaces(t *testing.T) {
	path := filepath.Join(t.TempDir(), "agent.yaml")
	if err := os.WriteFile(path, []byte("sources: {in: {type: stdin}}\nsinks: {out: {type: stdout, encodin: raw}}\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	_, err := config.Load(path, components)
	problems, _ := errors.AsType[config.Problems](err)
	if len(problems) != 1 || problems[0].Line != 2 || problems[0].Column != 29 {
		t.Fatalf("got %#v", err)
	}
	if want := path + ":2:29: " + problems[0].Message; err.Error() != want || problems[0].String() != want {
		t.Errorf("got %q and %q, want %q", err, problems[0], want)
	}
}

func TestAFileHasItsWarnings(t *testing.T) {
	file := parse(t, "sources: {in: {type: stdin}}\nsinks: {out: {type: stdout}}")
	if warnings := file.Warnings(); len(warnings) != 1 || warnings[0].Line == 0 {
		t.Errorf("got %v, want one about what a crash loses", warnings)
	}
}

func TestAFileRunsOnlyAsWhatItIs(t *testing.T) {
	anAgent := parse(t, "sources: {in: {type: stdin}}\nsinks: {out: {type: stdout}}")
	aTopology := parse(t, "name: t\nkafka: {brokers: 127.0.0.1}\nspouts: {in: {topics: a}}\nsinks: {out: {type: stdout, from: in}}")
	for _, file := range []*config.File{aTopology, {}, nil} {
		if _, err := agent.Run(t.Context(), file, agent.Options{}); err == nil || !strings.Contains(err.Error(), "not an agent's") {
			t.Errorf("agent.Run: got %v", err)
		}
	}
	for _, file := range []*config.File{anAgent, {}, nil} {
		if _, err := topology.Run(t.Context(), file, topology.Options{}); err == nil || !strings.Contains(err.Error(), "not a topology's") {
			t.Errorf("topology.Run: got %v", err)
		}
	}
}
