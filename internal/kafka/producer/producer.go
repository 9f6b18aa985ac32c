// Package producer is an idempotent Kafka producer that sends whole record batches over sarama's connections.
//
// Invariants:
//   - A partition's records are stored in the order they were sent, and reported in that order.
//   - One batch is in flight per partition until the broker is known to hold this producer's state,
//     and five at most after that. A broker takes any first sequence from a stranger, so a second
//     batch could otherwise overtake a refused first.
//   - A numbered batch is resent as it is. Its sequence numbers go to other records only when it is
//     certain that none was stored; else the epoch is raised first. A broker acknowledges and drops
//     whatever comes under numbers that it has seen.
//   - In a transaction the epoch is the coordinator's. Where it would have to be raised, the producer
//     fails, and the transaction is aborted (transactions.go).
//   - An outage is retried without end. Only a record that the broker refuses for itself is rejected.
//
// Producer.mu guards all state. Encoding, compression and I/O happen outside it: on one goroutine per
// broker (link.go) and one for metadata (topics.go). partition.go holds the rules above.
package producer

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
)

// defaultBatchBytes is the most that goes in one record batch, unless the options say otherwise.
const defaultBatchBytes = 512 << 10

// Options configure a Producer.
type Options struct {
	Codec sarama.CompressionCodec
	// BatchBytes is the most that goes in one record batch, before compression. A larger record goes alone.
	BatchBytes int
	// Linger is how long after a partition's previous batch one that is less than a quarter full waits for more records.
	// What comes after a pause has mostly been gathered by its source, and a timer for it would cost more than sending it.
	Linger time.Duration
	// InFlight is how many requests a broker may have unanswered. The default is the most, five.
	InFlight int
	// CreateTopics, unless nil, creates missing topics, whether or not the cluster would by itself.
	CreateTopics *kafka.NewTopic
	// MustExist keeps the cluster from creating a missing topic with its own defaults.
	MustExist bool
	Report    component.Reporter
}

func (o *Options) batchBytes() int { return cmp.Or(o.BatchBytes, defaultBatchBytes) }

// Producer writes records to any number of topics.
type Producer struct {
	client      *kafka.Client
	options     Options
	id          int64
	transaction *string // the transactional id, if there is one

	ctx      context.Context
	fail     context.CancelCauseFunc // ends the producer; the cause is what every Wait returns
	running  sync.WaitGroup
	refresh  chan struct{}
	encoders chan *encoder // those that are idle
	spare    sync.Pool     // of batches that are stored

	mu     sync.Mutex
	epoch  int16
	topics map[string]*topic
	busy   map[*partition]struct{} // those with records that are not stored yet
	links  map[string]*link
}

// Open gets a producer id from the cluster. ctx bounds only the call.
func Open(ctx context.Context, client *kafka.Client, options Options) (*Producer, error) {
	var resp *sarama.InitProducerIDResponse
	err := client.Ask(ctx, func(conn *kafka.Conn) (err error) {
		resp, err = conn.InitProducerID(&sarama.InitProducerIDRequest{Version: 1, ProducerID: -1, ProducerEpoch: -1})
		if err == nil && resp.Err != sarama.ErrNoError {
			err = resp.Err
		}
		if err != nil {
			return fmt.Errorf("ask the broker at %s for a producer id: %w", conn.Addr(), err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return start(ctx, client, options, resp.ProducerID, resp.ProducerEpoch, nil), nil
}

func start(ctx context.Context, client *kafka.Client, options Options, id int64, epoch int16, transaction *string) *Producer {
	options.InFlight = cmp.Or(options.InFlight, kafka.MaxInFlight)
	p := &Producer{
		client: client, options: options, id: id, epoch: epoch, transaction: transaction,
		refresh: make(chan struct{}, 1), encoders: make(chan *encoder, min(runtime.GOMAXPROCS(0), 4)),
		topics: map[string]*topic{}, busy: map[*partition]struct{}{}, links: map[string]*link{},
	}
	p.ctx, p.fail = context.WithCancelCause(context.WithoutCancel(ctx))
	p.running.Go(p.watchTopics)
	return p
}

// Send queues the shipment's records and takes it over. The bytes that they refer to must stay as
// they are until the Wait has returned nil or component.Rejected, or the producer is closed.
func (p *Producer) Send(s *Shipment) component.Wait {
	s.left = len(s.records)
	s.done = make(chan struct{})
	if s.left == 0 {
		close(s.done)
	}

	now := time.Now()
	p.mu.Lock()
	var t *topic
	from := 0
	for _, r := range s.routes {
		if t == nil || t.name != r.topic {
			t = p.topic(r.topic, now)
		}
		part := t.partition(r.partition)
		if !part.busy() {
			p.busy[part] = struct{}{}
		}
		part.add(span{s, s.records[from:r.end]})
		from = r.end
	}
	p.wakeLinks()
	p.mu.Unlock()

	return func(ctx context.Context) error {
		select {
		case <-s.done:
			return s.finish()
		case <-p.ctx.Done():
			return context.Cause(p.ctx)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Close gives up the records that are not stored yet.
func (p *Producer) Close() {
	p.mu.Lock()
	p.fail(nil) // under the lock, so that no link starts after this
	p.mu.Unlock()
	p.running.Wait()
}
