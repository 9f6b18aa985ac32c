package producer

import (
	"fmt"
	"slices"
	"testing"

	"github.com/IBM/sarama"
	"github.com/twmb/franz-go/pkg/kmsg"
)

func TestARequestListsEachTopicOnceWithItsBatches(t *testing.T) {
	a, b := &topic{name: "a"}, &topic{name: "bb"}
	var batches []*batch
	for id, in := range []*topic{b, a, b} {
		batches = append(batches, &batch{
			header: header{codec: sarama.CompressionZSTD, transactional: true, firstMilli: 5, lastMilli: 6, producer: 7, epoch: 8, sequence: 9},
			part:   &partition{topic: in, id: int32(id)}, count: 3, packed: []byte{byte(id)},
		})
	}
	request := kmsg.ProduceRequest{Version: produceVersion}
	empty := request.AppendTo(nil)
	if err := request.ReadFrom(appendTopics(empty[:len(empty)-4], batches)); err != nil {
		t.Fatal(err)
	}
	var got []string
	for _, topic := range request.Topics {
		for _, p := range topic.Partitions {
			var b kmsg.RecordBatch
			if err := b.ReadFrom(p.Records); err != nil {
				t.Fatal(err)
			}
			got = append(got, fmt.Sprint(topic.Topic, " ", p.Partition, b.Records[0], b.Attributes, b.NumRecords, b.LastOffsetDelta,
				b.FirstTimestamp, b.MaxTimestamp, b.ProducerID, b.ProducerEpoch, b.FirstSequence))
		}
	}
	want := []string{"a 1 1 20 3 2 5 6 7 8 9", "bb 0 0 20 3 2 5 6 7 8 9", "bb 2 2 20 3 2 5 6 7 8 9"}
	if slices.Sort(got); len(request.Topics) != 2 || !slices.Equal(got, want) {
		t.Errorf("got %d topics with %q, want 2 with %q", len(request.Topics), got, want)
	}
}
