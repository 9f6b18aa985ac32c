package daemon

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/millrace-io/millrace/config"
)

// A daemon must be gone 10 s after it was told to stop.
const (
	// drainTime is how long the sinks get to deliver what was read.
	drainTime = 5 * time.Second
	// abandonAfter is when a component that will not return is left behind.
	abandonAfter = 8 * time.Second
	watchEvery   = 200 * time.Millisecond
)

// Run runs the sinks, and read, which feeds their channels until its context is done or, with Once,
// until it has fed them everything. What is not confirmed when Run returns keeps its position.
func (d *Daemon) Run(ctx context.Context, admin *config.Admin, read func(context.Context) error) error {
	if admin != nil {
		closePort, err := d.Monitor.Serve(admin.Listen)
		if err != nil {
			return err
		}
		defer closePort()
	}
	defer d.Monitor.SumUp()
	reading, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer context.AfterFunc(ctx, func() { stop(errStopped) })()
	delivering, giveUp := context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()

	var failure failure
	fail := func(err error) {
		if err != nil && !errors.Is(err, context.Canceled) {
			failure.set(err)
			stop(err)
		}
	}
	finished := make(chan struct{})
	go func() {
		defer close(finished)
		d.work(delivering, func() error { return read(reading) }, fail)
	}()

	d.Monitor.SetRunning(true)
	if err := d.watch(reading, finished); err != nil {
		fail(err)
		giveUp()
	}
	d.Monitor.SetRunning(false)
	if reading.Err() != nil {
		d.drain(finished, giveUp)
	}
	if err := failure.get(); err != nil || !d.options.Once {
		return err
	}
	return context.Cause(reading)
}

var errStopped = errors.New("stopped before the end; the next run goes on from here")

// work runs everything, and lets each part finish before those that it feeds.
func (d *Daemon) work(ctx context.Context, read func() error, fail func(error)) {
	var sinks, deadLetters sync.WaitGroup
	lettering, endLetters := context.WithCancel(ctx)
	deadLetters.Go(func() { fail(d.deadOutlet.Run(lettering)) })
	for _, o := range d.outlets {
		sinks.Go(func() { fail(o.Run(ctx)) })
	}
	fail(read())
	for _, o := range d.outlets {
		o.Channel.Close()
	}
	sinks.Wait()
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
		select {
		case <-finished:
			return nil
		case <-ctx.Done():
			return nil
		case <-tick:
		}
		if d.options.Progress != nil {
			d.options.Progress(d.Monitor.Totals())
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
		d.options.Log.Warn().Msg("a component has not stopped in time, and is left behind")
	}
	for _, o := range d.outlets {
		if o.Channel.Used() > 0 {
			o.Part.Log.Warn().Msg("not everything that was read has been confirmed; the next run sends it again")
		}
	}
}

// failure keeps the first error.
type failure struct {
	mu  sync.Mutex
	err error
}

func (f *failure) set(err error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.err == nil {
		f.err = err
	}
}

func (f *failure) get() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.err
}
