package producer

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/IBM/sarama"
)

// A coordinator may skip the marker for a partition that has no leader, as Kafka 4.3 does during a restart
// (KAFKA-20734). Records there stay open, and share the fate of the producer's next transaction; a group's offsets
// stay unstable for good. So after a failure, the last transaction is ended once more, by an empty one on the
// same partitions. That is done only where its outcome is certain.

// groupRoute stands for the partition that has the group's offsets.
var groupRoute route

// noteOutcome notes where markers may be missing. It comes before the epoch is raised.
func (t *Transactions) noteOutcome(ctx context.Context) error {
	if t.ending { // under the old epoch, a repeated commit tells how the first has fared
		err := t.commit(ctx)
		code, answered := errors.AsType[sarama.KError](err)
		switch {
		case err == nil, code == sarama.ErrProducerFenced, code == sarama.ErrInvalidProducerEpoch:
		case !answered || isTransient(err):
			return err
		default: // there is no telling
			clear(t.committed)
			clear(t.enlisted)
		}
	}
	if len(t.enlisted) == 0 {
		for r := range t.committed {
			t.unmarked[r] = true
		}
	}
	for r := range t.enlisted {
		// Where nothing was stored, what is open may belong to the transaction before, which is committed.
		if r == groupRoute || t.producer.storedSince(r, t.began) {
			t.unmarked[r] = false
		}
	}
	clear(t.committed)
	clear(t.enlisted)
	t.ending = false
	return nil
}

func (p *Producer) storedSince(r route, since time.Time) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	t := p.topics[r.topic]
	return t != nil && t.partition(r.partition).storedAt.After(since)
}

// markAgain has the markers written where there are leaders now. It comes after the epoch is raised.
func (t *Transactions) markAgain(ctx context.Context) error {
	for _, commit := range []bool{true, false} {
		led, err := t.withLeaders(ctx, commit) // anew for each: a leader may go while the commit is retried
		if err == nil && len(led) > 0 {
			err = t.mark(ctx, led, commit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (t *Transactions) mark(ctx context.Context, routes []route, commit bool) error {
	t.ending = commit // if this is cut short, raising the epoch would abort what is committed
	partitions := slices.DeleteFunc(slices.Clone(routes), func(r route) bool { return r == groupRoute })
	err := t.addPartitions(ctx, partitions)
	if err == nil && len(partitions) < len(routes) {
		err = t.addGroup(ctx)
	}
	if err == nil {
		err = t.end(ctx, commit)
	}
	if clear(t.enlisted); err == nil {
		t.ended()
	} else if !errors.Is(err, sarama.ErrTopicAuthorizationFailed) { // a topic that is forbidden now must not hold up the others
		return err
	}
	for _, r := range routes {
		delete(t.unmarked, r)
	}
	return err
}

// withLeaders returns the routes that wait for a commit, or for an abort, and can take it. It forgets those that are gone.
func (t *Transactions) withLeaders(ctx context.Context, commit bool) (led []route, err error) {
	var topics []string
	for r, commits := range t.unmarked {
		switch {
		case commits != commit:
		case r == groupRoute:
			if _, err := t.offsets(ctx, nil); err != nil { // a coordinator that answers is that partition's leader
				return nil, err
			}
			led = append(led, r)
		case !slices.Contains(topics, r.topic):
			topics = append(topics, r.topic)
		}
	}
	if len(topics) == 0 {
		return led, nil
	}
	layouts, err := t.client.Layouts(ctx, topics, false)
	for r, commits := range t.unmarked {
		switch l, asked := layouts[r.topic]; {
		case !asked || commits != commit:
		case errors.Is(l.Err, sarama.ErrUnknownTopicOrPartition), l.Err == nil && int(r.partition) >= len(l.Leaders):
			delete(t.unmarked, r)
		case l.Err == nil && l.Leaders[r.partition] != "":
			led = append(led, r)
		}
	}
	return led, err
}

func (r route) unmarkedError() error {
	return fmt.Errorf("partition %d of topic %s had no leader at the end of its last transaction, so that is ended again", r.partition, r.topic)
}
