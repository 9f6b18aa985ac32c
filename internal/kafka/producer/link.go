package producer

import (
	"fmt"
	"io"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

const (
	requestBytes = 4 << 20
	// linkIdle is shorter than the ten minutes after which a broker hangs up on a silent client.
	linkIdle = 3 * time.Minute
	// replicationTimeout is how long a leader may wait for its followers.
	replicationTimeout = kafka.RequestTimeout - 5*time.Second
)

// link sends the batches of the partitions that one broker leads.
type link struct {
	addr     string
	wake     chan struct{}
	inFlight int // requests; guarded by Producer.mu

	// These belong to the link's goroutine.
	conn *kafka.Conn
	tap  *tap
}

// wakeLinks has every leader of a busy partition look for work.
func (p *Producer) wakeLinks() {
	for pt := range p.busy {
		addr := pt.leader()
		if addr == "" || p.ctx.Err() != nil {
			continue
		}
		l := p.links[addr]
		if l == nil {
			l = &link{addr: addr, wake: make(chan struct{}, 1)}
			p.links[addr] = l
			p.running.Go(func() { p.runLink(l) })
		}
		wake.Poke(l.wake)
	}
}

func (p *Producer) runLink(l *link) {
	defer func() { l.conn.Close() }()
	timer := time.NewTimer(linkIdle)
	defer timer.Stop()
	lastUsed := time.Now()
	for p.ctx.Err() == nil {
		now := time.Now()
		batches, due := p.collect(l, now)
		if len(batches) > 0 {
			p.transmit(l, batches)
			lastUsed = now
			continue
		}
		if now.Sub(lastUsed) >= linkIdle {
			l.conn.Close()
			l.conn = nil
		}
		timer.Reset(due.Sub(now))
		select {
		case <-l.wake:
		case <-timer.C:
		case <-p.ctx.Done():
		}
	}
}

// collect takes the batches for one request. Without any, it returns when to look again.
func (p *Producer) collect(l *link, now time.Time) (batches []*batch, due time.Time) {
	due = now.Add(linkIdle)
	p.mu.Lock()
	defer p.mu.Unlock()
	if l.inFlight >= p.options.InFlight {
		return nil, due
	}
	size := 0
	for pt := range p.busy { // in random order, so no partition is starved
		if pt.leader() != l.addr {
			continue
		}
		b, at := p.next(pt, l, now)
		if b == nil {
			if !at.IsZero() && at.Before(due) {
				due = at
			}
			continue
		}
		b.state, pt.via = flying, l
		pt.inFlight++
		batches = append(batches, b)
		if size += b.size; size >= requestBytes {
			break
		}
	}
	if len(batches) > 0 {
		l.inFlight++
	}
	return batches, due
}

func (p *Producer) encode(batches []*batch) error {
	var e *encoder
	select {
	case e = <-p.encoders:
	default:
		e = new(encoder)
	}
	defer func() {
		if cap(e.plain) <= 4*p.options.batchBytes() { // one huge record must not keep its room for good
			select {
			case p.encoders <- e:
			default:
			}
		}
	}()
	for _, b := range batches {
		if len(b.packed) == 0 {
			if err := e.encode(b); err != nil {
				return err
			}
		}
	}
	return nil
}

func (p *Producer) transmit(l *link, batches []*batch) {
	if l.conn == nil || l.conn.Aborted() {
		l.conn.Close()
		var err error
		if l.conn, err = p.client.Dial(p.ctx, l.addr, kafka.RequestTimeout); err != nil {
			p.answered(l, batches, nil, fmt.Errorf("%w (the cluster advertises that address)", err))
			return
		}
		l.conn.Tap(func(socket io.ReadWriter) io.ReadWriter { l.tap = &tap{ReadWriter: socket}; return l.tap })
	}
	if err := p.encode(batches); err != nil {
		p.fail(fmt.Errorf("compress records: %w", err))
		return
	}
	req := &sarama.ProduceRequest{
		Version: produceVersion, TransactionalID: p.transaction, RequiredAcks: sarama.WaitForAll, Timeout: int32(replicationTimeout.Milliseconds()),
	}
	l.tap.batches = batches
	conn := l.conn
	answer := func(resp *sarama.ProduceResponse, err error) {
		if err != nil {
			conn.Abort() // after an error, sarama would go on writing and fail every answer
			err = fmt.Errorf("write to the broker at %s: %w", l.addr, err)
		}
		p.answered(l, batches, resp, err)
	}
	if err := conn.AsyncProduce(req, answer); err != nil {
		answer(nil, err)
	}
	l.tap.batches = nil
}
