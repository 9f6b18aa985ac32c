package kafka

import (
	"slices"
	"sync"
	"testing"

	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/millrace-io/millrace/component"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
)

// watchBatches returns a rig, and a function that lists the record batches that its broker has got.
func watchBatches(t *testing.T) (*rig, func() []kmsg.RecordBatch) {
	t.Parallel()
	embedded := kt.Embed(t, 1)
	var mu sync.Mutex
	var batches []kmsg.RecordBatch
	embedded.Fake.ControlKey(int16(kmsg.Produce), func(req kmsg.Request) (kmsg.Response, error, bool) {
		embedded.Fake.KeepControl()
		mu.Lock()
		defer mu.Unlock()
		var batch kmsg.RecordBatch
		err := batch.ReadFrom(req.(*kmsg.ProduceRequest).Topics[0].Partitions[0].Records)
		batches = append(batches, batch)
		return nil, err, err != nil
	})
	return newRig(t, embedded.Cluster), func() []kmsg.RecordBatch {
		mu.Lock()
		defer mu.Unlock()
		return slices.Clone(batches)
	}
}

func TestMaxBatchSizeBoundsEveryRecordBatch(t *testing.T) {
	r, seen := watchBatches(t)
	topic := r.Topic(1)
	r.deliver(r.open(topic, "max_batch_size: 2KiB", "compression: none"), batchOf("app.log", kt.Lines(0, 1000)), nil)
	r.holds(topic, kt.Lines(0, 1000))
	batches := seen()
	for i, batch := range batches {
		if size := len(batch.Records); size > 2<<10 || size < 1<<10 && i < len(batches)-1 {
			t.Errorf("batch %d has %d bytes", i, size)
		}
	}
}

func TestLingerJoinsSmallBatches(t *testing.T) {
	r, seen := watchBatches(t)
	s := r.open(r.Topic(1), "linger: 1s")
	var waits []component.Wait
	for n := range 4 {
		wait, err := s.Send(t.Context(), batchOf("app.log", kt.Lines(n, n+1)))
		if kt.Check(t, err); n == 0 {
			kt.Check(t, wait(t.Context())) // after a pause, nothing lingers
		} else {
			waits = append(waits, wait)
		}
		r.Topic(1) // a round trip, which a record that did not linger would make too
	}
	for _, wait := range waits {
		kt.Check(t, wait(t.Context()))
	}
	if batches := seen(); batches[1].NumRecords < 2 {
		t.Errorf("the second of %d batches has not waited for more", len(batches))
	}
}
