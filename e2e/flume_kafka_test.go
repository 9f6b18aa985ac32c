package e2e

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

// flumeKafkaConf has each Kafka component on one line: its kind and name, then its keys.
func flumeKafkaConf() string {
	conf := `a1.sources = plain unwrapping
a1.channels = m1 m2 m3 m4 m5 both writes reads
a1.sinks = wrapped placed steered rewrapped through read nothing
`
	for _, name := range strings.Fields("m1 m2 m3 m4 m5") {
		conf += "a1.channels." + name + ".type = memory\n"
	}
	conf += "a1.sinks.nothing.type = null\na1.sinks.nothing.channel = m5\n"
	classes := map[string]string{"sources": "source.kafka.KafkaSource", "channels": "channel.kafka.KafkaChannel", "sinks": "sink.kafka.KafkaSink"}
	for _, line := range []string{
		"sources.plain; batchSize=50; channels=m1 m2 m3 m5 both writes; kafka.topics=@in; groupId=@g1; kafka.consumer.auto.offset.reset=earliest; topicHeader=from; header.app=App; header.q=P; header.to=To",
		"sources.unwrapping; batchSize=50; channels=m4; kafka.topics.regex=@wrap+ed; kafka.consumer.group.id=@g2; kafka.consumer.auto.offset.reset=earliest; useFlumeEventFormat=true; setTopicHeader=false; header.app=Other",
		"channels.both; kafka.topic=@both; kafka.consumer.group.id=@g3; defaultPartitionId=1",
		"channels.writes; kafka.topic=@writes; parseAsFlumeEvent=false; partitionIdHeader=partition",
		"channels.reads; topic=@in; groupId=@g4; parseAsFlumeEvent=false",
		"sinks.wrapped; channel=m1; kafka.topic=@wrapped; useFlumeEventFormat=true; partitionIdHeader=partition; header.offset=Other",
		"sinks.placed; channel=m2; kafka.topic=@placed; defaultPartitionId=2; partitionIdHeader=q; timestampHeader=timestamp; header.app=a.b; header.from=from; kafka.producer.compression.type=gzip",
		"sinks.steered; channel=m3; kafka.topic=@y%Y%{none}; topicHeader=to",
		"sinks.rewrapped; channel=m4; kafka.topic=@rewrapped; useFlumeEventFormat=true",
		"sinks.through; channel=both; kafka.topic=@through; useFlumeEventFormat=true",
		"sinks.read; channel=reads; topic=@read; useFlumeEventFormat=true",
	} {
		keys := strings.Split(strings.ReplaceAll(line, "@", "${env:T}"), "; ")
		kind, _, _ := strings.Cut(keys[0], ".")
		for _, key := range append(keys[1:], "type=org.apache.flume."+classes[kind], "kafka.bootstrap.servers=${env:BROKERS}") {
			conf += "a1." + keys[0] + "." + key + "\n"
		}
	}
	return conf
}

// flumeKafkaTime is recent, as the broker deletes old records.
var flumeKafkaTime = time.Now().Truncate(time.Hour).Add(-time.Minute)

func flumeKafkaFeed(s *flumeSide, from, to int) {
	var records []*kgo.Record
	for n := from; n < to; n++ {
		r := &kgo.Record{Topic: s.prefix + "in", Partition: int32(n % 3), Value: fmt.Append(nil, "línea ", n), Timestamp: flumeKafkaTime.Add(time.Duration(n) * time.Millisecond)}
		r.Headers = []kgo.RecordHeader{{Key: "host", Value: []byte("not mapped")}}
		if n%2 == 0 {
			r.Key = []byte(strings.Repeat("k", n%7))
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: "App", Value: []byte("shop")}, kgo.RecordHeader{Key: "To", Value: []byte(s.prefix + "steered")})
		}
		if n%5 == 0 {
			r.Headers = append(r.Headers, kgo.RecordHeader{Key: "P", Value: []byte("0")})
		}
		records = append(records, r)
	}
	client := s.kafka.connect(kgo.RecordPartitioner(kgo.ManualPartitioner()))
	defer client.Close()
	must(s.t, client.ProduceSync(s.t.Context(), records...).FirstErr())
}

func TestFlumeKafkaRecordsAreTheSameAndMillraceGoesOnFromFlumesOffsets(t *testing.T) {
	t.Parallel()
	const n = 30
	records := map[string]int{"steered": n / 2, flumeKafkaTime.Format("y2006"): n / 2}
	for _, topic := range strings.Fields("in wrapped placed rewrapped both through writes read") {
		records[topic] = n
	}
	flume, _ := sameAsFlume(t, flumeCase{
		conf: flumeKafkaConf(), records: records, placed: []string{"wrapped", "placed", "both", "writes"},
		before: func(s *flumeSide) { flumeKafkaFeed(s, 0, n) },
		tidy: func(r *kgo.Record) {
			if r.Topic == "placed" {
				r.Value = fmt.Append(r.Value, " at ", r.Timestamp.UnixMilli())
			}
		},
	})

	peer := kafkatest.Connect(t, flume.kafka.brokers)
	for group, topic := range map[string]string{"g1": "in", "g2": "wrapped", "g3": "both", "g4": "in"} {
		flume.daemon.await("the offsets of "+group, func() bool {
			var sum int64
			for partition := range int32(3) {
				sum += max(peer.Committed(flume.prefix+group, flume.prefix+topic, partition), 0)
			}
			return sum == n
		})
	}
	flume.stopFlume()
	flumeKafkaFeed(flume, n, 2*n)
	flume.startMillrace()
	for _, topic := range []string{"placed", "rewrapped", "through", "read"} {
		flume.daemon.await("the rest in "+topic, func() bool { return flume.kafka.count(flume.prefix+topic) >= 2*n })
	}
	flume.daemon.terminate()
	for _, topic := range []string{"placed", "rewrapped", "through", "read"} {
		var numbers, want []string
		flume.kafka.eachRecord(flume.prefix+topic, func(r *kgo.Record) {
			_, number, _ := strings.Cut(string(r.Value), "línea ")
			numbers = append(numbers, number)
		})
		for i := range 2 * n {
			want = append(want, fmt.Sprint(i))
		}
		slices.Sort(want)
		if slices.Sort(numbers); !slices.Equal(numbers, want) {
			t.Errorf("%s has the lines %v", topic, numbers)
		}
	}
}
