package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// killTheOnlyBroker provokes lost markers (docs/guarantees.md). That takes a kill between a commit and its
// markers, hence the many agents. The mend has its limits, so this is no test for CI.
func killTheOnlyBroker(t *testing.T) {
	const agents, fewestKills, mostKills, burst = 24, 8, 40, 20
	kafka := startBrokers(t, 1)
	f, written, skipped := newFolder(t), 0, 0
	f.write("app.log", "")
	topics, running := make([]string, agents), make([]*process, agents)
	for i := range topics {
		topics[i] = kafka.createTopic(unique("markers"), 1)
		f.write(topics[i]+".yaml", fmt.Sprintf(`
data_dir: %s
kafka: {brokers: '%s'}
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: kafka, topic: %[1]s, delivery: exactly-once, commit_interval: %[3]dms}
`, topics[i], kafka.brokers, 100+11*i)) // each at its own pace, so that at any moment some commit is under way
		running[i] = f.command("millrace", "agent", "-c", topics[i]+".yaml").start()
	}
	writeFor := func(d time.Duration) {
		for end, tick := time.Now().Add(d), time.Tick(50*time.Millisecond); (<-tick).Before(end); written += burst {
			f.append("app.log", numbered(written+1, written+burst))
		}
	}
	awaitAll := func() {
		for i, topic := range topics {
			running[i].await("all lines in "+topic, func() bool { return len(kafka.lines(topic)) >= written })
		}
	}
	writeFor(time.Second)
	awaitAll()
	for kafka.kills < fewestKills || skipped == 0 {
		if kafka.kills == mostKills {
			t.Fatal("the broker has skipped no marker, so nothing is shown")
		}
		dead := make(chan struct{})
		go func() {
			defer close(dead)
			writeFor(4 * time.Second)
		}()
		time.Sleep(2 * time.Second)
		kafka.kill(1)
		<-dead
		kafka.script("start")
		writeFor(time.Second)
		awaitAll()
		skipped += kafka.skippedMarkers()
	}
	for i, topic := range topics {
		running[i].terminate()
		f.command("millrace", "agent", "-c", topic+".yaml", "--once").run(0)
		wantExactly(t, kafka.lines(topic), 1, written)
	}
	t.Logf("in %d kills the broker skipped markers %d times; each of %d agents delivered %d lines once", kafka.kills, skipped, agents, written)
}

// skippedMarkers counts them in the log of the broker's current run.
func (k *mortals) skippedMarkers() int {
	text, err := os.ReadFile(filepath.Join(k.dir, "node-1", "kafka.log"))
	must(k.t, err)
	return strings.Count(string(text), "Couldn't find leader endpoint")
}
