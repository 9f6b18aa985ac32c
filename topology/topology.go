// Package topology runs a topology: spouts that read Kafka topics, a graph of bolts, and sinks. A program
// with bolts of its own calls Main.
package topology

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/embedding"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/runner"
)

// Options say how to run a topology. The zero Options run it until it is stopped, without a log.
type Options struct {
	// Once processes what the topics hold now, flushes all windows, and returns.
	Once bool
	// Timeout, unless 0, fails a run with Once after so long without progress.
	Timeout time.Duration
	// Log takes the runner's own messages.
	Log zerolog.Logger
	// Stdout takes what stdout sinks print. The default is os.Stdout.
	Stdout io.Writer
}

// Totals count the events of a run.
type Totals struct {
	// Read counts those from all spouts.
	Read int64
	// Delivered counts what the sinks have confirmed: an event that goes to two counts twice.
	Delivered             int64
	Dropped, DeadLettered int64
}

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
// returns within 10 s of ctx's end.
func Run(ctx context.Context, file *config.File, options Options, hooks ...Hooks) (Totals, error) {
	c := (*embedding.File)(file).Open().Topology
	if c == nil {
		return Totals{}, errors.New("the configuration is not a topology's: an agent's is for agent.Run")
	}
	totals, err := runner.Run(ctx, c, embedding.Options(options).Daemon(), runnerHooks(hooks))
	return Totals(embedding.TotalsOf(totals)), err
}

func runnerHooks(hooks []Hooks) (all []runner.Hooks) {
	for _, h := range hooks {
		all = append(all, h.internal())
	}
	return all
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
