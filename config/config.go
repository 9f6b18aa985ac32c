// Package config reads the file of an agent or of a topology, for agent.Run or topology.Run. It reports
// every problem at once, each with its line and column, and never touches the network. It does start
// the plugins that the file names, to ask them about their settings.
package config

import (
	"errors"

	"github.com/millrace-io/millrace/component"
	loader "github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/embedding"
)

// File is a valid configuration of an agent or of a topology.
type File embedding.File

// Load reads a file, or a folder of files, whose components are chosen from those given. The built-in ones are
// in sources.All, processors.All and sinks.All. Any error is of type Problems.
func Load(path string, components []component.Definition) (*File, error) {
	return seal(loader.Load(path, components))
}

// Parse is Load for text that is at hand. path names it in messages, and relative paths start at its folder.
func Parse(path string, text []byte, components []component.Definition) (*File, error) {
	return seal(loader.Parse(path, text, components))
}

func seal(loaded *loader.File, err error) (*File, error) {
	if found, ok := errors.AsType[loader.Problems](err); ok {
		return nil, Problems(problems(found))
	}
	if err != nil {
		return nil, err
	}
	return (*File)(embedding.Seal(loaded)), nil
}

// Warnings are about what is allowed but probably not meant, sorted by place.
func (f *File) Warnings() []Problem { return problems((*embedding.File)(f).Open().Warnings) }
