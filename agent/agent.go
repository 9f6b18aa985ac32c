// Package agent runs an agent inside another program: sources, through processors and channels, into sinks.
package agent

import (
	"context"
	"errors"
	"io"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/config"
	engine "github.com/millrace-io/millrace/internal/agent"
	"github.com/millrace-io/millrace/internal/embedding"
)

// Options say how to run an agent. The zero Options run it until it is stopped, without a log.
type Options struct {
	// Once ships what the sources hold now, waits for its delivery, and returns.
	Once bool
	// Timeout, unless 0, fails a run with Once after so long without progress.
	Timeout time.Duration
	// Log takes the agent's own messages.
	Log zerolog.Logger
	// Stdout takes what stdout sinks print. The default is os.Stdout.
	Stdout io.Writer
}

// Totals count the events of a run.
type Totals struct {
	// Read counts those from all sources.
	Read int64
	// Delivered counts what the sinks have confirmed: an event that goes to two counts twice.
	Delivered             int64
	Dropped, DeadLettered int64
}

// Run runs an agent until ctx is done, or its sources have ended and all is delivered. It returns within 10 s
// of ctx's end, with the positions of all that was confirmed saved.
func Run(ctx context.Context, file *config.File, options Options) (Totals, error) {
	c := (*embedding.File)(file).Open().Agent
	if c == nil {
		return Totals{}, errors.New("the configuration is not an agent's: a topology's is for topology.Run")
	}
	totals, err := engine.Run(ctx, c, embedding.Options(options).Daemon())
	return Totals(embedding.TotalsOf(totals)), err
}
