package kafka

import (
	"testing"

	"github.com/millrace-io/millrace/event"
)

func TestAnEventWithABadPartitionTopicOrTimestampFailsAlone(t *testing.T) {
	r := onRealKafka(t)
	topic := r.Topic(2)
	s := r.open(topic, "partition: 1", "partition_field: p", "topic_field: to", "timestamp_field: at")
	b := batchOf("log", []string{"0", "1", "2", "3", "4", "5", "6"})
	set(b, 1, "p", event.String("2"))
	set(b, 2, "p", event.String("one"))
	set(b, 3, "p", event.Int(-1))
	set(b, 4, "to", event.String("a b"))
	set(b, 5, "at", event.Int(-5))
	set(b, 6, "at", event.String("soon"))
	r.deliver(s, b, map[int]string{1: "no partition 2", 2: "not a partition's number", 3: "not a partition's number", 4: "cannot be a topic's name", 5: "before 1970"})
	r.holds(topic, []string{"0", "6"})
}
