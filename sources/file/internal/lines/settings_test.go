package lines

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
)

func configure(settings string) (*Settings, error) {
	text := "sources: {in: {type: lines, " + settings + "}}\nsinks: {out: {type: none}}"
	file, err := config.Parse("agent.yaml", []byte(text), []component.Definition{
		component.DefineSource[Settings]("lines", "", nil), component.DefineSink[struct{}]("none", "", nil),
	})
	if err != nil {
		return nil, err
	}
	return file.Agent.Sources[0].Settings.(*Settings), nil
}

func TestSettingsAreReadFromYAML(t *testing.T) {
	s, err := configure(`charset: Latin-1, container: auto, multiline: {first_line: '^\d'}`)
	if err != nil {
		t.Fatal(err)
	}
	r := newReader(t, *s)
	r.read(criAtOnce("stdout F 1", "stdout F \xe9", "stdout F 2"), Silent)
	r.expect("stdout: 1\né", "stdout: 2")
	if got, without := r.decoder.Timeout(), New(&Settings{}).Timeout(); got != 2*time.Second || without != 0 {
		t.Errorf("the timeout is %v, and %v without multiline", got, without)
	}
}

func TestWrongSettingsAreExplained(t *testing.T) {
	for settings, want := range map[string]string{
		"charset: klingon":                            `"klingon" is not a supported charset`,
		"container: podman":                           "docker",
		"multiline: {max_lines: 5}":                   "set first_line, continuation or preset",
		"multiline: {first_line: a, continuation: b}": "keep one of them",
		"multiline: {first_line: a, preset: go}":      "keep one of them",
		"multiline: {preset: rust}":                   "python",
		"multiline: {first_line: '('}":                "missing closing )",
	} {
		if _, err := configure(settings); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want an error with %q", settings, err, want)
		}
	}
}
