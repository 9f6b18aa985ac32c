package conformance

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
)

// trial is one check's folder and settings.
type trial struct {
	Case
	ctx        context.Context
	cancel     context.CancelFunc
	dir        string
	configured component.Configured
	// settings are what the component is opened with, and pristine a twin that it never sees.
	settings, pristine any
	id                 string
	events             int64
	reports            reports
	closers            []func() error
}

func newTrial(ctx context.Context, c Case) (_ *trial, err error) {
	t := &trial{Case: c, id: rand.Text()[:8]}
	if t.dir, err = os.MkdirTemp("", "millrace-check-"); err != nil {
		return nil, err
	}
	defer func() {
		if err != nil {
			_ = os.RemoveAll(t.dir)
		}
	}()
	if c.Prepare != nil {
		if err := c.Prepare(t.dir); err != nil {
			return nil, fmt.Errorf("prepare a folder: %w", err)
		}
	}
	for _, target := range []*any{&t.settings, &t.pristine} {
		if *target, err = t.readSettings(); err != nil {
			return nil, err
		}
	}
	t.configured = component.Configured{Definition: c.Definition, Settings: t.settings}
	if c.Configure != nil {
		if t.configured, err = c.Configure(ctx, t.settings); err != nil {
			return nil, fmt.Errorf("the settings are refused: %w", err)
		}
	}
	t.ctx, t.cancel = context.WithCancel(ctx)
	return t, nil
}

// run runs a check, and frees all that it has opened.
func (t *trial) run(check func(*trial) error) error {
	defer func() { _ = os.RemoveAll(t.dir) }()
	defer t.cancel()
	alike := reflect.DeepEqual(t.settings, t.pristine) // not if they hold functions
	err := check(t)
	for _, closeOne := range slices.Backward(t.closers) {
		err = cmp.Or(err, closeOne())
	}
	if err == nil && alike && !reflect.DeepEqual(t.settings, t.pristine) {
		err = errors.New("it has changed its settings, which its instances share")
	}
	if trouble := t.reports.latest(); err != nil && trouble != nil {
		err = fmt.Errorf("%w (it has reported: %w)", err, trouble)
	}
	return err
}

// call makes one call to the component, which must neither panic nor hang.
func (t *trial) call(name string, f func(context.Context) error) error {
	ctx, cancel := context.WithCancel(t.ctx)
	defer cancel()
	return await(name, t.Patience, start(ctx, name, f))
}

// callCancelled is call with a context that is done. Only a panic or a hang is an error, but it says whether f succeeded.
func (t *trial) callCancelled(name string, f func(context.Context) error) (succeeded bool, _ error) {
	ctx, cancel := context.WithCancel(t.ctx)
	cancel()
	err := await(name+", whose context is done,", t.stopTime(), start(ctx, name, f))
	if _, broken := errors.AsType[breach](err); broken {
		return false, err
	}
	return err == nil, nil
}

// stopTime is the 3 s that a component has to stop, with room for a busy machine.
func (t *trial) stopTime() time.Duration { return min(t.Patience, 8*time.Second) }

// breach is a fault of the component, as against an error that it has returned.
type breach struct{ error }

func breachf(format string, args ...any) error { return breach{fmt.Errorf(format, args...)} }

func start(ctx context.Context, name string, f func(context.Context) error) <-chan error {
	done := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				done <- breachf("%s panicked: %v\n%s", name, cause, debug.Stack())
			}
		}()
		if err := f(ctx); err != nil {
			done <- fmt.Errorf("%s: %w", name, err)
			return
		}
		done <- nil
	}()
	return done
}

func await(name string, limit time.Duration, done <-chan error) error {
	select {
	case err := <-done:
		return err
	case <-time.After(limit):
		return breachf("%s has not returned within %s", name, limit)
	}
}

// open makes an instance. Its context ends when the call returns, as the engine's may.
func open[C any](t *trial, once bool) (instance C, _ error) {
	env := component.Env{
		Name: "conformance", Host: "conformance", DataDir: filepath.Join(t.dir, "data"), Once: once,
		Stdout: io.Discard, Log: zerolog.Nop(), Report: &t.reports,
	}
	if t.Definition.Kind == component.KindBolt {
		env.DataDir = ""
		env.Place = &component.Place{
			Topology: "conformance", Tick: t.boltDescription().Tick, Workers: map[string]int{feeder: 1, env.Name: 1},
			Inputs: []component.Wire{{From: feeder, To: env.Name, Grouping: "shuffle"}},
		}
	}
	var opened C
	err := t.call("open", func(ctx context.Context) (err error) {
		opened, err = component.Open[C](ctx, t.configured, env)
		return err
	})
	if err != nil {
		return instance, err
	}
	return opened, nil
}

// closer returns a function that closes an instance once. The end of the check calls it too.
func (t *trial) closer(instance any) func() error {
	closeOnce := sync.OnceValue(func() error {
		if c, ok := instance.(component.Closer); ok {
			return t.call("Close", c.Close)
		}
		return nil
	})
	t.closers = append(t.closers, closeOnce)
	return closeOnce
}

// reports keeps the latest trouble, which often explains a failure.
type reports struct {
	mu      sync.Mutex
	trouble error
}

func (r *reports) Trouble(_ string, err error) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.trouble = err
}

func (r *reports) latest() error {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.trouble
}

func (r *reports) Recovered(with string)                       { r.Trouble(with, nil) }
func (r *reports) Warn(string, error)                          {}
func (r *reports) Lost(cause string, err error)                { r.Trouble(cause, err) }
func (r *reports) LostEvents(cause string, _ int64, err error) { r.Trouble(cause, err) }
