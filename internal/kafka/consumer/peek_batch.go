package consumer

import (
	"fmt"
	"iter"

	"github.com/millrace-io/millrace/internal/kafka/format"
)

// maxPeekRecords bounds the list of a batch's records, which for empty ones takes far more than their bytes.
const maxPeekRecords = 250_000

var peekCeiling = newCeiling(32 << 20)

// A Batch is a part of a View.
type Batch struct {
	// From is its first offset, and Until the one after its last.
	From, Until int64
	// Count is its committed records: none for a marker or an aborted batch, and fewer than its offsets after compaction.
	Count int64
	// Bytes is its size as it is stored.
	Bytes int

	data recordBatch
}

// listBatches lists the batches that committedBatches has checked on its way from one offset to another.
func listBatches(data []byte, committed []recordBatch, from, until int64) (batches []Batch) {
	for from < until {
		b := recordBatch(data)
		size := int(format.LengthEnd + b.int32At(format.LengthAt))
		batch := Batch{From: b.firstOffset(), Until: b.lastOffset() + 1, Bytes: size}
		if len(committed) > 0 && &committed[0][0] == &b[0] {
			batch.data, batch.Count, committed = committed[0], max(b.int32At(format.CountAt), 0), committed[1:]
		}
		if data = data[size:]; batch.Until > from {
			batches, from = append(batches, batch), batch.Until
		}
	}
	return batches
}

// Unpacked is the committed records of a batch, lent until the next call of the peeker.
type Unpacked struct {
	records []record
	// Bytes is how many were inflated, also if that has failed.
	Bytes int
}

// Unpack refuses a batch that inflates to over 32 MiB or has over 250,000 records.
func (k *Peeker) Unpack(b Batch) (Unpacked, error) {
	switch {
	case b.Count == 0:
		return Unpacked{}, nil
	case b.Count > maxPeekRecords:
		return Unpacked{}, b.data.damaged(fmt.Errorf("it has more than %d records", maxPeekRecords))
	}
	records, err := k.unpack(b.data)
	return Unpacked{records, len(k.out)}, err
}

// Len returns how many records there are.
func (u Unpacked) Len() int { return len(u.records) }

// At returns one of them.
func (u Unpacked) At(i int) Peeked {
	r := &u.records[i]
	p := Peeked{Offset: r.offset, Time: -1, Key: r.key, Value: r.value, headers: r.headers}
	if r.hasTime {
		p.Time = r.time
	}
	return p
}

// Peeked is a record.
type Peeked struct {
	Offset int64
	// Time is in Unix milliseconds, and negative if there is none.
	Time int64
	// Key and Value are nil for a null.
	Key, Value []byte

	headers []byte
}

// Headers yields each name and value, which is nil for a null.
func (p Peeked) Headers() iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		c := cursor{data: p.headers}
		for n := c.varint(); n > 0; n-- {
			if !yield(c.varBytes(), c.varBytes()) {
				return
			}
		}
	}
}
