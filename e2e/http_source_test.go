package e2e

import (
	"fmt"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// httpCurl returns a function that posts a body with curl, and returns the reason and the status. That is
// 000 if there was no answer.
func httpCurl(f *folder) func(body string, args ...string) string {
	curl := kafkatest.Program(f.t, "curl")
	return func(body string, args ...string) string {
		cmd := exec.CommandContext(f.t.Context(), curl, append([]string{"-q", "-s", "--noproxy", "*", "-w", "%{http_code}", "--data-binary", "@-"}, args...)...)
		cmd.Dir, cmd.Stdin = f.dir, strings.NewReader(body)
		answer, _ := cmd.Output()
		return string(answer)
	}
}

func TestHTTPSourceTakesWhatCurlSendsToKafka(t *testing.T) {
	t.Parallel()
	kafka := realKafka(t)
	topic, f := kafka.createTopic(unique("http"), 3), kafka.folder()
	curl := httpCurl(f)
	writeCertificates(f)
	f.write("token", "hunter2\n")
	f.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
sources:
  in:
    type: http
    listen: 127.0.0.1:0
    token_file: token
    max_request_size: 64KiB
    tls: {cert_file: broker.pem, key_file: broker.pem}
sinks:
  out: {type: kafka, topic: %s, batch: {max_wait: 1m}}
`, topic))
	agent := f.agent().start()
	url := "https://" + agent.logged("listen")
	post := func(body string, args ...string) string {
		return curl(body, append(args, "--cacert", "ca.pem", "--oauth2-bearer", "hunter2", url)...)
	}
	gzip := exec.Command(kafkatest.Program(t, "gzip"))
	gzip.Stdin = strings.NewReader(numbered(3, 1000))
	packed, err := gzip.Output()
	must(t, err)
	const json = "Content-Type: application/json"

	wantLines(t, []string{
		post(numbered(1, 2)),
		post(string(packed), "-H", "Content-Encoding: gzip", "-H", "Transfer-Encoding: chunked"),
		post(`[{"headers":{"k":"v"},"body":"n=1001 msg=hello"}]`, "-H", json),
		post(`{"n":1002}`+"\n", "-H", "Content-Type: application/x-ndjson"),
	}, "200", "200", "200", "200")
	wantText(t, post(`[{"body":"lost"},{`, "-H", json), "not closed", "400")
	wantText(t, post(numbered(1, 10_000)), "max_request_size", "413")
	wantText(t, curl("lost", "--cacert", "ca.pem", "--oauth2-bearer", "hunter3", url), "token", "401")

	agent.kill()
	wantLines(t, kafka.lines(topic), wholeLines(numbered(1, 1001)+`{"n":1002}`+"\n")...)
	if strings.Contains(agent.stderr.String(), "hunter") {
		t.Error("a token is in the log")
	}
}

func TestHTTPRequestsAnsweredWith200AreInKafkaAfterAKill(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"memory", "disk"} {
		t.Run(kind, func(t *testing.T) {
			t.Parallel()
			kafka := realKafka(t)
			topic, f := kafka.createTopic(unique("http"), 3), kafka.folder()
			curl := httpCurl(f)
			f.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
sources:
  in: {type: http, listen: '127.0.0.1:0', channels: buffer}
channels:
  buffer: {type: %s}
sinks:
  out: {type: kafka, channel: buffer, topic: %s, linger: 200ms}
`, kind, topic))

			const lines = 100
			var mu sync.Mutex
			var requests int
			var answered []int
			count := func(add ...int) int {
				mu.Lock()
				defer mu.Unlock()
				answered = append(answered, add...)
				return len(answered)
			}
			next := func() int {
				mu.Lock()
				defer mu.Unlock()
				requests++
				return requests
			}
			for range 3 {
				agent, enough := f.agent().start(), count()+12
				url := "http://" + agent.logged("listen")
				var senders sync.WaitGroup
				for range 4 {
					senders.Go(func() {
						for n := next(); curl(numbered(n*lines, (n+1)*lines-1), url) == "200"; n = next() {
							count(n)
						}
					})
				}
				agent.await("enough answers", func() bool { return count() >= enough })
				agent.kill()
				senders.Wait()
			}
			f.agent("--once").run(0)

			arrived := slices.DeleteFunc(kafka.lines(topic), func(line string) bool { return !slices.Contains(answered, numberOf(t, line)/lines) })
			if distinct := len(slices.Compact(slices.Sorted(slices.Values(arrived)))); distinct != len(answered)*lines {
				t.Errorf("Kafka has %d of the %d lines that were answered with 200", distinct, len(answered)*lines)
			}
		})
	}
}

func TestHTTPSourceSays503WhenItStopsWhileKafkaIsAway(t *testing.T) {
	t.Parallel()
	kafka := embeddedKafka(t)
	f := kafka.folder()
	curl := httpCurl(f)
	f.write("agent.yaml", `
kafka: {brokers: '${BROKERS}'}
sources:
  in: {type: http, listen: '127.0.0.1:0'}
sinks:
  out: {type: kafka, topic: logs}
  show: {type: stdout}
`)
	kafka.goAway()
	agent := f.agent().start()
	url, answer := "http://"+agent.logged("listen"), make(chan string, 1)
	go func() { answer <- curl("line", url) }()
	agent.awaitLines(1)
	wantText(t, agent.terminate().stderr.String(), "answered 503")
	if got := <-answer; strings.HasSuffix(got, "200") {
		t.Errorf("the answer is %s", got)
	}
}
