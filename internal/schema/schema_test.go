package schema_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/schema"
)

type rule struct {
	Wait time.Duration `yaml:"wait" default:"1s" min:"0s" help:"The pause."`
	Else *rule         `yaml:"else" help:"Otherwise."`
}

type sample struct {
	Paths  []string                       `yaml:"paths" required:"true" help:"The files."`
	Mode   string                         `yaml:"mode" enum:"a,b" default:"a" help:"The mode."`
	Acks   int                            `yaml:"acks" enum:"0,1" default:"1" help:"The answers."`
	Umask  string                         `yaml:"umask" default:"0660" help:"The permissions."`
	Sync   bool                           `yaml:"sync" help:"Whether to sync."`
	Count  int                            `yaml:"count" min:"1" max:"9" help:"The count."`
	Ratio  float64                        `yaml:"ratio" max:"1" help:"The share."`
	Size   component.Size                 `yaml:"size" help:"The size."`
	Wait   time.Duration                  `yaml:"wait" help:"The pause."`
	Tags   []string                       `yaml:"tags" default:"[host]" help:"The tags."`
	Counts component.Mapping[string, int] `yaml:"counts" min:"1" help:"The counts."`
	Rules  []rule                         `yaml:"rules" help:"The rules."`
}

var components = []component.Definition{
	component.DefineSource[sample]("sample", "Shows every form.", nil),
	component.DefineSink[struct{}]("null", "Discards.", nil),
}

func generate(t *testing.T) (document any) {
	text, err := schema.JSON(components, false)
	if err == nil {
		document, err = jsonschema.UnmarshalJSON(bytes.NewReader(text))
	}
	if err != nil {
		t.Fatal(err)
	}
	return document
}

// judges returns what the schema and the loader say of a source with these settings, given in JSON.
func judges(t *testing.T) func(settings string) (bySchema, byLoader error) {
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("urn:schema", generate(t)); err != nil {
		t.Fatal(err)
	}
	compiled := compiler.MustCompile("urn:schema")
	return func(settings string) (bySchema, byLoader error) {
		if !strings.Contains(settings, `"paths"`) {
			settings += `, "paths": "a"`
		}
		text := `{"sources": {"in": {"type": "sample", ` + settings + `}}, "sinks": {"out": {"type": "null"}}}`
		file, err := jsonschema.UnmarshalJSON(strings.NewReader(text))
		if err != nil {
			t.Fatal(err)
		}
		_, byLoader = config.Parse("agent.yaml", []byte(text), components)
		return compiled.Validate(file), byLoader
	}
}

func TestTheSchemaAndTheLoaderAgreeOnEveryForm(t *testing.T) {
	t.Setenv("ONE", "1")
	judge := judges(t)
	for valid, cases := range map[bool][]string{
		true: {
			`"paths": ["a", 2024, true]`, `"mode": "b"`, `"mode": "${MODE:-a}"`, `"acks": 0`, `"sync": true`, `"sync": "False"`,
			`"count": 9`, `"count": "3"`, `"count": "${ONE}"`, `"ratio": 0.5`, `"size": 512`, `"size": "1.5 GB"`, `"size": "${ONE}MiB"`,
			`"wait": 0`, `"wait": "1d12h"`, `"wait": "${ONE}s"`, `"tags": []`, `"tags": null`, `"counts": {"a": 1}`, `"counts": null`,
			`"rules": {"else": {"else": {"wait": "2s"}}}`, `"rules": [{}, {"wait": "7d"}]`,
		},
		false: {
			`"paths": []`, `"paths": ""`, `"paths": null`, `"paths": [["a"]]`, `"mode": "c"`, `"mode": "${lower}"`, `"mode": null`, `"acks": 2`,
			`"sync": "yes"`, `"sync": 1`, `"count": 0`, `"count": 10`, `"count": 1.5`, `"count": "many"`, `"ratio": 2`, `"size": "big"`,
			`"size": -1`, `"wait": 5`, `"wait": "5 minutes"`, `"counts": {"a": 0}`, `"counts": ["a"]`, `"rules": {"else": {"wiat": "2s"}}`,
			`"rules": {"else": null}`, `"unknown": 1`,
		},
	} {
		for _, settings := range cases {
			if bySchema, byLoader := judge(settings); (bySchema == nil) != valid || (byLoader == nil) != valid {
				t.Errorf("%s: want valid = %t; the schema says %v, and the loader %v", settings, valid, bySchema, byLoader)
			}
		}
	}
}

func TestTheSchemaTakesEverySpellingThatTheLoaderTakes(t *testing.T) {
	judge := judges(t)
	spellings := map[string]string{
		"wait":  `[+-]?([0-9]{1,2}(\.[0-9]?)?(d|h|m|s|ms|us|µs|ns)?\+?){1,3}`,
		"size":  `[0-9]{0,3}(\.[0-9])? ?([kKmMGtPe][iI]?)?[bB]? ?`,
		"count": `[+-]?(0x|0o|0)?_?[0-9]`,
		"ratio": `[+-]?[01]?\.?[0-9]?(e-1)?`,
	}
	for setting, pattern := range spellings {
		rapid.Check(t, func(t *rapid.T) {
			settings := fmt.Sprintf("%q: %q", setting, rapid.StringMatching(pattern).Draw(t, setting))
			if bySchema, byLoader := judge(settings); byLoader == nil && bySchema != nil {
				t.Fatalf("%s: %v", settings, bySchema)
			}
		})
	}
}

func TestHelpAndDefaultsComeFromTheTags(t *testing.T) {
	text, err := json.Marshal(generate(t))
	if err != nil {
		t.Fatal(err)
	}
	for _, want := range []string{
		`{"const":"sample","description":"Shows every form."}`,
		`"default":"a","description":"The mode."`,
		`"default":1,"description":"The answers."`,
		`"default":"0660","description":"The permissions."`,
		`"default":false,"description":"Whether to sync."`,
		`"default":["host"],"description":"The tags."`,
		`"default":"1s","description":"The pause. At least 0s."`,
	} {
		if !bytes.Contains(text, []byte(want)) {
			t.Errorf("the schema has no %s", want)
		}
	}
}
