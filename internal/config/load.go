// Package config reads the file of an agent or of a topology into typed, valid settings. It reports
// every problem at once, each with its line and column, and never touches the network. It does start
// the plugins that the file names, to ask them about their settings.
package config

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
)

// File is a valid configuration. Exactly one of Agent and Topology is set.
type File struct {
	Agent    *Agent
	Topology *Topology
	// Warnings are about what is allowed but probably not meant, sorted by place.
	Warnings []Problem
}

// Load reads a file, or a folder of files, whose components are chosen from those given. Any error is of
// type Problems.
func Load(path string, components []component.Definition) (*File, error) {
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return loadFolder(path, components)
	}
	text, err := readFile(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	return Parse(path, text, components)
}

func unreadable(path string, err error) Problems {
	if named, ok := errors.AsType[*fs.PathError](err); ok {
		err = named.Err
	}
	return Problems{{File: path, Message: "cannot read the file: " + err.Error()}}
}

// readFile reads just enough to tell that a file is too large, since it may be endless.
func readFile(path string) ([]byte, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, settings.MaxFileSize+1))
}

// Parse is Load for text that is at hand. path names it in messages, and relative paths start at its folder.
func Parse(path string, text []byte, components []component.Definition) (*File, error) {
	root, problems := settings.Read(text, os.LookupEnv)
	if root == nil {
		return nil, arrange(path, problems)
	}
	return decode(path, filepath.Dir(path), root, problems, components)
}

func decode(path, dir string, root *settings.Node, problems []settings.Problem, components []component.Definition) (*File, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, Problems{{File: path, Message: "cannot find the file's folder: " + err.Error()}}
	}
	l := &loader{
		Decoder:    settings.Decoder{Dir: dir, Root: root.Without("x-"), Problems: problems},
		components: components,
		owners:     map[string]settings.Scope{},
	}
	file := l.file()
	if len(l.Problems) > 0 {
		return nil, arrange(path, l.Problems)
	}
	file.Warnings = arrange(path, l.warnings)
	return file, nil
}

// file tells the kind of file from its keys, and reads it.
func (l *loader) file() *File {
	const needs = "an agent's file has sources and sinks, and a topology's has name, kafka, spouts and sinks"
	agentKeys, topologyKeys := []string{"sources", "channels", "data_dir"}, []string{"spouts", "bolts", "name"}
	keys, isMapping := l.Root.Keys()
	agent, topology := firstOf(keys, agentKeys), firstOf(keys, topologyKeys)
	top := settings.Scope{Place: l.Root.Place}
	switch {
	case l.Root.IsNull() || isMapping && len(keys) == 0:
		l.Report(top, settings.Place{}, "the file has no settings: %s", needs)
	case !isMapping:
		l.Decode(l.Root, top, &struct{}{})
	case agent != nil && topology != nil:
		at := topology.Place
		if agent.Text != "sources" {
			at = agent.Place
		}
		l.Report(top, at, "%q (%s) belongs in an agent's file, and %q (%s) in a topology's: a file is one or the other",
			agent.Text, agent.Where(), topology.Text, topology.Where())
	case agent != nil || topology == nil && misspells(keys, agentKeys):
		return &File{Agent: l.agent(top)}
	case topology != nil || misspells(keys, topologyKeys):
		return &File{Topology: l.topology(top)}
	default:
		l.Report(top, top.Place, "cannot tell what the file is for: %s", needs)
	}
	return nil
}

// firstOf returns the key for the first of the wanted names that the file has.
func firstOf(keys []settings.Name, wanted []string) *settings.Name {
	for _, name := range wanted {
		if i := slices.IndexFunc(keys, func(key settings.Name) bool { return key.Text == name }); i >= 0 {
			return &keys[i]
		}
	}
	return nil
}

func misspells(keys []settings.Name, wanted []string) bool {
	return slices.ContainsFunc(keys, func(key settings.Name) bool {
		_, found := settings.Closest(key.Text, wanted)
		return found
	})
}
