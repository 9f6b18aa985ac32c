package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/s3test"
)

// The throttle keeps the backlog from being gone before the runners have been through everything.
const landing = `
name: ${NAME}
kafka: {brokers: "${BROKERS}"}
delivery: exactly-once
commit_interval: 50ms
spouts:
  events: {topics: "${NAME}", max_events: 20}
bolts:
  slow: {type: throttle, from: events, rate: "${RATE}", burst: 20}
  parse: {type: parse, from: slow, format: json, time_field: at, parallelism: 2}
sinks:
  copy: {type: kafka, from: parse, topic: "${NAME}-copy"}
  table: {type: table, from: parse, %s, partition_by: [tag], roll_age: 300ms}
`

// reading is what a reader finds in a table. Each row is a JSON list.
type reading struct{ Types, Rows []string }

// readTable has DuckDB and pyarrow read some columns of the table in a folder.
func readTable(t *testing.T, dir string, columns ...string) (byReader map[string]reading) {
	script, err := filepath.Abs("testdata/table/read.py")
	must(t, err)
	must(t, json.Unmarshal([]byte(pythonRun(pythonFolder(t), append([]string{script, dir}, columns...)...)[0]), &byReader))
	return byReader
}

// evict ends the sessions of a group's members, which spares the test the wait for those that were killed.
func (c *cluster) evict(group string) {
	described, err := (&kmsg.DescribeGroupsRequest{Groups: []string{group}}).RequestWith(c.t.Context(), c.client)
	must(c.t, err)
	leave := &kmsg.LeaveGroupRequest{Group: group}
	for _, m := range described.Groups[0].Members {
		leave.Members = append(leave.Members, kmsg.LeaveGroupRequestMember{MemberID: m.MemberID})
	}
	_, err = leave.RequestWith(c.t.Context(), c.client)
	must(c.t, err)
}

func TestATableGetsEachRecordOnceThroughKillsAndRebalances(t *testing.T) {
	t.Parallel()
	t.Run("folder", func(t *testing.T) {
		t.Parallel()
		dir := t.TempDir()
		landThroughChaos(t, fmt.Sprintf("path: %q", dir), func() string { return dir })
	})
	t.Run("s3", func(t *testing.T) {
		t.Parallel()
		server := s3test.Start(t)
		landThroughChaos(t, "s3: "+server.Settings("a/table"), func() string { return server.Download(t, "a/table") })
	})
}

func landThroughChaos(t *testing.T, place string, folder func() string) {
	// A killed runner's open transaction hides progress for 10 s, in which the others work on: 19,400 records at worst.
	const records = 40_000
	kafka := realKafka(t)
	f, name := kafka.folder(), kafka.createTopic(unique("landing"), 3)
	copies := kafka.createTopic(name+"-copy", 1)
	f.write("topology.yaml", fmt.Sprintf(landing, place))
	f.setenv("NAME", name)
	f.setenv("RATE", "300")
	tags := []string{"a/b", "50%", "日志", "", "x=y z", "plain"}
	var input strings.Builder
	var want []string
	for n := range records {
		tag, at := tags[n/3%len(tags)], time.Date(2026, 3, 4, 0, 0, n, 0, time.UTC)
		fmt.Fprintf(&input, `{"n":%d,"tag":%q,"at":%q,"price":%d.5,"user":{"id":%d,"roles":["a","b"]}}`+"\n", n, tag, at.Format(time.RFC3339), n, n%7)
		shown := strings.Replace(fmt.Sprintf("%q", tag), `""`, "null", 1)
		want = append(want, fmt.Sprintf(`[%d, %s, "%s", %d.5, {"id": %d, "roles": ["a", "b"]}]`, n, shown, at.Format("2006-01-02 15:04:05-07:00"), n, n%7))
	}
	kafka.produce(name, input.String())

	start := func() *process {
		p := f.topology().start()
		p.await("partitions", func() bool { return strings.Contains(p.stderr.String(), name+"[") })
		return p
	}
	// A runner is killed some time after its first copies, so at any step of a table's commit.
	work := func(p *process, records int) {
		before := kafka.count(copies)
		p.await("more copies", func() bool { return kafka.count(copies) >= before+records })
	}
	first := start()
	for kill := range 4 {
		work(first, 100+37*kill)
		first.kill()
		kafka.evict(name)
		first = start()
	}
	second := start()
	work(second, 200)
	must(t, first.cmd.Process.Signal(syscall.SIGSTOP))
	kafka.evict(name)
	second.awaitLog(name + "[0 1 2]")
	work(second, 200)
	must(t, first.cmd.Process.Signal(syscall.SIGCONT))
	first.awaitLog("dropped this member")
	work(first, 200)
	second.kill()
	first.terminate()
	kafka.evict(name)
	f.setenv("RATE", "1000000")
	f.topology("--once").start().waitAtMost(2*patience, 0)

	slices.Sort(want)
	dir := folder()
	for reader, got := range readTable(t, dir, "n", "tag", "time", "price", "user") {
		types := map[string]string{
			"duckdb":  "BIGINT|VARCHAR|TIMESTAMP WITH TIME ZONE|DOUBLE|STRUCT(id BIGINT, roles VARCHAR[])",
			"pyarrow": "int64|string|timestamp[us, tz=UTC]|double|struct<id: int64, roles: list<element: string>>",
		}[reader]
		if slices.Sort(got.Rows); !slices.Equal(got.Rows, want) || strings.Join(got.Types, "|") != types {
			t.Errorf("%s finds %d rows of %q, such as %q; want %d, such as %q", reader, len(got.Rows), got.Types, got.Rows[:min(3, len(got.Rows))], records, want[:3])
		}
	}
	if _, err := os.Stat(filepath.Join(dir, "tag=a%2Fb")); err != nil {
		t.Error(err)
	}
	eventually(t, "the copies, once each", func() bool { return len(kafka.lines(copies)) == records })
}

func TestTheExampleLandsCountsPerUser(t *testing.T) {
	t.Parallel()
	x := newExample(t, "user-table")
	x.kafka.createTopic(x.prefix+"user-counts", 2)
	x.ship("events-per-user/input.ndjson", "app-events")
	for range 3 {
		x.once("millrace-topology")
	}
	for _, got := range readTable(t, x.path("user-table/counts"), "window_start", "user_id", "events") {
		wantLines(t, exampleSorted(got.Rows), `["2026-01-05 10:00:00+00:00", 7, 2]`, `["2026-01-05 10:00:00+00:00", 8, 1]`, `["2026-01-05 11:00:00+00:00", 7, 1]`)
	}
}
