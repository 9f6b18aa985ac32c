package consumer

import (
	"context"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/inorder"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

// A Claim is one tenure of one partition. Its methods may be called from any goroutine.
type Claim struct {
	kafka.Partition
	consumer *Consumer
	ctx      context.Context
	end      context.CancelFunc
	note     string // set before it is opened

	// The consumer's mu guards the rest.
	subscription Subscription
	reader       Reader   // nil until the group's offset has been looked up
	located      bool     // next has been checked against the partition's range
	begun        bool     // the reader has had its first call
	fetcher      *fetcher // nil while it waits for one
	served       bool     // it has got on since all backlogs last had a turn
	pinning      bool     // next is the end that `latest` stands for, and nothing is read until that is committed
	paused       bool
	revoked      bool
	refusals     int // fetches in a row that have failed for it alone
	refusal      error

	next      int64 // to fetch
	confirmed int64
	committed int64
	stable    int64 // the last stable offset, as last seen

	// Once next has reached probe, all that the partition held at probedAt has been received.
	probe              int64
	probedAt, caughtUp time.Time
	finished           bool // with Once: its target has been received
}

// newClaim adds a claim, in place of any earlier one. The caller holds mu.
func (c *Consumer) newClaim(p partition) {
	cl := &Claim{Partition: p, consumer: c, subscription: c.topics[p.Topic], next: unknown, confirmed: unknown, committed: unknown}
	cl.ctx, cl.end = context.WithCancel(context.Background())
	c.claims[p] = cl
}

// Context is done when the tenure is over: nothing of it can be committed any more.
func (cl *Claim) Context() context.Context { return cl.ctx }

// Note returns the metadata to commit with its offsets.
func (cl *Claim) Note() string { return cl.note }

// Revoked reports whether the tenure is ending, so that no more work should be begun.
func (cl *Claim) Revoked() bool {
	cl.consumer.mu.Lock()
	defer cl.consumer.mu.Unlock()
	return cl.revoked
}

// Ending reports whether no more records will come: it is Revoked or, with Once, has been received up to its target.
func (cl *Claim) Ending() bool {
	cl.consumer.mu.Lock()
	defer cl.consumer.mu.Unlock()
	return cl.revoked || cl.finished
}

// Relocate has the position checked again, so that the Reader gets a call even if no record comes.
func (cl *Claim) Relocate() {
	cl.consumer.mu.Lock()
	defer cl.consumer.mu.Unlock()
	cl.relocate()
}

func (cl *Claim) relocate() {
	if cl.located, cl.finished = false, false; cl.fetcher != nil {
		wake.Poke(cl.fetcher.wake)
	}
}

// Pause stops or resumes fetching. What has been fetched is still received.
func (cl *Claim) Pause(paused bool) {
	cl.consumer.mu.Lock()
	defer cl.consumer.mu.Unlock()
	if cl.paused && !paused && cl.fetcher != nil {
		wake.Poke(cl.fetcher.wake)
	}
	cl.paused = paused
}

// Confirm says that all before an offset is safe, for the consumer to commit. Calls come in the offsets' order.
func (cl *Claim) Confirm(next int64) {
	cl.consumer.mu.Lock()
	defer cl.consumer.mu.Unlock()
	cl.confirm(next)
}

func (cl *Claim) confirm(next int64) {
	if cl.confirmed = next; next == cl.next && (cl.revoked || cl.consumer.readToTarget(cl)) {
		wake.Poke(cl.consumer.wakeMember)
	}
}

// Committed returns the group's offset, or -1.
func (cl *Claim) Committed() int64 {
	cl.consumer.mu.Lock()
	defer cl.consumer.mu.Unlock()
	return cl.committed
}

// CaughtUp returns the latest time at which all that the partition held has since been received, or the zero time.
// With Once it reports true, and a partition that has been received up to its target counts as caught up.
func (cl *Claim) CaughtUp() (at time.Time, once bool) {
	cl.consumer.mu.Lock()
	defer cl.consumer.mu.Unlock()
	if cl.finished {
		return time.Now(), true
	}
	return cl.caughtUp, cl.consumer.Once
}

// received notes that the reader has all before next, and that the partition ended at an offset at some time
// after asked. The caller holds mu.
func (cl *Claim) received(end int64, asked time.Time) {
	if !cl.probedAt.IsZero() && cl.next >= cl.probe {
		cl.caughtUp, cl.probedAt = cl.probedAt, time.Time{}
	}
	if cl.next >= end {
		cl.caughtUp = asked
	} else if cl.probedAt.IsZero() {
		cl.probe, cl.probedAt = end, asked
	}
	if cl.finished = cl.consumer.readToTarget(cl); cl.finished {
		wake.Poke(cl.consumer.wakeMember)
	}
}

// Membership returns what fences a transaction that commits these claims' offsets. It reports false if any is over.
func (c *Consumer) Membership(claims map[*Claim]int64) (member string, generation int32, owned bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for cl := range claims {
		if cl.ctx.Err() != nil {
			return "", unknown, false
		}
	}
	return c.settled.id, c.settled.generation, true
}

// NoteCommitted says that offsets have been committed in a transaction.
func (c *Consumer) NoteCommitted(offsets map[*Claim]int64) {
	c.mu.Lock()
	for cl, offset := range offsets {
		cl.committed = offset
		cl.confirm(offset)
	}
	c.mu.Unlock()
	c.announce(offsets)
}

func (c *Consumer) announce(offsets map[*Claim]int64) {
	if c.OnCommit == nil || len(offsets) == 0 {
		return
	}
	committed := make(map[partition]int64, len(offsets))
	for cl, offset := range offsets {
		committed[cl.Partition] = offset
	}
	c.OnCommit(committed)
}

// Restart ends every tenure, and starts new ones from the group's offsets for the partitions that stay.
func (c *Consumer) Restart() {
	c.mu.Lock()
	defer c.mu.Unlock()
	for p, cl := range c.claims {
		if cl.end(); !cl.revoked {
			cl.revoked = true
			c.newClaim(p)
		}
	}
	wake.Poke(c.wakeMember)
}

// Handler is a receiver that has no use for tenures. Its methods are called from several goroutines.
type Handler interface {
	NewBatch() *event.Batch
	// Receive takes over a batch from one partition of a topic, and may block. It calls confirm, at any
	// time and on any goroutine, once the events are safe. An error ends the consumer.
	Receive(ctx context.Context, topic string, b *event.Batch, confirm func()) error
	Flush()
}

// Handled makes a Receiver of a Handler.
func Handled(h Handler) Receiver { return handled{h} }

type handled struct{ Handler }

func (h handled) Open(cl *Claim) Reader { return &handledClaim{handler: h.Handler, claim: cl} }

type handledClaim struct {
	handler Handler
	claim   *Claim
	order   inorder.Queue
}

func (h *handledClaim) Receive(ctx context.Context, b *event.Batch, next int64) error {
	confirm := h.order.Begin(func() { h.claim.Confirm(next) })
	if b == nil {
		confirm()
		return nil
	}
	return h.handler.Receive(ctx, h.claim.Topic, b, confirm)
}

func (*handledClaim) Busy() bool { return false }
