package runner

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
	"github.com/millrace-io/millrace/internal/kafka/producer"
	"github.com/millrace-io/millrace/internal/state"
)

// maxChanges is how many bytes of changes to state may wait for the end of a transaction.
const maxChanges = 8 << 20

// A transaction sends each unit's outputs and shuffle records as it comes. Changes to state and marks are
// sent at the end, as only the last of each counts.
type transaction struct {
	*committer
	deadline time.Time // zero while it is empty
	shares   map[*tenure]*share
	changes  int64
	size     int64
	flights  []flight
	counts   map[*outlet]*tally
	// These have no offset, and so are kept until the commit.
	orphans []*flow.Unit
	errands []errand
}

// A share is what a transaction holds of one task.
type share struct {
	next    int64
	changes state.Changes
	marks   map[*flow.Shuffle][]byte
}

// A flight is something that was sent. It may only be a step to take once all before it is stored.
type flight struct {
	wait   component.Wait
	outlet *outlet // nil for a shuffle or a changelog
	batch  *event.Batch
	then   func()
}

func newTransaction(c *committer) *transaction {
	return &transaction{committer: c, shares: map[*tenure]*share{}, counts: map[*outlet]*tally{}}
}

// fill takes units until the transaction is due.
func (t *transaction) fill(ctx context.Context) error {
	var due <-chan time.Time
	for {
		t.mu.Lock()
		hurried := t.hurried
		t.unsent, t.waiting = append(t.unsent, t.units...), append(t.waiting, t.asked...)
		t.units, t.asked, t.hurried = nil, nil, false
		t.mu.Unlock()
		for len(t.unsent) > 0 {
			if t.size >= t.limit {
				return nil
			}
			u := t.unsent[0]
			t.unsent[0], t.unsent = nil, t.unsent[1:]
			if err := t.add(ctx, u); err != nil {
				return err
			}
		}
		t.errands, t.waiting = t.waiting, nil
		if open := !t.deadline.IsZero(); len(t.errands) > 0 || open && (hurried || t.changes >= maxChanges || !time.Now().Before(t.deadline)) {
			return nil
		} else if open && due == nil {
			due = time.After(time.Until(t.deadline))
		}
		if len(t.flights) > 0 {
			if err := t.land(ctx); err != nil {
				return err
			}
			continue
		}
		select {
		case <-t.wake:
		case <-due:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (t *transaction) add(ctx context.Context, u *flow.Unit) error {
	if !t.admit(u) {
		u.Free()
		return nil
	}
	if t.size += u.Size(); t.deadline.IsZero() {
		t.deadline = time.Now().Add(t.config.CommitInterval)
	}
	for _, out := range u.Outputs {
		for _, name := range out.Sinks {
			if err := t.sendTo(ctx, t.outlets[name], out.Batch); err != nil {
				return err
			}
		}
	}
	if len(u.Records) > 0 {
		p := t.newParcel()
		for _, r := range u.Records {
			p.add(r.Shuffle.Topic, r.Partition, nil, r.Value)
		}
		if err := t.sendOwn(ctx, p); err != nil {
			return err
		}
	}
	if u.Task != nil {
		t.flights = append(t.flights, flight{then: u.Free})
	}
	return nil
}

// admit notes what a unit leaves for the end, and reports whether the transaction needs it at all.
func (t *transaction) admit(u *flow.Unit) bool {
	if u.Task == nil {
		if !u.Empty() {
			t.orphans = append(t.orphans, u)
		}
		return !u.Empty()
	}
	owner := u.Task.Owner.(*tenure)
	s := t.shares[owner]
	if owner.claim.Context().Err() != nil || s == nil && u.Empty() && u.Next == owner.claim.Committed() {
		return false
	}
	if s == nil {
		s = &share{marks: map[*flow.Shuffle][]byte{}}
		t.shares[owner] = s
		owner.uncommitted.Store(true)
	}
	s.next = u.Next
	s.changes.Add(u.Changes)
	t.changes += u.Changes.Size()
	for _, mark := range u.Marks {
		s.marks[mark.Shuffle] = mark.Value
	}
	return true
}

func (t *transaction) sendTo(ctx context.Context, o *outlet, b *event.Batch) error {
	o.Part.In.AddBatch(b)
	wait, err := o.sink.Send(ctx, b)
	if err != nil {
		return o.Blame(err)
	}
	t.flights = append(t.flights, flight{wait: wait, outlet: o, batch: b})
	return nil
}

// A parcel is records for the topology's own topics.
type parcel struct {
	*producer.Shipment
	now     int64
	records int
}

func (t *transaction) newParcel() *parcel {
	return &parcel{Shipment: t.shipments.Get(), now: time.Now().UnixMilli()}
}

func (p *parcel) add(topic string, partition int32, key, value []byte) {
	p.Add(p.records, &producer.Record{Topic: topic, Partition: partition, Key: key, Value: value, Tombstone: value == nil, UnixMilli: p.now})
	p.records++
}

func (p *parcel) broadcast(s *flow.Shuffle, value []byte) {
	for id := range int32(s.Partitions) {
		p.add(s.Topic, id, nil, value)
	}
}

func (t *transaction) sendOwn(ctx context.Context, p *parcel) error {
	wait, err := t.shared.Send(ctx, p.Shipment)
	if err == nil {
		t.flights = append(t.flights, flight{wait: wait})
	}
	return err
}

// land waits for the oldest flight.
func (t *transaction) land(ctx context.Context) error {
	f := t.flights[0]
	if t.flights[0], t.flights = (flight{}), t.flights[1:]; f.then != nil {
		f.then()
		return nil
	}
	err := f.wait(ctx)
	rejected, refused := errors.AsType[component.Rejected](err)
	switch {
	case err != nil && !refused:
		return err
	case f.outlet == nil && refused:
		return component.Fatal(fmt.Errorf("%w: give the topology's own topics the settings that the manual lists", rejected[0].Err))
	case f.outlet == nil:
		return nil
	}
	count := t.counts[f.outlet]
	if count == nil {
		count = new(tally)
		t.counts[f.outlet] = count
	}
	if count.add(f.outlet.Part, f.batch, rejected); !refused {
		return nil
	}
	return t.settle(ctx, f, rejected)
}

// settle applies a sink's on_error. Its dead letters go in this transaction.
func (t *transaction) settle(ctx context.Context, f flight, rejected component.Rejected) error {
	policy := f.outlet.Policy
	if policy.OnError == config.Retry {
		return policy.Blame(fmt.Errorf("%w; it is retried (on_error: retry)", rejected[0].Err))
	}
	var letters *event.Batch
	policy.DeadLetters = &delivery.DeadLetters{
		Place: "topic " + t.config.DeadLetterTopic(), MaxBytes: maxLetterBytes, Hold: func(b *event.Batch) { letters = b },
	}
	if err := policy.Settle(ctx, f.batch, rejected); err != nil {
		return policy.Blame(err)
	}
	if letters == nil {
		return nil
	}
	return t.sendTo(ctx, t.outlets[flow.DeadLetters], letters)
}

func (t *transaction) commit(ctx context.Context) error {
	claims, offsets := map[*consumer.Claim]int64{}, map[kafka.Partition]producer.Offset{}
	last := t.newParcel()
	for owner, s := range t.shares {
		claims[owner.claim], offsets[owner.claim.Partition] = s.next, producer.Offset{Next: s.next, Note: owner.claim.Note()}
		if !s.changes.Empty() {
			changelog := t.config.StateTopic(owner.task.Shuffle.Bolt.Name)
			for key, value := range s.changes.Records() {
				last.add(changelog, owner.claim.ID, key, value)
			}
		}
		for shuffle, mark := range s.marks {
			last.broadcast(shuffle, mark)
		}
	}
	for _, e := range t.errands {
		if e.record != nil {
			last.broadcast(e.record.Shuffle, e.record.Value)
		}
	}
	err := t.sendOwn(ctx, last)
	for err == nil && len(t.flights) > 0 {
		err = t.land(ctx)
	}
	if err == nil {
		err = t.transactions.CommitOffsets(ctx, offsets, func() (string, int32, bool) { return t.reader.Membership(claims) })
	}
	if err == nil {
		t.conclude(claims)
	}
	return err
}

func (t *transaction) conclude(claims map[*consumer.Claim]int64) {
	for o, count := range t.counts {
		count.confirm(o.Part)
	}
	for owner, s := range t.shares {
		owner.ages.confirmed(s.next)
		owner.uncommitted.Store(false)
	}
	t.reader.NoteCommitted(claims)
	for _, u := range t.orphans {
		u.Free()
	}
	for _, e := range t.errands {
		close(e.done)
	}
}
