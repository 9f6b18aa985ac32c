package e2e

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

const flumeTimestamp = `\d{13}`

// One real Flume is both the upstream agent, with an avro sink for each way to connect, and the peer's avro source.
func TestFlumesAvroSinksAndLog4jAppenderDeliver(t *testing.T) {
	t.Parallel()
	ways := map[string]string{"plain": "", "deflate": "compression-type = deflate", "tls": "ssl = true", "both": "ssl = true,compression-type = deflate"}
	receiver := func(names ...string) string {
		conf := fmt.Sprintf("a1.sources = %s\na1.channels = c\na1.sinks = k\n", strings.Join(names, " "))
		for _, name := range names {
			conf += fmt.Sprintf("a1.sources.%[1]s.type = avro\na1.sources.%[1]s.bind = 127.0.0.1\na1.sources.%[1]s.port = ${env:PORT_%[1]s}\na1.sources.%[1]s.channels = c\n", name)
			if strings.Contains(ways[name], "ssl") {
				conf += fmt.Sprintf("a1.sources.%[1]s.ssl = true\na1.sources.%[1]s.millrace.tls.cert_file = broker.pem\n", name)
			}
		}
		return conf + `a1.sources.plain.ipFilter = true
a1.sources.plain.ipFilterRules = allow:ip:127.*,deny:ip:*
a1.channels.c.type = memory
a1.sinks.k.type = org.apache.flume.sink.kafka.KafkaSink
a1.sinks.k.channel = c
a1.sinks.k.kafka.bootstrap.servers = ${env:BROKERS}
a1.sinks.k.kafka.topic = ${env:T}%{way}logs
a1.sinks.k.useFlumeEventFormat = true
`
	}
	topics := []string{"logs", "plainlogs", "deflatelogs", "tlslogs", "bothlogs"}
	millrace := newFlumeSide(t, receiver("plain", "deflate", "tls", "both"), topics...)
	writeCertificates(millrace.folder)
	millrace.startMillrace()
	millrace.daemon.await("its ports", func() bool { return strings.Count(millrace.daemon.stderr.String(), `"listening"`) == len(ways) })

	conf, names := receiver("plain"), ""
	for way, extra := range ways {
		names += " up" + way
		for _, line := range []string{
			"sources.@.type = exec", "sources.@.command = seq 250", "sources.@.batchTimeout = 50", "sources.@.channels = @",
			"sources.@.interceptors = i", "sources.@.interceptors.i.type = static", "sources.@.interceptors.i.key = way", "sources.@.interceptors.i.value = " + way,
			"channels.@.type = memory", "channels.@.capacity = 1000",
			"sinks.@.type = avro", "sinks.@.channel = @", "sinks.@.hostname = 127.0.0.1", "sinks.@.port = " + millrace.ports[way], "sinks.@.trust-all-certs = true",
		} {
			conf += "a1." + strings.ReplaceAll(line, "@", "up"+way) + "\n"
		}
		for setting := range strings.FieldsFuncSeq(extra, func(r rune) bool { return r == ',' }) {
			conf += "a1.sinks.up" + way + "." + setting + "\n"
		}
	}
	flume := newFlumeSide(t, conf+fmt.Sprintf("a1.sources = plain%s\na1.channels = c%[1]s\na1.sinks = k%[1]s\n", names), "logs")
	flume.startFlume()
	for way := range ways {
		topic := millrace.prefix + way + "logs"
		millrace.daemon.await("the events of "+way, func() bool { return millrace.kafka.count(topic) >= 250 })
		var want []string
		for i := range 250 {
			body := fmt.Sprint(i + 1)
			want = append(want, fmt.Sprintf("\x02\x06way%c%s\x00%c%s", 2*len(way), way, 2*len(body), body))
		}
		slices.Sort(want)
		wantLines(t, slices.Sorted(slices.Values(millrace.kafka.lines(topic))), want...)
	}

	source, err := filepath.Abs("testdata/flume/Logs.java")
	must(t, err)
	flume.daemon.await("Flume's avro source", func() bool {
		return exec.Command(kafkatest.Program(t, "nc"), "-z", "127.0.0.1", flume.ports["plain"]).Run() == nil
	})
	flume.java(source, flume.ports["plain"], millrace.ports["plain"]).run(0)
	logged := func(s *flumeSide) []string {
		s.daemon.await("the appender's events", func() bool { return s.kafka.count(s.prefix+"logs") >= 2 })
		lines := s.kafka.lines(s.prefix + "logs")
		for i, line := range lines {
			lines[i] = regexp.MustCompile(flumeTimestamp).ReplaceAllString(line, "TIME")
		}
		return slices.Sorted(slices.Values(lines))
	}
	want := logged(flume)
	wantText(t, strings.Join(want, ""), "flume.client.log4j.logger.name", "no café")
	wantLines(t, logged(millrace), want...)
	if log := millrace.daemon.terminate().stderr.String(); strings.Contains(log, "closed the connection") {
		t.Errorf("a sender was cut off:\n%s", log)
	}
}
