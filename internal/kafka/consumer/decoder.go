package consumer

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

const (
	batchBytes = 256 << 10
	maxHeaders = 1024
)

// decoder makes events of one partition's records.
type decoder struct {
	partition
	most    int // events in a batch, or 0
	stream  string
	read    time.Time
	report  component.Reporter
	batch   *event.Batch
	headers []*sarama.RecordHeader // of the batch's current run
	builder event.Builder
}

func (d *decoder) begin(p partition, most int, report component.Reporter) {
	d.partition, d.stream = p, p.Topic+"/"+strconv.Itoa(int(p.ID))
	d.read, d.most, d.report = time.Now(), most, report
}

func (d *decoder) full() bool {
	return d.batch != nil && (d.batch.Size() >= batchBytes || d.batch.Len() == d.most)
}

// take returns the batch so far, or nil if it has no events.
func (d *decoder) take() *event.Batch {
	b := d.batch
	d.batch, d.headers = nil, nil
	return b
}

func (d *decoder) add(from Receiver, rb *sarama.RecordBatch, r *sarama.Record, offset int64) {
	if d.batch == nil {
		d.batch = from.NewBatch()
		d.beginRun(r.Headers, offset)
	} else if !slices.EqualFunc(d.headers, r.Headers, sameHeader) {
		d.beginRun(r.Headers, offset)
	}
	e := d.batch.Add(r.Value, offset, offset+1)
	if r.Key != nil {
		e.SetKey(r.Key)
	}
	switch {
	case rb.LogAppendTime:
		e.SetTime(rb.MaxTimestamp)
	case !rb.FirstTimestamp.IsZero():
		e.SetTime(rb.FirstTimestamp.Add(r.TimestampDelta))
	}

	b := &d.builder
	b.Reset()
	b.OpenObject()
	b.Key([]byte("topic"))
	b.Add(event.String(d.Topic))
	b.Key([]byte("partition"))
	b.Add(event.Int(int64(d.ID)))
	b.Key([]byte("offset"))
	b.Add(event.Int(offset))
	e.SetField([]byte("kafka"), b.Close())
}

// beginRun stores headers once for all the records in a row that share them.
func (d *decoder) beginRun(headers []*sarama.RecordHeader, offset int64) {
	d.headers = headers
	d.batch.Begin(d.stream, d.stream, d.read)
	if len(headers) > maxHeaders {
		d.report.Lost("headers", fmt.Errorf("the record at %d in %s has %d headers; only the first %d become fields", offset, d.stream, len(headers), maxHeaders))
		headers = headers[:maxHeaders]
	}
	for _, h := range headers {
		var v event.Value
		if h.Value != nil {
			v = event.Bytes(h.Value)
		}
		d.batch.SetCommon(string(h.Key), v)
	}
}

func sameHeader(a, b *sarama.RecordHeader) bool {
	return bytes.Equal(a.Value, b.Value) && bytes.Equal(a.Key, b.Key) && (a.Value == nil) == (b.Value == nil)
}
