// Package cluster measures a Kafka cluster every few seconds, and remembers the last hour. It only asks: it
// creates no topic and joins no group.
//
// One goroutine measures. What it publishes is never changed again, so any number of pages share it without a lock.
package cluster

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
)

const (
	// measureTimeout ends a measurement that waits for a broker which has stopped answering.
	measureTimeout = time.Minute
	// sizesEvery counts intervals: to tell sizes, a broker walks through all its logs.
	sizesEvery = 6
)

// Watcher measures one cluster.
type Watcher struct {
	client   *kafka.Client
	meter    *offsets.Meter
	interval time.Duration
	log      zerolog.Logger
	latest   atomic.Pointer[Snapshot]

	sizes  *sizes
	former *offsets.Sample // nil after a failure
}

// NewWatcher returns a watcher without touching the network.
func NewWatcher(client *kafka.Client, interval time.Duration, log zerolog.Logger) *Watcher {
	w := &Watcher{client: client, meter: offsets.NewMeter(client), interval: interval, log: log}
	w.latest.Store(&Snapshot{Stamp: Stamp{Warnings: []string{}}, Failure: "Kafka has not answered yet", history: history{interval: interval}})
	return w
}

// Latest returns the last measurement, which is empty until one has succeeded.
func (w *Watcher) Latest() *Snapshot { return w.latest.Load() }

// Run measures until ctx is done.
func (w *Watcher) Run(ctx context.Context) {
	for failing := false; ; {
		began := time.Now()
		s, err := w.measure(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case err != nil:
			if s = w.Latest().stale(err); !failing {
				w.log.Warn().Err(err).Msg("Kafka is away; the console keeps trying")
			}
			w.former = nil
		case failing:
			w.log.Info().Msg("Kafka answers")
		}
		failing = err != nil
		w.latest.Store(s)
		// A cluster that is slow to answer is left alone for half of the time.
		took := time.Since(began)
		select {
		case <-time.After(max(w.interval-took, min(took, sizesEvery*w.interval))):
		case <-ctx.Done():
			return
		}
	}
}

func (w *Watcher) measure(ctx context.Context) (*Snapshot, error) {
	ctx, cancel := context.WithTimeout(ctx, measureTimeout)
	defer cancel()
	layout, err := w.client.Metadata(ctx)
	if err != nil {
		return nil, err
	}
	now := time.Now()
	sample, err := w.meter.Sample(ctx)
	if err != nil {
		sample = &offsets.Sample{Warnings: []string{fmt.Sprintf("offsets and groups are left out: %v", err)}}
	}
	if len(layout.Topics) == 0 { // a broker with no folder yet would seem to refuse
		w.sizes = new(sizes)
	} else if w.sizes == nil || now.Sub(w.sizes.read) >= sizesEvery*w.interval {
		w.sizes = readSizes(ctx, w.client, layout.Brokers)
	}
	last := w.Latest()
	past := last.history
	if w.former != nil && err == nil {
		past = past.with(between(w.former, sample, last.Sampled, now))
	}
	if w.former = sample; err != nil {
		w.former = nil
	}
	s := assemble(layout, w.sizes, sample, past)
	s.Stamp = Stamp{Sampled: now, Warnings: append(append([]string{}, sample.Warnings...), w.sizes.warnings...)}
	return s, nil
}

// stale returns the snapshot as it is shown after a failure.
func (s *Snapshot) stale(err error) *Snapshot {
	old := *s
	if old.Failure = err.Error(); !s.Sampled.IsZero() {
		old.Warnings = []string{"Kafka is away, so this is from when it last answered: " + old.Failure}
	}
	return &old
}
