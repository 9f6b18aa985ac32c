package e2e

import (
	"fmt"
	"testing"
	"time"
)

func TestNoLineIsLostWhenBothDaemonsAreKilled(t *testing.T) {
	t.Parallel()
	const kills, burst, trickle = 4, 245_000, 5000 // a million lines
	kafka := realKafka(t)
	logs, results := kafka.createTopic(unique("logs"), 3), kafka.createTopic(unique("results"), 3)
	f := kafka.folder()
	f.write("agent.yaml", fmt.Sprintf(`
kafka: {brokers: '${BROKERS}'}
sources:
  app: {type: file, paths: app.log}
sinks:
  out: {type: kafka, topic: %s, partitioning: spread, batch: {max_events: 500}}
`, logs))
	f.write("topology.yaml", fmt.Sprintf(`
name: %s
kafka: {brokers: '${BROKERS}'}
spouts:
  logs: {topics: %s}
bolts:
  parse: {type: parse, from: logs, format: logfmt, types: {n: int}}
  odd: {type: filter, from: parse, keep: n %% 2 == 1}
  even: {type: filter, from: parse, keep: n %% 2 == 0}
sinks:
  out: {type: kafka, from: [odd, even], topic: %s}
`, unique("crash"), logs, results))

	written := 0
	write := func(lines int) {
		f.append("app.log", numbered(written+1, written+lines))
		written += lines
	}
	daemons := []struct {
		running *process
		prepare func(...string) *process
		topic   string
	}{{f.agent().start(), f.agent, logs}, {f.topology().start(), f.topology, results}}

	for kill := range kills {
		d := &daemons[kill%2]
		before := kafka.count(d.topic)
		write(burst)
		// No pause between the looks, so that the kill comes early in the burst.
		for deadline := time.Now().Add(patience); kafka.count(d.topic) < before+burst/10; {
			if time.Now().After(deadline) {
				t.Fatalf("%s does not deliver", d.running)
			}
		}
		d.running.kill()
		t.Logf("killed %s after %d records of a burst of %d", d.running, kafka.count(d.topic)-before, burst)
		write(trickle)
		d.running = d.prepare().start()
		eventually(t, "the lines so far", func() bool {
			shipped := kafka.count(logs)
			return shipped >= written && kafka.count(results) >= shipped
		})
	}

	// Repeats count towards the offsets too, so only --once knows when everything is through.
	for _, d := range daemons {
		d.running.terminate()
		d.prepare("--once").run(0)
	}
	wantAtLeastOnce(t, kafka.lines(results), 1, 1_000_000)
}
