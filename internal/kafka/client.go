// Package kafka finds and connects to the brokers of a cluster. sarama does the connections and the
// encoding; the packages producer and consumer build on this one.
package kafka

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"
)

// A broker answers questions about the cluster from memory, so a slow one is soon given up for the next.
const askTimeout = 10 * time.Second

// Client knows a cluster's brokers. It keeps no connection, so it needs no closing. Its methods may be
// called from any goroutine.
type Client struct {
	seeds    []string
	security security

	mu      sync.Mutex
	learned []string // from the latest metadata
	last    string   // the latest to answer
}

// NewClient returns a client without touching the network.
func NewClient(s *Settings) *Client {
	return &Client{seeds: s.Seeds(), security: security{settings: s}}
}

// Ask calls ask with one broker after another until it succeeds, and else returns the first error.
func (c *Client) Ask(ctx context.Context, ask func(*Conn) error) error {
	var first error
	for _, addr := range c.candidates() {
		conn, err := c.Dial(ctx, addr, askTimeout)
		if err == nil {
			err = c.explainHangUp(ctx, addr, ask(conn))
			conn.Close()
		}
		if err == nil {
			c.mu.Lock()
			c.last = addr
			c.mu.Unlock()
			return nil
		}
		if first == nil {
			first = err
		}
	}
	return first
}

func (c *Client) candidates() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	var addrs []string
	for _, addr := range slices.Concat([]string{c.last}, c.seeds, c.learned) {
		if addr != "" && !slices.Contains(addrs, addr) {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// Layout is what the cluster says about a topic.
type Layout struct {
	// Leaders has each partition's leader as host:port, or "" while it has none.
	Leaders []string
	// Replicas is how many one of its partitions has, with those on brokers that are down.
	Replicas int
	// ID is empty if the cluster has none for it.
	ID string
	// Err says why there are no partitions.
	Err error
}

// Layouts looks topics up. With autoCreate, a cluster that is set up for it creates the missing ones.
func (c *Client) Layouts(ctx context.Context, topics []string, autoCreate bool) (map[string]Layout, error) {
	if len(topics) == 0 { // Kafka would take that for all of them
		return map[string]Layout{}, nil
	}
	resp, err := c.metadata(ctx, topics, autoCreate)
	if err != nil {
		return nil, err
	}
	addrs := make(map[int32]string, len(resp.Brokers))
	for _, b := range resp.Brokers {
		addrs[b.ID()] = b.Addr()
	}
	layouts := make(map[string]Layout, len(topics))
	for _, name := range topics {
		layouts[name] = Layout{Err: TopicError(name, sarama.ErrUnknownTopicOrPartition)}
	}
	for _, t := range resp.Topics {
		if t.Err != sarama.ErrNoError {
			layouts[t.Name] = Layout{Err: TopicError(t.Name, t.Err)}
		} else if len(t.Partitions) > 0 {
			leaders := make([]string, len(t.Partitions))
			for _, p := range t.Partitions {
				if p.ID >= 0 && int(p.ID) < len(leaders) {
					leaders[p.ID] = addrs[p.Leader]
				}
			}
			layout := Layout{Leaders: leaders, Replicas: len(t.Partitions[0].Replicas)}
			if t.Uuid != (sarama.Uuid{}) {
				layout.ID = t.Uuid.String()
			}
			layouts[t.Name] = layout
		}
	}
	return layouts, nil
}

// Metadata returns the brokers, and all the topics that the login may describe.
func (c *Client) Metadata(ctx context.Context) (*sarama.MetadataResponse, error) {
	return c.metadata(ctx, nil, false)
}

func (c *Client) metadata(ctx context.Context, topics []string, autoCreate bool) (resp *sarama.MetadataResponse, err error) {
	err = c.Ask(ctx, func(conn *Conn) (err error) {
		req := sarama.NewMetadataRequest(Version(), topics)
		req.AllowAutoTopicCreation = autoCreate
		if resp, err = conn.GetMetadata(req); err != nil {
			return fmt.Errorf("ask the broker at %s for metadata: %w", conn.Addr(), err)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.learned = c.learned[:0]
	for _, b := range resp.Brokers {
		c.learned = append(c.learned, b.Addr())
	}
	return resp, nil
}

// Coordinator connects to the broker that coordinates a group or a transactional id. ctx bounds only the call.
func (c *Client) Coordinator(ctx context.Context, kind sarama.CoordinatorType, key string, patience time.Duration) (*Conn, error) {
	var resp *sarama.FindCoordinatorResponse
	err := c.Ask(ctx, func(conn *Conn) (err error) {
		resp, err = conn.FindCoordinator(&sarama.FindCoordinatorRequest{Version: 2, CoordinatorKey: key, CoordinatorType: kind})
		return err
	})
	if err == nil && resp.Err != sarama.ErrNoError {
		err = resp.Err
	}
	if err != nil {
		return nil, fmt.Errorf("find the coordinator of %s: %w", key, err)
	}
	return c.dial(ctx, context.WithoutCancel(ctx), resp.Coordinator.Addr(), patience)
}

// TopicError adds the topic and, where there is one, the remedy to a broker's error.
func TopicError(topic string, err error) error {
	switch {
	case errors.Is(err, sarama.ErrUnknownTopicOrPartition):
		return &explained{fmt.Sprintf("topic %s does not exist: create it, or correct its name", topic), err}
	case errors.Is(err, sarama.ErrTopicAuthorizationFailed):
		return &explained{fmt.Sprintf("topic %s is forbidden: grant the ACLs that `millrace check` lists", topic), err}
	case errors.Is(err, sarama.ErrNotEnoughReplicas):
		return &explained{fmt.Sprintf("topic %s has fewer replicas in sync than its min.insync.replicas: bring the brokers back", topic), err}
	}
	return fmt.Errorf("topic %s: %w", topic, err)
}

// TransactionError adds the remedy to a coordinator's error, where there is one.
func TransactionError(id string, err error) error {
	code, _ := errors.AsType[sarama.KError](err)
	switch code {
	case sarama.ErrTransactionalIDAuthorizationFailed, sarama.ErrGroupAuthorizationFailed:
		return &explained{fmt.Sprintf("the transactional id or group %s is forbidden: grant the ACLs that `millrace check` lists", id), err}
	case sarama.ErrConsumerCoordinatorNotAvailable:
		return &explained{"the cluster has no coordinator for transactions; if that lasts, it has fewer brokers than its " +
			"transaction.state.log.replication.factor, transaction.state.log.min.isr or offsets.topic.replication.factor: lower those, or add brokers", err}
	case sarama.ErrConcurrentTransactions:
		return &explained{"the last transaction has not ended; if that lasts, one of its topics cannot be written, " +
			"as it has no leader or fewer replicas in sync than its min.insync.replicas: bring the brokers back", err}
	case sarama.ErrInvalidTransactionTimeout:
		return &explained{"the brokers' transaction.max.timeout.ms is below the 10 s that a transaction asks for: raise it", err}
	default:
		return err
	}
}

type explained struct {
	text  string
	cause error
}

func (e *explained) Error() string { return e.text }
func (e *explained) Unwrap() error { return e.cause }
