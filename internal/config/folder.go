package config

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
)

const maxFiles = 1000

// loadFolder reads the YAML files of a folder as one. It leaves out hidden ones, and the copies that
// editors and package managers make, as those have other endings.
func loadFolder(path string, components []component.Definition) (*File, error) {
	entries, err := os.ReadDir(path)
	if err != nil {
		return nil, unreadable(path, err)
	}
	entries = slices.DeleteFunc(entries, func(e os.DirEntry) bool {
		ending := strings.ToLower(filepath.Ext(e.Name()))
		return strings.HasPrefix(e.Name(), ".") || ending != ".yaml" && ending != ".yml"
	})
	if len(entries) == 0 || len(entries) > maxFiles {
		return nil, Problems{{File: path, Message: fmt.Sprintf("the folder has %d files that end in .yaml or .yml, and needs 1 to %d", len(entries), maxFiles)}}
	}
	files := settings.Merger{Sections: []string{"sources", "channels", "sinks", "spouts", "bolts"}}
	size := 0
	for _, e := range entries {
		name := filepath.Join(path, e.Name())
		text, err := readFile(name)
		if err != nil {
			return nil, unreadable(name, err)
		}
		if size += len(text); size > settings.MaxFileSize {
			return nil, Problems{{File: path, Message: "the files are larger than 1 MiB together, the limit for a configuration"}}
		}
		files.Add(name, text, os.LookupEnv)
	}
	if len(files.Problems) > 0 {
		return nil, arrange(path, files.Problems)
	}
	return decode(path, path, files.Root(), nil, components)
}
