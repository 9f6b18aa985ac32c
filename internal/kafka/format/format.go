// Package format has the layout of a record batch, for the producer that writes one and the consumer that reads it.
package format

import "hash/crc32"

// Version is that of Kafka's message format.
const Version = 2

// These are places in a batch.
const (
	LengthAt     = 8
	LengthEnd    = 12
	VersionAt    = 16
	ChecksumAt   = 17
	AttributesAt = 21
	LastDeltaAt  = 23
	FirstTimeAt  = 27
	MaxTimeAt    = 35
	ProducerAt   = 43
	CountAt      = 57
	RecordsAt    = 61
)

// These are the bits of its attributes.
const (
	CodecBits        = 7
	AppendTimeBit    = 1 << 3
	TransactionalBit = 1 << 4
	ControlBit       = 1 << 5
)

// Checksum returns what a whole batch must have at ChecksumAt.
func Checksum(batch []byte) uint32 {
	return crc32.Checksum(batch[AttributesAt:], crc32.MakeTable(crc32.Castagnoli))
}
