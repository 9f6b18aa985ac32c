// Package topology runs a topology: spouts that read Kafka topics, a graph of bolts, and sinks. A program
// with bolts of its own calls Main.
package topology

import (
	"context"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/runner"
)

// Options say how to run a topology.
type Options = daemon.Options

// Totals sums up a runner's work.
type Totals = monitor.Totals

// Reload asks a running topology to change its configuration.
type Reload = daemon.Reload

// Partition is one partition of a topic.
type Partition struct {
	Topic string
	ID    int32
}

// Hooks watch a runner's spouts, as interceptors do a Kafka consumer. Each may be nil, and is called from several
// goroutines. A panic in one is logged, and otherwise ignored.
type Hooks struct {
	// Consumed gets each batch before any bolt does, also one that is read a second time. It may edit and Drop
	// events, and must keep nothing that the batch has lent.
	Consumed func(from Partition, b *event.Batch)
	// Committed gets offsets that the group has committed: each is that of the next record to read. It must
	// return quickly, as commits and heartbeats wait for it.
	Committed func(offsets map[Partition]int64)
}

// Run runs a topology until ctx is done or, with Once, until what its topics hold now is processed. It
// returns within 10 s of ctx's end. On a reload it stops as it would then, and starts anew.
func Run(ctx context.Context, c *config.Topology, options Options, hooks ...Hooks) (Totals, error) {
	var all []runner.Hooks
	for _, h := range hooks {
		all = append(all, h.internal())
	}
	return runner.Run(ctx, c, options, all)
}

func (h Hooks) internal() (hooks runner.Hooks) {
	if h.Consumed != nil {
		hooks.Consumed = func(p kafka.Partition, b *event.Batch) { h.Consumed(Partition(p), b) }
	}
	if h.Committed != nil {
		hooks.Committed = func(offsets map[kafka.Partition]int64) {
			own := make(map[Partition]int64, len(offsets))
			for p, offset := range offsets {
				own[Partition(p)] = offset
			}
			h.Committed(own)
		}
	}
	return hooks
}
