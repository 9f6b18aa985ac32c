package consumer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/wake"
)

const (
	// These count compressed bytes. A broker sends a larger batch all the same, alone.
	fetchBytes     = 1 << 20
	partitionBytes = 512 << 10
	fetchWait      = 500 * time.Millisecond
)

// fetcher reads the claims that one broker leads, over a connection of its own: a waiting fetch blocks
// all else on it.
type fetcher struct {
	*Consumer
	addr    string
	wake    chan struct{}
	moved   bool // a claim has got on in the last round
	conn    *kafka.Conn
	tap     tap
	decoder decoder
}

// A read is a claim, and what one round is to fetch of it.
type read struct {
	*Claim
	from, until int64
	locate      bool
}

func (f *fetcher) run(ctx context.Context) {
	defer func() { f.conn.Close() }()
	trouble := "the broker at " + f.addr
	var retries backoff.Backoff
	for ctx.Err() == nil {
		reads := f.reads()
		if len(reads) == 0 {
			select {
			case <-f.wake:
			case <-time.After(surveyEvery): // other leaders have the claims now
				f.Part.Recovered(trouble)
				f.conn.Close()
				f.conn = nil
			case <-ctx.Done():
			}
			continue
		}
		err := f.round(ctx, reads)
		if err == nil {
			retries.Reset()
			f.Part.Recovered(trouble)
		} else if ctx.Err() == nil {
			if retries.Lasting() {
				f.Part.Trouble(trouble, fmt.Errorf("%w; retrying until it works", err))
			}
			_ = retries.Sleep(ctx) // the loop looks at ctx
			wake.Poke(f.wakeRouter)
		}
	}
}

func (f *fetcher) reads() []read {
	f.mu.Lock()
	defer f.mu.Unlock()
	var reads []read
	for _, cl := range f.claims {
		if cl.fetcher != f || cl.revoked || cl.paused || cl.pinning || f.readToTarget(cl) {
			continue
		}
		r := read{Claim: cl, from: cl.next, until: math.MaxInt64, locate: !cl.located}
		if f.Once && !cl.subscription.Endless {
			r.until = f.targets[cl.Partition]
		}
		reads = append(reads, r)
	}
	return f.takeTurns(reads)
}

// takeTurns leaves out the backlogs that have had their turn while others wait for one. A response has room for only
// a few, and the broker takes them in the request's order, which sarama leaves to chance.
func (f *fetcher) takeTurns(reads []read) []read {
	waits := func(r read) bool { return r.from < r.stable && !r.served }
	if f.moved && slices.ContainsFunc(reads, waits) {
		f.moved = false
		return slices.DeleteFunc(reads, func(r read) bool { return r.from < r.stable && r.served })
	}
	for _, r := range reads {
		r.served = false
	}
	return reads
}

// giveBack leaves it to the router to find the claims' leaders again.
func (f *fetcher) giveBack(reads ...read) {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, r := range reads {
		r.fetcher = nil
	}
}

func (f *fetcher) round(ctx context.Context, reads []read) error {
	if f.conn == nil || f.conn.Aborted() {
		f.conn.Close()
		var err error
		if f.conn, err = f.client.Dial(ctx, f.addr, kafka.RequestTimeout); err != nil {
			f.giveBack(reads...)
			return fmt.Errorf("%w (the cluster advertises that address)", err)
		}
	}
	if fresh := slices.DeleteFunc(slices.Clone(reads), func(r read) bool { return !r.locate }); len(fresh) > 0 {
		err := f.locate(ctx, fresh)
		if err != nil {
			f.giveBack(fresh...)
		}
		return err
	}

	asked := time.Now()
	resp, err := f.tap.fetch(f.conn, fetchRequest(reads))
	if err != nil {
		f.conn.Abort()
		f.giveBack(reads...)
		return fmt.Errorf("fetch from the broker at %s: %w", f.addr, err)
	}
	if len(resp.Blocks) == 0 && resp.ThrottleTime > 0 {
		return nil // a broker answers a client over its quota with nothing; sarama delays the next request
	}
	var problem error
	for _, r := range reads {
		if err := f.take(ctx, r, resp.GetBlock(r.Topic, r.ID), asked); err != nil {
			problem = kafka.TopicError(r.Topic, err)
			f.refuse(r.Claim, problem)
		}
	}
	return problem
}

// refuse gives a claim back with its error, for the router to report: the broker's other partitions may be fine.
func (f *fetcher) refuse(cl *Claim, err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	cl.fetcher, cl.refusal = nil, err
	cl.refusals++
}

func fetchRequest(reads []read) *sarama.FetchRequest {
	req := &sarama.FetchRequest{
		Version: 11, Isolation: sarama.ReadCommitted, SessionEpoch: -1,
		MinBytes: 1, MaxBytes: fetchBytes, MaxWaitTime: int32(fetchWait.Milliseconds()),
	}
	for _, r := range reads {
		req.AddBlock(r.Topic, r.ID, r.from, partitionBytes, unknown)
	}
	return req
}

// take hands one partition's records to the receiver.
func (f *fetcher) take(ctx context.Context, r read, block *sarama.FetchResponseBlock, asked time.Time) error {
	if block == nil {
		return sarama.ErrIncompleteResponse
	}
	f.mu.Lock()
	switch block.Err {
	case sarama.ErrOffsetOutOfRange:
		r.located = false
	case sarama.ErrNoError:
		r.stable = block.LastStableOffset
	}
	f.mu.Unlock()
	if block.Err != sarama.ErrNoError {
		return block.Err
	}

	batches, next, err := committedBatches(f.tap.records[r.Partition], block.AbortedTransactions, r.from)
	if next >= r.until {
		err = nil // what follows is not asked for
	}
	if err = cmp.Or(f.deliver(ctx, r, batches, min(next, r.until)), err); errors.Is(err, errDamaged) {
		return fmt.Errorf("%s: %w", r.Partition, err)
	}
	f.mu.Lock()
	r.refusals = 0
	f.mu.Unlock()
	f.handed(r, err, block.HighWaterMarkOffset, asked)
	return nil
}

// handed takes the outcome of giving a reader what was asked for at a time when the partition had this end.
func (f *fetcher) handed(r read, err error, end int64, asked time.Time) {
	switch {
	case err == nil:
		f.mu.Lock()
		defer f.mu.Unlock()
		if r.received(end, asked); r.next > r.from {
			r.served, f.moved = true, true
		}
	case !errors.Is(err, errRevoked) && !errors.Is(err, errRewound):
		f.fail(fmt.Errorf("%s: %w", r.Partition, err))
	}
}

// deliver sends on the records from r.from up to next, and moves the claim there.
func (f *fetcher) deliver(ctx context.Context, r read, batches []recordBatch, next int64) error {
	if next <= r.from {
		return nil
	}
	d := &f.decoder
	d.begin(r.Partition, r.subscription.MaxEvents, f.Part)
	for _, rb := range batches {
		records, err := d.unpack(rb)
		if err != nil {
			return cmp.Or(f.hand(ctx, r.Claim, d.take(), min(max(rb.firstOffset(), r.from), next)), err)
		}
		for i := range records {
			offset := records[i].offset
			if offset < r.from || offset >= next {
				continue
			}
			if d.full() {
				if err := f.hand(ctx, r.Claim, d.take(), offset); err != nil {
					return err
				}
			}
			d.add(f.receiver, &records[i])
		}
	}
	return f.hand(ctx, r.Claim, d.take(), next)
}
