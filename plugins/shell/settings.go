// Package shell is the bolt that runs a program which speaks Apache Storm's multilang protocol.
//
// A batch goes to the child in rounds. What a round's tuples have emitted is let out when the round is over, and
// only for those that were acked; the others go in a later round, under new ids. So a replay counts nothing twice.
package shell

import (
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Settings are the settings of the shell bolt.
type Settings struct {
	Command []string                            `yaml:"command" required:"true" help:"The program and its arguments, as a list. No shell reads them."`
	Dir     string                              `yaml:"dir" default:"." path:"file" help:"The program's working folder."`
	Env     component.Mapping[string, string]   `yaml:"env" help:"Its environment, besides PATH, HOME, LANG, LC_ALL, TZ, TMPDIR, VIRTUAL_ENV, PYTHONPATH and NODE_PATH."`
	Conf    component.Mapping[string, any]      `yaml:"conf" help:"What it gets as the topology's configuration."`
	Inputs  []event.Path                        `yaml:"inputs" help:"The fields that make its input tuples; body and kafka.key may be among them. By default these are the fields that the feeding bolt has declared, or else topic, partition, offset, key and value."`
	Outputs []string                            `yaml:"outputs" help:"The names of the values that it emits on the default stream."`
	Streams component.Mapping[string, []string] `yaml:"streams" help:"Its other streams, each with the names of its values."`
	Timeout time.Duration                       `yaml:"timeout" default:"30s" min:"100ms" help:"How long it may take to start, or go without acking or failing any of its open tuples."`
	Retries int                                 `yaml:"retries" default:"2" min:"0" max:"1000" help:"How often a tuple is replayed after it has failed, timed out or killed the program. Then on_error applies."`
}

// Definition returns the bolt's definition.
func Definition() component.Definition {
	return component.DefineBolt("shell", "Runs a bolt that was written for Apache Storm's multilang protocol, as with pystorm, streamparse, storm.py or storm.js.", open)
}

// Validate checks the names.
func (s *Settings) Validate() error {
	var errs []error
	refuse := func(wrong bool, setting, format string, args ...any) {
		if wrong {
			errs = append(errs, component.Invalid(setting, format, args...))
		}
	}
	checkFields := func(setting string, fields []string) {
		for i, name := range fields {
			refuse(name == "", setting, "a field has no name")
			refuse(slices.Contains(fields[:i], name), setting, "the field %q is there twice", name)
		}
	}
	refuse(s.Command[0] == "", "command", "the program has no name")
	refuse(len(s.Command) == 1 && strings.Contains(s.Command[0], " ") && !strings.Contains(s.Command[0], "/"),
		"command", "no shell splits it: write a list, as in [python3, split.py]")
	checkFields("outputs", s.Outputs)
	for _, stream := range s.Streams {
		refuse(stream.Key == stormDefault, "streams", "the default stream's fields are written as outputs")
		refuse(len(stream.Value) == 0, "streams", "%q has no fields", stream.Key)
		checkFields("streams", stream.Value)
	}
	for _, v := range s.Env {
		refuse(v.Key == "" || strings.ContainsAny(v.Key, "=\x00"), "env", "%q cannot be a variable's name", v.Key)
	}
	for _, c := range s.Conf {
		refuse(c.Key == confTick, "conf", "%s comes from the bolt's setting tick: write it like tick: 1s", c.Key)
	}
	return errors.Join(errs...)
}

// DescribeBolt declares the streams and their fields.
func (s *Settings) DescribeBolt() component.BoltDescription {
	d := component.BoltDescription{Rows: true, Pinned: true, Fields: map[string][]string{component.DefaultStream: s.Outputs}}
	for _, stream := range s.Streams {
		d.Streams, d.Fields[stream.Key] = append(d.Streams, stream.Key), stream.Value
	}
	return d
}
