package agentcli

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/sources/file"
)

// starter is what a first configuration is made of, as the user gave it.
type starter struct {
	paths                   []string
	brokers, topic, dataDir string
}

// The names are those of the packaged file, so that replacing it is no renaming of a source.
const starterText = `# 'millrace check' validates this file, and docs/reference.md lists every setting.

# Where the agent notes how far each file is delivered. A relative path starts at this file's folder.
data_dir: %s

kafka:
  brokers: %s
  # tls: {ca_file: ca.pem}
  # sasl: {mechanism: scram-sha-512, username: logs, password: '${KAFKA_PASSWORD}'}

sources:
  logs:
    type: file
    paths: # rotated files are found without being named
%s    # start: latest              # skip what the files hold at the very first run
    # multiline: {preset: java}  # one event for a stack trace; also python, go

sinks:
  out:
    type: kafka
    topic: %s
    create_topics: {} # if it is missing, with the cluster's defaults
    # delivery: exactly-once

# admin: {listen: 127.0.0.1:9310} # /metrics, /healthz and /readyz
`

func (s *starter) check() error {
	problems := []error{checkBrokers(s.brokers), checkTopic(s.topic), checkText(s.dataDir)}
	for _, path := range s.paths {
		problems = append(problems, checkPath(path))
	}
	return errors.Join(problems...)
}

func (s *starter) text() (_ []byte, err error) {
	var paths strings.Builder
	for _, path := range s.paths {
		pattern, err := patternOf(path)
		if err != nil {
			return nil, err
		}
		fmt.Fprintf(&paths, "      - %s\n", quote(pattern))
	}
	dataDir := "millrace-data"
	if s.dataDir != "" {
		if dataDir, err = absolute(s.dataDir); err != nil {
			return nil, err
		}
	}
	return fmt.Appendf(nil, starterText, quote(dataDir), quote(s.brokers), &paths, quote(s.topic)), nil
}

func checkText(text string) error {
	if !utf8.ValidString(text) {
		return fmt.Errorf("%q is not UTF-8, which a configuration must be", text)
	}
	return nil
}

func checkBrokers(text string) error {
	return errors.Join(checkText(text), new(kafka.Address).UnmarshalText([]byte(text)))
}

func checkTopic(name string) error {
	err := kafka.CheckTopic(name)
	if err != nil && strings.Contains(name, "%") {
		err = fmt.Errorf("%w; for a template, edit the file afterwards", err)
	}
	return err
}

func checkPath(path string) error {
	if path == "" {
		return errors.New("a path cannot be empty")
	}
	pattern, err := patternOf(path)
	if err != nil {
		return err
	}
	return (&file.Settings{Paths: []string{pattern}}).Validate()
}

// absolute also expands ~, as no shell has seen an answer or a pattern in quotes.
func absolute(path string) (string, error) {
	if path == "~" || strings.HasPrefix(path, "~/") {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", err
		}
		path = home + path[1:]
	}
	path, err := filepath.Abs(path)
	return path, errors.Join(err, checkText(path))
}

// patternOf returns an absolute pattern, in which as much of the path as exists matches only itself.
func patternOf(path string) (string, error) {
	path, err := absolute(path)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return "", fmt.Errorf("%s is a folder: name its files, as in %s", path, filepath.Join(path, "*.log"))
	}
	existing := path
	for ; existing != "/"; existing = filepath.Dir(existing) {
		if _, err := os.Lstat(existing); err == nil {
			break
		}
	}
	return settings.LiteralGlob(existing) + path[len(existing):], nil
}

// quote returns a YAML scalar that the loader reads as exactly this text. Go's escapes are all YAML's too.
func quote(text string) string {
	text = strings.ReplaceAll(text, "${", "$${")
	if strings.ContainsFunc(text, func(r rune) bool { return !strconv.IsPrint(r) }) {
		return strconv.Quote(text)
	}
	return "'" + strings.ReplaceAll(text, "'", "''") + "'"
}
