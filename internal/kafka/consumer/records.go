package consumer

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"

	"github.com/IBM/sarama"
)

// errDamaged marks what another fetch, or another leader, may mend.
var errDamaged = errors.New("cannot read the batch")

// A recordBatch is one whole batch in Kafka's format, version 2, with the right checksum.
type recordBatch []byte

// These are places in a recordBatch.
const (
	lengthAt     = 8
	lengthEnd    = 12
	versionAt    = 16
	checksumAt   = 17
	attributesAt = 21
	lastDeltaAt  = 23
	firstTimeAt  = 27
	maxTimeAt    = 35
	producerAt   = 43
	countAt      = 57
	recordsAt    = 61
)

// These are the bits of its attributes.
const (
	codecBits        = 7
	appendTimeBit    = 1 << 3
	transactionalBit = 1 << 4
	controlBit       = 1 << 5
)

func (b recordBatch) int32At(at int) int64      { return int64(int32(binary.BigEndian.Uint32(b[at:]))) }
func (b recordBatch) int64At(at int) int64      { return int64(binary.BigEndian.Uint64(b[at:])) }
func (b recordBatch) attributes(bits byte) byte { return b[attributesAt+1] & bits }
func (b recordBatch) firstOffset() int64        { return b.int64At(0) }
func (b recordBatch) lastOffset() int64         { return b.firstOffset() + b.int32At(lastDeltaAt) }

func (b recordBatch) damaged(why error) error {
	return fmt.Errorf("%w at offset %d: %w", errDamaged, b.firstOffset(), why)
}

// cutBatch returns the first batch, or nil if the fetch's size has cut it off.
func cutBatch(data []byte) (recordBatch, error) {
	b := recordBatch(data)
	if len(b) <= versionAt {
		return nil, nil
	}
	switch size := lengthEnd + b.int32At(lengthAt); {
	case b[versionAt] < 2:
		return nil, errors.New("it holds messages in a format from before Kafka 0.11, which is not supported")
	case b[versionAt] > 2 || size < recordsAt:
		return nil, b.damaged(errors.New("its header makes no sense"))
	case size > int64(len(b)):
		return nil, nil
	case crc32.Checksum(b[attributesAt:size], crc32.MakeTable(crc32.Castagnoli)) != uint32(b.int32At(checksumAt)):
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
	count := b.int32At(countAt)
	if count <= 0 { // compaction has emptied it
		return nil, nil
	}
	data, err := u.inflate(sarama.CompressionCodec(b.attributes(codecBits)), b[recordsAt:])
	if err != nil {
		return nil, b.damaged(fmt.Errorf("decompress: %w", err))
	}
	firstOffset, firstTime, appendTime := b.firstOffset(), b.int64At(firstTimeAt), b.attributes(appendTimeBit) != 0
	if appendTime {
		firstTime = b.int64At(maxTimeAt)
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
