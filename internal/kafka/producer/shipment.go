package producer

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

const (
	// maxRecordBytes keeps a request below the 100 MiB at which a broker hangs up without an answer.
	maxRecordBytes = 64 << 20
	// recordOverhead is a little more than a record's lengths, time and offset usually take.
	recordOverhead = 12
)

// Record is one record for Shipment.Add. A nil Key is no key; a nil Value is an empty one.
type Record struct {
	Topic      string
	Partition  int32
	Key, Value []byte
	Headers    []sarama.RecordHeader
	UnixMilli  int64
	// Tombstone makes an empty Value null.
	Tombstone bool
}

// Shipment is the records made from one batch of events, which are confirmed together.
type Shipment struct {
	// Scratch is room for keys and values that are not in the batch as they are. It is only appended to.
	Scratch []byte

	pool    *Shipments
	records []record
	routes  []route
	keys    [][]byte
	headers []byte // encoded
	latest  int    // where the previous record's headers start, which the next usually shares

	// From Send until done is closed, these belong to Producer.mu.
	left     int
	rejected component.Rejected
	done     chan struct{}
}

// A record is small, and has one pointer: there is one for each event in the channel, for the collector to scan.
type record struct {
	value       []byte // nil is null
	unixMilli   int64
	headersAt   int   // in the shipment's headers
	headersSize int32 // 0 without any
	key         int32 // the index in the shipment's keys, or noKey
	index       int32 // of its event
	size        int32
}

const noKey = -1

// A span is records that follow each other in a shipment.
type span struct {
	shipment *Shipment
	records  []record
}

// A route is where the records from the previous route's end up to this one's go.
type route struct {
	topic     string
	partition int32
	end       int
}

// Shipments recycles shipments. The zero value is ready for use.
type Shipments struct{ pool sync.Pool }

// Get returns an empty shipment.
func (ss *Shipments) Get() *Shipment {
	if s, ok := ss.pool.Get().(*Shipment); ok {
		return s
	}
	return &Shipment{pool: ss}
}

// Grow makes room for so many more records.
func (s *Shipment) Grow(records int) { s.records = slices.Grow(s.records, records) }

// Add adds the record for the event with this index. It keeps the bytes of r's key and value.
func (s *Shipment) Add(index int, r *Record) {
	headersSize := 0
	if len(r.Headers) > 0 {
		headersSize = s.keepHeaders(r.Headers)
	}
	size := recordOverhead + len(r.Key) + len(r.Value) + max(headersSize-1, 0)
	if size > maxRecordBytes {
		s.Reject(index, fmt.Errorf("the record has %d bytes, and the limit is %s", size, component.Size(maxRecordBytes)))
		return
	}
	if r.UnixMilli < 0 {
		s.Reject(index, errors.New("the event's time is before 1970, which a Kafka timestamp cannot hold"))
		return
	}

	if len(s.records) == cap(s.records) {
		s.records = slices.Grow(s.records, 1)
	}
	s.records = s.records[:len(s.records)+1]
	rec := &s.records[len(s.records)-1]
	if rec.value = r.Value; len(r.Value) == 0 {
		if rec.value = []byte{}; r.Tombstone {
			rec.value = nil
		}
	}
	if rec.key = noKey; r.Key != nil {
		rec.key, s.keys = int32(len(s.keys)), append(s.keys, r.Key)
	}
	rec.headersAt, rec.headersSize = s.latest, int32(headersSize)
	rec.unixMilli, rec.index, rec.size = r.UnixMilli, int32(index), int32(size)

	if n := len(s.routes); n == 0 || s.routes[n-1].partition != r.Partition || s.routes[n-1].topic != r.Topic {
		s.routes = append(s.routes, route{topic: r.Topic, partition: r.Partition})
	}
	s.routes[len(s.routes)-1].end = len(s.records)
}

// keepHeaders makes these the latest headers, and returns their size.
func (s *Shipment) keepHeaders(headers []sarama.RecordHeader) int {
	end := len(s.headers)
	if s.headers = appendHeaders(s.headers, headers); bytes.Equal(s.headers[s.latest:end], s.headers[end:]) {
		s.headers = s.headers[:end]
	} else {
		s.latest = end
	}
	return len(s.headers) - s.latest
}

// Reject notes that the event with this index can never be delivered.
func (s *Shipment) Reject(index int, err error) {
	s.rejected = append(s.rejected, event.Failure{Index: index, Err: err})
}

// settle counts the records as stored or rejected.
func (s span) settle() {
	if s.shipment.left -= len(s.records); s.shipment.left == 0 {
		close(s.shipment.done)
	}
}

// finish recycles the shipment, and returns its outcome.
func (s *Shipment) finish() error {
	rejected := s.rejected
	*s = Shipment{
		pool: s.pool, Scratch: s.Scratch[:0], records: s.records[:0], routes: s.routes[:0],
		keys: s.keys[:0], headers: s.headers[:0],
	}
	s.pool.pool.Put(s)
	if len(rejected) == 0 {
		return nil
	}
	slices.SortFunc(rejected, func(a, b event.Failure) int { return cmp.Compare(a.Index, b.Index) })
	return rejected
}
