package runner

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
	"github.com/millrace-io/millrace/internal/monitor"
)

const (
	// stalledAfter is how long a partition's oldest work may take, besides a sink's max_wait, before that is trouble.
	stalledAfter = 30 * time.Second
	watchEvery   = time.Second
	trimEvery    = 30 * time.Second
)

// A tenure ties a claim to its task. It implements consumer.Reader.
type tenure struct {
	*runner
	claim *consumer.Claim
	part  *monitor.Part
	task  *flow.Task
	// uncommitted says that the open transaction has some of its units.
	uncommitted atomic.Bool
	landings    []slot
	ages        ages
}

// A slot holds a tenure's latest landing for one lander.
type slot struct {
	index   int
	current atomic.Pointer[landing]
}

func (t *tenure) hasLanding(l *landing) bool {
	for i := range t.landings {
		if t.landings[i].current.Load() == l {
			return true
		}
	}
	return false
}

// NewBatch implements consumer.Receiver.
func (r *runner) NewBatch() *event.Batch { return r.Pool.Get() }

// Flush implements consumer.Receiver.
func (r *runner) Flush() {
	if r.Daemon.Flush(); r.committer != nil {
		r.committer.hurry()
	}
}

// Open implements consumer.Receiver.
func (r *runner) Open(cl *consumer.Claim) consumer.Reader {
	t := &tenure{runner: r, claim: cl}
	if s := r.shuffles[cl.Topic]; s != nil {
		cl.Pause(true)
		t.part, t.task = r.Monitor.Part(monitor.Bolt, s.Bolt.Name), r.graph.OpenShuffle(cl.Context(), s, cl.ID, cl)
	} else {
		spout, _ := r.config.SpoutOf(cl.Topic)
		t.part, t.task = r.Monitor.Part(monitor.Spout, spout.Name), r.graph.OpenSpout(cl.Context(), spout.Name, cl.Partition, cl)
		t.ages.latency = r.exportInput(t.part, cl.Topic)
		landers := r.graph.LandersOf(spout.Name)
		t.landings = make([]slot, len(landers))
		for i, index := range landers {
			t.landings[i].index = index
		}
	}
	t.task.Owner = t
	r.tenures.Go(func() { t.run(cl.Context()) })
	return t
}

func (t *tenure) Receive(ctx context.Context, b *event.Batch, next int64) error {
	if len(t.landings) > 0 {
		if err := t.prepareLandings(ctx, next); err != nil {
			return err
		}
	}
	if b != nil && t.task.Shuffle == nil {
		t.ages.received(t.part.StampTimes(nil, b), next)
		t.consumed(b)
	}
	err := t.task.Receive(b, next)
	if t.task.Full() {
		t.claim.Pause(true)
	}
	return err
}

// prepareLandings returns a consumer.Rewind if a lander needs earlier records than those up to next.
func (t *tenure) prepareLandings(ctx context.Context, next int64) error {
	if t.task.Read() < 0 { // the first call has the group's offset, at which a new lander starts
		if err := t.task.Receive(nil, next); err != nil {
			return err
		}
	}
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.claim.Context(), cancel)()
	if next < t.task.Read() {
		if err := t.startOver(ctx, next); err != nil {
			return err
		}
	}
	if err := t.land(ctx); err != nil {
		return err
	}
	if to, needed := t.task.Rewind(); needed {
		return consumer.Rewind(to)
	}
	return nil
}

func (t *tenure) Busy() bool {
	for i := range t.landings {
		if l := t.landings[i].current.Load(); l != nil && l.busy() {
			return true
		}
	}
	return t.task.Busy() || t.uncommitted.Load()
}

// confirm takes the finished units of a topology without transactions.
func confirm(u *flow.Unit) {
	if u.Free(); u.Task != nil {
		t := u.Task.Owner.(*tenure)
		t.ages.confirmed(u.Next)
		t.claim.Confirm(u.Next)
	}
}

func (t *tenure) run(ctx context.Context) {
	defer t.task.Close()
	var chores sync.WaitGroup
	defer chores.Wait()
	if t.task.Shuffle != nil {
		if err := t.restore(ctx); err != nil {
			t.Fail(err)
			<-ctx.Done()
			return
		}
		chores.Go(func() { t.keepTrimming(ctx) })
	}
	if every := t.task.TickEvery(); every > 0 {
		chores.Go(func() { t.keepTicking(ctx, every) })
	}
	t.watch(ctx)
}

// repeat calls step until ctx is done or it reports false.
func repeat(ctx context.Context, every time.Duration, step func() bool) {
	for ticks := time.Tick(every); step(); {
		select {
		case <-ticks:
		case <-ctx.Done():
			return
		}
	}
}

func (t *tenure) keepTicking(ctx context.Context, every time.Duration) {
	const trouble = "max_state"
	defer t.part.Forget(trouble)
	repeat(ctx, every, func() bool {
		if t.claim.Revoked() || t.task.Tick() != nil { // an error has been reported by its unit
			return false
		}
		full := t.task.Full()
		if t.claim.Pause(full); full {
			limit := component.Size(t.task.Shuffle.Quota.Limit)
			t.part.Trouble(trouble, fmt.Errorf("its state has reached max_state (%s), so its input waits in Kafka until some is released", limit))
		} else {
			t.part.Recovered(trouble)
		}
		return true
	})
}

// watch reports a partition whose offset cannot move.
func (t *tenure) watch(ctx context.Context) {
	limit := stalledAfter
	for _, s := range t.config.Sinks {
		limit = max(limit, stalledAfter+s.Batch.MaxWait)
	}
	trouble := t.claim.String()
	defer t.part.Forget(trouble)
	var moved int64
	movedAt := time.Now()
	repeat(ctx, watchEvery, func() bool {
		if freed := t.task.Freed(); freed != moved || !t.task.Busy() {
			moved, movedAt = freed, time.Now()
			t.part.Recovered(trouble)
		} else if stalled := time.Since(movedAt); stalled >= limit {
			t.part.Trouble(trouble, fmt.Errorf("%s is stalled: its offset has not moved for %s, as %w", trouble, stalled.Round(time.Second), t.cause()))
		}
		return true
	})
}

func (t *tenure) cause() error {
	if slow := t.graph.Working(stalledAfter / 2); len(slow) > 0 {
		return errors.New("one call of the bolt " + strings.Join(slow, ", ") + " has not returned; if it is only slow, lower the spout's max_events")
	}
	return errors.New("a bolt is slow, or a sink or Kafka has not confirmed")
}

// keepTrimming deletes what has been consumed of a shuffle. It does so at the end too, as the group's offset may
// expire while no runner runs.
func (t *tenure) keepTrimming(ctx context.Context) {
	var trimmed int64
	step := func(ctx context.Context) bool {
		if offset := t.claim.Committed(); offset > trimmed && t.trim(ctx, map[flow.Partition]int64{t.claim.Partition: offset}) {
			trimmed = offset
		}
		return true
	}
	repeat(ctx, trimEvery, func() bool { return step(ctx) })
	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), closeTimeout)
	defer cancel()
	step(closing)
}

func (r *runner) trim(ctx context.Context, before map[flow.Partition]int64) (ok bool) {
	err := r.client.Trim(ctx, before)
	if err != nil && ctx.Err() == nil {
		r.group.Warn("trim", fmt.Errorf("what has been consumed of a shuffle stays for now: %w", err))
	}
	return err == nil
}
