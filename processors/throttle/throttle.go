// Package throttle is the processor that limits the rate of events.
package throttle

import (
	"context"
	"errors"
	"fmt"
	"hash/maphash"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/subject"
)

// Settings are the settings of a throttle.
type Settings struct {
	Rate   int           `yaml:"rate" required:"true" min:"1" help:"How many events may pass in each period."`
	Per    time.Duration `yaml:"per" default:"1s" min:"1ms" max:"24h" help:"The period."`
	Burst  *int          `yaml:"burst" min:"1" help:"How many events may pass at once after a quiet time. The default is rate."`
	By     []event.Path  `yaml:"by" help:"Give each combination of these fields' values a rate of its own."`
	Excess string        `yaml:"excess" default:"wait" enum:"wait,drop" help:"What becomes of events over the rate: wait holds the source back and loses nothing; drop discards them."`
}

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("throttle", "Limits the rate of events, in all or for each key, by holding them back or by dropping them.", open)
}

// FieldUse returns the fields of the key.
func (s *Settings) FieldUse() component.FieldUse {
	var use component.FieldUse
	for _, field := range s.By {
		use.Reads = append(use.Reads, subject.Roots(field)...)
	}
	return use
}

// DescribeBolt says Pinned if it drops: records that are read again come in a burst, so others would be dropped.
func (s *Settings) DescribeBolt() component.BoltDescription {
	return component.BoltDescription{Pinned: s.Excess == "drop"}
}

type processor struct {
	by      []event.Path
	drop    bool
	report  component.Reporter
	buckets *buckets
	opened  time.Time
	seed    maphash.Seed
	text    []byte
}

func open(_ context.Context, s *Settings, env component.Env) (component.Processor, error) {
	burst := s.Rate
	if s.Burst != nil {
		burst = *s.Burst
	}
	return &processor{
		by: s.By, drop: s.Excess == "drop", report: env.Report, opened: time.Now(), seed: maphash.MakeSeed(),
		buckets: newBuckets(float64(s.Rate)/s.Per.Seconds(), float64(burst)),
	}, nil
}

// longWait is how long a batch may be held without a word in the log.
const longWait = 10 * time.Second

var errTooManyKeys = fmt.Errorf("more than %d keys are in use at once, so the further ones share one rate: choose fields with fewer values for by", maxKeys)

// Process holds the whole batch until its last event is due, so what has passed is never ahead of the rate.
func (p *processor) Process(ctx context.Context, b *event.Batch) error {
	p.buckets.advance(time.Since(p.opened))
	debt, crowded := 0.0, false
	var current *bucket
	var currentKey uint64
	for i := range b.Len() {
		e := b.At(i)
		if key := p.key(e); current == nil || key != currentKey {
			var own bool
			current, own = p.buckets.get(key)
			currentKey, crowded = key, crowded || !own
		}
		if p.drop && current.tokens < 1 {
			e.Drop()
			continue
		}
		current.tokens--
		debt = max(debt, -current.tokens)
	}
	if crowded {
		p.report.Warn("keys", errTooManyKeys)
	}
	if debt == 0 {
		return nil
	}
	wait := p.buckets.timeFor(debt)
	if wait >= longWait {
		p.report.Warn("held", fmt.Errorf("events are over the rate, and a batch of %d is held back for %s: if that is too long, raise rate or set excess: drop", b.Len(), wait.Round(time.Second)))
	}
	select {
	case <-time.After(wait):
		return nil
	case <-ctx.Done():
		if errors.Is(context.Cause(ctx), component.ErrReplaced) {
			return nil
		}
		return ctx.Err()
	}
}

// key is a hash, so that a key takes the same memory however long its values are.
func (p *processor) key(e event.Event) (key uint64) {
	for _, field := range p.by {
		p.text = subject.Append(p.text[:0], e, field)
		key = key*31 + maphash.Bytes(p.seed, p.text)
	}
	return key
}
