package consumer

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"strconv"
	"time"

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
	unpacker
	most    int // events in a batch, or 0
	stream  string
	read    time.Time
	report  component.Reporter
	batch   *event.Batch
	headers []byte // of the batch's current run

	// place is the field kafka. It refers to encoded, which ends with the offset, so only that is written anew.
	place   event.Value
	encoded []byte
}

func (d *decoder) begin(p partition, most int, report component.Reporter) {
	d.partition, d.stream = p, p.Topic+"/"+strconv.Itoa(int(p.ID))
	d.read, d.most, d.report = time.Now(), most, report

	var b event.Builder
	b.OpenObject()
	b.Key([]byte("topic"))
	b.Add(event.String(d.Topic))
	b.Key([]byte("partition"))
	b.Add(event.Int(int64(d.ID)))
	b.Key([]byte("offset"))
	b.Add(event.Int(0))
	d.encoded = b.Close().AppendEncoded(d.encoded[:0])
	d.place, _, _ = event.CutValue(d.encoded)
}

func (d *decoder) full() bool {
	return d.batch != nil && (d.batch.Size() >= batchBytes || d.batch.Len() == d.most)
}

// take returns the batch so far, or nil if it has no events.
func (d *decoder) take() *event.Batch {
	b := d.batch
	d.batch = nil
	return b
}

func (d *decoder) add(from Receiver, r *record) {
	if d.batch == nil {
		d.batch = from.NewBatch()
		d.beginRun(r)
	} else if !bytes.Equal(d.headers, r.headers) {
		d.beginRun(r)
	}
	e := d.batch.Add(r.value, r.offset, r.offset+1)
	if r.key != nil {
		e.SetKey(r.key)
	}
	if r.hasTime {
		e.SetTime(time.UnixMilli(r.time))
	}
	binary.LittleEndian.PutUint64(d.encoded[len(d.encoded)-8:], uint64(r.offset))
	e.SetField([]byte("kafka"), d.place)
}

// beginRun stores headers once for all the records in a row that share them.
func (d *decoder) beginRun(r *record) {
	d.headers = append(reuse(d.headers), r.headers...)
	d.batch.Begin(d.stream, d.stream, d.read)
	c := cursor{data: r.headers}
	count := c.varint()
	if count > maxHeaders {
		d.report.Lost("headers", fmt.Errorf("the record at %d in %s has %d headers; only the first %d become fields", r.offset, d.stream, count, maxHeaders))
	}
	for range min(count, maxHeaders) {
		var v event.Value
		name := c.varBytes()
		if value := c.varBytes(); value != nil {
			v = event.Bytes(value)
		}
		d.batch.SetCommon(string(name), v)
	}
}
