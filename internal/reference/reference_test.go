package reference_test

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/reference"
)

type rule struct {
	Wait time.Duration `yaml:"wait" default:"1s" min:"1ms" max:"1m" help:"The pause."`
	Else *rule         `yaml:"else" help:"Otherwise."`
}

type sample struct {
	Paths []string                           `yaml:"paths" path:"glob" required:"true" help:"Like *.log or a|b."`
	Mode  string                             `yaml:"mode" enum:"a,b" default:"a" help:"The mode."`
	Sync  bool                               `yaml:"sync" help:"Whether to sync."`
	Key   *component.Template                `yaml:"key" help:"The key."`
	Set   component.Mapping[event.Path, int] `yaml:"set" min:"1" help:"The counts."`
	Rules []rule                             `yaml:"rules" help:"The rules."`
	Kafka rule                               `yaml:"kafka" inherit:"true" required:"true" help:"The cluster."`
}

func TestComponentsAreDescribedFromTheirTags(t *testing.T) {
	page := reference.Markdown([]component.Definition{
		component.DefineSink[sample]("sample", "Shows every form.", nil),
		component.DefineSink[struct{}]("null", "Discards.", nil),
	})
	want := strings.ReplaceAll(`
## Sinks

### ~null~ sink

Discards.

It has no settings of its own.

### ~sample~ sink

Shows every form.

| Setting | Type | Default | Meaning |
|---|---|---|---|
| ~paths~ | list of glob | required | Like \*.log or a\|b. |
| ~mode~ | ~a~, ~b~ | ~a~ | The mode. |
| ~sync~ | bool | ~false~ | Whether to sync. |
| ~key~ | template |  | The key. |
| ~set~ | mapping of field to integer |  | The counts. At least 1. |
| ~rules~ | list of settings |  | The rules. |
| ~rules[].wait~ | duration | ~1s~ | The pause. From 1ms to 1m. |
| ~rules[].else~ | settings |  | Otherwise. |
| ~kafka~ | settings | the file's ~kafka~ | The cluster. |
`, "~", "`")
	if !strings.HasSuffix(page, want) || strings.Contains(page, "## Sources") {
		t.Errorf("got:\n%s\nwant it to end with:\n%s", page, want)
	}
}

func TestFileLevelSettingsAreAllExplained(t *testing.T) {
	page := reference.Markdown(nil)
	for _, want := range []string{"| `data_dir` | path | `./millrace-data` |", "| `kafka.brokers` |", "| `batch.max_wait` | duration |", "| `start` | string | `earliest` |"} {
		if !strings.Contains(page, want) {
			t.Errorf("the page has no %s", want)
		}
	}
	for line := range strings.Lines(page) {
		if strings.HasSuffix(line, "|  |\n") {
			t.Errorf("no help: %s", line)
		}
	}
}

func TestAComponentIsExplainedForATerminal(t *testing.T) {
	got := reference.Text(component.DefineSink[sample]("sample", "Shows\x1b\nevery form.", nil))
	for _, want := range []string{
		"sample (sink)\n  Shows every form.\n\n  paths: list of glob (required)\n      Like *.log or a|b.\n  mode: a, b (default: a)\n",
		"  rules[].wait: duration (default: 1s)\n      The pause. From 1ms to 1m.\n",
	} {
		if !strings.Contains(got, want) {
			t.Errorf("%q is not in:\n%s", want, got)
		}
	}
}
