package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/kafka/producer"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/wake"
)

const (
	commitTrouble = "transactions"
	// closeTimeout is for aborting the open transaction at the end, so that readers need not wait for its timeout.
	closeTimeout = time.Second
	// slowCommit is well below a transaction's timeout, less the longest commit interval.
	slowCommit            = 2 * time.Second
	leastBytes, mostBytes = 64 << 10, 1 << 40
)

// committer puts the finished units in transactions. One goroutine owns all of it that mu does not guard.
type committer struct {
	*runner
	transactions *producer.Transactions
	shared       *producer.Shared // nil until the epoch has been raised
	outlets      map[string]*outlet
	shipments    producer.Shipments
	retries      backoff.Backoff
	wake         chan struct{}
	// limit is the most bytes of units in one transaction. It follows the link's speed, since a transaction that
	// outlasts its timeout is wasted.
	limit   int64
	unsent  []*flow.Unit
	waiting []errand // for those

	mu      sync.Mutex
	units   []*flow.Unit
	asked   []errand
	hurried bool
}

// An outlet is a sink that writes in the transactions.
type outlet struct {
	delivery.Policy
	configured component.Configured
	sink       component.Sink
}

// An errand waits for a commit. Unless record is nil, that is sent to every partition of its shuffle first.
type errand struct {
	record *flow.Record
	done   chan struct{}
}

func newCommitter(r *runner, letterSink component.Configured) *committer {
	c := &committer{
		runner: r, limit: mostBytes, wake: make(chan struct{}, 1),
		transactions: producer.NewGroupTransactions(r.client, r.config.Name+"-"+rand.Text(), r.groupName()),
		outlets: map[string]*outlet{flow.DeadLetters: {
			Policy: delivery.Policy{OnError: config.Retry, Part: r.Monitor.Part(monitor.DeadLetters, "dead-letters")}, configured: letterSink,
		}},
	}
	for _, s := range r.config.Sinks {
		if r.config.InTransaction(s) {
			c.outlets[s.Name] = &outlet{Policy: delivery.Policy{OnError: s.OnError, Part: r.Monitor.Part(monitor.Sink, s.Name)}, configured: s.Configured}
		}
	}
	return c
}

func (c *committer) take(u *flow.Unit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.units = append(c.units, u)
	wake.Poke(c.wake)
}

// hurry has what is finished committed without waiting for the interval.
func (c *committer) hurry() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.hurried = true
	wake.Poke(c.wake)
}

// commitNow returns once the units that were finished before it are committed, and a record if there is one.
func (c *committer) commitNow(ctx context.Context, record *flow.Record) error {
	e := errand{record, make(chan struct{})}
	c.mu.Lock()
	c.asked = append(c.asked, e)
	c.mu.Unlock()
	wake.Poke(c.wake)
	select {
	case <-e.done:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// run returns when ctx is done, or with an error that is fatal.
func (c *committer) run(ctx context.Context) error {
	defer func() {
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
		defer cancel()
		c.transactions.Close(closing)
	}()
	for spoiled := false; ; {
		err := c.begin(ctx)
		if err == nil {
			if spoiled {
				c.reader.Restart()
			} else {
				c.group.Recovered(commitTrouble)
			}
			spoiled, err = true, c.serve(ctx)
		}
		if c.closeProducer(); ctx.Err() != nil || component.IsFatal(err) {
			return errors.Join(ctx.Err(), err)
		}
		c.report(err, spoiled)
		if err := c.retries.Sleep(ctx); err != nil {
			return err
		}
	}
}

func (c *committer) report(err error, spoiled bool) {
	switch {
	case c.retries.Lasting():
		c.group.Trouble(commitTrouble, fmt.Errorf("%w; retrying until it works", err))
	case spoiled:
		c.group.Warn("abort", fmt.Errorf("a transaction is given up, and its input is processed again: %w", err))
	}
}

func (c *committer) closeProducer() {
	if c.shared != nil {
		c.shared.Close()
		c.shared = nil
	}
}

// begin ends whatever transaction is open, and opens the sinks on a new producer.
func (c *committer) begin(ctx context.Context) error {
	p, err := c.transactions.Restart(ctx, producer.Options{Codec: sarama.CompressionSnappy, MustExist: true, Report: c.group})
	if err != nil {
		return err
	}
	c.shared = &producer.Shared{Producer: p, Transactions: c.transactions}
	for _, o := range c.outlets {
		o.Part.ForgetTroubles("")
		if o.sink, err = component.Open[component.Sink](c.shared.Offer(ctx), o.configured, c.Env(o.Part)); err != nil {
			return o.Blame(err)
		}
		o.Part.Started()
	}
	for _, s := range c.graph.Shuffles() {
		c.group.Forget("topic " + s.Topic)
		c.group.Forget("topic " + c.config.StateTopic(s.Bolt.Name))
	}
	return nil
}

// serve makes one transaction after another, until one fails.
func (c *committer) serve(ctx context.Context) error {
	for {
		t := newTransaction(c)
		err := t.fill(ctx)
		if err == nil {
			err = t.commit(ctx)
		}
		if !t.deadline.IsZero() && time.Since(t.deadline) > slowCommit {
			c.limit = max(t.size/2, leastBytes)
		} else if err == nil && t.size >= c.limit && time.Since(t.deadline) < slowCommit/2 {
			c.limit = min(2*c.limit, mostBytes)
		}
		if err != nil {
			// What no offset would bring again is kept for the next transaction.
			c.unsent, c.waiting = slices.Concat(t.orphans, c.unsent), slices.Concat(t.errands, c.waiting)
			return err
		}
		c.retries.Reset()
		c.group.Recovered(commitTrouble)
	}
}
