package demo

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"os"
	"regexp"
	"slices"
)

type format int

const (
	unknown format = iota // the file is empty
	plain
	jsonLines
	accessLog
)

var accessLine = regexp.MustCompile(`^\S+ \S+ .+ \[\d\d/\w{3}/\d{4}:.+\] ".*" \d{3} \S+`)

// survey returns the user's files, each once, and the format that they share.
func survey(paths []string) (files []string, shared format, err error) {
	var seen []os.FileInfo
	for _, path := range paths {
		info, err := os.Stat(path)
		if err != nil {
			return nil, 0, err
		}
		if !info.Mode().IsRegular() {
			return nil, 0, fmt.Errorf("%s is not a file", path)
		}
		if slices.ContainsFunc(seen, func(other os.FileInfo) bool { return os.SameFile(info, other) }) {
			continue
		}
		seen, files = append(seen, info), append(files, path)
		switch found, err := formatOf(path); {
		case err != nil:
			return nil, 0, err
		case shared == unknown:
			shared = found
		case found != unknown && found != shared:
			shared = plain
		}
	}
	return files, shared, nil
}

// formatOf guesses a file's format from its first line.
func formatOf(path string) (_ format, err error) {
	f, err := os.Open(path)
	if err != nil {
		return 0, err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	lines := bufio.NewScanner(f)
	if !lines.Scan() && lines.Err() == nil {
		return unknown, nil
	}
	switch line := bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")); {
	case bytes.HasPrefix(line, []byte(`{"`)):
		return jsonLines, nil
	case accessLine.Match(line):
		return accessLog, nil
	}
	return plain, nil
}
