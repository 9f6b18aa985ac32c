package producer

import (
	"cmp"
	"encoding/binary"
	"io"
	"slices"
	"sync"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka/format"
)

// produceVersion is the first that names refused records, and the last whose lengths have a fixed size.
const produceVersion = 8

// A tap puts record batches into a produce request on its way from sarama, which is given one with no topics.
// sarama would encode the records twice over, and allocate each request anew. It does the rest: versions, logins
// and their renewal, quotas, timeouts and the response.
type tap struct {
	io.ReadWriter
	batches []*batch // for the next produce request
}

var requests = sync.Pool{New: func() any { return new([]byte) }}

// Write is given whole requests. Those that renew a login may come before the one that produces.
func (t *tap) Write(empty []byte) (int, error) {
	const keyAt, produceKey = 4, 0
	if binary.BigEndian.Uint16(empty[keyAt:]) != produceKey {
		return t.ReadWriter.Write(empty)
	}
	room := requests.Get().(*[]byte)
	request := appendTopics(append((*room)[:0], empty[:len(empty)-4]...), t.batches) // it ends with their count
	putLength(request, 0)
	_, err := t.ReadWriter.Write(request)
	if cap(request) <= 2*requestBytes { // one huge record must not keep its room for good
		*room = request
	}
	if requests.Put(room); err != nil {
		return 0, err
	}
	return len(empty), nil
}

// putLength fills the four bytes at an index with the number of those that follow them.
func putLength(p []byte, at int) { binary.BigEndian.PutUint32(p[at:], uint32(len(p)-at-4)) }

func appendTopics(dst []byte, batches []*batch) []byte {
	slices.SortFunc(batches, func(a, b *batch) int { return cmp.Compare(a.part.topic.name, b.part.topic.name) })
	count := func(at int) { binary.BigEndian.PutUint32(dst[at:], binary.BigEndian.Uint32(dst[at:])+1) }
	topicsAt, partitionsAt := len(dst), 0
	dst = append(dst, 0, 0, 0, 0)
	for i, b := range batches {
		if name := b.part.topic.name; i == 0 || name != batches[i-1].part.topic.name {
			count(topicsAt)
			dst = append(binary.BigEndian.AppendUint16(dst, uint16(len(name))), name...)
			partitionsAt, dst = len(dst), append(dst, 0, 0, 0, 0)
		}
		count(partitionsAt)
		dst = binary.BigEndian.AppendUint32(dst, uint32(b.part.id))
		lengthAt := len(dst)
		dst = b.appendTo(append(dst, 0, 0, 0, 0))
		putLength(dst, lengthAt)
	}
	return dst
}

// header is what a record batch says of itself.
type header struct {
	codec                 sarama.CompressionCodec
	transactional         bool
	firstMilli, lastMilli int64
	producer              int64
	epoch                 int16
	sequence              int32
}

// appendTo appends a batch in the form of Kafka's message format 2.
func (b *batch) appendTo(dst []byte) []byte {
	attributes, start, order := uint16(b.codec), len(dst), binary.BigEndian
	if b.transactional {
		attributes |= format.TransactionalBit
	}
	dst = order.AppendUint64(dst, 0)          // the first offset is the broker's to give
	dst = order.AppendUint32(dst, 0)          // length
	dst = order.AppendUint32(dst, 0xffffffff) // no leader's epoch
	dst = append(dst, format.Version)
	dst = order.AppendUint32(dst, 0) // checksum
	dst = order.AppendUint16(dst, attributes)
	dst = order.AppendUint32(dst, uint32(b.count-1)) // the last offset
	dst = order.AppendUint64(dst, uint64(b.firstMilli))
	dst = order.AppendUint64(dst, uint64(b.lastMilli))
	dst = order.AppendUint64(dst, uint64(b.producer))
	dst = order.AppendUint16(dst, uint16(b.epoch))
	dst = order.AppendUint32(dst, uint32(b.sequence))
	dst = order.AppendUint32(dst, uint32(b.count))
	dst = append(dst, b.packed...)
	putLength(dst, start+format.LengthAt)
	order.PutUint32(dst[start+format.ChecksumAt:], format.Checksum(dst[start:]))
	return dst
}
