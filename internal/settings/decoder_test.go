package settings_test

import (
	"errors"
	"fmt"
	"reflect"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

type retries struct {
	Count int           `yaml:"count" default:"3" min:"1" max:"9"`
	Wait  time.Duration `yaml:"wait" default:"1s"`
}

type Shared struct {
	Level string `yaml:"level" enum:"low,high" default:"low"`
}

type everything struct {
	Shared  `yaml:",inline"`
	Text    string                             `yaml:"text"`
	On      bool                               `yaml:"on"`
	Small   uint8                              `yaml:"small"`
	Ratio   float64                            `yaml:"ratio" max:"1"`
	Age     time.Duration                      `yaml:"age" min:"0s"`
	Size    component.Size                     `yaml:"size" max:"1MiB"`
	Limit   *int                               `yaml:"limit"`
	Retries retries                            `yaml:"retries"`
	Backup  *retries                           `yaml:"backup"`
	Tags    []string                           `yaml:"tags" default:"[a, b]"`
	Set     component.Mapping[event.Path, int] `yaml:"set"`
	File    string                             `yaml:"file" path:"file"`
	Globs   []string                           `yaml:"globs" path:"glob"`
}

func TestSettingsAreDecodedOverTheirDefaults(t *testing.T) {
	for text, change := range map[string]func(*everything){
		"{}":                    func(*everything) {},
		"tags:\nretries:\nset:": func(*everything) {},
		"level: high":           func(e *everything) { e.Level = "high" },
		"text: 007":             func(e *everything) { e.Text = "007" },
		"text: 1.10":            func(e *everything) { e.Text = "1.10" },
		"text: True":            func(e *everything) { e.Text = "True" },
		"small: 010":            func(e *everything) { e.Small = 10 },
		"ratio: 1":              func(e *everything) { e.Ratio = 1 },
		"age: 0":                func(*everything) {},
		"age: 7d":               func(e *everything) { e.Age = 168 * time.Hour },
		"age: 1.5d30m":          func(e *everything) { e.Age = 36*time.Hour + 30*time.Minute },
		"size: 512":             func(e *everything) { e.Size = 512 },
		"limit: 0":              func(e *everything) { e.Limit = new(int) },
		"retries: {count: 9}":   func(e *everything) { e.Retries.Count = 9 },
		"backup: {}":            func(e *everything) { e.Backup = &retries{3, time.Second} },
		"tags: c":               func(e *everything) { e.Tags = []string{"c"} },
		"tags: []":              func(e *everything) { e.Tags = []string{} },
		"file: ../ca.pem":       func(e *everything) { e.File = "/etc/ca.pem" },
		"file: ca.pem":          func(e *everything) { e.File = "/etc/m[1]/ca.pem" },
		"globs: [a*, /b*]":      func(e *everything) { e.Globs = []string{`/etc/m\[1\]/a*`, "/b*"} },
		"{on: '${YES}', small: '${N}', size: '${N}KiB'}": func(e *everything) { e.On, e.Small, e.Size = true, 42, 42<<10 },
		"set: {z: 1, a: 2}": func(e *everything) {
			e.Set = component.Mapping[event.Path, int]{{Key: event.Field("z"), Value: 1}, {Key: event.Field("a"), Value: 2}}
		},
	} {
		want := everything{Shared: Shared{"low"}, Retries: retries{3, time.Second}, Tags: []string{"a", "b"}}
		change(&want)
		var got everything
		if problems := decode(text, &got); problems != "" || !reflect.DeepEqual(got, want) {
			t.Errorf("%q:\n got %+v\nwant %+v\n%s", text, got, want, problems)
		}
	}
}

func TestWrongValuesAreExplained(t *testing.T) {
	const duration = " is not a duration: write it like 500ms, 30s, 5m, 2h or 7d"
	checkProblems[everything](t, map[string]string{
		"on: yes":              `1:5: on: expected true or false, not "yes"`,
		"small: 1.5":           `1:8: small: expected a whole number, not "1.5"`,
		"small: 256":           `1:8: small: 256 is out of range`,
		"small: -1":            `1:8: small: -1 is out of range`,
		"ratio: nan":           `1:8: ratio: expected a number, not "nan"`,
		"ratio: 1.5":           `1:8: ratio: must be at most 1, not 1.5`,
		"age: 30":              `1:6: age: 30 needs a unit: write it like 30s or 30ms`,
		"age: -1s":             `1:6: age: must be at least 0s, not -1s`,
		"age: 1 day":           `1:6: age: "1 day"` + duration,
		"age: 999999d":         `1:6: age: "999999d"` + duration,
		"size: 2MiB":           `1:7: size: must be at most 1MiB, not 2MiB`,
		"size: true":           `1:7: size: "true" is not a size: write it like 512KiB, 64MiB or 10GiB`,
		"level: hihg":          `1:8: level: unknown value "hihg" (did you mean "high"?)`,
		"text: [a]":            `1:7: text: expected a single value, not a list`,
		"text: # gone":         `1:1: text: has no value: give it one, or leave it out`,
		"backup:":              `1:1: backup: has no value: give it one, or leave it out`,
		"retries: 3":           `1:10: retries: expected a mapping of settings, not "3"`,
		"retries: {count: 10}": `1:18: retries.count: must be at most 9, not 10`,
		"retries: {x: 1}":      `1:11: retries: unknown setting "x" (expected one of: count, wait)`,
		"count: 1":             `1:1: unknown setting "count" (write it as retries: {count: ...})`,
		"TEXT: a":              `1:1: unknown setting "TEXT" (did you mean "text"?)`,
		"set: [a]":             `1:6: set: expected a mapping, not a list`,
		"set: {a: b}":          `1:10: set.a: expected a whole number, not "b"`,
		"set: {'': 1}":         `1:7: set: a field's name cannot be empty`,
		"globs: [a, '']":       `1:12: globs: a path must not be empty`,
	})
}

func TestRequiredSettingsAreThereAndNotEmpty(t *testing.T) {
	type required struct {
		Topic string   `yaml:"topic" required:"true"`
		Paths []string `yaml:"paths" required:"true"`
	}
	checkProblems[required](t, map[string]string{
		"paths:":                    "1:1: missing setting \"topic\"\n1:1: missing setting \"paths\"",
		"topic: ${EMPTY}\npaths: a": "1:8: topic: must not be empty",
		"topic: a\npaths: []":       "2:1: paths: must not be empty",
		"topc: a\npaths: a":         `1:1: unknown setting "topc" (did you mean "topic"?)`,
	})
}

type span struct {
	Start int      `yaml:"start"`
	End   int      `yaml:"end"`
	Marks []string `yaml:"marks"`
}

func (s *span) Validate() error {
	var errs []error
	if s.End < s.Start {
		errs = append(errs, component.Invalid("end", "comes before %d", s.Start))
	}
	if len(s.Marks) > 1 {
		errs = append(errs, fmt.Errorf("checking: %w", component.Invalid("marks[1]", "is one too many")), errors.New("too busy"))
	}
	return errors.Join(errs...)
}

func TestValidateRunsOnSoundSettingsAndIsShownAtTheirLines(t *testing.T) {
	type outer struct {
		Span span `yaml:"span"`
	}
	checkProblems[outer](t, map[string]string{
		"span:\n start: 2\n end: 1\n marks: [a, b]": "3:7: span.end: comes before 2\n4:13: span.marks[1]: is one too many\n1:1: span: too busy",
		"span:\n start: 2":                          "1:1: span.end: comes before 2",
		"span:\n start: 2\n end: x":                 `3:7: span.end: expected a whole number, not "x"`,
		"span:\n start: 2\n edn: 3":                 `3:2: span: unknown setting "edn" (did you mean "end"?)`,
		"span:\n start: 2\n other: 3":               "3:2: span: unknown setting \"other\" (expected one of: start, end, marks)\n1:1: span.end: comes before 2",
	})
}

func TestAComponentsOwnMistakesAreNamedAsSuch(t *testing.T) {
	type faulty struct {
		Count int            `yaml:"count" default:"many"`
		Table map[string]int `yaml:"table"`
	}
	checkProblems[faulty](t, map[string]string{
		"{}":                 `1:1: count: the component's own default, many, is wrong: expected a whole number, not "many"`,
		"count: 1\ntable: a": "2:8: table: the component's own type for it, map[string]int, cannot be a setting",
	})
}
