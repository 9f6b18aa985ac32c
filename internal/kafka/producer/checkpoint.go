package producer

import (
	"context"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
)

// A checkpoint is the offset of a group with the transactional id's name, on the first partition of one
// topic. Its metadata names the process that has the id. A refused epoch cannot tell that: after a
// timeout and a failover, a coordinator refuses its own producer as fenced.

// claim returns the committed checkpoint, once the epoch is raised. The first time, it commits that
// again under this process's name, for a predecessor that is still running to see.
func (t *Transactions) claim(ctx context.Context) (checkpoint int64, err error) {
	offsets, err := t.offsets(ctx, map[string][]int32{t.topic: {0}})
	if err != nil {
		return 0, err
	}
	if block := offsets[t.topic][0]; block != nil {
		checkpoint = max(block.Offset, 0)
	}
	if t.earlier != nil {
		return checkpoint, t.yield(ctx) // one may have come just before the epoch was raised
	}
	earlier, err := t.writers(ctx)
	if err == nil {
		err = t.Commit(ctx, checkpoint)
	}
	if err == nil {
		t.earlier = earlier
	}
	return checkpoint, err
}

// yield fails for good if a successor has claimed the id.
func (t *Transactions) yield(ctx context.Context) error {
	if t.earlier == nil {
		return nil
	}
	writers, err := t.writers(ctx)
	for name := range writers {
		if name != "" && name != t.process && !t.earlier[name] {
			t.ended() // whatever is open is the successor's
			return component.Fatal(fmt.Errorf("another agent has taken over the transactional id %s, so this one is fenced: "+
				"run only one agent on a data folder and its copies", t.id))
		}
	}
	return err
}

// writers returns the names in the checkpoints on all topics, since a successor may have another.
func (t *Transactions) writers(ctx context.Context) (map[string]bool, error) {
	offsets, err := t.offsets(ctx, nil)
	names := map[string]bool{}
	for _, partitions := range offsets {
		for _, block := range partitions {
			names[block.Metadata] = true
		}
	}
	return names, err
}

// offsets reads the group's offsets for some partitions once no transaction can change them, or with
// nil those for all as they are now.
func (t *Transactions) offsets(ctx context.Context, partitions map[string][]int32) (offsets map[string]map[int32]*sarama.OffsetFetchResponseBlock, err error) {
	req := sarama.NewOffsetFetchRequest(kafka.Version(), t.group.key, partitions)
	req.RequireStable = partitions != nil
	err = t.group.call(ctx, "read the checkpoint", func(conn *kafka.Conn) (sarama.KError, error) {
		resp, err := conn.FetchOffset(req)
		if err != nil {
			return 0, err
		}
		code := resp.GroupError()
		if code == sarama.ErrGroupIDNotFound { // the embedded broker's word for no offsets
			return sarama.ErrNoError, nil
		}
		if code == sarama.ErrNoError && partitions != nil {
			block := resp.Blocks[t.topic][0]
			if block == nil {
				return 0, sarama.ErrIncompleteResponse
			}
			code = block.Err
		}
		if code == sarama.ErrNoError {
			offsets = resp.Blocks
		}
		return code, nil
	})
	return offsets, err
}
