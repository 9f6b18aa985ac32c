package e2e

import (
	"fmt"
	"strings"
	"testing"
)

var rotations = []rotation{
	{name: "create", directives: "create"},
	{name: "compress", directives: "create; compress"},
	{name: "delaycompress", directives: "create; compress; delaycompress"},
	{name: "zstd", directives: "create; compress; compresscmd ZSTD; compressoptions -1; compressext .zst"},
	{name: "dateext", directives: "create; compress; delaycompress; dateext; dateformat -%Y%m%d-%s"},
	{name: "copytruncate paused", directives: "copytruncate", pause: true},
	{name: "copytruncate paused compress", directives: "copytruncate; compress", pause: true},
	{name: "copytruncate", directives: "copytruncate; compress; delaycompress"},
}

func TestLogrotateAndSIGKILLLoseNoLine(t *testing.T) {
	eachRotation(t, func(t *testing.T, r rotation, pattern string) {
		log, lines := shipThroughRotations(t, r, pattern, (*process).kill)
		wantHeldLinesInOrder(t, log, firstOccurrences(lines))
	})
}

func TestLogrotateAndSIGTERMSendEachLineOnce(t *testing.T) {
	eachRotation(t, func(t *testing.T, r rotation, pattern string) {
		log, lines := shipThroughRotations(t, r, pattern, func(p *process) { p.terminate() })
		wantHeldLinesInOrder(t, log, lines)
	})
}

func eachRotation(t *testing.T, test func(t *testing.T, r rotation, pattern string)) {
	t.Parallel()
	for _, r := range rotations {
		for _, pattern := range []string{"app.log", "app.log*"} {
			t.Run(r.name+"/"+pattern, func(t *testing.T) {
				t.Parallel()
				test(t, r, pattern)
			})
		}
	}
}

// shipThroughRotations has a log rotated while the agent runs, ends, is down and starts, and returns
// what reached Kafka.
func shipThroughRotations(t *testing.T, r rotation, pattern string, end func(*process)) (*rotatedLog, []string) {
	kafka := realKafka(t)
	topic := kafka.createTopic(unique("rotation"), 3)
	f := kafka.folder()
	f.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
sources:
  app: {type: file, paths: 'logs/%s'}
sinks:
  out: {type: kafka, topic: %s}
`, pattern, topic))
	log := startRotatedLog(f, r)

	var agent *process
	var agents []*process
	var before int
	start := func() {
		before = kafka.count(topic)
		agent = f.agent().start()
		agents = append(agents, agent)
	}
	awaitDelivery := func() { agent.await("a delivery", func() bool { return kafka.count(topic) > before }) }

	// The sizes lie on both sides of the 4 KiB that identify a file.
	start()
	awaitDelivery()
	log.rotate(500, nil)
	log.rotate(20, nil)
	log.awaitWrites(200)
	end(agent)

	log.rotate(300, nil)
	log.rotate(20, nil)
	log.rotate(600, start)
	awaitDelivery()
	log.rotate(300, func() { end(agent) })

	start()
	awaitDelivery()
	end(agent)

	start()
	log.rotate(200, nil)
	log.awaitWrites(100)
	log.stopWriting()
	agent.await("the last line", func() bool {
		lines := kafka.lines(topic)
		for _, line := range lines[min(before, len(lines)):] {
			if numberOf(t, line) == int(log.written.Load()) {
				return true
			}
		}
		return false
	})
	agent.terminate()

	for _, p := range agents {
		said := p.stderr.String()
		if strings.Contains(said, "no copy is to be found") || !r.lossy() && strings.Contains(said, "in neither file") {
			t.Error("the agent reports a loss that did not happen")
		}
	}
	return log, kafka.lines(topic)
}

func firstOccurrences(lines []string) (firsts []string) {
	seen := map[string]bool{}
	for _, line := range lines {
		if !seen[line] {
			seen[line], firsts = true, append(firsts, line)
		}
	}
	return firsts
}

// wantHeldLinesInOrder checks that lines has all that the log's files hold, once and in order. A line
// that copytruncate destroyed may be there or not: the agent may have read it in time.
func wantHeldLinesInOrder(t *testing.T, log *rotatedLog, lines []string) {
	t.Helper()
	held, written := log.held(), int(log.written.Load())
	if !log.lossy() && len(held) != written {
		t.Fatalf("the files hold %d of %d lines", len(held), written)
	}
	previous := 0
	for _, line := range lines {
		n := numberOf(t, line)
		if n <= previous {
			t.Fatalf("line %d (in %q) comes after %d (in %q)", n, held[n], previous, held[previous])
		}
		for skipped := previous + 1; skipped < n; skipped++ {
			if file, found := held[skipped]; found {
				t.Fatalf("line %d (in %q) follows %d, but %s has line %d", n, held[n], previous, file, skipped)
			}
		}
		previous = n
	}
	if previous != written {
		t.Fatalf("the last line is %d, want %d", previous, written)
	}
}
