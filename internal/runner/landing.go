package runner

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/wake"
)

const (
	advanceEvery = time.Second
	// dueEvery is how often a landing looks whether its partition is ending.
	dueEvery = 50 * time.Millisecond
	// relandAfter gives a runner that the group has dropped the time to learn so, before it takes a partition back.
	relandAfter = 2 * time.Second
)

// A lander is a sink that keeps offsets of its own.
type lander struct {
	delivery.Policy
	configured component.Configured
	opened     chan struct{}
	sink       component.Lander
}

func (r *runner) addLanders(letters *delivery.DeadLetters) (names []string) {
	for _, s := range r.config.Sinks {
		if r.config.Lands(s) {
			policy := delivery.Policy{OnError: s.OnError, Part: r.Monitor.Part(monitor.Sink, s.Name), DeadLetters: letters}
			r.landers, names = append(r.landers, &lander{Policy: policy, configured: s.Configured, opened: make(chan struct{})}), append(names, s.Name)
		}
	}
	return names
}

// insist calls attempt until it works, is fatal, or ctx is done.
func (l *lander) insist(ctx context.Context, trouble string, attempt func() error) error {
	defer l.Part.Forget(trouble)
	for retries := new(backoff.Backoff); ; {
		err := attempt()
		switch {
		case err == nil:
			l.Part.Recovered(trouble)
			return nil
		case component.IsFatal(err):
			return l.Blame(err)
		case ctx.Err() == nil:
			l.Part.Trouble(trouble, fmt.Errorf("%w; retrying until it works", err))
		}
		if err := retries.Sleep(ctx); err != nil {
			return err
		}
	}
}

// run keeps the sink open until ctx is done, which is after all tenures.
func (l *lander) run(ctx context.Context, env component.Env) error {
	var sink component.Sink
	err := l.insist(ctx, "opening", func() (err error) {
		sink, err = component.Open[component.Sink](ctx, l.configured, env)
		return err
	})
	if err != nil {
		return err
	}
	defer delivery.CloseComponent(sink, l.Part)
	var lands bool
	if l.sink, lands = sink.(component.Lander); !lands {
		return l.Blame(errors.New("the sink says that it keeps offsets of its own, but is no Lander"))
	}
	l.Part.Started()
	close(l.opened)
	<-ctx.Done()
	return nil
}

// A landing is one partition of a lander, until an error or the tenure's end.
type landing struct {
	*lander
	tenure *tenure
	into   component.Landing
	wake   chan struct{}
	failed atomic.Bool // and ready to be replaced
	// retiring says that it gets no more, and is to end once it has committed what it has.
	retiring atomic.Bool
	ended    chan struct{}

	committed atomic.Int64

	mu     sync.Mutex
	loads  []flow.Load
	closed bool

	// These belong to run.
	next       int64
	advancedAt time.Time
	written    tally
}

// land opens the landings that are missing or have failed. It is called by the claim's fetcher, after the first Receive.
func (t *tenure) land(ctx context.Context) error {
	for i := range t.landings {
		slot := &t.landings[i]
		if former := slot.current.Load(); former != nil && !former.failed.Load() {
			continue
		}
		l := &landing{lander: t.landers[slot.index], tenure: t, wake: make(chan struct{}, 1), ended: make(chan struct{})}
		if err := l.open(ctx); err != nil {
			return err
		}
		slot.current.Store(l)
		t.task.Resume(slot.index, l.next, l.take)
		t.tenures.Go(func() { l.run(t.claim.Context()) })
	}
	return nil
}

// startOver ends the landings of a partition that was cut short or made anew, and opens new ones at next.
// What they hold is in Kafka no more, so they commit it first.
func (t *tenure) startOver(ctx context.Context, next int64) error {
	for i := range t.landings {
		l := t.landings[i].current.Load()
		if l == nil {
			continue
		}
		l.retiring.Store(true)
		select {
		case <-l.ended:
			t.landings[i].current.Store(nil)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	if err := t.task.Receive(nil, next); err != nil {
		return err
	}
	if err := t.land(ctx); err != nil {
		return err
	}
	for i := range t.landings {
		if l := t.landings[i].current.Load(); l.committed.Load() > next {
			l.Part.Lost("truncated", fmt.Errorf("offsets %d to %d of %s are skipped: the partition was cut short, and earlier records with those offsets have landed",
				next, l.committed.Load()-1, t.claim.Partition))
		}
	}
	return nil
}

func (l *landing) open(ctx context.Context) error {
	select {
	case <-l.opened:
	case <-ctx.Done():
		return ctx.Err()
	}
	t := l.tenure
	err := l.insist(ctx, t.claim.String(), func() error {
		layouts, err := t.client.Layouts(ctx, []string{t.claim.Topic}, false)
		if err = errors.Join(err, layouts[t.claim.Topic].Err); err == nil {
			p := component.Partition{Topology: t.config.Name, Topic: t.claim.Topic, TopicID: layouts[t.claim.Topic].ID, ID: t.claim.ID}
			l.into, l.next, err = l.sink.Land(ctx, p, t.task.Read())
		}
		return err
	})
	l.committed.Store(l.next)
	return err
}

func (l *landing) take(load flow.Load) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.closed {
		load.Free()
		return
	}
	l.loads = append(l.loads, load)
	wake.Poke(l.wake)
}

// busy reports whether it has yet to commit something that has been read.
func (l *landing) busy() bool { return l.committed.Load() < l.tenure.task.Read() }

func (l *landing) run(ctx context.Context) {
	err := l.work(ctx)
	l.into.Close()
	l.mu.Lock()
	l.closed = true
	for _, load := range l.loads {
		load.Free()
	}
	l.mu.Unlock()
	if close(l.ended); err == nil || ctx.Err() != nil {
		return
	}
	if component.IsFatal(err) {
		l.tenure.Fail(l.Blame(err))
		return
	}
	l.Part.Warn("landing", fmt.Errorf("what has not landed of %s is read again: %w", l.tenure.claim.Partition, err))
	select {
	case <-time.After(relandAfter):
	case <-ctx.Done():
	}
	// Only the claim's fetcher can go back, and it has no call to make while the partition is idle.
	l.failed.Store(true)
	repeat(ctx, time.Second, func() bool {
		if !l.tenure.hasLanding(l) {
			return false
		}
		l.tenure.claim.Relocate()
		return true
	})
}

func (l *landing) work(ctx context.Context) error {
	for ticks := time.Tick(dueEvery); ; {
		select {
		case <-l.wake:
		case <-ticks:
		case <-ctx.Done():
			return ctx.Err()
		}
		for load, some := l.oldest(); some; load, some = l.oldest() {
			if err := l.write(ctx, load); err != nil {
				return err
			}
		}
		retiring := l.retiring.Load()
		if retiring && !l.busy() {
			return nil
		}
		flush := (retiring || l.tenure.claim.Ending()) && l.next >= l.tenure.task.Read() && l.committed.Load() < l.next
		if flush || time.Since(l.advancedAt) >= advanceEvery {
			if err := l.advance(ctx, flush); err != nil {
				return err
			}
		}
	}
}

func (l *landing) oldest() (load flow.Load, some bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if some = len(l.loads) > 0; some {
		load, l.loads[0], l.loads = l.loads[0], flow.Load{}, l.loads[1:]
	}
	return load, some
}

func (l *landing) write(ctx context.Context, load flow.Load) error {
	defer load.Free()
	for _, b := range load.Batches {
		l.Part.In.AddBatch(b)
		err := l.into.Write(ctx, b)
		rejected, refused := errors.AsType[component.Rejected](err)
		if refused {
			err = l.settle(ctx, b, rejected)
		}
		if err != nil {
			return err
		}
		l.written.add(l.Part, b, rejected)
	}
	l.next = load.Next
	return l.advance(ctx, false)
}

func (l *landing) settle(ctx context.Context, b *event.Batch, rejected component.Rejected) error {
	switch {
	case len(rejected) == 0:
		return nil
	case l.OnError == config.Retry:
		return fmt.Errorf("%w; it is retried (on_error: retry)", rejected[0].Err)
	}
	return l.Settle(ctx, b, rejected)
}

func (l *landing) advance(ctx context.Context, flush bool) error {
	committed, err := l.into.Advance(ctx, l.next, flush)
	if l.advancedAt = time.Now(); err == nil && committed > l.committed.Load() {
		l.written.confirm(l.Part)
		l.committed.Store(committed)
	}
	return err
}
