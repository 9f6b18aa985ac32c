package e2e

import (
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const browserMarkup = `<img src=x onerror="window.ran=1"><script>window.ran=1</script>`

const browserAgent = `
kafka: {brokers: '${BROKERS}'}
admin: {listen: '127.0.0.1:0'}
report: {topic: '${REPORTS}', interval: 1s}
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: kafka, topic: '${LOGS}'}
`

const browserTopology = `
name: ${NAME}
kafka: {brokers: '${BROKERS}'}
admin: {listen: '127.0.0.1:0'}
report: {topic: '${REPORTS}', interval: 1s}
spouts:
  logs: {topics: '${LOGS}'}
bolts:
  parse: {type: parse, from: logs, format: json}
  errors: {type: filter, from: parse, keep: status >= 500}
sinks:
  all: {type: stdout, from: parse}
  alerts: {type: kafka, from: errors, topic: '${ALERTS}'}
`

// browserConsole starts a console, and returns its origin.
func browserConsole(f *folder, brokers string, flags ...string) string {
	f.t.Helper()
	args := append([]string{"console", "--brokers", brokers, "--listen", "127.0.0.1:0"}, flags...)
	return strings.TrimSuffix(f.command("millrace", args...).start().logged("url"), "/")
}

// browserTraffic adds lines to a log until the test ends. The first is no JSON, and so becomes a dead letter.
func browserTraffic(f *folder) {
	f.write("app.log", browserMarkup+"\n")
	file, err := os.OpenFile(f.path("app.log"), os.O_WRONLY|os.O_APPEND, 0)
	must(f.t, err)
	done := make(chan error, 1)
	go func() {
		var err error
		for n := 0; err == nil && f.t.Context().Err() == nil; n++ {
			_, err = fmt.Fprintf(file, `{"n":%d,"path":"/cart","status":%d}`+"\n", n, 200+n%4*100)
			time.Sleep(20 * time.Millisecond)
		}
		done <- err
	}()
	f.t.Cleanup(func() {
		must(f.t, <-done)
		must(f.t, file.Close())
	})
}

func TestConsoleInABrowser(t *testing.T) {
	t.Parallel()
	kafka := realKafka(t)
	b := newBrowserTab(t)
	name, reports := unique("shop"), kafka.createTopic(unique("reports"), 1)
	logs := kafka.createTopic(unique("logs"), 3)
	f := kafka.folder()
	f.setenv("NAME", name)
	f.setenv("REPORTS", reports)
	f.setenv("LOGS", logs)
	f.setenv("ALERTS", kafka.createTopic(unique("alerts"), 1))
	f.write("agent.yaml", browserAgent)
	f.write("topology.yaml", browserTopology)
	browserTraffic(f)
	f.agent().start()
	f.topology().start()
	odd, long := browserOddMessages(kafka), kafka.createTopic(unique("long"), 1)
	kafka.produce(long, numbered(1, 300))
	origin := browserConsole(f, kafka.brokers, "--report-topic", reports)
	// This broker can be filled and taken away. Its console has time to notice while the browser is at the other.
	own := embeddedKafka(t)
	ownOrigin := browserConsole(own.folder(), own.brokers)

	b.run("an empty cluster says what to do", ownOrigin, func(*testing.T) { browserEmpty(b) })
	browserCrowd(own)
	eventually(t, "the console's first measurement", func() bool {
		status, _ := httpGet(t, origin+"/api/topics/"+long)
		return status == http.StatusOK
	})
	b.run("messages are shown as text", origin, func(*testing.T) { browserContent(b, odd) })
	b.run("messages are paged, searched and followed", origin, func(t *testing.T) { browserSeeking(b, kafka.in(t), long) })
	b.run("1,000 topics are paged, sorted and filtered", ownOrigin, func(*testing.T) { browserCrowded(b) })
	own.goAway()
	b.run("the modules keep their promises", origin, func(t *testing.T) { browserModules(t, b) })
	b.run("the fleet shows wiring, rates and dead letters", origin, func(*testing.T) { browserFleet(b, name, logs) })
	b.run("an outage is explained", ownOrigin, func(*testing.T) {
		b.see(".notice", "Kafka is away", own.brokers)
		b.see(".answer", "Is it flowing?", "Unknown")
		b.inspect("kafka-away")
	})
	b.run("the cluster's pages link to each other", origin, func(*testing.T) { browserCluster(b, name, logs) })
	b.run("the overview answers its three questions", origin, func(*testing.T) {
		b.see(".answer", "Is it flowing?", "/s")
		b.see(".answer", "How late is it?", "99th percentile", name)
		b.see(".answer", "Did we lose anything?", "0losses", "1 dead letter")
		b.see(".chart", "Produced", "Consumed")
		b.inspect("overview")
	})
}

func browserFleet(b *browserTab, name, logs string) {
	b.press("nav a", "Fleet")
	b.see("#agents tr", "Running")
	b.see("#topologies tr", name, "Running")
	b.inspect("fleet")

	b.press("#agents a")
	b.see(".node", "app", "file source")
	b.see(".node a", logs)
	b.see(".wire.moving")
	b.inspect("agent")

	b.press("nav a", "Fleet")
	b.press("#topologies a", name)
	b.see(".node", "parse", "1 failed")
	b.see(".wire.moving")
	b.see("#letters tr", "parse", logs)
	b.see(".chart", "Produced", "Consumed", "Under-consumed", "Over-consumed")
	b.enter(`.plot[aria-label^="End-to-end latency"]`, kb.ArrowLeft)
	b.see(".readout", "Median", "99th percentile", "Maximum")
	b.inspect("topology")

	b.press("#runners a")
	b.see(".heading", "Runner of "+name)
	b.press("a", "Read the events in")
	b.press(".message > button")
	b.see(".json", `"component": "parse"`, "<script>window.ran=1</script>")
	b.inspect("dead-letters")
}

func browserCluster(b *browserTab, group, logs string) {
	b.press("nav a", "Brokers")
	b.see("#brokers td", "Broker")
	b.inspect("brokers")
	b.press("#brokers a")
	b.enter(".filter", "log.retention")
	b.see("#settings tr", "log.retention.hours")
	b.inspect("broker")

	b.press("nav a", "Topics")
	b.enter(`[aria-label="Filter topics"]`, logs)
	b.press("#topics a", logs)
	b.await("document.querySelectorAll('#partitions tbody tr').length === 3")
	b.see("#groups tr", group, "Stable")
	b.see(".card", "End-to-end latency", "Median")
	b.inspect("topic")
	b.press(".tabs a", "Settings")
	b.see("#settings tr", "cleanup.policy", "delete")
	b.inspect("topic-settings")

	b.press("nav a", "Groups")
	b.enter(`[aria-label="Filter groups"]`, group)
	b.see("#groups tr", group, logs)
	b.inspect("groups")
	b.press("#groups a", group)
	b.see("#members tr", logs, "0, 1, 2")
	b.await("document.querySelectorAll('#offsets tbody tr').length === 3")
	b.inspect("group")
}

func browserEmpty(b *browserTab) {
	b.see(".answer", "Idle")
	b.inspect("empty-overview")
	b.press("a", "Turn reports on")
	b.see(".empty", "No daemon reports yet", "report: {")
	b.inspect("empty-fleet")
	b.press("nav a", "Groups")
	b.see(".empty", "No groups yet")
	b.press("nav a", "Topics")
	b.see(".empty", "No topics yet")
	b.inspect("empty-topics")

	b.expectFailedRequests()
	b.open("/topics/nowhere")
	b.see(".empty", "Not found", "nowhere")
	b.open("/no/such/page")
	b.see(".empty", "no page at this address")
}

// browserCrowd creates 1,000 topics, of which the last has the most partitions.
func browserCrowd(kafka *cluster) {
	req := kmsg.NewPtrCreateTopicsRequest()
	for i := range int32(1000) {
		req.Topics = append(req.Topics, kmsg.CreateTopicsRequestTopic{Topic: fmt.Sprint("service-", i), NumPartitions: 1 + i/999, ReplicationFactor: -1})
	}
	_, err := req.RequestWith(kafka.t.Context(), kafka.client)
	must(kafka.t, err)
}

func browserCrowded(b *browserTab) {
	b.press("nav a", "Topics")
	b.see("footer", "1–50 of 1,000")
	b.inspect("1000-topics")
	b.press("button", "Next")
	b.see("#topics tbody tr:first-child", "service-50")
	b.press("th button", "Partitions")
	b.see("#topics tbody tr:first-child", "service-999")
	b.enter(".filter", "ice-99")
	b.want("document.querySelectorAll('#topics tbody tr').length", "11")
	b.do(chromedp.Reload())
	b.see("#topics tbody tr:first-child", "service-999")
	b.want("document.querySelectorAll('#topics tbody tr').length", "11")
}
