// Package agent runs an agent: sources, through processors and channels, into sinks.
package agent

import (
	"context"
	"errors"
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

type agent struct {
	*daemon.Daemon
	config   *config.Agent
	store    *positions.Store
	channels map[string]*channel
	disks    []*channel
	intakes  []*intake
	doubts   map[string]doubt // by the name of the positions
}

// Run runs an agent until ctx is done or, with Once, until what its sources hold is delivered. It
// returns within 10 s of ctx's end, with the positions of all that was confirmed saved.
func Run(ctx context.Context, c *config.Agent, options Options) (_ Totals, err error) {
	options.Log.Info().Str("data_dir", c.DataDir).Msg("starting the agent")
	a := &agent{config: c, channels: map[string]*channel{}, doubts: map[string]doubt{}}
	if a.Daemon, err = daemon.New(options, c.DataDir); err != nil {
		return Totals{}, err
	}
	if a.store, err = positions.Open(c.DataDir); err != nil {
		return Totals{}, err
	}
	defer func() { err = errors.Join(err, a.close()) }()
	if err := a.build(ctx, &options); err != nil {
		return Totals{}, err
	}
	defer a.keepSaving()()
	err = a.Run(ctx, c.Admin, a.read)
	return a.Monitor.Totals(), err
}

func (a *agent) build(ctx context.Context, options *Options) error {
	c := a.config
	if err := refuseOrphans(c, a.store.All()); err != nil {
		return err
	}
	letters := c.DeadLetterDir()
	a.SetDeadLetters(letters, 0, func(context.Context, component.Env) (component.Sink, error) {
		return letterFiles(letters), nil
	})
	outlets := make([]*delivery.Outlet, len(c.Sinks))
	for i, sink := range c.Sinks {
		var err error
		if outlets[i], err = a.addSink(sink); err != nil {
			return err
		}
	}
	a.store.Flush() // the disk channels' positions, which may be under a source's former name
	abandonDoubts(a.store, c, &options.Log)
	if err := adoptPositions(a.store, c, &options.Log); err != nil {
		return err
	}
	for i, sink := range c.Sinks {
		if description := sink.Describe(); description.ExactlyOnce {
			outlets[i].Checkpoints = newCheckpoints(a.store, c.DataDir, sink.Name, &options.Log, a.doubts)
			outlets[i].CommitEvery = description.CommitEvery
		}
	}
	for _, source := range c.Sources {
		in, err := a.newIntake(ctx, source)
		if err != nil {
			return err
		}
		a.intakes = append(a.intakes, in)
	}
	return nil
}

func (a *agent) addSink(sink config.Sink) (_ *delivery.Outlet, err error) {
	c := a.config.Channels[slices.IndexFunc(a.config.Channels, func(c config.Channel) bool { return c.Name == sink.Channel })]
	outlet := a.AddSink(sink, c.Memory)
	ch := &channel{memory: outlet.Channel}
	a.channels[c.Name] = ch
	if c.Type != config.Disk {
		a.Monitor.ExportChannel(c.Name, int64(c.MaxSize), ch.memory.Used)
		return outlet, nil
	}
	if ch.disk, err = openDisk(a.Daemon, a.store, a.config, c); err == nil {
		a.disks = append(a.disks, ch)
	}
	return outlet, err
}

// read runs the sources and empties the disk channels, until all have ended. One that fails ends the others.
func (a *agent) read(ctx context.Context) error {
	all, ctx := errgroup.WithContext(ctx)
	for _, ch := range a.disks {
		all.Go(func() error { return ch.forward(ctx, &a.Pool, a.doubts[ch.disk.name]) })
	}
	all.Go(func() error {
		sources, ctx := errgroup.WithContext(ctx)
		for _, in := range a.intakes {
			sources.Go(func() error { return in.run(ctx) })
		}
		err := sources.Wait()
		for _, ch := range a.disks {
			ch.disk.CloseWrite()
		}
		return err
	})
	return all.Wait()
}

func (a *agent) close() error {
	err := a.save()
	for _, ch := range a.disks {
		err = errors.Join(err, ch.disk.Close())
	}
	if closing := a.store.Close(); err == nil {
		err = closing
	}
	return err
}
