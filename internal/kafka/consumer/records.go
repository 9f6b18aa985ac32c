package consumer

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka/format"
)

// errDamaged marks what another fetch, or another leader, may mend.
var errDamaged = errors.New("cannot read the batch")

// A recordBatch is one whole batch in Kafka's format, version 2, with the right checksum.
type recordBatch []byte

func (b recordBatch) int32At(at int) int64      { return int64(int32(binary.BigEndian.Uint32(b[at:]))) }
func (b recordBatch) int64At(at int) int64      { return int64(binary.BigEndian.Uint64(b[at:])) }
func (b recordBatch) attributes(bits byte) byte { return b[format.AttributesAt+1] & bits }
func (b recordBatch) firstOffset() int64        { return b.int64At(0) }
func (b recordBatch) lastOffset() int64         { return b.firstOffset() + b.int32At(format.LastDeltaAt) }

func (b recordBatch) damaged(why error) error {
	return fmt.Errorf("%w at offset %d: %w", errDamaged, b.firstOffset(), why)
}

// cutBatch returns the first batch, or nil if the fetch's size has cut it off.
func cutBatch(data []byte) (recordBatch, error) {
	b := recordBatch(data)
	if len(b) <= format.VersionAt {
		return nil, nil
	}
	switch size := format.LengthEnd + b.int32At(format.LengthAt); {
	case b[format.VersionAt] < format.Version:
		return nil, errors.New("it holds messages in a format from before Kafka 0.11, which is not supported")
	case b[format.VersionAt] > format.Version || size < format.RecordsAt:
		return nil, b.damaged(errors.New("its header makes no sense"))
	case size > int64(len(b)):
		return nil, nil
	case format.Checksum(b[:size]) != uint32(b.int32At(format.ChecksumAt)):
		return nil, b.damaged(errors.New("its checksum is wrong"))
	default:
		return b[:size], nil
	}
}

type record struct {
	offset     int64
	time       int64 // in Unix milliseconds
	hasTime    bool
	key, value []byte // nil for a null
	headers    []byte // as they are encoded, with their count
}

// An unpacker reads batches, without allocating once it has grown.
type unpacker struct {
	inflater
	unpacked []record
}

// unpack lends a batch's records until the next call.
func (u *unpacker) unpack(b recordBatch) ([]record, error) {
	const keptRecords = 50_000
	clear(u.unpacked) // they may hold on to an outsized buffer
	if u.unpacked = u.unpacked[:0]; cap(u.unpacked) > keptRecords {
		u.unpacked = nil
	}
	count := b.int32At(format.CountAt)
	if count <= 0 { // compaction has emptied it
		return nil, nil
	}
	data, err := u.inflate(sarama.CompressionCodec(b.attributes(format.CodecBits)), b[format.RecordsAt:])
	if err != nil {
		return nil, b.damaged(fmt.Errorf("decompress: %w", err))
	}
	firstOffset, firstTime, appendTime := b.firstOffset(), b.int64At(format.FirstTimeAt), b.attributes(format.AppendTimeBit) != 0
	if appendTime {
		firstTime = b.int64At(format.MaxTimeAt)
	}
	c := cursor{data: data}
	for ; count > 0 && !c.broken; count-- {
		u.unpacked = append(u.unpacked, record{})
		r := &u.unpacked[len(u.unpacked)-1]
		size := c.varint()
		start := c.at
		c.take(1) // attributes, of which there are none
		r.time, r.hasTime = firstTime, firstTime >= 0
		if delta := c.varint(); !appendTime {
			r.time += delta
		}
		r.offset = firstOffset + c.varint()
		r.key = c.varBytes()
		r.value = c.varBytes()
		r.headers = c.take(size - int64(c.at-start))
		if n := len(u.unpacked); (n == 1 || string(r.headers) != string(u.unpacked[n-2].headers)) && !validHeaders(r.headers) {
			c.fail()
		}
	}
	if c.broken || c.left() > 0 {
		return nil, b.damaged(errors.New("its records do not have the lengths that they state"))
	}
	return u.unpacked, nil
}

func validHeaders(headers []byte) bool {
	c := cursor{data: headers}
	for n := c.varint(); n > 0 && !c.broken; n-- {
		c.varBytes()
		c.varBytes()
	}
	return !c.broken && c.left() == 0
}
