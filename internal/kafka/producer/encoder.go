package producer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"slices"

	"github.com/IBM/sarama"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// encoder encodes and compresses the records of one batch at a time, in buffers that are used again.
type encoder struct {
	plain, packed []byte
	stream        interface {
		io.WriteCloser
		Reset(io.Writer)
	}
	streamCodec sarama.CompressionCodec
	zstd        *zstd.Encoder
}

// snappyBlock is how much xerial's framing compresses at a time.
const snappyBlock = 32 << 10

func (e *encoder) encode(b *batch) error {
	e.plain = e.plain[:0]
	snappy, offset := b.codec == sarama.CompressionSnappy, int64(0)
	if !snappy {
		e.plain = slices.Grow(e.plain, b.size)
	}
	for _, s := range b.spans {
		for i := range s.records {
			r := &s.records[i]
			e.plain = r.appendTo(e.plain, s.shipment, offset, r.unixMilli-b.firstMilli)
			// A block is compressed as soon as it is full, while it is in the processor's cache.
			if offset++; snappy && len(e.plain) >= snappyBlock {
				e.packSnappy(b, len(e.plain)-len(e.plain)%snappyBlock)
			}
		}
	}
	if !snappy {
		packed, err := e.compress(b.codec)
		if err != nil {
			return err
		}
		b.packed = append(b.packed, packed...)
	} else if len(e.plain) > 0 {
		e.packSnappy(b, len(e.plain))
	}
	return nil
}

// packSnappy moves the first n plain bytes into the batch.
func (e *encoder) packSnappy(b *batch, n int) {
	// With less room than a block can take at worst, the library would allocate for each.
	b.packed = xerial.Encode(slices.Grow(b.packed, s2.MaxEncodedLen(min(n, snappyBlock))+32), e.plain[:n])
	e.plain = e.plain[:copy(e.plain, e.plain[n:])]
}

// appendTo appends a record in the form of Kafka's message format 2.
func (r *record) appendTo(dst []byte, s *Shipment, offsetDelta, timeDelta int64) []byte {
	var key []byte
	keyLength, valueLength := int64(-1), int64(len(r.value))
	if r.key != noKey {
		key = s.keys[r.key]
		keyLength = int64(len(key))
	}
	if r.value == nil {
		valueLength = -1
	}
	size := 1 + varintSize(timeDelta) + varintSize(offsetDelta) + varintSize(keyLength) + len(key) +
		varintSize(valueLength) + len(r.value) + max(int(r.headersSize), 1)
	dst = slices.Grow(dst, binary.MaxVarintLen64+size)
	room := dst[len(dst):cap(dst)]
	n := putVarint(room, 0, int64(size))
	room[n] = 0 // it has no attributes
	n = putVarint(room, putVarint(room, putVarint(room, n+1, timeDelta), offsetDelta), keyLength)
	if len(key) > 0 {
		n += copy(room[n:], key)
	}
	n = putVarint(room, n, valueLength)
	n += copy(room[n:], r.value)
	if r.headersSize == 0 {
		room[n] = 0 // their count
		return dst[:len(dst)+n+1]
	}
	return dst[:len(dst)+n+copy(room[n:], s.headers[r.headersAt:][:r.headersSize])]
}

// putVarint returns the index after what it has put.
func putVarint(room []byte, at int, n int64) int {
	zigzag := uint64(n<<1 ^ n>>63)
	for ; zigzag >= 0x80; zigzag, at = zigzag>>7, at+1 {
		room[at] = byte(zigzag) | 0x80
	}
	room[at] = byte(zigzag)
	return at + 1
}

func appendHeaders(dst []byte, headers []sarama.RecordHeader) []byte {
	dst = binary.AppendVarint(dst, int64(len(headers)))
	for i := range headers {
		dst = appendBytes(appendBytes(dst, headers[i].Key), headers[i].Value)
	}
	return dst
}

func appendBytes(dst, p []byte) []byte { return append(binary.AppendVarint(dst, int64(len(p))), p...) }

func varintSize(n int64) int { return (bits.Len64(uint64(n<<1^n>>63)|1) + 6) / 7 }

// compress lends the plain records in a codec other than snappy.
func (e *encoder) compress(codec sarama.CompressionCodec) (_ []byte, err error) {
	switch codec {
	case sarama.CompressionNone:
		return e.plain, nil
	case sarama.CompressionZSTD:
		if e.zstd == nil {
			if e.zstd, err = zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(defaultBatchBytes)); err != nil {
				return nil, err
			}
		}
		e.packed = e.zstd.EncodeAll(e.plain, e.packed[:0])
	default:
		err = e.compressStream(codec)
	}
	return e.packed, err
}

func (e *encoder) compressStream(codec sarama.CompressionCodec) error {
	if e.streamCodec != codec {
		e.stream, e.streamCodec = nil, codec
	}
	if e.stream == nil && codec == sarama.CompressionGZIP {
		e.stream = gzip.NewWriter(nil)
	} else if e.stream == nil {
		w := lz4.NewWriter(nil)
		if err := w.Apply(lz4.BlockSizeOption(lz4.Block64Kb)); err != nil {
			return err
		}
		e.stream = w
	}
	out := bytes.NewBuffer(e.packed[:0])
	e.stream.Reset(out)
	_, err := e.stream.Write(e.plain)
	err = errors.Join(err, e.stream.Close())
	e.packed = out.Bytes()
	return err
}
