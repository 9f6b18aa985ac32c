package cases

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/settings"
)

const marker = ".test"

// Find returns the file with the cases for a path: the path itself, or for a configuration NAME.yaml the
// file NAME.test.yaml. Any error is of type config.Problems.
func Find(path string) (string, error) {
	path = filepath.Clean(path)
	stem, ending := splitEnding(path)
	if strings.HasSuffix(stem, marker) {
		return path, nil
	}
	if info, err := os.Stat(path); err != nil || !info.IsDir() && !isConfiguration(path) {
		return path, nil //nolint:nilerr // Load says what is wrong with it
	}
	if found := firstThere(stem+marker+ending, stem+marker+".yaml", stem+marker+".yml"); found != "" {
		return found, nil
	}
	return "", config.Problems{{File: path, Message: fmt.Sprintf("this configuration has no cases beside it: write them in %s.yaml", stem+marker)}}
}

// configurationOf is the reverse of Find. It returns "" if there is none.
func configurationOf(path string) string {
	stem, ending := splitEnding(path)
	if stem, marked := strings.CutSuffix(stem, marker); marked {
		return firstThere(stem+ending, stem+".yaml", stem+".yml", stem)
	}
	return ""
}

func splitEnding(path string) (stem, ending string) {
	if ending = filepath.Ext(path); !strings.EqualFold(ending, ".yaml") && !strings.EqualFold(ending, ".yml") {
		ending = ""
	}
	return strings.TrimSuffix(path, ending), ending
}

func firstThere(paths ...string) string {
	for _, path := range paths {
		if _, err := os.Stat(path); err == nil {
			return path
		}
	}
	return ""
}

func isConfiguration(path string) bool {
	text, _ := readAtMost(path, settings.MaxFileSize+1) // what cannot be read is not one
	root, _ := settings.Read(text, os.LookupEnv)
	if root == nil {
		return false
	}
	keys, _ := root.Keys()
	return slices.ContainsFunc(keys, func(key settings.Name) bool { return key.Text == "sinks" })
}

// readAtMost takes only regular files, since a pipe may block for good.
func readAtMost(path string, limit int64) (text []byte, err error) {
	defer func() {
		if named, ok := errors.AsType[*fs.PathError](err); ok {
			err = named.Err
		}
	}()
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return nil, errors.New("it is not a regular file")
	}
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer func() { _ = f.Close() }()
	return io.ReadAll(io.LimitReader(f, limit))
}
