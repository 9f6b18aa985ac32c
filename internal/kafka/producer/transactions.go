package producer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
)

// TransactionTimeout is how long a transaction may stay open, and so how long a producer that was
// killed holds up the committed readers of its partitions.
const TransactionTimeout = 10 * time.Second

// Transactions is the life of one transactional id in one process. It belongs to one goroutine.
//
// It speaks the first transaction protocol, in which a late EndTxn can end the next transaction. So no
// EndTxn is sent twice under one epoch: after any error, Begin raises the epoch before more is written.
// A checkpoint is the offset of a group with the id's name, on the first partition of one topic.
type Transactions struct {
	client      *kafka.Client
	id, topic   string
	coordinator coordinator // of the transactions
	group       coordinator
	producerID  int64
	epoch       int16
	enlisted    map[route]bool
	open        bool // something may have been added, and has not been ended
}

// NewTransactions returns a transactional id that has not touched the network.
func NewTransactions(client *kafka.Client, id, checkpointTopic string) *Transactions {
	return &Transactions{
		client: client, id: id, topic: checkpointTopic, producerID: -1, epoch: -1, enlisted: map[route]bool{},
		coordinator: coordinator{client: client, key: id, kind: sarama.CoordinatorTransaction},
		group:       coordinator{client: client, key: id, kind: sarama.CoordinatorGroup},
	}
}

// Begin ends whatever transaction the id has open, fences its earlier producers, and returns a new one
// with the latest committed checkpoint. The previous producer must be closed.
func (t *Transactions) Begin(ctx context.Context, options Options) (p *Producer, checkpoint int64, err error) {
	if err := t.abort(ctx); err != nil {
		return nil, 0, err
	}
	if err := t.raiseEpoch(ctx); err != nil {
		return nil, 0, err
	}
	if p, err = start(ctx, t.client, options, t.producerID, t.epoch, &t.id); err != nil {
		return nil, 0, err
	}
	if _, err = p.Leaders(ctx, t.topic); err == nil {
		checkpoint, err = t.checkpoint(ctx)
	}
	if err != nil {
		p.Close()
		return nil, 0, err
	}
	return p, checkpoint, nil
}

// abort aborts the open transaction. Left to InitProducerID, older brokers would take this producer
// for a zombie afterwards. Any answer will do: a refusal means that it has ended already.
func (t *Transactions) abort(ctx context.Context) error {
	if t.open {
		if err := t.end(ctx, false); err != nil && !isRefusal(err) {
			return err
		}
	}
	t.open = false
	clear(t.enlisted)
	return nil
}

// raiseEpoch sends the last id and epoch, which recovers from their expiry but does not fence a rightful
// successor. Only a process's first call has none, and fences whoever has the id.
func (t *Transactions) raiseEpoch(ctx context.Context) error {
	err := t.coordinator.call(ctx, "start transactions", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.InitProducerID(&sarama.InitProducerIDRequest{
			Version: 4, TransactionalID: &t.id, TransactionTimeout: TransactionTimeout, ProducerID: t.producerID, ProducerEpoch: t.epoch,
		})
		if err != nil {
			return 0, err
		}
		if resp.Err == sarama.ErrNoError {
			t.producerID, t.epoch = resp.ProducerID, resp.ProducerEpoch
		}
		return resp.Err, nil
	})
	if errors.Is(err, sarama.ErrProducerFenced) || errors.Is(err, sarama.ErrInvalidProducerEpoch) {
		return component.Fatal(fmt.Errorf("another agent has taken over the transactional id %s, so this one is fenced: "+
			"run only one agent on a data folder and its copies", t.id))
	}
	return err
}

func (t *Transactions) checkpoint(ctx context.Context) (checkpoint int64, err error) {
	req := sarama.NewOffsetFetchRequest(kafka.Version(), t.id, map[string][]int32{t.topic: {0}})
	req.RequireStable = true
	err = t.group.call(ctx, "read the checkpoint", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.FetchOffset(req)
		if err != nil {
			return 0, err
		}
		if code := resp.GroupError(); code != sarama.ErrNoError {
			return code, nil
		}
		block := resp.GetBlock(t.topic, 0)
		if block == nil {
			return 0, sarama.ErrIncompleteResponse
		}
		checkpoint = max(block.Offset, 0)
		return block.Err, nil
	})
	return checkpoint, err
}

// Enlist adds a shipment's partitions to the transaction. It comes before the shipment is sent.
func (t *Transactions) Enlist(ctx context.Context, s *Shipment) error {
	var fresh map[string][]int32
	for _, r := range s.routes {
		if r.end = 0; !t.enlisted[r] {
			if fresh == nil {
				fresh = map[string][]int32{}
			}
			t.enlisted[r], fresh[r.topic] = true, append(fresh[r.topic], r.partition)
		}
	}
	if fresh == nil {
		return nil
	}
	t.open = true
	req := &sarama.AddPartitionsToTxnRequest{Version: 2, TransactionalID: t.id, ProducerID: t.producerID, ProducerEpoch: t.epoch, TopicPartitions: fresh}
	return t.coordinator.call(ctx, "add partitions to the transaction", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.AddPartitionsToTxn(req)
		if err != nil {
			return 0, err
		}
		return firstRefusal(resp.Errors)
	})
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
	t.open = true
	err := t.coordinator.call(ctx, "add the checkpoint to the transaction", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.AddOffsetsToTxn(&sarama.AddOffsetsToTxnRequest{
			Version: 2, TransactionalID: t.id, ProducerID: t.producerID, ProducerEpoch: t.epoch, GroupID: t.id,
		})
		if err != nil {
			return 0, err
		}
		return resp.Err, nil
	})
	if err != nil {
		return err
	}
	// EndTxn would commit even if this had failed.
	err = t.group.call(ctx, "write the checkpoint", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.TxnOffsetCommit(&sarama.TxnOffsetCommitRequest{
			Version: 2, TransactionalID: t.id, GroupID: t.id, ProducerID: t.producerID, ProducerEpoch: t.epoch,
			Topics: map[string][]*sarama.PartitionOffsetMetadata{t.topic: {{Offset: checkpoint, LeaderEpoch: -1}}},
		})
		if err != nil {
			return 0, err
		}
		return firstRefusal(resp.Topics)
	})
	if err == nil {
		err = t.end(ctx, true)
	}
	if err == nil {
		t.open = false
		clear(t.enlisted)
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

// Close aborts the open transaction, so that readers need not wait for its timeout.
func (t *Transactions) Close(ctx context.Context) {
	_ = t.abort(ctx) // the timeout does it otherwise
	t.coordinator.close()
	t.group.close()
}
