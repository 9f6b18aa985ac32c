// Package agent runs an agent: sources, through processors and channels, into sinks.
//
// One goroutine owns the wiring. It starts the sources and the sinks, and changes them on a reload without
// ever waiting for one: a successor waits for its predecessor in the background.
package agent

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/positions"
)

// Options say how to run an agent.
type Options = daemon.Options

// Reload asks a running agent to change its configuration.
type Reload = daemon.Reload

// Totals sums up an agent's work.
type Totals = monitor.Totals

type agent struct {
	*daemon.Daemon
	log         *zerolog.Logger
	store       *positions.Store
	doubts      map[string]doubt        // by the name of the positions
	checkpoints map[string]*checkpoints // by sink

	config   *config.Agent // what runs now
	channels map[string]*channel
	sources  map[string]*source // the latest of each name; one that was stopped stays until it is settled
	running  int                // sources
	ended    chan struct{}      // one for each source

	atRisk atomic.Int64 // events that are not confirmed, and that their sources cannot read again

	mu    sync.Mutex // guards disks against the goroutine that saves
	disks []*diskChannel
}

// Run runs an agent until ctx is done, or its sources have ended and all is delivered. With Once they end
// after what they hold now. It returns within 10 s of ctx's end, with the positions of all that was
// confirmed saved.
func Run(ctx context.Context, c *config.Agent, options Options) (_ Totals, err error) {
	options.Log.Info().Str("data_dir", c.DataDir).Msg("starting the agent")
	a := &agent{
		log: &options.Log, doubts: map[string]doubt{}, checkpoints: map[string]*checkpoints{},
		config: &config.Agent{}, sources: map[string]*source{}, ended: make(chan struct{}),
	}
	if a.Daemon, err = daemon.New(options, c.DataDir); err != nil {
		return Totals{}, err
	}
	if a.store, err = positions.Open(c.DataDir); err != nil {
		return Totals{}, err
	}
	defer func() { err = errors.Join(err, a.close()) }()
	defer a.CloseStages()
	first := &plan{agent: a, next: c}
	defer first.discard()
	if err := a.build(ctx, first); err != nil {
		return Totals{}, err
	}
	defer a.keepSaving()()
	a.Describe(&config.File{Agent: c})
	err = a.Run(ctx, c.Admin, first.carryOut, a.read)
	if n := a.atRisk.Load(); err == nil && a.LeftBehind && n > 0 {
		err = fmt.Errorf("a component has not stopped in time, so up to %d events may be lost: use a disk channel", n)
	}
	return a.Monitor.Totals(), err
}

func (a *agent) build(ctx context.Context, first *plan) error {
	c := first.next
	if err := refuseOrphans(c, a.store.All()); err != nil {
		return err
	}
	letters := c.DeadLetterDir()
	a.SetDeadLetters(letters, 0, func(context.Context, component.Env) (component.Sink, error) {
		return letterFiles(letters), nil
	})
	if err := first.openChannels(); err != nil {
		return err
	}
	a.store.Flush() // the disk channels' positions, which may be under a source's former name
	if a.store.Torn {
		a.log.Warn().Msg("the last save of the positions was cut short; the one before it counts, so some lines may be sent again")
	}
	abandonDoubts(a.store, c, a.log)
	if err := refuseRenames(a.store.All(), c); err != nil {
		return err
	}
	for _, s := range c.Sources {
		a.takeOverPositions(s)
	}
	for _, sink := range c.Sinks {
		if sink.Describe().ExactlyOnce {
			a.checkpoints[sink.Name] = newCheckpoints(a.store, c.DataDir, sink.Name, a.log, a.doubts)
		}
	}
	return first.openSources(ctx)
}

// read answers reloads until the sources have ended, and then lets the disk channels finish.
func (a *agent) read(ctx context.Context) error {
	for a.running > 0 {
		select {
		case <-a.ended:
			a.running--
		case r := <-a.Reloads():
			a.Answer(r, func(file *config.File) error { return a.reload(ctx, file.Agent) })
		}
	}
	var disks sync.WaitGroup
	for _, ch := range a.channels {
		if ch.disk != nil {
			disks.Go(func() { ch.disk.finish(ctx, a.Daemon, ch.Optional) })
		}
	}
	disks.Wait()
	return nil
}

func (a *agent) allDisks() []*diskChannel {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.disks
}

func (a *agent) close() error {
	disks := a.allDisks()
	errs := append(make([]error, len(disks)), a.save())
	var closing sync.WaitGroup
	for i, ch := range disks {
		closing.Go(func() { errs[i] = ch.Close() })
	}
	closing.Wait()
	err := errors.Join(errs...)
	if closing := a.store.Close(); err == nil {
		err = closing
	}
	return err
}
