package consumer

import (
	"cmp"
	"encoding/binary"
	"errors"
	"reflect"
	"slices"

	"github.com/IBM/sarama"
)

// committedBatches returns a block's batches without the markers and the aborted transactions, and
// the offset to fetch next. The first batch may begin before the offset that was asked for.
func committedBatches(block *sarama.FetchResponseBlock, from int64) (batches []*sarama.RecordBatch, next int64, err error) {
	if len(block.RecordsSet) == 0 {
		return nil, max(from, endOfEmptiedBatches(block)), nil
	}
	upcoming := slices.SortedFunc(slices.Values(block.AbortedTransactions), func(a, b *sarama.AbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborted := map[int64]bool{} // by producer
	next = from
	for _, records := range block.RecordsSet {
		b := records.RecordBatch
		if b == nil {
			return nil, 0, errors.New("it holds messages in a format from before Kafka 0.11, which is not supported")
		}
		if b.PartialTrailingRecord {
			return batches, max(next, b.FirstOffset), nil
		}
		next = max(next, b.LastOffset()+1)
		for ; len(upcoming) > 0 && upcoming[0].FirstOffset <= b.LastOffset(); upcoming = upcoming[1:] {
			aborted[upcoming[0].ProducerID] = true
		}
		switch {
		case isAbortMarker(b):
			delete(aborted, b.ProducerID)
		case b.Control, b.IsTransactional && aborted[b.ProducerID]:
		default:
			batches = append(batches, b)
		}
	}
	return batches, next, nil
}

// isAbortMarker reads a control record's key: a version and a type, of 16 bits each.
func isAbortMarker(b *sarama.RecordBatch) bool {
	if !b.Control || len(b.Records) == 0 || len(b.Records[0].Key) < 4 {
		return false
	}
	return sarama.ControlRecordType(binary.BigEndian.Uint16(b.Records[0].Key[2:])) == sarama.ControlRecordAbort
}

// endOfEmptiedBatches returns the offset after a block that holds only batches which compaction has
// emptied, or 0. sarama drops those, and keeps their end in a field that it does not export. The field
// is wrong if a cut-off batch follows, but then RecordsSet is not empty.
func endOfEmptiedBatches(block *sarama.FetchResponseBlock) int64 {
	field := reflect.ValueOf(block).Elem().FieldByName("recordsNextOffset")
	if field.Kind() != reflect.Pointer || !field.Elem().CanInt() {
		return 0
	}
	return field.Elem().Int()
}
