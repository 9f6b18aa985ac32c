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
//
// The readers in scan.go, pages.go and peek.go join no group.
package consumer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

// Receiver takes what the consumer reads. Its methods are called from several goroutines.
type Receiver interface {
	// NewBatch returns an empty batch.
	NewBatch() *event.Batch
	// Open starts a claim, once the group's offset for it is known and stable. It must not block.
	Open(*Claim) Reader
	// Flush says that the consumer is waiting for confirmations.
	Flush()
}

// Reader takes what is read for one claim.
type Reader interface {
	// Receive takes over the records up to an offset, and may block. b is nil if there are none, as in the first
	// call. Calls come one at a time. An error ends the consumer, unless it is a Rewind or the claim is over.
	Receive(ctx context.Context, b *event.Batch, next int64) error
	// Busy reports whether a hand-over should wait for work that no offset stands for. It must not use the claim.
	Busy() bool
}

// Part is told how the consumer fares. Its methods are called from several goroutines.
type Part interface {
	component.Reporter
	// Started says that the group has been joined.
	Started()
	// Step says that a position has moved, perhaps with no event to show for it.
	Step()
}

// Subscription says how to read a topic.
type Subscription struct {
	Start kafka.Start
	// MaxEvents, unless 0, is the most records in a batch.
	MaxEvents int
	// Endless has it read on with Once too.
	Endless bool
}

// Options configure a Consumer.
type Options struct {
	Group  string
	Topics map[string]Subscription
	// Match, unless nil, chooses further topics among all that there are, now or later.
	Match func(topic string) (Subscription, bool)
	// Once reads to the end offsets that the topics have at the start.
	Once bool
	// Finish, unless nil, is called when the group has committed those ends. Endless topics are read until it returns.
	Finish func(context.Context) error
	// OnCommit, unless nil, is told of offsets that have been committed.
	OnCommit func(map[kafka.Partition]int64)
	Part     Part
	Log      zerolog.Logger
}

type partition = kafka.Partition

const unknown = -1

// Consumer is one member of a group.
type Consumer struct {
	Options
	client   *kafka.Client
	receiver Receiver
	fail     context.CancelCauseFunc
	running  sync.WaitGroup

	wakeRouter, wakeMember chan struct{}

	mu      sync.Mutex
	topics  map[string]Subscription // those of the options, and those that match; replaced, never changed
	matched bool                    // Match has been tried
	claims  map[partition]*Claim
	counts  map[string]int      // of the partitions of each topic; 0 while it does not exist
	missed  map[string]bool     // topics that have come into being since the start
	targets map[partition]int64 // with Once: the ends to reach, once they are all known
	// settled is the latest generation whose assignment is known.
	settled struct {
		id         string
		generation int32
	}
}

// New returns a consumer without touching the network.
func New(client *kafka.Client, receiver Receiver, options Options) *Consumer {
	return &Consumer{
		Options: options, client: client, receiver: receiver, topics: options.Topics, matched: options.Match == nil,
		wakeRouter: make(chan struct{}, 1), wakeMember: make(chan struct{}, 1),
		claims: map[partition]*Claim{}, counts: map[string]int{}, missed: map[string]bool{},
	}
}

// Run reads until ctx is done or, with Once, until the group has committed the ends. Then it waits a
// little for confirmations, commits and leaves the group. An outage is no error: it is retried.
func (c *Consumer) Run(ctx context.Context) error {
	var reading context.Context
	reading, c.fail = context.WithCancelCause(ctx)
	c.running.Go(func() { c.route(reading) })
	(&member{Consumer: c}).run(reading)
	c.fail(errFinished)
	c.running.Wait()
	if err := context.Cause(reading); err != errFinished && ctx.Err() == nil { //nolint:errorlint // never wrapped
		return err
	}
	return ctx.Err()
}

// Partitions returns how many partitions each topic has, or reports false while that is not known.
func (c *Consumer) Partitions() (counts map[string]int, known bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	counts = map[string]int{}
	for topic := range c.topics {
		if counts[topic], known = c.counts[topic]; !known {
			return nil, false
		}
	}
	return counts, c.matched
}

// Lag returns how many offsets of a topic's claimed partitions are not confirmed.
func (c *Consumer) Lag(topic string) int64 {
	c.mu.Lock()
	defer c.mu.Unlock()
	var lag int64
	for _, cl := range c.claims {
		if cl.Topic == topic && cl.confirmed != unknown {
			lag += max(cl.stable-cl.confirmed, 0)
		}
	}
	return lag
}

func (c *Consumer) topicNames() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	return slices.Sorted(maps.Keys(c.topics))
}

// Rewind is the error with which a Reader leaves what it was given, and has its claim read from an earlier offset.
type Rewind int64

func (r Rewind) Error() string { return fmt.Sprint("read again from offset ", int64(r)) }

var (
	errRevoked = errors.New("the partition has been revoked")
	errRewound = errors.New("the partition is read again")
)

// hand moves a claim's position to next, and gives its reader the records up to there. Only the claim's
// fetcher calls it.
func (c *Consumer) hand(ctx context.Context, cl *Claim, b *event.Batch, next int64) error {
	c.mu.Lock()
	from, revoked := cl.next, cl.revoked
	if !revoked {
		cl.next, cl.located, cl.begun = next, true, true
	}
	c.mu.Unlock()
	if revoked {
		return errRevoked
	}
	if !cl.subscription.Endless { // such a topic moves even while all work is stuck
		c.Part.Step()
	}
	err := cl.reader.Receive(ctx, b, next)
	if err == nil {
		return nil
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if to, rewinds := errors.AsType[Rewind](err); rewinds {
		// If retention has overtaken that offset, nothing that is left may be skipped.
		cl.next, cl.subscription.Start = int64(to), kafka.Start{}
		cl.relocate()
		return errRewound
	}
	cl.next = from // it will not be confirmed, so no hand-over should wait for it
	if wake.Poke(c.wakeMember); cl.ctx.Err() != nil {
		return errRevoked
	}
	return err
}
