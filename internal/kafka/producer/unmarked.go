package producer

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/IBM/sarama"
)

// A coordinator may skip the marker for a partition that has no leader, as Kafka 4.3 does when it aborts a
// transaction that has timed out during a restart (KAFKA-20734). The records then stay open, and the producer's next
// commit takes them along. So a transaction that has surely been aborted is aborted once more, where there are leaders.

// abortAgain does that with an empty transaction. It comes right after the epoch is raised.
func (t *Transactions) abortAgain(ctx context.Context) error {
	if len(t.unmarked) == 0 {
		return nil
	}
	topics := map[string]bool{}
	for r := range t.unmarked {
		topics[r.topic] = true
	}
	layouts, err := t.client.Layouts(ctx, slices.Collect(maps.Keys(topics)), false)
	if err != nil {
		return err
	}
	var led []route
	for r := range t.unmarked {
		switch l := layouts[r.topic]; {
		case errors.Is(l.Err, sarama.ErrUnknownTopicOrPartition), l.Err == nil && int(r.partition) >= len(l.Leaders):
			delete(t.unmarked, r)
		case l.Err == nil && l.Leaders[r.partition] != "":
			led = append(led, r)
		}
	}
	if len(led) == 0 {
		return nil
	}
	if err := t.addPartitions(ctx, led); err != nil {
		return err
	}
	if err := t.end(ctx, false); err != nil {
		return err
	}
	for _, r := range led {
		delete(t.unmarked, r)
	}
	t.ended()
	return nil
}

func (r route) unmarkedError() error {
	return fmt.Errorf("partition %d of topic %s had no leader when its last transaction was aborted, so that is done again", r.partition, r.topic)
}
