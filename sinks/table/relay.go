package table

import (
	"context"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/wake"
	"github.com/millrace-io/millrace/sinks/table/internal/ledger"
)

const (
	// A topology's offsets, and its memory, wait for the relay, so it publishes soon. A stop or a hand-over waits
	// 4 s for the offsets, and rows that are published after that land twice.
	relayAge   = 2 * time.Second
	relayBytes = 4 << 20
	sweepEvery = time.Hour
)

// A relay is the way in for a topology whose batches cannot be told by their offsets. It confirms them when they are
// published. A topology's sink is opened before it is known which way they will come, so this is also the Lander.
type relay struct {
	*table
	shaper  *shaper
	started sync.Once
	sent    chan struct{}
	lane    *ledger.Lane // the goroutine's, and nil until it is needed

	mu      sync.Mutex
	filling *shipment // or nil
}

// A shipment is a lot, and the batches that wait for it.
type shipment struct {
	*lot
	bytes     int
	published chan struct{}
}

func openRelay(t *table) (*relay, error) {
	shaper, err := t.newShaper()
	return &relay{table: t, shaper: shaper, sent: make(chan struct{}, 1)}, err
}

func (r *relay) Send(ctx context.Context, b *event.Batch) (component.Wait, error) {
	r.started.Do(func() {
		r.background.Go(func() { r.end(r.run(r.life)) })
		r.background.Go(func() { r.sweep(r.life) })
	})
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.filling == nil {
		r.filling = &shipment{lot: r.newLot(), published: make(chan struct{})}
	}
	s := r.filling
	rejected, err := r.shaper.shape(ctx, b, s.add)
	if err != nil {
		s.drop()
		r.filling = nil
		r.end(err)
		return nil, err
	}
	if len(rejected) == b.Len() {
		return nil, outcome(rejected)
	}
	s.bytes += b.Size()
	wake.Poke(r.sent)
	return func(ctx context.Context) error {
		select {
		case <-s.published:
		case <-r.life.Done():
			if !wake.IsClosed(s.published) {
				return context.Cause(r.life)
			}
		case <-ctx.Done():
			return ctx.Err()
		}
		return outcome(rejected)
	}, nil
}

// take returns the shipment if it is due, or else a channel that tells when it will be.
func (r *relay) take() (*shipment, <-chan time.Time) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := r.filling
	if s == nil || !s.begun() {
		return nil, nil
	}
	if left := min(s.left(), relayAge-time.Since(s.since)); left > 0 && !r.env.Once && s.bytes < relayBytes && !s.due() {
		return nil, time.After(left)
	}
	r.filling = nil
	return s, nil
}

func (r *relay) run(ctx context.Context) (err error) {
	for ctx.Err() == nil {
		s, aged := r.take()
		if s == nil {
			select {
			case <-r.sent:
			case <-aged:
			case <-ctx.Done():
			}
			continue
		}
		if r.lane == nil {
			if r.lane, err = r.ledger.OpenTemporary(ctx); err != nil {
				return err
			}
		}
		if err := s.publish(ctx, r.lane, r.lane.Position().Next+1); err != nil {
			return err
		}
		close(s.published)
	}
	return ctx.Err()
}

// sweep clears away the lanes of runners that were killed.
func (r *relay) sweep(ctx context.Context) {
	for ticks := time.Tick(sweepEvery); ctx.Err() == nil; {
		if err := r.ledger.Sweep(ctx, time.Now()); err != nil && ctx.Err() == nil {
			r.env.Report.Warn("sweep", fmt.Errorf("remove what killed runners have left: %w", err))
		}
		select {
		case <-ticks:
		case <-ctx.Done():
		}
	}
}

func (r *relay) Close(ctx context.Context) error {
	defer r.close()
	if r.stop(); r.lane == nil {
		return nil
	}
	return r.lane.Remove(ctx)
}
