package daemon

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/wake"
)

// A daemon must be gone 10 s after it was told to stop.
const (
	// drainTime is how long the sinks get to deliver what was read.
	drainTime = 5 * time.Second
	// salvageTime is how long dead letters can be written after that.
	salvageTime = 2500 * time.Millisecond
	// abandonAfter is when a component that will not return is left behind.
	abandonAfter = 8 * time.Second
	watchEvery   = 200 * time.Millisecond
)

// Run calls start, which starts the sinks, and then read, which feeds their channels until its context is done or, with Once,
// until it has fed them everything. What is not confirmed when Run returns keeps its position.
func (d *Daemon) Run(ctx context.Context, admin *config.Admin, start func(context.Context), read func(context.Context) error) error {
	closePort, err := d.openAdminPort(admin)
	if err != nil {
		return err
	}
	defer closePort()
	defer d.Monitor.SumUp()
	reading, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(errStopped) })()
	delivering, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()

	d.delivering, d.stop = delivering, stop
	start(reading)
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		d.work(func() error { return read(reading) })
	}()

	d.Monitor.SetRunning(true)
	stopReporting := d.reporter.start()
	if err := d.watch(reading, finished); err != nil {
		d.Fail(err)
		giveUp()
	}
	d.Monitor.SetRunning(false)
	if reading.Err() != nil {
		d.drain(finished, giveUp)
	}
	stopReporting(wake.IsClosed(finished)) // else the time is up
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failure != nil || !d.options.Once {
		return d.failure
	}
	return context.Cause(reading)
}

var errStopped = errors.New("stopped before the end; the next run goes on from here")

// Delivering returns a context that ends when the daemon gives up what it has not delivered.
func (d *Daemon) Delivering() context.Context { return d.delivering }

// Fail ends the daemon with an error, unless that is nil or only says that it is ending.
func (d *Daemon) Fail(err error) {
	if err == nil || errors.Is(err, context.Canceled) {
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.failure == nil {
		d.failure = err
	}
	d.stop(err)
}

// work runs everything, and lets each part finish before those that it feeds.
func (d *Daemon) work(read func() error) {
	var deadLetters sync.WaitGroup
	lettering, endLetters := context.WithCancel(context.Background())
	defer context.AfterFunc(d.delivering, func() { time.AfterFunc(salvageTime, endLetters) })()
	deadLetters.Go(func() { d.Fail(d.deadOutlet.Run(lettering, lettering)) })
	d.Fail(read())
	d.finishShifts(lettering)
	endLetters() // whoever wrote a letter has waited for it
	deadLetters.Wait()
}

// watch returns when the work is finished or told to stop, or with an error when it has timed out.
func (d *Daemon) watch(ctx context.Context, finished <-chan struct{}) error {
	var tick <-chan time.Time
	if d.options.Once || d.options.Progress != nil {
		tick = time.Tick(watchEvery)
	}
	steps, steppedAt := int64(0), time.Now()
	for {
		if d.options.Progress != nil {
			d.options.Progress(d.Monitor.Totals())
		}
		select {
		case <-finished:
			return nil
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if now := d.Monitor.Steps(); now != steps {
			steps, steppedAt = now, time.Now()
		}
		if limit := d.options.Timeout; d.options.Once && limit > 0 && time.Since(steppedAt) >= limit {
			reasons := append([]string{fmt.Sprintf("no progress for %s", limit)}, d.Monitor.Troubles()...)
			return errors.New(strings.Join(reasons, "; "))
		}
	}
}

func (d *Daemon) drain(finished <-chan struct{}, giveUp func()) {
	defer time.AfterFunc(drainTime, giveUp).Stop()
	select {
	case <-finished:
	case <-time.After(abandonAfter):
		d.LeftBehind = true
		d.options.Log.Warn().Msg("a component has not stopped in time, and is left behind")
	}
}
