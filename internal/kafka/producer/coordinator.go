package producer

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// patience is how long a coordinator may say "not yet" before that counts as trouble.
const patience = 5 * time.Second

// coordinator is the connection to the broker that coordinates a transactional id or a group.
type coordinator struct {
	client *kafka.Client
	key    string
	kind   sarama.CoordinatorType
	conn   *kafka.Conn
	usedAt time.Time
}

// call runs one exchange. It repeats only a request that has surely had no effect.
func (c *coordinator) call(ctx context.Context, what string, exchange func(*kafka.Conn) (sarama.KError, error)) error {
	deadline := time.Now().Add(patience)
	for pause := time.Millisecond; ; pause = min(pause*3/2, 200*time.Millisecond) {
		err := c.try(ctx, exchange)
		if err == nil {
			return nil
		}
		if !isTransient(err) || time.Now().After(deadline) {
			return fmt.Errorf("%s: %w", what, kafka.TransactionError(c.key, err))
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *coordinator) try(ctx context.Context, exchange func(*kafka.Conn) (sarama.KError, error)) (err error) {
	if c.conn == nil || c.conn.Aborted() || time.Since(c.usedAt) > linkIdle {
		c.close()
		if c.conn, err = c.client.Coordinator(ctx, c.kind, c.key, TransactionTimeout); err != nil {
			return err
		}
	}
	c.usedAt = time.Now()
	defer context.AfterFunc(ctx, c.conn.Abort)()
	code, err := exchange(c.conn)
	if err != nil || code == sarama.ErrNotCoordinatorForConsumer || code == sarama.ErrConsumerCoordinatorNotAvailable {
		c.conn.Abort()
	}
	if _, answered := errors.AsType[sarama.KError](err); err != nil && !answered {
		return fmt.Errorf("ask the broker at %s: %w", c.conn.Addr(), err)
	}
	if err == nil && code != sarama.ErrNoError {
		return code
	}
	return err
}

func (c *coordinator) close() {
	c.conn.Close()
	c.conn = nil
}

func isTransient(err error) bool {
	code, _ := errors.AsType[sarama.KError](err)
	switch code {
	case sarama.ErrConcurrentTransactions, sarama.ErrOffsetsLoadInProgress, sarama.ErrUnstableOffsetCommit,
		sarama.ErrNotCoordinatorForConsumer, sarama.ErrConsumerCoordinatorNotAvailable:
		return true
	default:
		return false
	}
}
