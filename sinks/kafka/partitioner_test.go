package kafka

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/millrace-io/millrace/event"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

func TestMurmur2GivesJavasValues(t *testing.T) {
	for key, want := range map[string]int32{
		"21": -973932308, "foobar": -790332482, "abc": 479470107,
		"a-little-bit-long-string": -985981536, "a-little-bit-longer-string": -1486304829,
		"lkjh234lh9fiuh90y23oiuhsafujhadof229phr9h19h89h8": -58897971,
	} {
		if got := int32(murmur2([]byte(key))); got != want {
			t.Errorf("%q: got %d, want %d", key, got, want)
		}
	}
}

func TestAKeyGoesWhereAnotherClientPutsIt(t *testing.T) {
	r := onRealKafka(t)
	topic, lines := r.Topic(7), kt.Lines(0, 200)
	b, theirs := batchOf("app", lines), kt.Records(topic, 0, lines)
	for i := range lines {
		theirs[i].Key = fmt.Append(nil, i, strings.Repeat("é", i%5))
		b.At(i).SetKey(theirs[i].Key)
	}
	r.deliver(r.open(topic, "partitioning: spread"), b, nil)
	ours := map[string]int32{}
	for _, record := range r.Read(topic) {
		ours[string(record.Key)] = record.Partition
	}
	r.Produce(r.Peer(kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil))), theirs...)
	for _, record := range theirs {
		if got, found := ours[string(record.Key)]; !found || got != record.Partition {
			t.Errorf("key %q: in partition %d (%v), want %d", record.Key, got, found, record.Partition)
		}
	}
}

func TestOrderedKeepsALogInOnePartitionThroughAReopenAndAddedPartitions(t *testing.T) {
	r := onRealKafka(t)
	const logs = 6
	topic := r.Topic(3)
	ship := func(from, to int) {
		s, b := r.open(topic), new(event.Batch)
		for log := range logs {
			b.AppendFrom(batchOf(fmt.Sprint("app-", log), kt.Lines(log*100+from, log*100+to)), 0, to-from)
		}
		r.deliver(s, b, nil)
		kt.Check(t, s.Close(t.Context()))
	}
	ship(0, 30)
	ship(30, 60)
	r.Grow(topic, 5)
	ship(60, 100)

	records := r.Read(topic)
	for log := range logs {
		want := kt.Lines(log*100, log*100+100)
		own := slices.DeleteFunc(slices.Clone(records), func(r *kgo.Record) bool { return !slices.Contains(want, string(r.Value)) })
		kt.SameLines(t, kt.Values(own), want)
		if used := partitionsOf(own); len(used) != 1 {
			t.Errorf("log %d is in the partitions %v", log, used)
		}
	}
	if used := partitionsOf(records); len(used) != 3 {
		t.Errorf("the logs share the partitions %v", used)
	}
}

func TestSpreadUsesEveryPartitionOfEveryTopic(t *testing.T) {
	r := onRealKafka(t)
	topics, lines := []string{r.Topic(4), r.Topic(4)}, kt.Lines(0, 800)
	s := r.open("%{topic}", "partitioning: spread")
	want := map[string][]string{}
	for part := range slices.Chunk(lines, 80) {
		b := batchOf("app", part)
		for i, line := range part {
			set(b, i, "topic", event.String(topics[i%2]))
			want[topics[i%2]] = append(want[topics[i%2]], line)
		}
		r.deliver(s, b, nil)
	}
	for _, topic := range topics {
		records := r.Read(topic)
		kt.SameLines(t, slices.Sorted(slices.Values(kt.Values(records))), want[topic])
		if used := partitionsOf(records); len(used) != 4 {
			t.Errorf("only the partitions %v are used", used)
		}
	}
}

func TestPinsThatCannotBeReadAreExplained(t *testing.T) {
	for text, remedy := range map[string]string{
		`{"version":1,"top`: "delete it", `{"version":2,"topics":{}}`: "newer Millrace", `{"version":2,"topics":[]}`: "newer Millrace",
	} {
		dir := t.TempDir()
		kt.Check(t, os.WriteFile(filepath.Join(dir, "partitions.json"), []byte(text), 0o600))
		if _, err := loadPins(dir); err == nil || !strings.Contains(err.Error(), remedy) {
			t.Errorf("%s: got %v", text, err)
		}
	}
}

// partitionsOf takes records that are sorted by partition.
func partitionsOf(records []*kgo.Record) []int32 {
	var used []int32
	for _, r := range records {
		used = append(used, r.Partition)
	}
	return slices.Compact(used)
}
