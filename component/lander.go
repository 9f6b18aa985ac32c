package component

import (
	"context"

	"github.com/millrace-io/millrace/event"
)

// A Flusher is a Sink that makes events durable in a place of its own, and passes them on later.
type Flusher interface {
	// Flush passes on all that has been confirmed. It is called before Close when the sink's work is over, as at the
	// end of --once, at a stop and on a reload, but not after an error. No Send or Wait is running. ctx ends
	// when the daemon can wait no longer; what is left then must be passed on by the next instance.
	Flush(ctx context.Context) error
}

// Partition is one partition of a Kafka topic, as one topology reads it.
type Partition struct {
	Topology, Topic string
	// TopicID tells a topic from an earlier one of the same name. It is empty if the cluster has none for it.
	TopicID string
	ID      int32
}

// A Lander is a Sink that holds events for minutes, and keeps offsets of its own. Its Description has OwnOffsets. Where
// a topology feeds it straight from its spouts, it gets no Send: each partition's events go to a Landing. The runner
// reads again whatever that has not committed, and no other sink sees it twice or waits for its commits.
type Lander interface {
	// Land finishes or undoes what earlier owners of the partition have left, and returns the offset of the first record
	// that has not landed. If it knows of none, it first makes it durable that this is from. It is called from several
	// goroutines, and again after an error. ctx bounds the call. The partition is not read meanwhile.
	Land(ctx context.Context, p Partition, from int64) (l Landing, next int64, err error)
}

// A Landing takes the events that come of one partition. Calls come one at a time. An earlier owner may still be
// running, so a commit must fail if another has come since this Landing's last.
//
// After any error but Rejected, the engine closes it and calls Land again, so an outage that may pass is better
// retried inside. ctx ends when the partition is gone.
type Landing interface {
	// Write takes a batch that is not empty, and keeps nothing that it has lent. It may return Rejected. It must not commit.
	Write(ctx context.Context, b *event.Batch) error
	// Advance says that all that comes of the records before next has been written, and nothing else. The Landing
	// commits up to there if that is due, or with flush. It is also called about once a second, with the same next.
	// It returns the offset up to which it has committed.
	Advance(ctx context.Context, next int64, flush bool) (committed int64, err error)
	// Close gives up what is not committed.
	Close()
}
