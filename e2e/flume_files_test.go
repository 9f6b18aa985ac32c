package e2e

import (
	"fmt"
	"os"
	"strings"
	"syscall"
	"testing"
)

const filesConf = `a1.sources = tail spool run
a1.channels = c
a1.sinks = k
a1.channels.c.type = memory
a1.channels.c.capacity = 10000
a1.channels.c.transactionCapacity = 1000
a1.sinks.k.type = org.apache.flume.sink.kafka.KafkaSink
a1.sinks.k.channel = c
a1.sinks.k.kafka.bootstrap.servers = ${env:BROKERS}
a1.sinks.k.kafka.topic = ${env:T}out
a1.sources.tail.type = TAILDIR
a1.sources.tail.channels = c
a1.sources.tail.filegroups = g
a1.sources.tail.filegroups.g = ${env:DIR}/app.log
a1.sources.tail.positionFile = ${env:DIR}/positions.json
a1.sources.tail.writePosInterval = 100
a1.sources.spool.type = spooldir
a1.sources.spool.channels = c
a1.sources.spool.spoolDir = ${env:DIR}
a1.sources.spool.includePattern = drop.*
a1.sources.spool.millrace.spool.settle = 100ms
a1.sources.run.type = exec
a1.sources.run.channels = c
a1.sources.run.command = cat  ${env:DIR}/printed
`

func TestFileSourcesAreTheSameAsFlumesAndTakeOverItsPositions(t *testing.T) {
	t.Parallel()
	const text = "one\r\n\ntwo \xff\n"
	flume, _ := sameAsFlume(t, flumeCase{conf: filesConf, records: map[string]int{"out": 10}, before: func(s *flumeSide) {
		s.write("app.log", text)
		s.write("drop", "a\n\n"+strings.Repeat("x", 3000))
		s.write("drop0.COMPLETED", "never\n")
		s.write("printed", "p\r\n\nq")
	}})
	flume.daemon.await("Flume's position", func() bool {
		saved, _ := os.ReadFile(flume.dir + "/positions.json")
		return strings.Contains(string(saved), fmt.Sprintf(`"pos":%d,`, len(text)))
	})
	flume.daemon.stop(syscall.SIGTERM, 143)
	flume.write("printed", "")
	flume.write("app.log", text+"three\n")
	must(t, os.Rename(flume.dir+"/app.log", flume.dir+"/app.log.1"))
	flume.write("app.log", "four\n")
	flume.startMillrace()
	all := strings.Join(flume.outcome(flumeCase{records: map[string]int{"out": 12}}), "\n")
	for _, line := range []string{`"one"`, `"three"`, `"four"`, `"a"`} {
		if strings.Count(all, line) != 1 {
			t.Errorf("want %s once in\n%s", line, all)
		}
	}
}
