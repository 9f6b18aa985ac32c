package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/sample"
)

const windowedCount = `
name: ${NAME}
kafka: {brokers: "${BROKERS}"}
commit_interval: 100ms
spouts:
  logs: {topics: "${IN}", max_events: 50}
bolts:
  parse: {type: parse, from: logs, format: combined, parallelism: 2}
  count: {type: window, from: parse, by: status, size: 1m, aggregate: {hits: count, bytes: sum(bytes)}}
sinks:
  out: {type: kafka, topic: "${OUT}"}
`

const awkCount = `{ split($4, t, ":"); key = t[2] ":" t[3] " " $9; hits[key]++; bytes[key] += $10 }
END { for (key in hits) printf "%s=%d/%.0f\n", key, hits[key], bytes[key] }`

// countsByAwk returns hits/bytes for each minute and status in the folder's logs.
func countsByAwk(f *folder, logs ...string) map[string]string {
	cmd := exec.Command(kafkatest.Program(f.t, "awk"), append([]string{awkCount}, logs...)...)
	cmd.Dir = f.dir
	text, err := cmd.Output()
	must(f.t, err)
	counts := map[string]string{}
	for _, line := range wholeLines(string(text)) {
		key, value, _ := strings.Cut(line, "=")
		counts[key] = value
	}
	return counts
}

// countsOfRows adds the rows up likewise, and returns how many were late.
func countsOfRows(t *testing.T, rows []string) (counts map[string]string, late int) {
	hits, bytes, onTime := map[string]int64{}, map[string]int64{}, map[string]bool{}
	for _, text := range rows {
		var row struct {
			Start               time.Time `json:"window_start"`
			Status, Hits, Bytes int64
			Late                bool
		}
		must(t, json.Unmarshal([]byte(text), &row))
		key := fmt.Sprint(row.Start.Format("15:04 "), row.Status)
		if row.Late {
			late++
		} else if onTime[key] {
			t.Errorf("a second row that is not late: %s", text)
		}
		hits[key], bytes[key], onTime[key] = hits[key]+row.Hits, bytes[key]+row.Bytes, onTime[key] || !row.Late
	}
	counts = map[string]string{}
	for key := range hits {
		counts[key] = fmt.Sprintf("%d/%d", hits[key], bytes[key])
	}
	return counts, late
}

// keepLogging writes an access log to each partition, about a window of each in a second. stop returns the
// files that hold the same.
func keepLogging(f *folder, kafka *cluster, topic string, partitions int) (stop func() (files []string)) {
	writer := kafka.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	logs, texts := make([]*sample.AccessLog, partitions), make([][]byte, partitions)
	for p := range logs {
		logs[p] = sample.NewAccessLog(uint64(p), time.Date(2026, 3, 4, 0, 0, 0, 0, time.UTC), 500*time.Millisecond)
	}
	logging, enough := context.WithCancel(f.t.Context())
	var done sync.WaitGroup
	var err error
	done.Go(func() {
		defer writer.Close()
		for ticks := time.Tick(250 * time.Millisecond); err == nil && logging.Err() == nil; <-ticks {
			var records []*kgo.Record
			for i := range 30 * partitions {
				p := i % partitions
				line := logs[p].Append(nil)
				texts[p], records = append(texts[p], line...), append(records, &kgo.Record{Topic: topic, Partition: int32(p), Value: line[:len(line)-1]})
			}
			err = writer.ProduceSync(f.t.Context(), records...).FirstErr()
		}
	})
	return func() (files []string) {
		enough()
		done.Wait()
		must(f.t, err)
		for p, text := range texts {
			files = append(files, fmt.Sprintf("access-%d.log", p))
			f.write(files[p], string(text))
		}
		return files
	}
}

// countThroughChaos is a part of TestChaos, whose brokers are killed meanwhile.
func countThroughChaos(t *testing.T, kafka *cluster, in string, outs [2]string) {
	f := kafka.folder()
	f.setenv("BROKERS", kafka.brokers)
	if *longChaos {
		network := newRelay(t, kafka)
		network.treat(func(key kmsg.Key) fate { return cutAtRandom(key, 150) })
		f.setenv("BROKERS", network.brokers)
		defer func() { t.Logf("%d cuts", network.cuts.Load()) }()
	}
	f.write("topology.yaml", windowedCount)
	f.setenv("IN", in)
	stopLogging := keepLogging(f, kafka, in, 6)
	use := func(out string) {
		f.setenv("NAME", out+"-by")
		f.setenv("OUT", out)
	}
	var want map[string]string
	check := func(out string) (late int) {
		f.topology("--once").start().waitAtMost(5*patience, 0)
		got, late := countsOfRows(t, kafka.lines(out))
		if !maps.Equal(got, want) {
			maps.DeleteFunc(got, func(key, value string) bool { return want[key] == value })
			t.Errorf("of %d counts, these differ from awk's: %v", len(want), got)
		}
		return late
	}

	use(outs[0])
	join := func() *process {
		p := f.topology().start()
		p.await("partitions of the input", func() bool { return strings.Contains(p.stderr.String(), in+"[") })
		return p
	}
	killed, paused, removed := join(), join(), join()
	rounds := 1
	if *longChaos {
		rounds = 4
	}
	for range rounds {
		rows := len(kafka.lines(outs[0]))
		eventually(t, "more rows", func() bool { return len(kafka.lines(outs[0])) > rows })
		killed.kill()
		must(t, paused.cmd.Process.Signal(syscall.SIGSTOP))
		killed = join()
		eventually(t, "the sessions of those two to time out", func() bool {
			described, err := (&kmsg.DescribeGroupsRequest{Groups: []string{outs[0] + "-by"}}).RequestWith(t.Context(), kafka.client)
			return err == nil && described.Groups[0].State == "Stable" && len(described.Groups[0].Members) == 2
		})
		drops := strings.Count(paused.stderr.String(), "dropped this member")
		must(t, paused.cmd.Process.Signal(syscall.SIGCONT))
		paused.await("the paused runner to notice", func() bool { return strings.Count(paused.stderr.String(), "dropped this member") > drops })
		added := join()
		removed.terminate()
		removed = added
	}
	killed.kill()
	paused.terminate()
	removed.terminate()
	want = countsByAwk(f, stopLogging()...)
	t.Logf("three runners: %d late rows", check(outs[0]))

	use(outs[1])
	if late := check(outs[1]); late > 0 {
		t.Errorf("one runner has made %d late rows of logs that are in order", late)
	}
}
