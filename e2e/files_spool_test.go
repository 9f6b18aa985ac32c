package e2e

import (
	"os"
	"slices"
	"strings"
	"testing"
)

func TestSpooledFilesArePutAwayOnlyAfterDelivery(t *testing.T) {
	t.Parallel()
	for then, left := range map[string][]string{"delete": nil, "rename": {"a.1.done", "a.done", "b.done"}} {
		t.Run(then, func(t *testing.T) {
			t.Parallel()
			kafka, f := pipeline(t)
			f.write("agent.yaml", strings.Replace(fileToKafka, "app.log", "'spool/*', spool: {then: "+then+", settle: 0s}", 1))
			must(t, os.Mkdir(f.path("spool"), 0o750))
			drop := func(name, text string) {
				f.write("unfinished", text)
				must(t, os.Rename(f.path("unfinished"), f.path("spool/"+name)))
			}
			spooled := func() (names []string) {
				entries, err := os.ReadDir(f.path("spool"))
				must(t, err)
				for _, entry := range entries {
					names = append(names, entry.Name())
				}
				return names
			}

			drop("a", numbered(1, 100))
			drop("b", strings.TrimSuffix(numbered(101, 200), "\n"))
			kafka.goAway()
			agent := f.agent().start()
			agent.awaitMetrics(map[string]int{`millrace_events_in_total{component="app",kind="source"}`: 200})
			agent.awaitLog(kafka.brokers)
			agent.kill()
			wantLines(t, spooled(), "a", "b")

			kafka.comeBack()
			agent = f.agent().start()
			agent.await("a to be put away", func() bool { return !fileExists(f.path("spool/a")) })
			drop("a", numbered(201, 300))
			agent.await("all to be put away", func() bool { return slices.Equal(spooled(), left) })
			agent.terminate()
			f.agent("--once").run(0)
			wantEachOnce(t, kafka.lines("logs"), 1, 300)
		})
	}
}
