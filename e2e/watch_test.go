package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/status"
)

// watch returns a command that is aimed at the daemon's admin port.
func (f *folder) watch(daemon *process, args ...string) *process {
	return f.command("millrace", append(args, "--admin", daemon.logged("url"))...)
}

func TestEndToEndLatencyRunsFromTheRecordsTimestamp(t *testing.T) {
	t.Parallel()
	for _, delivery := range []string{"at-least-once", "exactly-once"} {
		t.Run(delivery, func(t *testing.T) {
			t.Parallel()
			kafka := realKafka(t)
			in, out, f := kafka.createTopic(unique("in"), 1), kafka.createTopic(unique("out"), 1), kafka.folder()
			var records []*kgo.Record
			for i := range 100 {
				records = append(records, &kgo.Record{Topic: in, Timestamp: time.Now().Add(-time.Duration(i%10/9) * 2 * time.Hour)})
			}
			must(t, kafka.connect().ProduceSync(t.Context(), records...).FirstErr())
			f.write("topology.yaml", fmt.Sprintf("name: %s\nkafka: {brokers: '${BROKERS}'}\nadmin: {listen: 0}\ndelivery: %s\n"+
				"spouts: {logs: {topics: %s}}\nsinks: {out: {type: kafka, topic: %s}}\n", unique("late"), delivery, in, out))
			bucket := func(le string) string {
				return fmt.Sprintf(`millrace_end_to_end_latency_seconds_bucket{component="logs",topic=%q,le=%q}`, in, le)
			}
			f.topology().start().awaitMetrics(map[string]int{
				bucket("300"): 90, bucket("3000"): 90, bucket("10000"): 100,
				`millrace_sink_latency_seconds_bucket{component="out",le="300"}`: 100,
			})
		})
	}
}

func TestASinksLatencyIncludesAnOutage(t *testing.T) {
	t.Parallel()
	kafka, f := pipeline(t)
	f.write("app.log", numbered(1, 50))
	kafka.goAway()
	agent := f.agent().start()
	agent.awaitMetrics(map[string]int{`millrace_events_in_total{component="app",kind="source"}`: 50, "millrace_ready": 0})
	read := time.Now()
	agent.await("the lines to age", func() bool { return time.Since(read) > 150*time.Millisecond })
	kafka.comeBack()
	agent.awaitMetrics(map[string]int{`millrace_sink_latency_seconds_count{component="out"}`: 50, "millrace_ready": 1})
	if quick := agent.metric(`millrace_sink_latency_seconds_bucket{component="out",le="0.1"}`); quick != 0 {
		t.Errorf("%d lines count as confirmed within 100 ms", quick)
	}
}

func TestTheAlertRulesFireOnTheirCasesAndNameRealMetrics(t *testing.T) {
	t.Parallel()
	if out, err := exec.Command(kafkatest.Program(t, "promtool"), "test", "rules", "testdata/alerts/cases.yaml").CombinedOutput(); err != nil {
		t.Errorf("promtool: %v\n%s", err, out)
	}
	_, f := pipeline(t)
	f.write("app.log", "")
	f.write("topology.yaml", kafkaToStdout+"bolts:\n  totals: {type: count, from: logs}\n")
	var exported string
	for _, p := range []*process{f.agent().start(), f.topology().start()} {
		p.awaitStatus("/readyz", 200)
		exported += p.awaitStatus("/metrics", 200)
	}
	exported += "\nmillrace_losses_total{" // it begins with the first loss
	rules, err := os.ReadFile("../packaging/prometheus/alerts.yaml")
	must(t, err)
	for _, name := range regexp.MustCompile(`millrace_\w+`).FindAllString(string(rules), -1) {
		if !regexp.MustCompile(`\n` + name + `[{ ]`).MatchString(exported) {
			t.Errorf("no daemon exports %s", name)
		}
	}
	manual, err := os.ReadFile("../docs/monitoring.md")
	must(t, err)
	for _, match := range regexp.MustCompile(`# TYPE (millrace_\w+)`).FindAllStringSubmatch(exported, -1) {
		wantText(t, string(manual), "`"+match[1]+"`")
	}
}

func TestTapShowsWhatGoesInAndOut(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	f.write("app.log", "")
	f.write("agent.yaml", `
admin: {listen: 0}
sources:
  app: {type: file, paths: app.log, processors: [{type: parse, format: logfmt}, {type: filter, keep: 'level == "error"'}]}
sinks:
  out: {type: stdout}
`)
	agent := f.agent().start()
	taps := []*process{
		f.watch(agent, "tap", "app", "--input", "--raw", "--limit", "3"),
		f.watch(agent, "tap", "app.2.filter", "--limit", "1"),
		f.watch(agent, "tap", "out", "--raw", "--limit", "1"),
	}
	for _, tap := range taps {
		tap.start().awaitLog("Tapping")
	}
	f.append("app.log", "level=info n=1\nlevel=error n=2\nlevel=info n=3\n")
	wantLines(t, taps[0].wait(0).stdout.lines(), "level=info n=1", "level=error n=2", "level=info n=3")
	wantText(t, taps[1].wait(0).stdout.String(), `"level":"error"`, `"source":"app"`)
	wantLines(t, taps[2].wait(0).stdout.lines(), "level=error n=2")

	wantText(t, f.watch(agent, "tap", "nope").run(2).stderr.String(), `no component "nope"`, "app.1.parse")
	wantText(t, f.watch(agent, "tap", "out", "--rate", "1001").run(2).stderr.String(), "1 to 1000")
	open := f.watch(agent, "tap", "out").start()
	open.awaitLog("Tapping")
	agent.terminate()
	wantText(t, open.wait(1).stderr.String(), "the daemon has stopped")
}

func TestTopShowsRatesAndTroubles(t *testing.T) {
	t.Parallel()
	kafka, f := pipeline(t)
	f.write("app.log", "")
	agent := f.agent().start()
	flowing := regexp.MustCompile(`(?m)^out +sink +[1-9][\d,.]* +[1-9][\d,.]* .* \d+(ms|\.\ds) `)
	agent.await("a rate and a latency", func() bool {
		top := f.watch(agent, "top", "--interval", "300ms").start()
		top.await("the table", func() bool {
			f.append("app.log", "line\n")
			return strings.Contains(top.stdout.String(), "COMPONENT")
		})
		return flowing.MatchString(top.wait(0).stdout.String())
	})
	kafka.goAway()
	f.append("app.log", "line\n")
	agent.awaitStatus("/readyz", 503)
	wantText(t, f.watch(agent, "top", "--interval", "100ms").run(0).stdout.String(), "NOT READY", "sink out: ")
	agent.kill()
	wantText(t, f.watch(agent, "top").run(1).stderr.String(), "does the daemon run")
}

func TestTheAdminPortTakesATokenAndTLS(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	writeCertificates(f)
	f.write("token", "\ufeffopen sesame\r\n")
	f.write("app.log", "")
	const admin = "admin: {listen: '%s', token_file: token, pprof: true, tls: {cert_file: admin.pem, key_file: admin.pem}}"
	f.write("agent.yaml", fmt.Sprintf(admin, "0")+fileToStdout)
	agent := f.agent().start()
	top := []string{"top", "--interval", "100ms"}

	wantText(t, f.watch(agent, top...).run(1).stderr.String(), "certificate")
	wantText(t, f.watch(agent, append(top, "--ca-file", "ca.pem")...).run(2).stderr.String(), "needs its token")
	wantText(t, f.watch(agent, "tap", "app", "--ca-file", "ca.pem").run(2).stderr.String(), "needs its token")
	wantText(t, f.watch(agent, append(top, "--ca-file", "ca.pem", "--token-file", "token")...).run(0).stdout.String(), "COMPONENT")

	own := fmt.Sprintf(admin, strings.TrimPrefix(agent.logged("url"), "https://")) + fileToStdout
	f.write("own.yaml", own)
	f.write("other.yaml", strings.ReplaceAll(own, "admin.pem", "stranger.pem"))
	wantText(t, f.command("millrace", append(top, "-c", "own.yaml")...).run(0).stdout.String(), "COMPONENT")
	wantText(t, f.command("millrace", append(top, "-c", "other.yaml")...).run(1).stderr.String(), "another certificate")
	if log := agent.terminate().stderr.String(); strings.Contains(log, "sesame") {
		t.Errorf("the token is in the log:\n%s", log)
	}

	f.write("agent.yaml", "admin: {listen: '0.0.0.0:0', pprof: true}"+fileToStdout)
	wantText(t, f.command("millrace", "check", "agent.yaml").run(2).stderr.String(), "agent.yaml:1:", "needs token")
}

func (c *cluster) latestReport(topic, role string) (latest status.Report) {
	c.eachRecord(topic, func(r *kgo.Record) {
		var report status.Report
		if must(c.t, json.Unmarshal(r.Value, &report)); report.Role == role && report.ID == string(r.Key) {
			latest = report
		}
	})
	return latest
}

func nodeOf(r status.Report, kind, name string) status.Node {
	if i := slices.IndexFunc(r.Nodes, func(n status.Node) bool { return n.Kind == kind && n.Name == name }); i >= 0 {
		return r.Nodes[i]
	}
	return status.Node{}
}

func TestDaemonsReportTheirWiringCountsAndDeadLetters(t *testing.T) {
	t.Parallel()
	kafka := realKafka(t)
	logs, reports, name, f := kafka.createTopic(unique("logs"), 2), unique("reports"), unique("watched"), kafka.folder()
	shared := fmt.Sprintf("kafka: {brokers: '${BROKERS}'}\nadmin: {listen: 0}\nreport: {topic: %s, interval: 1s}\n", reports)
	agentText := shared + "sources: {app: {type: file, paths: app.log}}\nsinks: {out: {type: kafka, topic: " + logs + "}}\n"
	f.write("agent.yaml", agentText)
	f.write("topology.yaml", shared+fmt.Sprintf("name: %s\nspouts: {logs: {topics: %s}}\n", name, logs)+
		"bolts: {parse: {type: parse, from: logs, format: json}}\nsinks: {show: {type: stdout}}\n")
	f.write("app.log", strings.Repeat("{}\n", 20)+strings.Repeat("my secret\n", 12))
	wantText(t, f.command("millrace", "check", "agent.yaml").run(0).stdout.String(), "topic "+reports)
	agent, runner := f.agent().start(), f.topology().start()
	runner.awaitMetrics(map[string]int{fmt.Sprintf(`millrace_end_to_end_latency_seconds_count{component="logs",topic=%q}`, logs): 32})
	t.Cleanup(func() { kafka.deleteTopic(reports); kafka.deleteTopic(name + "-dead-letter") })

	kafka.partitions[reports] = 1 // the daemons create it
	f.write("agent.yaml", strings.Replace(agentText, "app.log", "app.log, processors: [{type: filter, keep: 'true'}]", 1))
	agent.hangUp("reloaded")
	var latest status.Report
	agent.await("a report of the new wiring", func() bool {
		latest = kafka.latestReport(reports, status.Agent)
		return nodeOf(latest, "processor", "app.1.filter").Counts != nil
	})
	if sink := nodeOf(latest, "sink", "out"); sink.Counts.Out != 32 || sink.Latency.Total() != 32 || latest.Stopped {
		t.Errorf("the agent's report: %+v", latest)
	}

	runner.await("its last counts", func() bool {
		latest = kafka.latestReport(reports, status.Topology)
		return latest.Role == status.Topology && latest.Inputs[0].Latency.Total() == 32
	})
	letters := latest.DeadLetters
	if letters.Total != 12 || len(letters.Recent) != 10 || letters.Place != name+"-dead-letter" || letters.Recent[0].Component != "parse" {
		t.Errorf("the dead letters: %+v", letters)
	}
	if text := strings.Join(kafka.lines(reports), ""); strings.Contains(text, "my secret") {
		t.Errorf("an event is in a report: %s", text)
	}
}

func TestAReportThatCannotBeWrittenHoldsNothingUp(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	away := embeddedKafka(t)
	away.goAway()
	f.write("agent.yaml", fmt.Sprintf("kafka: {brokers: '%s'}\nadmin: {listen: 0}\nreport: {interval: 1s}", away.brokers)+fileToStdout)
	f.write("app.log", "")
	agent := f.agent().start()
	agent.awaitLog("cannot report to topic " + status.DefaultTopic)
	f.append("app.log", numbered(1, 100))
	agent.awaitLines(100)
	agent.awaitStatus("/readyz", 200)
	away.comeBack()
	agent.awaitLog("recovered: reporting")
	wantExactly(t, agent.terminate().stdout.lines(), 1, 100)

	f.write("agent.yaml", "report: {}"+fileToStdout)
	wantText(t, f.command("millrace", "check", "agent.yaml").run(2).stderr.String(), "agent.yaml:1:", "the cluster in kafka")
}
