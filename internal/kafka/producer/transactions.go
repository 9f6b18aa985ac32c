package producer

import (
	"context"
	"crypto/rand"
	"maps"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// TransactionTimeout is how long a transaction may stay open, and so how long a producer that was
// killed holds up the committed readers of its partitions.
const TransactionTimeout = 10 * time.Second

// Transactions is the life of one transactional id in one process. It belongs to one goroutine.
//
// It speaks the first transaction protocol, in which a late request can end or join the next transaction.
// So after any error Begin raises the epoch, and that is also how it aborts records.
type Transactions struct {
	client      *kafka.Client
	id, topic   string
	coordinator coordinator // of the transactions
	group       coordinator
	producerID  int64
	epoch       int16
	producer    *Producer // the latest
	enlisted    map[route]bool
	began       time.Time      // when the first was enlisted
	committed   map[route]bool // those of the last transaction, if it is committed
	unmarked    map[route]bool // those that may lack a marker, and whether it is a commit's (unmarked.go)
	process     string         // this one's name in a checkpoint
	// earlier has the names in the checkpoints that this process found. It is nil until it has left its own.
	earlier map[string]bool
	open    bool // something may have been added, and has not been ended
	ending  bool // its commit has been asked for
	marking bool // the last transaction is committed, and its markers may still be on their way
}

// NewTransactions returns a transactional id that has not touched the network.
func NewTransactions(client *kafka.Client, id, checkpointTopic string) *Transactions {
	return &Transactions{
		client: client, id: id, topic: checkpointTopic, process: rand.Text(), enlisted: map[route]bool{},
		committed: map[route]bool{}, unmarked: map[route]bool{},
		coordinator: coordinator{client: client, key: id, kind: sarama.CoordinatorTransaction},
		group:       coordinator{client: client, key: id, kind: sarama.CoordinatorGroup},
	}
}

// Begin ends whatever transaction the id has open, fences its earlier producers, and returns a new one
// with the latest committed checkpoint. The previous producer must be closed.
func (t *Transactions) Begin(ctx context.Context, options Options) (p *Producer, checkpoint int64, err error) {
	if err := t.yield(ctx); err != nil {
		return nil, 0, err
	}
	if p, err = t.Restart(ctx, options); err != nil {
		return nil, 0, err
	}
	if _, err = p.Leaders(ctx, t.topic, nil); err == nil {
		checkpoint, err = t.claim(ctx)
	}
	if err != nil {
		p.Close()
		return nil, 0, err
	}
	return p, checkpoint, nil
}

// Restart is Begin for an id that has no checkpoints.
func (t *Transactions) Restart(ctx context.Context, options Options) (*Producer, error) {
	if err := t.noteOutcome(ctx); err != nil {
		return nil, err
	}
	if err := t.raiseEpoch(ctx); err != nil {
		return nil, err
	}
	if err := t.markAgain(ctx); err != nil {
		return nil, err
	}
	t.producer = start(ctx, t.client, options, t.producerID, t.epoch, &t.id)
	return t.producer, nil
}

// raiseEpoch returns once the id's last transaction has ended: committed if that was decided, else aborted.
func (t *Transactions) raiseEpoch(ctx context.Context) error {
	return t.coordinator.call(ctx, "start transactions", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.InitProducerID(&sarama.InitProducerIDRequest{Version: 1, TransactionalID: &t.id, TransactionTimeout: TransactionTimeout})
		if err != nil {
			return 0, err
		}
		if resp.Err == sarama.ErrNoError {
			t.producerID, t.epoch = resp.ProducerID, resp.ProducerEpoch
			t.ended()
		}
		return resp.Err, nil
	})
}

func (t *Transactions) ended() {
	t.open, t.ending, t.marking = false, false, false
	clear(t.enlisted)
}

// Enlist adds a shipment's partitions to the transaction. It comes before the shipment is sent.
func (t *Transactions) Enlist(ctx context.Context, s *Shipment) error {
	if len(t.enlisted) == 0 {
		t.began = time.Now()
	}
	var fresh []route
	for _, r := range s.routes {
		r.end = 0
		if _, waits := t.unmarked[r]; waits {
			return r.unmarkedError()
		} else if !t.enlisted[r] {
			fresh = append(fresh, r)
		}
	}
	return t.addPartitions(ctx, fresh)
}

// addPartitions takes no routes too, and routes that repeat.
func (t *Transactions) addPartitions(ctx context.Context, routes []route) error {
	if len(routes) == 0 {
		return nil
	}
	adding, partitions := map[route]bool{}, map[string][]int32{}
	for _, r := range routes {
		if !adding[r] {
			adding[r], partitions[r.topic] = true, append(partitions[r.topic], r.partition)
		}
	}
	t.open = true
	req := &sarama.AddPartitionsToTxnRequest{Version: 2, TransactionalID: t.id, ProducerID: t.producerID, ProducerEpoch: t.epoch, TopicPartitions: partitions}
	err := t.coordinator.call(ctx, "add partitions to the transaction", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.AddPartitionsToTxn(req)
		if err != nil {
			return 0, err
		}
		return firstRefusal(resp.Errors)
	})
	if err == nil {
		maps.Copy(t.enlisted, adding)
	}
	return err
}

// firstRefusal returns the error that has failed a request, not those of the partitions that it took with it.
func firstRefusal(answers map[string][]*sarama.PartitionError) (sarama.KError, error) {
	if len(answers) == 0 {
		return 0, sarama.ErrIncompleteResponse
	}
	code := sarama.ErrNoError
	for topic, partitions := range answers {
		for _, p := range partitions {
			switch {
			case p.Err == sarama.ErrUnknownTopicOrPartition || p.Err == sarama.ErrTopicAuthorizationFailed:
				return 0, kafka.TopicError(topic, p.Err)
			case p.Err != sarama.ErrNoError && (code == sarama.ErrNoError || code == sarama.ErrOperationNotAttempted):
				code = p.Err
			}
		}
	}
	return code, nil
}

// Commit commits the transaction, all of whose records are stored, together with a checkpoint.
func (t *Transactions) Commit(ctx context.Context, checkpoint int64) error {
	err := t.addGroup(ctx)
	if err == nil {
		err = t.writeOffsets(ctx, &sarama.TxnOffsetCommitRequest{
			Version: 2, Topics: map[string][]*sarama.PartitionOffsetMetadata{t.topic: {{Offset: checkpoint, LeaderEpoch: -1, Metadata: &t.process}}},
		})
	}
	if err != nil { // EndTxn would commit all the same
		return err
	}
	return t.commit(ctx)
}

func (t *Transactions) addGroup(ctx context.Context) error {
	t.open = true
	return t.coordinator.call(ctx, "add the offsets to the transaction", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.AddOffsetsToTxn(&sarama.AddOffsetsToTxnRequest{
			Version: 2, TransactionalID: t.id, ProducerID: t.producerID, ProducerEpoch: t.epoch, GroupID: t.group.key,
		})
		if err != nil {
			return 0, err
		}
		if resp.Err == sarama.ErrNoError {
			t.enlisted[groupRoute] = true
		}
		return resp.Err, nil
	})
}

func (t *Transactions) writeOffsets(ctx context.Context, req *sarama.TxnOffsetCommitRequest) error {
	req.TransactionalID, req.GroupID, req.ProducerID, req.ProducerEpoch = t.id, t.group.key, t.producerID, t.epoch
	return t.group.call(ctx, "write the transaction's offsets", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.TxnOffsetCommit(req)
		if err != nil {
			return 0, err
		}
		return firstRefusal(resp.Topics)
	})
}

func (t *Transactions) commit(ctx context.Context) error {
	if !t.open {
		return nil
	}
	t.ending = true
	err := t.end(ctx, true)
	if err == nil {
		t.committed, t.enlisted = t.enlisted, t.committed
		t.ended()
		t.marking = true
	}
	return err
}

func (t *Transactions) end(ctx context.Context, commit bool) error {
	return t.coordinator.call(ctx, "end the transaction", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.EndTxn(&sarama.EndTxnRequest{
			Version: 2, TransactionalID: t.id, ProducerID: t.producerID, ProducerEpoch: t.epoch, TransactionResult: commit,
		})
		if err != nil {
			return 0, err
		}
		return resp.Err, nil
	})
}

// Close aborts the open transaction, so that readers need not wait for its timeout. After a commit it waits until
// they can see that: Kafka answers a repeated commit only once the markers are written.
func (t *Transactions) Close(ctx context.Context) {
	switch {
	case t.open && !t.ending:
		_ = t.raiseEpoch(ctx) // the timeout does it otherwise
	case t.ending || t.marking:
		_ = t.end(ctx, true) // the next run asks how it has fared
	}
	t.coordinator.close()
	t.group.close()
}
