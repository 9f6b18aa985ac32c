// Package consumer reads committed records as a member of a Kafka consumer group, and always knows its
// true position: past transaction markers, aborted records and the gaps that compaction leaves.
//
// Invariants:
//   - An offset is committed only when every record before it has been confirmed.
//   - A claim is one tenure of one partition. A confirmation that comes after its end changes nothing.
//   - A claim is read by one fetcher at a time, and only that fetcher gives it back.
//
// Consumer.mu guards the claims. One goroutine speaks to the coordinator (member.go, rebalance.go,
// commits.go), one follows the leaders (router.go), and one per leader fetches (fetcher.go).
package consumer

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/inorder"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

// Receiver takes what the consumer reads. Its methods are called from several goroutines.
type Receiver interface {
	// NewBatch returns an empty batch.
	NewBatch() *event.Batch
	// Receive takes over a batch from one partition of a topic, and may block. It calls confirm, at any
	// time and on any goroutine, once the events are safe. An error ends the consumer.
	Receive(ctx context.Context, topic string, b *event.Batch, confirm func()) error
	// Flush says that the consumer is waiting for confirmations.
	Flush()
}

// Part is told how the consumer fares. Its methods are called from several goroutines.
type Part interface {
	component.Reporter
	// Started says that the group has been joined.
	Started()
	// Step says that a position has moved, perhaps with no event to show for it.
	Step()
}

// Options configure a Consumer.
type Options struct {
	Group string
	// Topics has each topic's start.
	Topics map[string]kafka.Start
	// Once reads to the end offsets that the topics have at the start.
	Once bool
	Part Part
	Log  zerolog.Logger
}

type partition struct {
	topic string
	id    int32
}

const unknown = -1

type claim struct {
	partition
	order inorder.Queue

	loaded  bool // the group's offset has been looked up
	start   kafka.Start
	located bool     // next has been checked against the partition's range
	fetcher *fetcher // nil while it waits for one
	revoked bool

	next      int64 // to fetch
	confirmed int64
	committed int64
	end       int64 // the last stable offset, as last seen
}

// Consumer is one member of a group.
type Consumer struct {
	Options
	client   *kafka.Client
	receiver Receiver
	fail     context.CancelCauseFunc

	wakeRouter, wakeMember chan struct{}

	mu      sync.Mutex
	claims  map[partition]*claim
	counts  map[string]int      // of the partitions of each topic; 0 while it does not exist
	missed  map[string]bool     // topics that have come into being since the start
	targets map[partition]int64 // with Once: the ends to reach, once they are all known
}

// New returns a consumer without touching the network.
func New(client *kafka.Client, receiver Receiver, options Options) *Consumer {
	return &Consumer{
		Options: options, client: client, receiver: receiver,
		wakeRouter: make(chan struct{}, 1), wakeMember: make(chan struct{}, 1),
		claims: map[partition]*claim{}, counts: map[string]int{}, missed: map[string]bool{},
	}
}

// Run reads until ctx is done or, with Once, until the group has committed the ends. Then it waits a
// little for confirmations, commits and leaves the group. An outage is no error: it is retried.
func (c *Consumer) Run(ctx context.Context) error {
	var reading context.Context
	reading, c.fail = context.WithCancelCause(ctx)
	var router sync.WaitGroup
	router.Go(func() { c.route(reading) })
	(&member{Consumer: c}).run(reading)
	c.fail(errFinished)
	router.Wait()
	if err := context.Cause(reading); err != errFinished && ctx.Err() == nil { //nolint:errorlint // never wrapped
		return err
	}
	return ctx.Err()
}

// Lag returns how many offsets of a topic's claimed partitions are not confirmed.
func (c *Consumer) Lag(topic string) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	var lag int64
	for _, cl := range c.claims {
		if cl.topic == topic && cl.confirmed != unknown {
			lag += max(cl.end-cl.confirmed, 0)
		}
	}
	return lag
}

func (c *Consumer) topicNames() []string { return slices.Sorted(maps.Keys(c.Topics)) }

// advance moves a claim's position to next, and returns what confirms it. It reports false if the
// claim has been revoked. Only the claim's fetcher calls it.
func (c *Consumer) advance(cl *claim, next int64) (confirm func(), owned bool) {
	c.mu.Lock()
	if owned = !cl.revoked; owned {
		cl.next = next
	}
	c.mu.Unlock()
	if !owned {
		return nil, false
	}
	c.Part.Step()
	return cl.order.Begin(func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		cl.confirmed = next
		if next == cl.next && (cl.revoked || c.readToTarget(cl)) {
			wake.Poke(c.wakeMember)
		}
	}), true
}

// retreat undoes an advance that will not be confirmed, so that no hand-over waits for it.
func (c *Consumer) retreat(cl *claim, next int64) {
	c.mu.Lock()
	defer c.mu.Unlock()
	cl.next = next
	wake.Poke(c.wakeMember)
}

// readToTarget reports whether, with Once, nothing is left to fetch for a claim.
func (c *Consumer) readToTarget(cl *claim) bool {
	return c.targets != nil && cl.located && cl.next >= c.targets[cl.partition]
}
