package e2e

import (
	"cmp"
	"fmt"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

var flumeClassPath = sync.OnceValues(func() ([]byte, error) {
	artifacts := []string{"flume-all", "org.apache.flume:flume-ng-node:1.11.0", "org.slf4j:slf4j-simple:1.7.36"}
	for _, a := range []string{
		"sources:flume-taildir-source", "sources:flume-kafka-source", "sinks:flume-ng-kafka-sink", "channels:flume-kafka-channel", "clients:flume-ng-log4jappender",
	} {
		artifacts = append(artifacts, "org.apache.flume.flume-ng-"+a+":1.11.0")
	}
	return exec.Command("../scripts/jars", artifacts...).Output()
})

// java prepares a JVM that has Apache Flume 1.11 and the folder on its class path.
func (f *folder) java(args ...string) *process {
	f.t.Helper()
	java := kafkatest.Program(f.t, "java")
	kafkatest.Program(f.t, "mvn")
	classPath, err := flumeClassPath()
	must(f.t, err)
	p := f.command("millrace")
	p.cmd.Path, p.cmd.Args = java, append([]string{
		"java", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Xmx256m", "-Dfile.encoding=UTF-8", "-Djava.net.preferIPv4Stack=true",
		"-Duser.home=" + f.dir, "-cp", strings.TrimSpace(string(classPath)) + ":.",
	}, args...)
	return p
}

// A flumeSide is where either Flume or Millrace runs flume.conf, whose agent is a1. That can use ${env:BROKERS}, ${env:DIR},
// ${env:T} as the start of its topics and groups, and ${env:PORT_NAME} for a free port of any name.
type flumeSide struct {
	*folder
	kafka  *cluster
	prefix string
	ports  map[string]string
	daemon *process
}

// newFlumeSide creates the topics, with three partitions.
func newFlumeSide(t *testing.T, conf string, topics ...string) *flumeSide {
	kafka := realKafka(t)
	s := &flumeSide{folder: kafka.folder(), kafka: kafka, prefix: unique("flume") + "-", ports: map[string]string{}}
	s.write("flume.conf", conf)
	s.setenv("DIR", s.dir)
	s.setenv("HOME", s.dir)
	s.setenv("T", s.prefix)
	for _, match := range regexp.MustCompile(`env:(PORT_(\w+))`).FindAllStringSubmatch(conf, -1) {
		if s.ports[match[2]] == "" {
			s.ports[match[2]] = fmt.Sprint(unusedPorts(1))
			s.setenv(match[1], s.ports[match[2]])
		}
	}
	for _, topic := range topics {
		kafka.createTopic(s.prefix+topic, 3)
	}
	return s
}

func (s *flumeSide) startFlume() {
	s.daemon = s.java("org.apache.flume.node.Application", "--no-reload-conf", "-n", "a1", "-f", "flume.conf").start()
}

// stopFlume gives Flume all the time it needs: the deadline of a stop is Millrace's promise.
func (s *flumeSide) stopFlume() {
	must(s.t, s.daemon.cmd.Process.Signal(syscall.SIGTERM))
	s.daemon.wait(143)
}

func (s *flumeSide) startMillrace() {
	s.daemon = s.command("millrace", "agent", "-c", "flume.conf").start()
}

// address returns that of a port in the configuration.
func (s *flumeSide) address(port string) string { return "127.0.0.1:" + s.ports[port] }

// A flumeCase is one configuration and one input, for both.
type flumeCase struct {
	conf string
	// records is how many each topic gets, by the name after ${env:T}.
	records map[string]int
	// before and feed, unless nil, are called before and after the start.
	before, feed func(*flumeSide)
	// tidy, unless nil, takes out what differs between any two runs, such as the time. It gets the topic without ${env:T}.
	tidy func(*kgo.Record)
	// placed names the topics in which records with no key must have the same partition too.
	placed []string
}

// sameAsFlume runs a case through real Flume and through Millrace, and compares the records in Kafka: topic, partition, key, headers and bytes.
func sameAsFlume(t *testing.T, c flumeCase) (flume, millrace *flumeSide) {
	t.Helper()
	var topics []string
	for topic := range c.records {
		topics = append(topics, topic)
	}
	flume, millrace = newFlumeSide(t, c.conf, topics...), newFlumeSide(t, c.conf, topics...)
	for side, start := range map[*flumeSide]func(){flume: flume.startFlume, millrace: millrace.startMillrace} {
		if c.before != nil {
			c.before(side)
		}
		start()
	}
	want, got := flume.outcome(c), millrace.outcome(c)
	if !slices.Equal(got, want) {
		only := func(these, others []string) string {
			these = slices.DeleteFunc(slices.Clone(these), func(r string) bool { return slices.Contains(others, r) })
			return strings.Join(these[:min(len(these), 30)], "\n")
		}
		t.Errorf("Flume has %d records, and Millrace %d.\nOnly Flume has:\n%s\nOnly Millrace has:\n%s", len(want), len(got), only(want, got), only(got, want))
	}
	return flume, millrace
}

func (s *flumeSide) outcome(c flumeCase) (records []string) {
	if c.feed != nil {
		c.feed(s)
	}
	for topic, n := range c.records {
		s.daemon.await(fmt.Sprint(n, " records in ", topic), func() bool { return s.kafka.count(s.prefix+topic) >= n })
	}
	// Both sides' names are of one length, and so are these, which keeps a length in a record right.
	same := strings.NewReplacer(s.dir, strings.Repeat("d", len(s.dir)), s.prefix, strings.Repeat("t", len(s.prefix))).Replace
	for topic := range c.records {
		s.kafka.eachRecord(s.prefix+topic, func(r *kgo.Record) {
			r = new(*r) // the reader still needs its own
			if r.Topic = topic; c.tidy != nil {
				c.tidy(r)
			}
			key := fmt.Sprintf("%q", r.Key)
			if r.Key == nil {
				key = "null"
			}
			if r.Key == nil && !slices.Contains(c.placed, topic) {
				r.Partition = -1 // Flume's client picks one at random
			}
			slices.SortStableFunc(r.Headers, func(a, b kgo.RecordHeader) int { return cmp.Compare(a.Key, b.Key) })
			records = append(records, same(fmt.Sprintf("%s/%d key=%s headers=%q %q", topic, r.Partition, key, r.Headers, r.Value)))
		})
	}
	slices.Sort(records)
	return records
}
