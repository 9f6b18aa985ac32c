package probe

import (
	"context"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/kafka"
)

const (
	offsetsReplicas     = "offsets.topic.replication.factor"
	transactionReplicas = "transaction.state.log.replication.factor"
	transactionsInSync  = "transaction.state.log.min.isr"
)

func (p *probe) group(ctx context.Context, n Need) (Verdict, string) {
	name := n.example()
	var allowed int32
	addr, err := p.askCoordinator(ctx, sarama.CoordinatorGroup, name, offsetsReplicas, func(conn *kafka.Conn) error {
		resp, err := conn.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 3, Groups: []string{name}, IncludeAuthorizedOperations: true})
		if err != nil || len(resp.Groups) == 0 {
			return err
		}
		if code := sarama.KError(resp.Groups[0].ErrorCode); code != sarama.ErrNoError && code != sarama.ErrGroupIDNotFound {
			return code
		}
		allowed = resp.Groups[0].AuthorizedOperations
		return nil
	})
	switch {
	case errors.Is(err, sarama.ErrGroupAuthorizationFailed):
		return Failed, "forbidden: grant " + n.ACLs()
	case err != nil:
		return Failed, err.Error()
	}
	verdict, permission := n.permitted(allowed)
	return verdict, fmt.Sprintf("coordinator at %s; %s", addr, permission)
}

func (p *probe) transactions(ctx context.Context, n Need) (Verdict, string) {
	if excess := p.exceedsBrokers(transactionsInSync); excess != "" {
		if replicas := p.exceedsBrokers(transactionReplicas); replicas != "" {
			excess = replicas + " and " + excess
		}
		return Failed, "no transaction can be stored: " + p.lower(excess)
	}
	id := n.example()
	addr, err := p.askCoordinator(ctx, sarama.CoordinatorTransaction, id, transactionReplicas, func(conn *kafka.Conn) error {
		// A broker checks for Write before it finds that there is nothing to abort.
		resp, err := conn.EndTxn(&sarama.EndTxnRequest{Version: 1, TransactionalID: id})
		if err != nil || resp.Err == sarama.ErrInvalidProducerIDMapping || resp.Err == sarama.ErrNoError {
			return err
		}
		return resp.Err
	})
	switch {
	case errors.Is(err, sarama.ErrTransactionalIDAuthorizationFailed):
		return Failed, "forbidden: grant " + n.ACLs()
	case err != nil:
		return Failed, err.Error()
	}
	return OK, fmt.Sprintf("coordinator at %s; allows %s", addr, n.ACLs())
}

// askCoordinator retries for a while, since a cluster sets its coordinators up when it is first asked
// for one. replicas names the broker setting that most often prevents that.
func (p *probe) askCoordinator(ctx context.Context, kind sarama.CoordinatorType, key, replicas string, ask func(*kafka.Conn) error) (string, error) {
	var retries backoff.Backoff
	for deadline := time.Now().Add(2 * patience); ; {
		addr, err := p.askOnce(ctx, kind, key, ask)
		absent := errors.Is(err, sarama.ErrConsumerCoordinatorNotAvailable)
		loading := errors.Is(err, sarama.ErrOffsetsLoadInProgress) || errors.Is(err, sarama.ErrNotCoordinatorForConsumer)
		switch excess := p.exceedsBrokers(replicas); {
		case absent && excess != "":
			return "", errors.New("no coordinator: " + p.lower(excess))
		case absent && time.Now().After(deadline):
			if kind == sarama.CoordinatorTransaction {
				replicas += " and " + transactionsInSync
			}
			return "", fmt.Errorf("no coordinator: check %s against the %d broker(s) that are up", replicas, len(p.cluster.Brokers))
		case !absent && !loading || time.Now().After(deadline) || retries.Sleep(ctx) != nil:
			return addr, err
		}
	}
}

func (p *probe) askOnce(ctx context.Context, kind sarama.CoordinatorType, key string, ask func(*kafka.Conn) error) (string, error) {
	var resp *sarama.FindCoordinatorResponse
	err := p.client.Ask(ctx, func(conn *kafka.Conn) (err error) {
		resp, err = conn.FindCoordinator(&sarama.FindCoordinatorRequest{Version: 2, CoordinatorType: kind, CoordinatorKey: key})
		return err
	})
	if err != nil {
		return "", fmt.Errorf("find the coordinator: %w", err)
	}
	if resp.Err != sarama.ErrNoError {
		return "", resp.Err
	}
	conn, err := p.client.Dial(ctx, resp.Coordinator.Addr(), patience)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	return conn.Addr(), ask(conn)
}

// exceedsBrokers states a setting's value, if it is known to be more than the brokers that are up.
func (p *probe) exceedsBrokers(setting string) string {
	if n, err := strconv.Atoi(p.config[setting]); err == nil && n > len(p.cluster.Brokers) {
		return fmt.Sprintf("%s is %d", setting, n)
	}
	return ""
}

func (p *probe) lower(excess string) string {
	return fmt.Sprintf("%s, with %d broker(s) up: lower that on the brokers, or start more", excess, len(p.cluster.Brokers))
}
