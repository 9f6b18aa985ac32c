package e2e

import (
	"encoding/json"
	"os"
	"strings"
	"syscall"
	"testing"

	"github.com/millrace-io/millrace/internal/wake"
)

const flumeFiles = `a1.sources = tail spool run follow
a1.channels = c
a1.sinks = k
a1.channels.c.type = memory
a1.channels.c.capacity = 10000
a1.channels.c.transactionCapacity = 1000
a1.sinks.k.type = org.apache.flume.sink.kafka.KafkaSink
a1.sinks.k.channel = c
a1.sinks.k.kafka.bootstrap.servers = ${env:BROKERS}
a1.sinks.k.kafka.topic = ${env:T}out
a1.sinks.k.useFlumeEventFormat = true
a1.sources.tail.type = TAILDIR
a1.sources.tail.channels = c
a1.sources.tail.filegroups = app other wide
a1.sources.tail.filegroups.app = ${env:DIR}/app.log
a1.sources.tail.filegroups.other = ${env:DIR}/[xy]+\\.txt
a1.sources.tail.filegroups.wide = ${env:DIR}/.*\\.txt
a1.sources.tail.headers.app.key = shop
a1.sources.tail.fileHeader = true
a1.sources.tail.fileHeaderKey = path
a1.sources.tail.byteOffsetHeader = true
a1.sources.spool.type = spooldir
a1.sources.spool.channels = c
a1.sources.spool.spoolDir = ${env:DIR}/spool
a1.sources.spool.recursiveDirectorySearch = true
a1.sources.spool.ignorePattern = .*\\.tmp
a1.sources.spool.basenameHeader = true
a1.sources.spool.millrace.spool.settle = 100ms
a1.sources.run.type = exec
a1.sources.run.channels = c
a1.sources.run.command = cat  ${env:DIR}/printed
a1.sources.follow.type = exec
a1.sources.follow.channels = c
a1.sources.follow.command = tail -n +1 -F ${env:DIR}/followed
a1.sources.follow.batchTimeout = 100
`

func TestFileSourcesAreTheSameAsFlumes(t *testing.T) {
	t.Parallel()
	flume, millrace := sameAsFlume(t, flumeCase{conf: flumeFiles, records: map[string]int{"out": 14}, before: func(s *flumeSide) {
		must(t, os.MkdirAll(s.path("spool/deep/.hidden"), 0o700))
		for name, text := range map[string]string{
			"app.log": "one\r\n\ntwo \xff\n", "xy.txt": "in two groups\n", "z.txt": "in one\n",
			"spool/drop": "a\n\n" + strings.Repeat("x", 3000), "spool/deep/drop": "b\n",
			"spool/old.COMPLETED": "never\n", "spool/new.tmp": "never\n", "spool/deep/.hidden/drop": "never\n",
			"printed": "p\r\n\nq", "followed": "f\n",
		} {
			s.write(name, text)
		}
	}})
	for _, s := range []*flumeSide{flume, millrace} {
		s.daemon.await("a finished file's new name", func() bool {
			_, err := os.Stat(s.path("spool/deep/drop.COMPLETED"))
			return err == nil
		})
	}
	flume.stopFlume() // so that it ends its tail
}

// A Kafka channel holds nothing in memory, so Flume itself loses nothing at its stop.
const flumeStraightToKafka = `a1.sources = r
a1.channels = c
a1.sources.r.type = TAILDIR
a1.sources.r.channels = c
a1.sources.r.filegroups = g
a1.sources.r.filegroups.g = ${env:DIR}/app.log
a1.sources.r.positionFile = ${env:DIR}/positions.json
a1.channels.c.type = org.apache.flume.channel.kafka.KafkaChannel
a1.channels.c.kafka.bootstrap.servers = ${env:BROKERS}
a1.channels.c.kafka.topic = ${env:T}logs
a1.channels.c.defaultPartitionId = 0
a1.channels.c.parseAsFlumeEvent = false
`

func TestMillraceTakesOverWhereFlumeStoppedInTheMiddleOfAFile(t *testing.T) {
	t.Parallel()
	s, total := newFlumeSide(t, flumeStraightToKafka, "logs"), 0
	topic := s.prefix + "logs"
	log := func() {
		s.append("app.log", numbered(total+1, total+20))
		total += 20
	}
	log()
	s.startFlume()
	s.daemon.await("Flume's first lines", func() bool { log(); return s.kafka.count(topic) >= 100 })
	must(t, s.daemon.cmd.Process.Signal(syscall.SIGTERM))
	eventually(t, "Flume's end", func() bool { ended := wake.IsClosed(s.daemon.ended); log(); return ended })
	var saved []struct{ Pos int }
	must(t, json.Unmarshal([]byte(s.read("positions.json")), &saved))
	stoppedAt, byFlume := strings.Count(s.read("app.log")[:saved[0].Pos], "\n"), s.kafka.count(topic)
	if stoppedAt == 0 {
		t.Fatal("Flume has saved no position")
	}

	must(t, os.Rename(s.path("app.log"), s.path("app.log.1")))
	s.write("app.log", numbered(total+1, total+100))
	for range 2 {
		s.command("millrace", "agent", "-c", "flume.conf", "--once").run(0)
	}
	// Flume may have been stopped between a batch and its position.
	lines := s.kafka.lines(topic)
	wantExactly(t, lines[:stoppedAt], 1, stoppedAt)
	wantExactly(t, lines[byFlume:], stoppedAt+1, total+100)
}
