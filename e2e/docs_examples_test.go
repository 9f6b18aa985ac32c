package e2e

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// docsRequests returns so many lines of an access log.
func docsRequests(n int, path string, status, bytes int) string {
	return strings.Repeat(fmt.Sprintf(`192.0.2.1 - - [25/Dec/2026:10:00:01 +0000] "GET %s HTTP/1.1" %d %d "-" "-"`+"\n", path, status, bytes), n)
}

// docsTopology returns a folder with a page's topology, on a broker of its own with lines in a topic.
func docsTopology(t *testing.T, page docsPage, topic, lines string) *folder {
	kafka, f := embeddedKafka(t), newFolder(t)
	kafka.produce(kafka.createTopic(topic, 1), lines)
	f.write("topology.yaml", strings.ReplaceAll(page.block(t, "yaml", "# topology.yaml"), "127.0.0.1:9092", kafka.brokers))
	return f
}

// docsListen starts a page's agent with other ports for those given, and returns the mapping too.
func docsListen(t *testing.T, page docsPage, ports ...string) (agent *process, local *strings.Replacer) {
	var pairs []string
	for i, first := 0, unusedPorts(len(ports)); i < len(ports); i++ {
		pairs = append(pairs, ports[i], fmt.Sprint(first+i))
	}
	f, local := newFolder(t), strings.NewReplacer(pairs...)
	f.write("agent.yaml", local.Replace(page.block(t, "yaml", "# agent.yaml")))
	agent = f.agent().start()
	for _, port := range ports {
		agent.awaitLog(`"listen":"127.0.0.1:` + local.Replace(port))
	}
	return agent, local
}

func TestTheLogsAreShippedAsInTheReadme(t *testing.T) {
	t.Parallel()
	page, f := docsRead(t, "README.md"), newFolder(t)
	local := strings.NewReplacer("127.0.0.1:9092", embeddedKafka(t).brokers, "/var/log/nginx/", "")
	for _, name := range []string{"agent.yaml", "topology.yaml"} {
		f.write(name, local.Replace(page.block(t, "yaml", "# "+name)))
	}
	f.write("access.log", docsRequests(1, "/", 200, 1)+docsRequests(1, "/cart", 502, 1))
	wantText(t, kitShell(f, page.block(t, "sh", "millrace check")), `"path":"/cart"`, `"status":502`)
}

func TestTheSendersInThePageOnSocketsAreHeard(t *testing.T) {
	t.Parallel()
	kafkatest.Program(t, "nc")
	kafkatest.Program(t, "logger")
	page := docsRead(t, "docs/sockets.md")
	agent, local := docsListen(t, page, "5140", "5514")
	f := newFolder(t)
	wantText(t, kitShell(f, local.Replace(page.block(t, "sh", "echo"))), "OK\n")
	agent.awaitLines(2)
	f.write("message", page.block(t, "", "<165>"))
	kitShell(f, local.Replace("nc -N 127.0.0.1 5514 <message"))
	agent.awaitLines(3)
	lines := agent.terminate().stdout.lines()
	wantText(t, lines[0], `"source":"app"`, `"message":"hello"`)
	wantText(t, lines[1], `"source":"devices"`, `"message":"hello"`)
	wantLines(t, lines[2:], strings.NewReplacer("\n ", "", "\n", "", "192.0.2.7", "127.0.0.1").Replace(page.block(t, "json", "")))
}

func TestTheRequestsInThePageOnHTTPAreTaken(t *testing.T) {
	t.Parallel()
	kafkatest.Program(t, "curl")
	page := docsRead(t, "docs/http.md")
	agent, local := docsListen(t, page, "8080")
	f := newFolder(t)
	f.write("app.log", "one\ntwo\n")
	kitShell(f, "export no_proxy='*'\n"+local.Replace(page.block(t, "sh", "curl")))
	wantText(t, agent.terminate().stdout.String(), `"message":"one"`, `"message":"two"`, `"level":"warn","user":{"id":7}`)
}

func TestTheRowInThePageOnWindowsComesOut(t *testing.T) {
	t.Parallel()
	page := docsRead(t, "docs/windows.md")
	f := docsTopology(t, page, "logs", docsRequests(7, "/", 200, 200)+docsRequests(5, "/cart", 200, 400))
	wantLines(t, f.topology("--once").run(0).stdout.lines(), wholeLines(page.block(t, "json", ""))...)
}

func TestTheQueryInThePageOnTablesReadsItsTable(t *testing.T) {
	t.Parallel()
	page, python := docsRead(t, "docs/table.md"), pythonFolder(t)
	f := docsTopology(t, page, "logs", docsRequests(2, "/", 200, 10)+docsRequests(1, "/cart", 502, 5))
	// DuckDB's shell is not installed, so its Python package runs the query.
	duckdb := fmt.Sprintf(`duckdb() { '%s' -c 'import duckdb, sys; print(sorted(duckdb.sql(sys.argv[1]).fetchall()))' "$2"; }`, python.path(".venv/bin/python"))
	wantText(t, kitShell(f, duckdb+"\n"+page.block(t, "sh", "millrace-topology")), "[(200, 2, 20), (502, 1, 5)]")
}

func TestTheBoltInThePageOnStormSplitsWords(t *testing.T) {
	t.Parallel()
	page := docsRead(t, "docs/storm.md")
	f := docsTopology(t, page, "sentences", "mill race mill\n")
	shellPystorm(f)
	f.write("split.py", page.block(t, "python", "# split.py"))
	wantLines(t, exampleSorted(f.topology("--once").run(0).stdout.lines()), `{"word":"mill","count":2}`, `{"word":"race","count":1}`)
}

func TestTheLookupInThePageOnBoltsAddsItsFields(t *testing.T) {
	t.Parallel()
	page, f := docsRead(t, "docs/bolts.md"), newFolder(t)
	f.write("hosts.csv", page.block(t, "csv", ""))
	f.write("app.log", "hello\n")
	f.write("agent.yaml", "sinks: {out: {type: stdout, encoding: json}}\nsources:\n  app:\n    type: file\n    paths: app.log\n"+
		"    fields: {host: web-1}\n    processors:\n      "+wholeLines(page.block(t, "yaml", "- {type: lookup"))[0])
	const added = `"team":"shop","rack":7`
	wantText(t, page.prose, added)
	wantText(t, f.agent("--once").run(0).stdout.String(), added)
}

func TestTheAuditPrintsTheKeysThatItsPageShows(t *testing.T) {
	t.Parallel()
	page, f := docsRead(t, "docs/audit.md"), newFolder(t)
	local := strings.NewReplacer("127.0.0.1:9092", embeddedKafka(t).brokers, "/var/log/app", ".")
	f.write("agent.yaml", local.Replace(page.block(t, "yaml", "# agent.yaml")))
	f.write("shop.log", numbered(1, 3))
	f.agent("--once").run(0)
	keys := func(text string) []string {
		var audit map[string]any
		must(t, json.Unmarshal([]byte(text), &audit))
		stream := audit["streams"].([]any)[0].(map[string]any)
		return append(slices.Sorted(maps.Keys(audit)), slices.Sorted(maps.Keys(stream))...)
	}
	wantLines(t, keys(f.command("millrace", "audit", "-c", "agent.yaml", "--json").run(0).stdout.String()), keys(page.block(t, "json", ""))...)
}

func TestTheRequestInThePageOnTheConsoleFindsAMessage(t *testing.T) {
	t.Parallel()
	kafkatest.Program(t, "curl")
	kafka, f := embeddedKafka(t), newFolder(t)
	kafka.produce(kafka.createTopic("logs", 1), "all is well\na timeout\n")
	console := f.command("millrace", "console", "--brokers", kafka.brokers, "--listen", "127.0.0.1:0").start()
	// The page's year gives way to one that is past, whatever the clock says.
	local := strings.NewReplacer("127.0.0.1:9320", console.logged("url"), "=2026-", "=2001-")
	request := "export no_proxy='*'\n" + local.Replace(docsRead(t, "docs/console.md").block(t, "sh", "curl"))
	if answer := kitShell(f, request); !strings.Contains(answer, "a timeout") || strings.Contains(answer, "all is well") {
		t.Errorf("the answer is %s", answer)
	}
	console.terminate()
}

func TestTheCommandsInThePageOnPythonStoreALine(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	pythonPage(f)
	wantText(t, kitShell(f, docsRead(t, "docs/plugin-python.md").block(t, "sh", "echo")), "'hello')")
}

func TestThePluginsAreFoundAndPinnedAsInTheirPage(t *testing.T) {
	t.Parallel()
	f := pythonFolder(t)
	// It has the settings of the page's sink, and needs no compiler.
	f.write("mysink.py", `
import dataclasses, pathlib, millrace_plugin
@dataclasses.dataclass
class Settings:
    path: pathlib.Path
class Append(millrace_plugin.Sink[Settings]):
    """Appends to a file."""
    def write(self, batch):
        with open(self.settings.path, "ab") as file:
            file.writelines(body + b"\n" for body in batch.bodies)
millrace_plugin.serve(Append)
`)
	const program = "#!/bin/sh\nexec .venv/bin/python mysink.py\n"
	for _, name := range []string{"bin/mysink", "opt/mysink"} {
		f.writeProgram(name, program)
	}
	text := strings.ReplaceAll(docsRead(t, "docs/plugins.md").block(t, "yaml", "plugin_dir"), "/opt/plugins", "opt")
	f.write("agent.yaml", docsSource+regexp.MustCompile(`\b[0-9a-f]{64}\b`).ReplaceAllString(text, fmt.Sprintf("%x", sha256.Sum256([]byte(program)))))
	f.write("app.log", "hello\n")
	f.agent("--once").run(0)
	wantLines(t, wholeLines(f.read("out.log")+f.read("copy.log")), "hello", "hello")
}

func TestTheProgramInThePageOnTheGoAPIRunsAnAgent(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("main.go", docsRead(t, "docs/go-api.md").block(t, "go", "// main.go"))
	f.write("agent.yaml", docsSource+docsSink)
	f.write("app.log", numbered(1, 3))
	exampleBuild(t, "embedder", f.path("main.go"))
	p := f.command("embedder").run(0)
	wantExactly(t, p.stdout.lines(), 1, 3)
	wantText(t, p.stderr.String(), "3 delivered")
}
