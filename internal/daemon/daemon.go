// Package daemon is the life of an agent or a topology runner: it builds the engine's parts from a
// configuration, runs them, and ends them in time.
package daemon

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"sync"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/monitor"
)

// Options say how to run a daemon. The zero Options run it until it is stopped, without a log.
type Options struct {
	// Once handles what is there now, waits for its delivery, and returns.
	Once bool
	// Timeout, unless 0, fails a run with Once after so long without progress.
	Timeout time.Duration
	// Log takes the daemon's own messages.
	Log zerolog.Logger
	// Stdout takes what stdout sinks print. The default is os.Stdout.
	Stdout io.Writer
	// Progress, unless nil, is called once the daemon runs, and then a few times a second until it stops.
	Progress func(monitor.Totals)
	// Reloads, unless nil, brings requests to change the configuration.
	Reloads <-chan Reload
}

// Daemon holds what the agent and the topology runner have in common.
type Daemon struct {
	Monitor *monitor.Monitor
	Pool    delivery.Pool
	Host    string
	// LeftBehind says that Run has returned without a component that would not.
	LeftBehind bool

	options     Options
	dataDir     string
	started     time.Time
	reporter    *reporter
	stdout      io.Writer
	deadLetters *delivery.DeadLetters
	deadOutlet  *delivery.Outlet

	// These are set by Run.
	delivering context.Context
	stop       context.CancelCauseFunc

	mu      sync.Mutex
	shifts  []*shift
	stages  []*delivery.Stage
	failure error
}

// New returns a daemon with no parts. dataDir is empty for a topology.
func New(options Options, dataDir string) (*Daemon, error) {
	host, err := os.Hostname()
	if err != nil {
		return nil, fmt.Errorf("find this host's name: %w", err)
	}
	if options.Stdout == nil {
		options.Stdout = os.Stdout
	}
	m := monitor.New(options.Log)
	return &Daemon{
		Monitor: m, options: options, Host: host, dataDir: dataDir, started: time.Now().UTC(), reporter: newReporter(m),
		stdout: &lockedWriter{to: options.Stdout},
	}, nil
}

// Env returns what the component of a part works with.
func (d *Daemon) Env(part *monitor.Part) component.Env {
	env := component.Env{Name: part.Name, Host: d.Host, Once: d.options.Once, Stdout: d.stdout, Log: part.Log, Report: part}
	if d.dataDir != "" {
		env.DataDir = filepath.Join(d.dataDir, string(part.Kind)+"s", part.Name)
	}
	return env
}

// SetDeadLetters says where dead letters go. It comes before any stage or sink is added.
func (d *Daemon) SetDeadLetters(place string, maxBytes int, open func(context.Context, component.Env) (component.Sink, error)) *delivery.DeadLetters {
	const room = 4 << 20
	part := d.Monitor.Part(monitor.DeadLetters, "dead-letters")
	d.deadLetters = &delivery.DeadLetters{Place: place, MaxBytes: maxBytes, Channel: delivery.NewChannel(room)}
	d.deadOutlet = &delivery.Outlet{
		Policy:  delivery.Policy{OnError: config.Retry, Part: part},
		Channel: d.deadLetters.Channel,
		Open:    func(ctx context.Context) (component.Sink, error) { return open(ctx, d.Env(part)) },
	}
	return d.deadLetters
}

// NewOutlet returns the Drain of one sink.
func (d *Daemon) NewOutlet(c config.Sink, channel *delivery.Channel) *delivery.Outlet {
	part := d.Monitor.Part(monitor.Sink, c.Name)
	return &delivery.Outlet{
		Policy: d.policy(c.OnError, part), Channel: channel, Batch: c.Batch,
		Open: func(ctx context.Context) (component.Sink, error) {
			return component.Open[component.Sink](ctx, c.Configured, d.Env(part))
		},
	}
}

func (d *Daemon) policy(onError config.OnError, part *monitor.Part) delivery.Policy {
	return delivery.Policy{OnError: onError, Part: part, DeadLetters: d.deadLetters}
}

type lockedWriter struct {
	mu sync.Mutex
	to io.Writer
}

func (w *lockedWriter) Write(p []byte) (int, error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.to.Write(p)
}
