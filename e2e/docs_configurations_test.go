package e2e

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// docsCheckedElsewhere has the blocks that need more than `millrace check`, with the test that runs them. A key is the
// page and then a block's first line, or the language of several.
var docsCheckedElsewhere = map[string]string{
	"docs/audit.md json":                       "docs_examples_test.go",
	"docs/bolts.md csv":                        "docs_examples_test.go",
	"docs/custom-bolts.md go":                  "examples_test.go",
	"docs/custom-bolts.md yaml":                "examples_test.go",
	"docs/getting-started.md json":             "docs_start_test.go",
	"docs/go-api.md // main.go":                "docs_examples_test.go",
	"docs/plugin-protocol.md textproto":        "python_test.go",
	"docs/plugin-python.md python":             "python_test.go",
	"docs/plugin-python.md # sqlite.yaml":      "python_test.go",
	"docs/plugins.md plugin_dir: /opt/plugins": "docs_examples_test.go",
	"docs/service.md ini":                      "service_units_test.go",
	"docs/sockets.md json":                     "docs_examples_test.go",
	"docs/storm.md # split.py":                 "docs_examples_test.go",
	"docs/testing.md # topology.test.yaml":     "cases_test.go",
	"docs/testing.md mermaid":                  "cases_test.go",
	"docs/windows.md json":                     "docs_examples_test.go",
}

const (
	docsKafka  = "kafka: {brokers: 127.0.0.1:9092}\n"
	docsSource = "sources:\n  app: {type: file, paths: app.log}\n"
	docsSink   = "sinks:\n  out: {type: stdout}\n"
)

// docsFrames are the files in which fragments belong. The first whose pattern matches "PAGE TEXT" counts, and
// the fragment takes the place of its @, indented as that is.
var docsFrames = []struct{ pattern, kind, file string }{
	{`^\S+ # agent\.yaml\b`, "agent", "@"},
	{`^\S+ # topology\.yaml\b`, "topology", "@"},
	{`^\S+ kafka:`, "agent", "@\n" + docsSource + "sinks:\n  out: {type: kafka, topic: logs}"},
	{`^\S+ sources:`, "agent", "@\n" + docsSink},
	{`^\S+ sinks:`, "agent", docsKafka + docsSource + "@"},
	{`^\S+ processors:`, "agent", docsSink + "sources:\n  app:\n    type: stdin\n    @"},
	{`^\S+ - \{type:`, "agent", docsSink + "sources:\n  app:\n    type: stdin\n    processors:\n      @"},
	{`^\S+ type:`, "agent", docsSink + "sources:\n  app:\n    type: stdin\n    processors:\n      -\n        @"},
	{`^\S+ \w+: \{type: \w+, from: logs\b`, "topology", "name: t\n" + docsKafka + docsSink + "spouts:\n  logs: {topics: logs}\nbolts:\n  @"},
	{`^\S+ \w+: \{type: \w+, from: parse\b`, "topology", "name: t\n" + docsKafka + "spouts:\n  logs: {topics: logs}\n" +
		"bolts:\n  parse: {type: parse, from: logs, format: json}\n  @\nsinks:\n  out: {type: stdout, from: [parse, NAMES]}"},
	{`^\S+ \w+: \{type:`, "agent", docsSink + "sources:\n  @"},
	{`^\S+ topic:`, "agent", docsKafka + docsSource + "sinks:\n  out:\n    type: kafka\n    @"},
	{`^\S+ paths:`, "agent", docsSink + "sources:\n  app:\n    type: file\n    @"},
	{`^docs/file-formats.md `, "agent", docsSink + "sources:\n  app:\n    type: file\n    paths: app.log\n    @"},
	{`^docs/parsing.md `, "agent", docsSink + "sources:\n  app:\n    type: stdin\n    processors:\n      - type: parse\n        format: json\n        time_field: at\n        @"},
	{`^docs/sockets.md `, "agent", docsSink + "sources:\n  app:\n    type: tcp\n    listen: 5140\n    @"},
	{`^docs/table-storage.md `, "agent", docsSource + "sinks:\n  out:\n    type: table\n    @"},
	{`^docs/table.md `, "agent", docsSource + "sinks:\n  out:\n    type: table\n    path: access\n    partition_by: [day=%F]\n    @"},
	{`^docs/table-columns.md `, "agent", docsSource + "sinks:\n  out:\n    type: table\n    path: access\n    @"},
}

// docsFlumeAgent has the components that the properties blocks name.
const docsFlumeAgent = `
a1.sources = r1
a1.channels = c1
a1.sinks = k1
a1.sources.r1.type = TAILDIR
a1.sources.r1.filegroups = f1
a1.sources.r1.filegroups.f1 = /var/log/app.log
a1.sources.r1.channels = c1
a1.channels.c1.type = memory
a1.sinks.k1.type = org.apache.flume.sink.kafka.KafkaSink
a1.sinks.k1.kafka.bootstrap.servers = 127.0.0.1:9092
a1.sinks.k1.kafka.topic = logs
a1.sinks.k1.channel = c1
`

// docsWhole makes a whole file of a block. kind is empty if no frame fits.
func docsWhole(b docsBlock) (kind, text string) {
	for _, frame := range docsFrames {
		if !regexp.MustCompile(frame.pattern).MatchString(b.page + " " + b.text) {
			continue
		}
		var names []string
		for _, name := range regexp.MustCompile(`(?m)^(\w+):`).FindAllStringSubmatch(b.text, -1) {
			names = append(names, name[1])
		}
		before, after, _ := strings.Cut(strings.ReplaceAll(frame.file, "NAMES", strings.Join(names, ", ")), "@")
		indent := before[strings.LastIndex(before, "\n")+1:]
		return frame.kind, before + strings.Join(wholeLines(b.text), "\n"+indent) + after + "\n"
	}
	return "", ""
}

// docsFolder returns a folder with the files that the blocks name, since check reads them.
func docsFolder(t *testing.T) *folder {
	f := newFolder(t)
	writeCertificates(f)
	f.write("server.pem", f.read("broker.pem"))
	f.write("server.key", f.read("broker.pem"))
	f.write("secret", "secret")
	f.write("access-key", "access")
	f.write("secret-key", "secret")
	f.write("hosts.csv", "host,team\nweb1,shop\n")
	f.write("services.csv", "ip,port,owner\n192.0.2.1,80,shop\n")
	return f
}

func TestTheConfigurationsInTheDocsAreValid(t *testing.T) {
	t.Parallel()
	f := docsFolder(t)
	var exempt []string
	for _, page := range docsPages(t) {
		for _, b := range page.pieces() {
			if b.language == "" && strings.HasPrefix(b.text, "{type: ") { // a processor in the prose
				b.language, b.text = "yaml", "- "+b.text+"\n"
			}
			first, _, _ := strings.Cut(b.page+" "+b.text, "\n")
			switch all := b.page + " " + b.language; {
			case docsCheckedElsewhere[first] != "" || docsCheckedElsewhere[all] != "":
				exempt = append(exempt, first, all)
			case b.language == "properties":
				t.Run(b.String(), func(t *testing.T) {
					f := newFolder(t)
					f.write("flume.conf", docsFlumeAgent+b.text)
					check := f.command("millrace", "check", "flume.conf").run(0)
					// A key that nothing reads is only a warning, at its line.
					for i := range wholeLines(b.text) {
						if at := fmt.Sprint("flume.conf:", docsLineAt(docsFlumeAgent, len(docsFlumeAgent))+i, ":"); strings.Contains(check.stderr.String(), at) {
							t.Errorf("there is a warning for %s", at)
						}
					}
				})
			case b.language == "yaml" || b.language == "yml":
				t.Run(b.String(), func(t *testing.T) {
					kind, text := docsWhole(b)
					if kind == "" {
						t.Fatal("start the block with # agent.yaml or # topology.yaml, or add its frame to docsFrames")
					}
					f := &folder{t: t, dir: f.dir}
					f.write(kind+".yaml", strings.ReplaceAll(text, "/run/secrets/", ""))
					wantText(t, f.command("millrace", "check", kind+".yaml").run(0).stdout.String(), "is a valid "+kind)
				})
			case b.language != "" && b.language != "text" && b.language != "sh":
				t.Errorf("%s: no test checks this %s: write one, and name it in docsCheckedElsewhere", b, b.language)
			}
		}
	}
	for key, test := range docsCheckedElsewhere {
		if !slices.Contains(exempt, key) {
			t.Errorf("no block fits %q any more", key)
		}
		source, err := os.ReadFile(test)
		must(t, err)
		wantText(t, string(source), strings.Fields(key)[0])
	}
}
