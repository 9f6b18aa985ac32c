package producer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"math/bits"
	"reflect"
	"slices"

	"github.com/IBM/sarama"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/s2"
	"github.com/klauspost/compress/snappy/xerial"
	"github.com/klauspost/compress/zstd"
	"github.com/pierrec/lz4/v4"
)

// sarama would make two passes over the records, and allocate twice their size, which costs more than
// compressing them. So they are encoded here, in buffers that are used again, and put where a
// RecordBatch keeps its encoded records for a resend. sarama still writes the batch's header and CRC.

// cachedRecords returns that field of a batch, which sarama does not export, or nil if it is gone.
func cachedRecords(b *sarama.RecordBatch) *[]byte {
	field := reflect.ValueOf(b).Elem().FieldByName("compressedRecords")
	if !field.IsValid() || field.Type() != reflect.TypeFor[[]byte]() {
		return nil
	}
	return (*[]byte)(field.Addr().UnsafePointer())
}

var errSaramaChanged = errors.New("this program was built with a version of sarama that Millrace does not work with: use the one in Millrace's go.mod")

// encoder encodes one batch at a time.
type encoder struct {
	plain, packed []byte
	counted       []*sarama.Record // all nil: sarama only takes their number
	stream        interface {
		io.WriteCloser
		Reset(io.Writer)
	}
	streamCodec sarama.CompressionCodec
	zstd        *zstd.Encoder
}

func (e *encoder) encode(b *batch) error {
	plain, first := slices.Grow(e.plain[:0], b.size), b.records[0].unixMilli
	for i, r := range b.records {
		plain = r.appendTo(plain, int64(i), r.unixMilli-first)
	}
	e.plain = plain
	packed, err := e.compress(b.wire.Codec)
	if err != nil {
		return err
	}
	b.packed = append(b.packed[:0], packed...)
	*cachedRecords(&b.wire) = b.packed
	e.counted = slices.Grow(e.counted[:0], len(b.records))
	b.wire.Records = e.counted[:len(b.records)]
	return nil
}

// appendTo appends a record in the form of Kafka's message format 2.
func (r *record) appendTo(dst []byte, offsetDelta, timeDelta int64) []byte {
	keyLength, valueLength := int64(len(r.key)), int64(len(r.value))
	if r.key == nil {
		keyLength = -1
	}
	if r.tombstone {
		valueLength = -1
	}
	size := 1 + varintSize(timeDelta) + varintSize(offsetDelta) + varintSize(keyLength) + len(r.key) +
		varintSize(valueLength) + len(r.value) + len(r.headers)
	dst = slices.Grow(dst, binary.MaxVarintLen64+size)
	room := dst[len(dst):cap(dst)]
	n := putVarint(room, 0, int64(size))
	room[n] = 0 // it has no attributes
	n = putVarint(room, putVarint(room, putVarint(room, n+1, timeDelta), offsetDelta), keyLength)
	if len(r.key) > 0 {
		n += copy(room[n:], r.key)
	}
	n = putVarint(room, n, valueLength)
	n += copy(room[n:], r.value)
	if len(r.headers) == 1 { // their count, which is 0
		room[n] = r.headers[0]
		return dst[:len(dst)+n+1]
	}
	return dst[:len(dst)+n+copy(room[n:], r.headers)]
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

// compress lends the plain records in a codec.
func (e *encoder) compress(codec sarama.CompressionCodec) (_ []byte, err error) {
	switch codec {
	case sarama.CompressionNone:
		return e.plain, nil
	case sarama.CompressionSnappy:
		// With less room than a block can take at worst, the library would allocate for each.
		e.packed = xerial.Encode(slices.Grow(e.packed[:0], s2.MaxEncodedLen(len(e.plain))+len(e.plain)/4), e.plain)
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
