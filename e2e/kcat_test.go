package e2e

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// kcat runs kcat on a cluster, and returns the lines that it prints.
func (c *cluster) kcat(input string, args ...string) []string {
	c.t.Helper()
	ctx, cancel := context.WithTimeout(c.t.Context(), patience)
	defer cancel()
	cmd := exec.CommandContext(ctx, kafkatest.Program(c.t, "kcat"), append([]string{"-q", "-b", c.brokers}, args...)...)
	var stderr strings.Builder
	cmd.Stdin, cmd.Stderr = strings.NewReader(input), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		c.t.Fatalf("%s: %v\n%s", cmd, err, &stderr)
	}
	return wholeLines(string(stdout))
}

var codecs = []string{"none", "snappy", "gzip", "lz4", "zstd"}

func TestKcatReadsWhatTheAgentWrote(t *testing.T) {
	t.Parallel()
	kafka := realKafka(t)
	host, err := os.Hostname()
	must(t, err)
	topic := kafka.createTopic(unique("logs"), 3)
	f := kafka.folder()
	var want []string
	for i, codec := range codecs {
		f.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
sources:
  app: {type: file, paths: app.log, fields: {app: shop}}
sinks:
  out: {type: kafka, topic: %s, compression: %s, key: 'k-%%{app}', headers: [host, file]}
`, topic, codec))
		text := numbered(i*100+1, i*100+100)
		f.append("app.log", text)
		f.agent("--once").run(0)
		for _, line := range wholeLines(text) {
			want = append(want, fmt.Sprintf("k-shop|host=%s,file=%s|%s", host, f.path("app.log"), line))
		}
	}
	wantLines(t, kafka.kcat("", "-C", "-e", "-t", topic, "-X", "check.crcs=true", "-f", `%k|%h|%s\n`), want...)
}

func TestTheSpoutReadsWhatKcatWrote(t *testing.T) {
	t.Parallel()
	kafka := realKafka(t)
	topic := kafka.createTopic(unique("logs"), 3)
	var want []string
	for i, codec := range codecs {
		var input strings.Builder
		for offset := i * 100; offset < (i+1)*100; offset++ {
			fmt.Fprintf(&input, "k%d:line %[1]d\n", offset)
			want = append(want, fmt.Sprintf("%s 2 %d %s k%[2]d line %[2]d", topic, offset, codec))
		}
		kafka.kcat(input.String(), "-P", "-t", topic, "-p", "2", "-K", ":", "-z", codec, "-H", "codec="+codec)
	}
	f := kafka.folder()
	f.write("topology.yaml", fmt.Sprintf(`
name: %s
kafka: {brokers: '${BROKERS}'}
spouts:
  logs: {topics: %s}
bolts:
  spell:
    type: set
    from: logs
    fields:
      body: join([kafka.topic, string(kafka.partition), string(kafka.offset), codec, key, body], " ")
sinks:
  out: {type: stdout}
`, unique("kcat"), topic))
	wantLines(t, f.topology("--once").run(0).stdout.lines(), want...)
}

func TestTheBrokerCommandServesKcatAndKeepsItsTopics(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	for run, signal := range []syscall.Signal{syscall.SIGINT, syscall.SIGTERM} {
		broker := f.command("millrace", "broker", "--listen", ":0", "--data-dir", "topics").start()
		address := broker.logged("address")
		wantText(t, address, "127.0.0.1:")
		kafka := &cluster{t: t, brokers: address}
		kafka.kcat(numbered(run*100+1, run*100+100), "-P", "-t", "logs", "-p", "0")
		wantExactly(t, kafka.kcat("", "-C", "-e", "-t", "logs"), 1, run*100+100)
		wantText(t, f.command("millrace", "broker", "--listen", address).run(1).stderr.String(), "address already in use")
		broker.stop(signal, 0)
	}
}
