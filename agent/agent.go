// Package agent runs an agent: sources, through processors and channels, into sinks.
package agent

import (
	"context"
	"errors"
	"path/filepath"
	"slices"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/positions"
)

// Options say how to run an agent.
type Options = daemon.Options

// Totals sums up an agent's work.
type Totals = monitor.Totals

// Run runs an agent until ctx is done or, with Once, until what its sources hold is delivered. It
// returns within 10 s of ctx's end, with the positions of all that was confirmed saved.
func Run(ctx context.Context, c *config.Agent, options Options) (_ Totals, err error) {
	options.Log.Info().Str("data_dir", c.DataDir).Msg("starting the agent")
	store, err := positions.Open(c.DataDir)
	if err != nil {
		return Totals{}, err
	}
	defer func() { err = errors.Join(err, store.Close()) }()
	if err := adoptPositions(store, c, &options.Log); err != nil {
		return Totals{}, err
	}

	d, err := daemon.New(options, c.DataDir)
	if err != nil {
		return Totals{}, err
	}
	letters := filepath.Join(c.DataDir, "dead-letters")
	d.SetDeadLetters(letters, 0, func(context.Context, component.Env) (component.Sink, error) {
		return letterFiles(letters), nil
	})
	channels := map[string]*delivery.Channel{}
	for _, sink := range c.Sinks {
		i := slices.IndexFunc(c.Channels, func(ch config.Channel) bool { return ch.Name == sink.Channel })
		channels[sink.Channel] = d.AddSink(sink, sink.Channel, c.Channels[i].MaxSize)
	}
	var intakes []*intake
	for _, source := range c.Sources {
		in, err := newIntake(ctx, d, source, store, channels)
		if err != nil {
			return Totals{}, err
		}
		intakes = append(intakes, in)
	}

	defer keepSaving(store, d.Monitor.Part(monitor.Store, "positions"))()
	err = d.Run(ctx, c.Admin, func(ctx context.Context) error { return runSources(ctx, intakes) })
	return d.Monitor.Totals(), err
}

// runSources returns when all have ended. One that fails ends the others.
func runSources(ctx context.Context, intakes []*intake) error {
	group, ctx := errgroup.WithContext(ctx)
	for _, in := range intakes {
		group.Go(func() error { return in.run(ctx) })
	}
	return group.Wait()
}
