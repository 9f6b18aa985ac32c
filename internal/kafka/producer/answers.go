package producer

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

// outcome is what an attempt's error means for a batch. It follows the Java client, except that
// whatever an operator can mend (ACLs, a missing topic, a codec) is retried.
type outcome uint8

const (
	accepted      outcome = iota
	unknown               // it may be stored or not: resend it as it is
	outOfSequence         // not stored: the broker expects other numbers, or another transaction
	tooLarge              // not stored, and never will be as one batch
	invalid               // not stored, because of some of its records
)

func outcomeOf(err error) outcome {
	if err == nil {
		return accepted
	}
	code, _ := errors.AsType[sarama.KError](err)
	switch code {
	case sarama.ErrDuplicateSequenceNumber:
		return accepted
	case sarama.ErrOutOfOrderSequenceNumber, sarama.ErrUnknownProducerID, sarama.ErrInvalidProducerEpoch,
		sarama.ErrProducerFenced, sarama.ErrInvalidTxnState, sarama.ErrInvalidProducerIDMapping, sarama.ErrTransactionAbortable:
		return outOfSequence
	case sarama.ErrMessageSizeTooLarge, sarama.ErrMessageSetSizeTooLarge:
		return tooLarge
	case sarama.ErrInvalidRecord, sarama.ErrInvalidTimestamp:
		return invalid
	default:
		return unknown
	}
}

// answered takes the answer to one request, or the error that came in its place.
func (p *Producer) answered(l *link, batches []*batch, resp *sarama.ProduceResponse, failure error) {
	now := time.Now()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.ctx.Err() != nil {
		return
	}
	l.inFlight--
	for _, b := range batches {
		pt := b.part
		b.answer, b.err = nil, failure
		if failure == nil {
			if b.answer = resp.GetBlock(pt.topic.name, pt.id); b.answer == nil {
				b.err = sarama.ErrIncompleteResponse
			} else if b.answer.Err != sarama.ErrNoError {
				b.err = b.answer.Err
			}
		}
		p.record(b, now)
	}
	p.wakeLinks()
}

func (p *Producer) record(b *batch, now time.Time) {
	pt := b.part
	pt.inFlight--
	if result := outcomeOf(b.err); result != accepted {
		b.state, pt.stalled = waiting, true
		b.inDoubt = b.inDoubt || result == unknown
	} else {
		b.state, pt.ackedAt, pt.storedAt = stored, now, now
		p.reportStored(pt)
		if !pt.stalled {
			p.recovered(pt)
		}
	}
	if pt.stalled && pt.inFlight == 0 {
		pt.stalled = false
		p.mend(pt, now)
	}
	if !pt.busy() {
		delete(p.busy, pt)
	}
}

func (p *Producer) recovered(pt *partition) {
	pt.retries.Reset()
	p.setTrouble(pt.topic, pt.id, nil)
}

// mend decides how to go on after a failure, once nothing is in flight. Only the oldest batch's error
// counts: the later ones failed for the gap that it left.
func (p *Producer) mend(pt *partition, now time.Time) {
	if len(pt.batches) == 0 {
		return
	}
	head := pt.batches[0]
	pt.ackedAt = time.Time{}
	result := outcomeOf(head.err)
	if result == unknown || result == outOfSequence {
		if pt.retries.Lasting() {
			p.setTrouble(pt.topic, pt.id, kafka.TopicError(pt.topic.name, head.err))
		}
		pt.retryAt = now.Add(pt.retries.Next())
		wake.Poke(p.refresh)
	} else {
		p.recovered(pt) // the refusal is about the records, and there may be no others to come
		pt.narrow(head, result, pt.topic.options.batchBytes())
	}
	if result == unknown {
		return
	}

	numbersTaken := slices.ContainsFunc(pt.batches, func(b *batch) bool { return b.inDoubt || b.state == stored })
	switch {
	case !numbersTaken && result != outOfSequence:
	case p.transaction != nil:
		p.fail(fmt.Errorf("the transaction has to be made again: %w", kafka.TopicError(pt.topic.name, head.err)))
	case pt.epoch == p.epoch:
		p.raiseEpoch()
	}
	pt.unseal()
}

// narrow rejects the records that a refusal is known to be about, and else halves the batches until it is.
func (pt *partition) narrow(b *batch, result outcome, batchBytes int) {
	singles := make([]span, 0, b.count)
	for _, s := range b.spans {
		for one := range slices.Chunk(s.records, 1) {
			singles = append(singles, span{s.shipment, one})
		}
	}
	b.spans = singles
	reject := func(i int, detail *string) {
		s := singles[i]
		if len(s.records) == 0 {
			return
		}
		r, err := &s.records[0], b.err
		switch {
		case result == tooLarge:
			err = fmt.Errorf("a record of %d bytes is larger than its max.message.bytes", r.size-recordOverhead)
		case detail != nil:
			err = fmt.Errorf("%w: %s", err, *detail)
		}
		s.shipment.Reject(int(r.index), fmt.Errorf("topic %s: %w", pt.topic.name, err))
		s.settle()
		singles[i] = span{}
	}

	named := false
	for _, e := range b.answer.RecordErrors {
		if e.BatchIndex >= 0 && int(e.BatchIndex) < b.count {
			reject(int(e.BatchIndex), e.BatchIndexErrorMessage)
			named = true
		}
	}
	switch {
	case named:
	case b.count > 1:
		pt.limit = b.size / 2
	default:
		reject(0, b.answer.ErrorMessage)
		pt.limit = batchBytes // it was this record, not the size of the batches
	}
}

// raiseEpoch makes brokers refuse what is still on its way under the old numbers. Each partition
// starts again at sequence 0 once it has no numbered batch.
func (p *Producer) raiseEpoch() {
	if p.epoch == math.MaxInt16 {
		p.fail(errors.New("the producer has used up its epochs"))
		return
	}
	p.epoch++
}
