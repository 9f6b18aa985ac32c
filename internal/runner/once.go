package runner

import (
	"context"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/flow"
)

// finish ends a run with Once, whose spouts' ends are committed. Each bolt in turn gets its final ticks. For
// one with state, the order to do so goes through its shuffle: so it comes after all input, reaches whichever
// runner has the partition, and is committed with what it causes.
func (r *runner) finish(ctx context.Context) error {
	for _, bolt := range r.config.Bolts {
		var err error
		if s := r.shuffles[r.config.ShuffleTopic(bolt.Name)]; s != nil {
			err = r.drain(ctx, s)
		} else {
			err = r.graph.FinalTick(ctx, bolt.Name)
		}
		if err != nil {
			return err
		}
	}
	if r.committer == nil {
		return nil
	}
	return r.committer.commitNow(ctx, nil)
}

func (r *runner) drain(ctx context.Context, s *flow.Shuffle) error {
	if err := r.committer.commitNow(ctx, &flow.Record{Shuffle: s, Value: s.FlushRecord()}); err != nil {
		return err
	}
	newest := map[flow.Partition]int64{}
	for id := range int32(s.Partitions) {
		newest[flow.Partition{Topic: s.Topic, ID: id}] = sarama.OffsetNewest
	}
	for retries := new(backoff.Backoff); ; {
		ends, err := r.client.Offsets(ctx, sarama.ReadUncommitted, newest)
		if err == nil {
			return r.reader.Await(ctx, ends)
		}
		if err := retries.Sleep(ctx); err != nil { // the consumer has the same trouble, and reports it
			return err
		}
	}
}
