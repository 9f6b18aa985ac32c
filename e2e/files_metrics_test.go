package e2e

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestADeletedFileIsFinishedAndCountsAsPinnedMeanwhile(t *testing.T) {
	t.Parallel()
	const total, pinned = 200_000, `millrace_source_pinned_bytes{component="app"}`
	kafka, f := pipeline(t)
	f.write("agent.yaml", strings.Replace(fileToKafka, "topic: logs", "topic: logs, channel: buffer", 1)+"channels:\n  buffer: {max_size: 1MiB}\n")
	text := numbered(1, total)
	f.write("app.log", text)
	kafka.goAway()
	agent := f.agent().start()
	agent.await("a backlog", func() bool { return agent.metric(`millrace_channel_used_bytes{channel="buffer"}`) > 0 })
	agent.awaitMetrics(map[string]int{pinned: 0})

	must(t, os.Remove(f.path("app.log")))
	f.write("app.log", numbered(total+1, total+10))
	agent.awaitMetrics(map[string]int{pinned: len(text)})
	agent.awaitLog("pinned_bytes")

	kafka.comeBack()
	agent.awaitMetrics(map[string]int{`millrace_events_out_total{component="out",kind="sink"}`: total + 10})
	agent.awaitMetrics(map[string]int{pinned: 0})
	wantExactly(t, kafka.lines("logs"), 1, total+10)
}

// awaitOneLoss waits until the source has counted a loss with this cause, and checks that it is one.
func (p *process) awaitOneLoss(cause string) {
	p.t.Helper()
	series := fmt.Sprintf(`millrace_losses_total{cause=%q,component="app",kind="source"}`, cause)
	p.awaitMetrics(map[string]int{series: 1})
}

func TestAFileDeletedUnreadWhileTheAgentIsDownCountsAsALoss(t *testing.T) {
	t.Parallel()
	kafka, f := pipeline(t)
	text := numbered(1, 100)
	f.write("app.log", text)
	kafka.goAway()
	agent := f.agent().start()
	agent.await("the first position", func() bool { return len(f.positions()) == 1 })
	agent.kill()

	must(t, os.Remove(f.path("app.log")))
	f.write("app.log", numbered(101, 200))
	kafka.comeBack()
	agent = f.agent().start()
	agent.awaitOneLoss("gone")
	agent.awaitLog(fmt.Sprint(len(text), " bytes unread"))
	agent.awaitMetrics(map[string]int{`millrace_events_out_total{component="out",kind="sink"}`: 100})
	wantExactly(t, kafka.lines("logs"), 101, 200)
}

func TestADamagedArchiveCountsAsALoss(t *testing.T) {
	t.Parallel()
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, err := w.Write([]byte(numbered(1, 100)))
	must(t, err)
	must(t, w.Close())
	f := newFolder(t)
	f.write("agent.yaml", fileSourceToStdout("paths: app.log.gz")+"admin: {listen: '127.0.0.1:0'}\n")
	f.write("app.log.gz", packed.String()+"this is not a second member")
	// A fresh archive may be one that is still being written.
	longAgo := time.Now().Add(-time.Hour)
	must(t, os.Chtimes(f.path("app.log.gz"), longAgo, longAgo))

	agent := f.agent().start()
	agent.awaitOneLoss("damaged")
	agent.awaitLines(100)
	wantExactly(t, agent.terminate().stdout.lines(), 1, 100)
}
