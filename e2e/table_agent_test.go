package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// tableAgentReader prints the message of each row, and fails if its folder is not the one that it asks for.
const tableAgentReader = `
import pyarrow as pa, pyarrow.dataset as ds
parts = ["a/b", "50%", "中文"]
table = ds.dataset("out", format="parquet", partitioning="hive").to_table()
assert table.schema.field("n").type == pa.int64(), table.schema
assert pa.types.is_timestamp(table.schema.field("time").type), table.schema
for n, part, line in zip(*(table[c].to_pylist() for c in ["n", "part", "line"])):
    assert part == parts[n % 3], (n, part)
    print(line)
`

func tableAgentLines(first, last int) string {
	var text strings.Builder
	for i, line := range wholeLines(numbered(first, last)) {
		fmt.Fprintf(&text, `{"n":%d,"part":%q,"line":%q}`+"\n", first+i, []string{"a/b", "50%", "中文"}[(first+i)%3], line)
	}
	return text.String()
}

func tableAgentRows(f *folder) []string {
	venv, err := pythonVenv()
	if err != nil {
		kafkatest.Skip(f.t, fmt.Sprintf("the packages of scripts/python (%v)", err))
	}
	cmd := exec.Command(strings.TrimSpace(string(venv))+"/bin/python", "-c", tableAgentReader)
	var complaints strings.Builder
	cmd.Dir, cmd.Stderr = f.dir, &complaints
	text, err := cmd.Output()
	if err != nil {
		f.t.Fatalf("pyarrow: %v\n%s", err, &complaints)
	}
	return wholeLines(string(text))
}

func tableAgentFiles(f *folder) int {
	names, err := filepath.Glob(f.path("out/part=*/*.parquet"))
	must(f.t, err)
	return len(names)
}

func tableAgentFolder(t *testing.T, settings string) *folder {
	f := newFolder(t)
	f.write("agent.yaml", `
sources:
  app: {type: file, paths: app.log, processors: [{type: parse, format: json}]}
sinks:
  app-logs: {type: table, path: out, partition_by: [part], `+settings+`}
`)
	return f
}

func TestTableOfAnAgentIsReadByPyarrowAfterKills(t *testing.T) {
	t.Parallel()
	f := tableAgentFolder(t, "roll_rows: 1500, roll_age: 200ms")
	const round = 20_000
	last := 0
	for range 4 {
		f.append("app.log", tableAgentLines(last+1, last+round))
		last += round
		before := tableAgentFiles(f)
		agent := f.agent().start()
		agent.await("a file", func() bool { return tableAgentFiles(f) > before })
		agent.kill()
	}
	f.agent("--once").run(0)
	wantAtLeastOnce(t, tableAgentRows(f), 1, last)
}

func TestTableOfAnAgentIsPublishedAtAStopAndHasItsDDL(t *testing.T) {
	t.Parallel()
	f := tableAgentFolder(t, "roll_age: 1h")
	ddl := func(status int, args ...string) *process {
		return f.command("millrace", append([]string{"table", "ddl", "-c", "agent.yaml"}, args...)...).run(status)
	}
	wantText(t, ddl(1).stderr.String(), "nothing has been written")
	wantText(t, ddl(2, "other").stderr.String(), `no table sink "other"`, "app-logs")

	f.append("app.log", tableAgentLines(1, 100))
	agent := f.agent().start()
	agent.await("rows in the spool", func() bool {
		names, _ := filepath.Glob(f.path("millrace-data/sinks/app-logs/spool/*.spool"))
		return len(names) > 0
	})
	if agent.terminate(); tableAgentFiles(f) == 0 {
		t.Fatal("nothing is published")
	}
	f.append("app.log", tableAgentLines(101, 200))
	f.agent("--once").run(0)
	wantEachOnce(t, tableAgentRows(f), 1, 200)

	wantText(t, ddl(0).stdout.String(), "CREATE EXTERNAL TABLE", "app_logs", f.path("out"), "PARTITION", "part=a%2Fb")
	wantText(t, ddl(0, "app-logs", "--name", "logs.app", "--location", "hdfs://nn/app").stdout.String(), "hdfs://nn/app", "logs")
}
