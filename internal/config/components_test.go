package config_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/kafka"
)

type fileSettings struct {
	Paths []string `yaml:"paths" path:"glob" default:"app.log"`
	Start string   `yaml:"start" enum:"earliest,latest" default:"earliest"`
}

func (*fileSettings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Resumes: true}
}

type socketSettings struct {
	Listen component.Listen `yaml:"listen" default:"5140"`
}

func (s *socketSettings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Claims: []string{"tcp " + string(s.Listen)}}
}

type maskSettings struct{}

func (*maskSettings) Masks() bool { return true }

// editSettings stand for any processor: the file says what it does to fields.
type editSettings struct {
	Reads   []string `yaml:"reads"`
	Writes  []string `yaml:"writes"`
	Removes []string `yaml:"removes"`
}

func (s *editSettings) FieldUse() component.FieldUse { return component.FieldUse(*s) }

type stdoutSettings struct {
	Encoding component.Encoding `yaml:"encoding" enum:"raw,json" default:"raw"`
}

func (s *stdoutSettings) FieldUse() component.FieldUse {
	return component.FieldUse{Reads: s.Encoding.Reads()}
}

type kafkaSettings struct {
	Kafka   kafka.Settings     `yaml:"kafka" inherit:"true" required:"true"`
	Topic   component.Template `yaml:"topic" required:"true"`
	Headers []string           `yaml:"headers" default:"[host]"`
}

func (s *kafkaSettings) FieldUse() component.FieldUse {
	return component.FieldUse{Reads: append(append(s.Topic.Reads(), "body", "key"), s.Headers...)}
}

func (s *kafkaSettings) Describe() component.Description {
	return component.Description{Topics: []string{s.Topic.String()}}
}

func components() []component.Definition {
	return []component.Definition{
		component.DefineSource[fileSettings]("file", "", nil),
		component.DefineSource[socketSettings]("socket", "", nil),
		component.DefineProcessor[maskSettings]("mask", "", nil),
		component.DefineProcessor[editSettings]("edit", "", nil),
		component.DefineProcessor[struct{}]("opaque", "", nil),
		component.DefineSink[stdoutSettings]("stdout", "", nil),
		component.DefineSink[kafkaSettings]("kafka", "", nil),
	}
}

// parse reads text, whose first line break is not counted.
func parse(text string) (*config.File, error) {
	return config.Parse("/etc/millrace/f.yaml", []byte(strings.TrimPrefix(text, "\n")), components())
}

func mustParse(t *testing.T, text string) *config.File {
	t.Helper()
	file, err := parse(text)
	if err != nil {
		t.Fatalf("the file was refused:\n%v", err)
	}
	return file
}

// A finding is a file and all that is said about it, as line:column: message.
type finding struct{ name, text, want string }

func checkErrors(t *testing.T, findings []finding) {
	t.Helper()
	for _, f := range findings {
		t.Run(f.name, func(t *testing.T) {
			_, err := parse(f.text)
			problems, ok := errors.AsType[config.Problems](err)
			if !ok {
				t.Fatalf("got %v, want Problems", err)
			}
			compare(t, problems, f.want)
		})
	}
}

func checkWarnings(t *testing.T, findings []finding) {
	t.Helper()
	for _, f := range findings {
		t.Run(f.name, func(t *testing.T) { compare(t, mustParse(t, f.text).Warnings, f.want) })
	}
}

func compare(t *testing.T, problems config.Problems, want string) {
	t.Helper()
	got := strings.TrimSpace(strings.ReplaceAll(problems.Error(), "/etc/millrace/f.yaml:", ""))
	if want = strings.TrimSpace(want); got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}
