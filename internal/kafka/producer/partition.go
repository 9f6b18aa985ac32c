package producer

import (
	"math"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/kafka"
)

// remembered is how long after an acknowledgement a broker is trusted to hold the producer's state.
const remembered = time.Minute

// partition is the queue for one partition of a topic.
type partition struct {
	topic *topic
	id    int32

	pending      []span // in no batch yet
	pendingBytes int
	sealedAt     time.Time // of the latest batch
	limit        int       // of a batch's bytes; lowered by refusals

	batches  []*batch // numbered and not reported yet, oldest first
	epoch    int16
	sequence int32     // for the next batch
	ackedAt  time.Time // zero after a failure
	storedAt time.Time

	inFlight int
	via      *link // carries what is in flight
	stalled  bool  // a batch has failed: nothing is sent until the rest are answered
	retryAt  time.Time
	retries  backoff.Backoff
}

type batch struct {
	header
	part    *partition
	spans   []span
	count   int    // of their records
	packed  []byte // the records, from when it is first sent
	size    int
	state   batchState
	inDoubt bool                         // an attempt may have stored it, or may yet
	err     error                        // of the latest attempt
	answer  *sarama.ProduceResponseBlock // to the latest attempt, if there was one
}

type batchState uint8

const (
	waiting batchState = iota
	flying
	stored
)

func (pt *partition) busy() bool { return len(pt.pending) > 0 || len(pt.batches) > 0 }

func (pt *partition) leader() string {
	if int(pt.id) >= len(pt.topic.leaders) {
		return ""
	}
	return pt.topic.leaders[pt.id]
}

func (pt *partition) add(s span) {
	pt.pending = append(pt.pending, s)
	for i := range s.records {
		pt.pendingBytes += int(s.records[i].size)
	}
}

// next returns the batch to send through l now. Without one, it returns when there will be one, or the
// zero time if that depends on an answer or on new records.
func (p *Producer) next(pt *partition, l *link, now time.Time) (*batch, time.Time) {
	if pt.stalled || pt.inFlight > 0 && pt.via != l {
		return nil, time.Time{}
	}
	if now.Before(pt.retryAt) {
		return nil, pt.retryAt
	}
	if len(pt.batches) == 0 && pt.epoch != p.epoch {
		pt.epoch, pt.sequence, pt.ackedAt = p.epoch, 0, time.Time{}
	}
	window := 1
	if now.Sub(pt.ackedAt) < remembered {
		window = kafka.MaxInFlight
	}
	for _, b := range pt.batches[:min(window, len(pt.batches))] {
		if b.state == waiting {
			return b, time.Time{}
		}
	}
	if len(pt.batches) >= window || len(pt.pending) == 0 {
		return nil, time.Time{}
	}
	if due := pt.sealedAt.Add(pt.topic.options.Linger); pt.pendingBytes < pt.limit/4 && now.Before(due) {
		return nil, due
	}
	pt.sealedAt = now
	return p.seal(pt), time.Time{}
}

// seal makes the next batch out of the pending records, and numbers it.
func (p *Producer) seal(pt *partition) *batch {
	b, _ := p.spare.Get().(*batch)
	if b == nil {
		b = new(batch)
	}
	b.part = pt
	first, latest := pt.pending[0].records[0].unixMilli, int64(0)
	whole := 0
	for ; whole < len(pt.pending); whole++ {
		s, n := &pt.pending[whole], 0
		for ; n < len(s.records) && (b.size == 0 || b.size+int(s.records[n].size) <= pt.limit); n++ {
			b.size, latest = b.size+int(s.records[n].size), max(latest, s.records[n].unixMilli)
		}
		if n > 0 {
			b.spans, b.count = append(b.spans, span{s.shipment, s.records[:n]}), b.count+n
		}
		if s.records = s.records[n:]; len(s.records) > 0 {
			break
		}
	}
	pt.pending = slices.Delete(pt.pending, 0, whole)
	pt.pendingBytes -= b.size

	b.header = header{
		codec: pt.topic.options.Codec, transactional: p.transaction != nil, firstMilli: first, lastMilli: latest,
		producer: p.id, epoch: pt.epoch, sequence: pt.sequence,
	}
	pt.sequence = (pt.sequence + int32(b.count)) & math.MaxInt32
	pt.batches = append(pt.batches, b)
	return b
}

// reportStored reports the batches that are stored, and have none before them that is not.
func (p *Producer) reportStored(pt *partition) {
	n := 0
	for ; n < len(pt.batches) && pt.batches[n].state == stored; n++ {
		b := pt.batches[n]
		for _, s := range b.spans {
			s.settle()
		}
		*b = batch{spans: b.spans[:0], packed: b.packed[:0]}
		p.spare.Put(b)
	}
	pt.batches = slices.Delete(pt.batches, 0, n)
}

// unseal returns the records of every batch to the front of the queue, and their numbers too.
func (pt *partition) unseal() {
	pt.sequence = pt.batches[0].sequence
	later := pt.pending
	pt.pending = nil
	for _, b := range pt.batches {
		for _, s := range b.spans {
			if len(s.records) > 0 { // else it has been rejected
				pt.add(s)
			}
		}
	}
	pt.pending, pt.batches = append(pt.pending, later...), nil
	pt.sealedAt = time.Time{}
}
