// Package backoff spaces out the attempts of something that keeps failing.
package backoff

import (
	"context"
	"math/rand/v2"
	"time"
)

const (
	first   = 50 * time.Millisecond
	longest = 2 * time.Second
)

// Backoff doubles its pause from 50 ms to 2 s. The zero Backoff has seen no failure.
type Backoff struct{ failures int }

// Next counts a failure, and returns the pause before the next attempt. The pause is shortened at
// random, so that a fleet does not come back in step.
func (b *Backoff) Next() time.Duration {
	d := min(first<<min(b.failures, 10), longest)
	b.failures++
	return d - rand.N(d/4)
}

// Sleep counts a failure and pauses. It returns an error if ctx is done first.
func (b *Backoff) Sleep(ctx context.Context) error {
	select {
	case <-time.After(b.Next()):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Lasting reports whether the failures have gone on for longer than a routine event, such as a change
// of leader, takes: about a third of a second.
func (b *Backoff) Lasting() bool { return b.failures >= 3 }

// Reset forgets the failures.
func (b *Backoff) Reset() { b.failures = 0 }
