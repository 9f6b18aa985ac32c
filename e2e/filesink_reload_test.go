package e2e

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestFileSinksThatFollowEachOtherOnOneFileLoseAndRepeatNothing(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	const (
		head  = "sources: {app: {type: file, paths: app.log}}\n"
		sink  = "type: file, channel: c, path: out/all.log, roll_size: 100KiB"
		alone = head + "channels: {c: {}}\nsinks: {a: {" + sink + "}}"
		group = head + "channels: {c: {group: {mode: failover, timeout: 1m}}}\n"
	)
	lines := func() []string {
		var text strings.Builder
		names, _ := filepath.Glob(f.path("out/*"))
		for _, name := range names {
			data, _ := os.ReadFile(name) // it may have been rolled just now
			text.Write(data)
		}
		return wholeLines(text.String())
	}
	f.write("agent.yaml", alone)
	stop := f.keepWriting("app.log")
	agent := f.agent().start()
	for _, next := range []string{
		group + "sinks: {a: {" + sink + "}, b: {" + sink + "}}",
		group + "sinks: {a: {" + sink + "}, b: {" + sink + ", priority: 5, roll_every: 1s}}",
		alone, alone,
	} {
		before := len(lines())
		agent.await("more lines", func() bool { return len(lines()) > before+2000 })
		f.reload(agent, next)
	}
	last := stop()
	agent.terminate()
	f.agent("--once").run(0)
	wantExactly(t, lines(), 1, last)
}
