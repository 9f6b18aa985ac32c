package e2e

import (
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
)

// get asks the admin port, whose address the daemon has logged.
func (p *process) get(path string) (status int, body string) {
	p.t.Helper()
	return httpGet(p.t, p.logged("url")+path)
}

func httpGet(t *testing.T, url string) (status int, body string) {
	t.Helper()
	resp, err := (&http.Client{Timeout: patience}).Get(url)
	must(t, err)
	defer func() { must(t, resp.Body.Close()) }()
	text, err := io.ReadAll(resp.Body)
	must(t, err)
	return resp.StatusCode, string(text)
}

func (p *process) awaitStatus(path string, want int) (body string) {
	p.t.Helper()
	p.await(fmt.Sprint(want, " from ", path), func() bool {
		var status int
		status, body = p.get(path)
		return status == want
	})
	return body
}

// metric returns the value of a series, which is named with its labels.
func (p *process) metric(series string) int {
	p.t.Helper()
	var rest string
	p.await("the series "+series, func() (found bool) { // the port opens before the components do
		_, body := p.get("/metrics")
		_, rest, found = strings.Cut(body, "\n"+series+" ")
		return found
	})
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	must(p.t, err)
	return int(value)
}

func (p *process) awaitMetrics(want map[string]int) {
	p.t.Helper()
	for series, value := range want {
		p.await(fmt.Sprint(series, " to be ", value), func() bool { return p.metric(series) == value })
	}
}

func TestTheDaemonsWaitForKafkaAndAreNotReadyMeanwhile(t *testing.T) {
	t.Parallel()
	kafka, f := pipeline(t)
	kafka.goAway()
	agent, runner := f.agent().start(), f.topology().start()
	// The first outage is there from the start, and the second comes while they run.
	for outage := range 2 {
		kafka.goAway()
		f.append("app.log", numbered(outage*100+1, outage*100+100))
		for _, p := range []*process{agent, runner} {
			p.await("/readyz to name the broker", func() bool {
				return strings.Contains(p.awaitStatus("/readyz", 503), kafka.brokers)
			})
			p.awaitStatus("/healthz", 200)
			p.awaitLog(kafka.brokers)
		}
		kafka.comeBack()
		runner.awaitLog("recovered")
		agent.awaitLog("recovered")
		runner.await("the last line", func() bool {
			return strings.HasSuffix(runner.stdout.String(), numbered(outage*100+100, outage*100+100))
		})
		agent.awaitStatus("/readyz", 200)
		runner.awaitStatus("/readyz", 200)
	}
	wantAtLeastOnce(t, runner.terminate().stdout.lines(), 1, 200)
}

func TestMetricsCountEventsAndBytesAndFollowTheConventions(t *testing.T) {
	t.Parallel()
	_, f := pipeline(t)
	f.write("agent.yaml", strings.Replace(fileToKafka, "app.log", `app.log, processors: [{type: filter, drop: 'body == "noise"'}]`, 1))
	f.write("topology.yaml", kafkaToStdout+"bolts:\n  parse: {type: parse, from: logs, format: json}\n")
	f.write("app.log", strings.Repeat("noise\n", 7)+strings.Repeat(`{"a":1}`+"\n", 10)+"bad\nbad\n")
	agent, runner := f.agent().start(), f.topology().start()

	agent.awaitMetrics(map[string]int{
		`millrace_events_in_total{component="app",kind="source"}`:                  19,
		`millrace_in_bytes_total{component="app",kind="source"}`:                   7*5 + 10*7 + 2*3,
		`millrace_events_dropped_total{component="app.1.filter",kind="processor"}`: 7,
		`millrace_dropped_bytes_total{component="app.1.filter",kind="processor"}`:  7 * 5,
		`millrace_events_out_total{component="out",kind="sink"}`:                   12,
		`millrace_out_bytes_total{component="out",kind="sink"}`:                    10*7 + 2*3,
		`millrace_channel_capacity_bytes{channel="out"}`:                           4 << 20,
	})
	runner.awaitMetrics(map[string]int{
		`millrace_events_in_total{component="logs",kind="spout"}`:            12,
		`millrace_events_failed_total{component="parse",kind="bolt"}`:        2,
		`millrace_events_dead_lettered_total{component="parse",kind="bolt"}`: 2,
		`millrace_dead_lettered_bytes_total{component="parse",kind="bolt"}`:  2 * 3,
		`millrace_events_out_total{component="out",kind="sink"}`:             10,
	})
	for _, p := range []*process{agent, runner} {
		_, body := p.get("/metrics")
		problems, err := promlint.New(strings.NewReader(body)).Lint()
		if err != nil || len(problems) > 0 {
			t.Errorf("promlint on %s: %v %v", p, problems, err)
		}
	}
}

func TestAFullChannelHoldsTheSourceBackAndShowsInTheMetrics(t *testing.T) {
	t.Parallel()
	const (
		total, capacity = 100_000, 1 << 20
		used, behind    = `millrace_channel_used_bytes{channel="buffer"}`, `millrace_source_behind_bytes{component="app"}`
	)
	kafka, f := pipeline(t)
	f.write("agent.yaml", strings.Replace(fileToKafka, "topic: logs", "topic: logs, channel: buffer", 1)+"channels:\n  buffer: {max_size: 1MiB}\n")
	f.write("app.log", numbered(1, total))
	kafka.goAway()
	agent := f.agent().start()
	agent.await("a backlog", func() bool { return agent.metric(used) > 0 && agent.metric(behind) > 0 })
	agent.awaitMetrics(map[string]int{`millrace_troubles{component="out",kind="sink"}`: 1})
	if n := agent.metric(used); n > capacity {
		t.Errorf("the channel holds %d bytes, more than its %d", n, capacity)
	}

	kafka.comeBack()
	agent.awaitMetrics(map[string]int{`millrace_events_out_total{component="out",kind="sink"}`: total})
	agent.awaitMetrics(map[string]int{used: 0, behind: 0})
	wantExactly(t, kafka.lines("logs"), 1, total)
}

func TestLagIsWhatTheSinksHaveNotConfirmed(t *testing.T) {
	t.Parallel()
	const lag = `millrace_spout_lag_offsets{component="logs",topic="logs"}`
	kafka, f := pipeline(t)
	other := embeddedKafka(t)
	other.createTopic("results", 1)
	other.goAway()
	f.write("topology.yaml", strings.Replace(kafkaToStdout, "stdout", "kafka, topic: results, kafka: {brokers: '"+other.brokers+"'}", 1))
	kafka.produce("logs", numbered(1, 300))
	runner := f.topology().start()
	runner.awaitMetrics(map[string]int{lag: 300})
	other.comeBack()
	runner.awaitMetrics(map[string]int{lag: 0})
	wantAtLeastOnce(t, other.lines("results"), 1, 300)
}

func TestAnAdminPortThatIsTakenEndsTheDaemon(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { must(t, taken.Close()) }()
	f := newFolder(t)
	f.write("agent.yaml", fileToStdout+"admin: {listen: '"+taken.Addr().String()+"'}\n")
	wantText(t, f.agent().run(1).stderr.String(), "admin.listen", "address already in use")
}
