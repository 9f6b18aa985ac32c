package consumer

import (
	"cmp"
	"encoding/binary"
	"slices"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka/format"
)

// committedBatches returns a partition's fetched batches without the markers and the aborted transactions, and
// the offset to fetch next. The first batch may begin before the offset that was asked for. Those that come with
// an error are good.
func committedBatches(data []byte, transactions []*sarama.AbortedTransaction, from int64) (batches []recordBatch, next int64, err error) {
	upcoming := slices.SortedFunc(slices.Values(transactions), func(a, b *sarama.AbortedTransaction) int {
		return cmp.Compare(a.FirstOffset, b.FirstOffset)
	})
	aborted := map[int64]bool{} // by producer
	var markers unpacker
	for next = from; ; {
		b, err := cutBatch(data)
		if b == nil {
			return batches, next, err
		}
		data, next = data[len(b):], max(next, b.lastOffset()+1)
		for ; len(upcoming) > 0 && upcoming[0].FirstOffset <= b.lastOffset(); upcoming = upcoming[1:] {
			aborted[upcoming[0].ProducerID] = true
		}
		switch producer := b.int64At(format.ProducerAt); {
		case b.attributes(format.ControlBit) != 0:
			records, err := markers.unpack(b)
			if err != nil {
				return nil, from, err
			}
			if isAbortMarker(records) {
				delete(aborted, producer)
			}
		case b.attributes(format.TransactionalBit) == 0 || !aborted[producer]:
			batches = append(batches, b)
		}
	}
}

// isAbortMarker reads a control record's key: a version and a type, of 16 bits each.
func isAbortMarker(control []record) bool {
	return len(control) > 0 && len(control[0].key) >= 4 &&
		sarama.ControlRecordType(binary.BigEndian.Uint16(control[0].key[2:])) == sarama.ControlRecordAbort
}
