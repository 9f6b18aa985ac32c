package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v4"
)

// schemaValidator returns what an editor does with the printed schema and a file.
func schemaValidator(t *testing.T, flags ...string) func(text string) error {
	printed := newFolder(t).command("millrace", append([]string{"schema"}, flags...)...).run(0).stdout.String()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(printed))
	must(t, err)
	compiler := jsonschema.NewCompiler()
	must(t, compiler.AddResource("urn:millrace", document))
	schema, err := compiler.Compile("urn:millrace")
	must(t, err)
	return func(text string) error {
		var file any
		must(t, yaml.Unmarshal([]byte(text), &file))
		return schema.Validate(schemaInstance(file))
	}
}

// schemaInstance turns what YAML has beyond JSON into text.
func schemaInstance(value any) any {
	switch v := value.(type) {
	case time.Time:
		return v.Format(time.RFC3339)
	case []any:
		for i := range v {
			v[i] = schemaInstance(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = schemaInstance(v[key])
		}
	case map[any]any:
		named := map[string]any{}
		for key := range v {
			named[fmt.Sprint(key)] = schemaInstance(v[key])
		}
		return named
	}
	return value
}

func TestTheSchemaTakesEveryConfigurationInTheDocsAndExamples(t *testing.T) {
	t.Parallel()
	validate := schemaValidator(t)
	files := map[string]string{
		"the DaemonSet": packageDaemonSetConfig(t),
		"init":          newFolder(t).command("millrace", "init", "--paths", "*.log", "-o", "-").run(0).stdout.String(),
	}
	block := regexp.MustCompile("(?ms)^```yaml\n(# (?:agent|topology)\\.yaml\\b.*?)^```")
	for _, pattern := range []string{"README.md", "docs/*.md", "examples/*.yaml", "examples/[ew]*/topology.yaml", "packaging/etc/*.yaml"} {
		paths, err := filepath.Glob("../" + pattern)
		must(t, err)
		before := len(files)
		for _, path := range paths {
			text, err := os.ReadFile(path)
			must(t, err)
			if filepath.Ext(path) == ".yaml" {
				files[path] = string(text)
			}
			for i, match := range block.FindAllStringSubmatch(string(text), -1) {
				files[fmt.Sprint(path, ", block ", i+1)] = match[1]
			}
		}
		if len(files) == before {
			t.Errorf("%s has no configuration", pattern)
		}
	}
	for name, text := range files {
		if err := validate(text); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestTheSchemaPointsAtMistakesThatCheckFindsToo(t *testing.T) {
	t.Parallel()
	validate := schemaValidator(t)
	const agent = `
kafka: {brokers: 'b:1', tls: {}}
sources:
  app: {type: file, paths: a.log, processors: {type: filter, keep: a > 1}, route: {by: code, cases: {500: buffer}, default: []}}
channels:
  buffer: {type: disk, max_size: 1GiB}
sinks:
  out: {type: kafka, channel: buffer, topic: logs, compression: lz4, max_in_flight: 5, batch: {max_wait: 1s}}
`
	const topology = `
name: web
kafka: {brokers: 'b:1'}
spouts:
  logs: {topics: logs, start: 2026-12-25T10:00:00Z}
bolts:
  parse: {type: parse, from: logs, format: json}
sinks:
  show: {type: stdout, from: parse}
`
	must(t, validate(agent))
	must(t, validate(topology))
	wantValid(t, "agent", agent)
	wantValid(t, "topology", topology)
	f := newFolder(t)
	for _, c := range [][4]string{
		{agent, "topic:", "topc:", "additional properties 'topc'"},
		{agent, "paths: a.log, ", "", "missing property 'paths'"},
		{agent, "type: file", "type: flie", "/sources/app/type"},
		{agent, "type: file", "type: stdout", "/sources/app/type"},
		{agent, "type: file, ", "", "missing property 'type'"},
		{agent, "keep:", "kepe:", "/sources/app/processors"},
		{agent, "by: code", "by: [code]", "/sources/app/route/by"},
		{agent, "lz4", "brotli", "/sinks/out/compression"},
		{agent, "flight: 5", "flight: 6", "/sinks/out/max_in_flight"},
		{agent, "1s", "30", "/sinks/out/batch/max_wait"},
		{agent, "1GiB", "lots", "/channels/buffer/max_size"},
		{agent, "tls: {}", "tls: true", "/kafka/tls"},
		{agent, "  app:", "  my app:", "'my app'"},
		{agent, "sinks:", "sink:", "missing property 'sinks'"},
		{agent, "channels:", "bolts:", "'sources'"},
		{topology, "name: web", "", "missing property 'name'"},
		{topology, "topics: logs", "topics: []", "/spouts/logs/topics"},
		{topology, "from: logs, ", "", "missing property 'from'"},
		{topology, "from: parse", "channel: parse", "additional properties 'channel'"},
	} {
		text := strings.Replace(c[0], c[1], c[2], 1)
		if err := validate(text); err == nil || !strings.Contains(err.Error(), c[3]) {
			t.Errorf("with %q for %q: got %v, want %s", c[2], c[1], err, c[3])
		}
		f.write("wrong.yaml", text)
		f.command("millrace", "check", "wrong.yaml").run(2)
	}
}

func TestThePartialSchemaTakesOneFileOfAFolder(t *testing.T) {
	t.Parallel()
	validate := schemaValidator(t, "--partial")
	must(t, validate("sources: {app: {type: file, paths: a.log}}"))
	must(t, validate("bolts: {errors: {type: filter, from: logs, keep: a > 1}}"))
	if validate("sources: {app: {type: file}}") == nil {
		t.Error("a source with no paths is taken")
	}
}
