package offsets

import (
	"context"
	"fmt"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
)

// Move is a new offset for a partition.
type Move struct {
	Topic string `json:"topic"`
	ID    int32  `json:"partition"`
	// Old may be None.
	Old int64 `json:"old"`
	New int64 `json:"new"`
	// Rereads says that the group may have read records from New on before. With no old offset that is so for
	// any record, as offsets expire.
	Rereads bool `json:"-"`
}

// Plan says where a target is in some of the group's partitions. It changes nothing.
func (g *Group) Plan(ctx context.Context, partitions []Partition, to Target) ([]Move, error) {
	found, err := g.locate(ctx, partitions, func(Partition) int64 { return to.timestamp })
	if err != nil {
		return nil, err
	}
	moves := make([]Move, len(partitions))
	for i, p := range partitions {
		offset := found[i]
		if to.exact {
			if offset = to.offset; offset < p.Start || offset > p.End {
				return nil, fmt.Errorf("offset %d is outside partition %d of topic %s: choose one from %d to %d, or leave that partition out",
					offset, p.ID, p.Topic, p.Start, p.End)
			}
		}
		moves[i] = Move{p.Topic, p.ID, p.Committed, offset, offset < p.End && (p.Committed == None || offset < p.Committed)}
	}
	return moves, nil
}

// Commit makes the moves. The broker itself refuses them if the group has got a member meanwhile.
func (g *Group) Commit(ctx context.Context, moves []Move) error {
	if err := g.CheckIdle(); err != nil {
		return err
	}
	return g.ask(ctx, func(conn *kafka.Conn) error {
		req := &sarama.OffsetCommitRequest{Version: 6, ConsumerGroup: g.Name, ConsumerGroupGeneration: sarama.GroupGenerationUndefined}
		for _, m := range moves {
			req.AddBlockWithLeaderEpoch(m.Topic, m.ID, m.New, -1, 0, "")
		}
		resp, err := conn.CommitOffset(req)
		if err != nil {
			return fmt.Errorf("commit the offsets of group %s, which may or may not have moved: %w", g.Name, err)
		}
		moved := 0
		for _, m := range moves {
			switch code, answered := resp.Errors[m.Topic][m.ID]; {
			case !answered:
				err = kafka.TopicError(m.Topic, sarama.ErrIncompleteResponse)
			case code != sarama.ErrNoError:
				err = kafka.TopicError(m.Topic, code)
			default:
				moved++
			}
		}
		if err != nil {
			return fmt.Errorf("only %d of the %d offsets of group %s have moved: %w", moved, len(moves), g.Name, err)
		}
		return nil
	})
}
