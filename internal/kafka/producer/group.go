package producer

import (
	"context"
	"errors"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
)

// NewGroupTransactions is NewTransactions for an id whose transactions commit a consumer group's offsets.
func NewGroupTransactions(client *kafka.Client, id, group string) *Transactions {
	t := NewTransactions(client, id, "")
	t.group.key = group
	return t
}

// Membership returns the member of the group that owns a transaction's partitions, and in which generation.
// It reports false if one is not owned any more.
type Membership func() (member string, generation int32, owned bool)

// ErrNotOwned says that a transaction was made for a partition that has since been given up.
var ErrNotOwned = errors.New("a partition has moved before its work was committed")

// Offset is a group's offset, and its metadata.
type Offset struct {
	Next int64
	Note string
}

// CommitOffsets commits the transaction, all of whose records are stored, together with the group's offsets.
func (t *Transactions) CommitOffsets(ctx context.Context, offsets map[kafka.Partition]Offset, membership Membership) error {
	if len(offsets) == 0 {
		return t.commit(ctx)
	}
	req := &sarama.TxnOffsetCommitRequest{Version: 3, Topics: map[string][]*sarama.PartitionOffsetMetadata{}}
	for p, offset := range offsets {
		req.Topics[p.Topic] = append(req.Topics[p.Topic], &sarama.PartitionOffsetMetadata{Partition: p.ID, Offset: offset.Next, LeaderEpoch: -1, Metadata: &offset.Note})
	}
	if err := t.addGroup(ctx); err != nil {
		return err
	}
	// A rebalance that leaves these partitions here changes the generation too, and is no reason to abort.
	for deadline := time.Now().Add(patience); ; {
		var owned bool
		if req.MemberID, req.GenerationID, owned = membership(); !owned {
			return ErrNotOwned
		}
		err := t.writeOffsets(ctx, req)
		if err == nil {
			return t.commit(ctx)
		}
		if !errors.Is(err, sarama.ErrIllegalGeneration) && !errors.Is(err, sarama.ErrRebalanceInProgress) || time.Now().After(deadline) {
			return err
		}
		select {
		case <-time.After(20 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Shared is a topology's transactional producer, for the Kafka sinks that write in its transactions.
type Shared struct {
	*Producer
	Transactions *Transactions
}

type sharedKey struct{}

// Offer returns the context in which to open such a sink.
func (s *Shared) Offer(ctx context.Context) context.Context {
	return context.WithValue(ctx, sharedKey{}, s)
}

// Offered returns what Offer has put in a context, or nil.
func Offered(ctx context.Context) *Shared {
	s, _ := ctx.Value(sharedKey{}).(*Shared)
	return s
}

// LimitInFlight lowers Options.InFlight.
func (p *Producer) LimitInFlight(most int) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.options.InFlight = min(p.options.InFlight, most)
}

// Send sends a shipment in the open transaction, and opens one if need be.
func (s *Shared) Send(ctx context.Context, shipment *Shipment) (component.Wait, error) {
	if err := s.Transactions.Enlist(ctx, shipment); err != nil {
		return nil, err
	}
	return s.Producer.Send(shipment), nil
}
