package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/sample"
)

// example is a copy of the examples, in which one topology and its topics have names of their own.
type example struct {
	*folder
	kafka          *cluster
	prefix, config string
}

func newExample(t *testing.T, name string) *example {
	kafka := realKafka(t)
	x := &example{kafka.folder(), kafka, unique("example") + "-", filepath.Join(name, "topology.yaml")}
	must(t, os.CopyFS(x.dir, os.DirFS("../examples")))
	x.setenv("DATA_DIR", x.path("data"))
	names := regexp.MustCompile(`(?m)(^name: |\btopics?: \[?)`)
	x.write(x.config, names.ReplaceAllString(x.read(x.config), "${1}"+x.prefix))
	t.Cleanup(x.deleteTopics)
	return x
}

func (x *example) deleteTopics() {
	all, err := kmsg.NewPtrMetadataRequest().RequestWith(x.kafka.client.Context(), x.kafka.client)
	must(x.t, err)
	for _, topic := range all.Topics {
		if _, made := x.kafka.partitions[*topic.Topic]; !made && strings.HasPrefix(*topic.Topic, x.prefix) {
			x.kafka.deleteTopic(*topic.Topic)
		}
	}
}

// ship sends a file to a topic, as the examples' comments say.
func (x *example) ship(file, topic string) {
	x.setenv("LOGS", file)
	x.setenv("TOPIC", x.prefix+topic)
	x.agent("--once").run(0)
}

func (x *example) once(binary string) *process {
	return x.command(binary, "--once", "-c", x.config).run(0)
}

func exampleSorted(lines []string) []string { return slices.Sorted(slices.Values(lines)) }

// exampleBuild builds a runner beside the two binaries.
func exampleBuild(t *testing.T, name, source string) {
	build := exec.Command("go", "build", "-trimpath", "-o", filepath.Join(binaries, name), source)
	build.Env = append(os.Environ(), "CGO_ENABLED=0")
	if output, err := build.CombinedOutput(); err != nil {
		t.Fatalf("build %s: %v\n%s", source, err, output)
	}
}

func TestTheExamplesPassTheirCases(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	must(t, os.CopyFS(f.dir, os.DirFS("../examples")))
	configs, err := filepath.Glob(f.path("*/topology.yaml"))
	must(t, err)
	configs = slices.DeleteFunc(configs, func(path string) bool { return path == f.path("runner/topology.yaml") })
	wantText(t, f.command("millrace", append([]string{"test"}, configs...)...).run(0).stdout.String(), "cases passed")
	f.command("millrace", "check", "error-alert/receiver.yaml").run(0)
}

func TestTheExampleCountsWords(t *testing.T) {
	t.Parallel()
	x := newExample(t, "word-count")
	x.ship("word-count/input.txt", "sentences")
	var want []string
	for word, n := range map[string]int{"the": 5, "water": 2, "wheel": 2, "race": 1, "brings": 1, "to": 1, "turns": 1, "and": 1, "runs": 1, "on": 1} {
		want = append(want, fmt.Sprintf(`{"word":%q,"count":%d}`, word, n))
	}
	wantLines(t, exampleSorted(x.once("millrace-topology").stdout.lines()), exampleSorted(want)...)
}

func TestTheExampleCountsEventsPerUser(t *testing.T) {
	t.Parallel()
	x := newExample(t, "events-per-user")
	x.ship("events-per-user/input.ndjson", "app-events")
	wantLines(t, exampleSorted(x.once("millrace-topology").stdout.lines()),
		`{"window_start":"2026-01-05T10:00:00Z","window_end":"2026-01-05T11:00:00Z","user.id":7,"events":2,"purchases":1,"spent":19.5}`,
		`{"window_start":"2026-01-05T10:00:00Z","window_end":"2026-01-05T11:00:00Z","user.id":8,"events":1,"purchases":0,"spent":0}`,
		`{"window_start":"2026-01-05T11:00:00Z","window_end":"2026-01-05T12:00:00Z","user.id":7,"events":1,"purchases":0,"spent":0}`)
}

func TestTheExampleCallsAWebhookForABadMinute(t *testing.T) {
	t.Parallel()
	x := newExample(t, "error-alert")
	var calls output
	hook := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body) // a part fails the comparison
		_, _ = fmt.Fprintf(&calls, "%s %s\n", r.Header.Get("Content-Type"), body)
	}))
	defer hook.Close()
	x.setenv("WEBHOOK", hook.URL)
	x.ship("error-alert/input.log", "shop-logs")
	x.once("millrace-topology")
	wantLines(t, calls.lines(), `application/json {"text": "2 of 10 requests failed", "minute": "2026-01-05T10:01:00Z", "share": 0.2}`)
}

func TestTheExampleOfWebStatsAgreesWithAwk(t *testing.T) {
	t.Parallel()
	x := newExample(t, "web-stats")
	var log []byte
	requests := sample.NewAccessLog(8, time.Date(2026, 1, 5, 10, 0, 0, 0, time.UTC), 30*time.Millisecond)
	for range 20_000 {
		log = requests.Append(log)
	}
	x.write("web.log", string(log))
	x.kafka.produce(x.kafka.createTopic(x.prefix+"logs", 3), string(log))
	stats := x.kafka.createTopic(x.prefix+"web-stats", 1)
	shown := x.once("millrace-topology").stdout.lines()

	type sums struct{ Hits, Bytes, Failed int }
	totals, failed := map[string]sums{}, 0
	for _, line := range x.kafka.lines(stats) {
		var row struct {
			Start  time.Time `json:"window_start"`
			Status int
			sums
		}
		must(t, json.Unmarshal([]byte(line), &row))
		key := fmt.Sprint(row.Start.Format("15:04 "), row.Status)
		totals[key] = sums{totals[key].Hits + row.Hits, totals[key].Bytes + row.Bytes, totals[key].Failed + row.Failed}
		failed += row.Failed
	}
	var got []string
	for key, s := range totals {
		got = append(got, fmt.Sprint(key, " ", s.Hits, s.Bytes, s.Failed))
	}
	want, err := exec.Command("awk", `{ k = substr($4, 14, 5) " " $9; hits[k]++; bytes[k] += $10; failed[k] += ($9 >= 500) }
		END { for (k in hits) printf "%s %d %d %d\n", k, hits[k], bytes[k], failed[k] }`, x.path("web.log")).Output()
	must(t, err)
	wantLines(t, exampleSorted(got), exampleSorted(wholeLines(string(want)))...)
	if len(shown) != failed {
		t.Errorf("%d failed requests are shown, of %d", len(shown), failed)
	}
}

func TestTheExampleRunnerHasItsOwnBoltAndHooks(t *testing.T) {
	t.Parallel()
	exampleBuild(t, "runner", "../examples/runner")
	f := newFolder(t)
	must(t, os.CopyFS(f.dir, os.DirFS("../examples/runner")))
	wantText(t, f.command("runner", "check", "topology.yaml").run(0).stdout.String(), "is a valid topology")
	wantText(t, f.command("runner", "test", "topology.yaml").run(0).stdout.String(), "4 of 4 cases passed")
	wantText(t, f.command("runner", "graph", "topology.yaml").run(0).stdout.String(), "sessions bolt", "stream late")

	x := newExample(t, "runner")
	topic := x.kafka.createTopic(x.prefix+"app-events", 1)
	x.kafka.produce(topic, x.read("events-per-user/input.ndjson")+"\n") // an empty record, which parse would fail on
	x.write(x.config, strings.Replace(x.read(x.config), "format: json", "format: json, on_error: stop", 1))
	p := x.once("runner")
	wantLines(t, exampleSorted(p.stdout.lines()),
		`{"user":7,"start":"2026-01-05T10:00:00Z","seconds":300,"events":2}`,
		`{"user":7,"start":"2026-01-05T11:10:00Z","seconds":0,"events":1}`,
		`{"user":8,"start":"2026-01-05T10:02:00Z","seconds":0,"events":1}`)
	wantText(t, p.stderr.String(), fmt.Sprintf(`"msg":"committed","topic":%q,"partition":0,"offset":6}`, topic))
}

func TestTheExampleInThePageOnCustomBoltsPassesItsCases(t *testing.T) {
	t.Parallel()
	page, err := os.ReadFile("../docs/custom-bolts.md")
	must(t, err)
	f := newFolder(t)
	for _, block := range regexp.MustCompile("(?ms)^```(?:go|yaml)\n((?:#|//) (\\S+)\n.*?)^```").FindAllStringSubmatch(string(page), -1) {
		f.write(block[2], block[1])
	}
	exampleBuild(t, "newcomers", f.path("main.go"))
	wantText(t, f.command("newcomers", "test", "newcomers.yaml").run(0).stdout.String(), "1 of 1 cases passed")
}
