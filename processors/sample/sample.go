// Package sample is the processor that keeps a share of the events, chosen by a hash.
package sample

import (
	"context"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/component/expression"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/subject"
)

// Settings are the settings of a sample processor.
type Settings struct {
	OneIn    *int                   `yaml:"one_in" min:"1" help:"Keep about one event in so many."`
	Fraction *float64               `yaml:"fraction" min:"0" max:"1" help:"Keep about this share of the events, such as 0.05. Give either one_in or fraction."`
	By       *event.Path            `yaml:"by" help:"Choose by this field's value, such as trace_id, so that the events that share it are all kept or all dropped."`
	Always   *expression.Expression `yaml:"always" help:"Keep every event for which this condition is true, such as status >= 500."`
}

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("sample", "Keeps a share of the events: the same ones on every replay and host.", open)
}

// Validate checks that the share is given once.
func (s *Settings) Validate() error {
	switch {
	case s.OneIn == nil && s.Fraction == nil:
		return component.Invalid("one_in", "sample needs one_in or fraction, as in one_in: 100")
	case s.OneIn != nil && s.Fraction != nil:
		return component.Invalid("fraction", "give one_in or fraction, not both")
	case s.Always != nil && !s.Always.MayBeBool():
		return component.Invalid("always", "%q is never true or false: write a condition, such as status >= 500", s.Always)
	}
	return nil
}

// FieldUse returns what the choice depends on.
func (s *Settings) FieldUse() component.FieldUse {
	reads := []string{"body"}
	if s.By != nil {
		reads = append(reads, s.By.Root())
	}
	if s.Always != nil {
		reads = append(reads, s.Always.Reads()...)
	}
	return component.FieldUse{Reads: reads}
}

// hashBits is how much of a hash a float holds exactly.
const hashBits = 53

type processor struct {
	below  uint64 // the hashes that are kept
	by     *event.Path
	always *expression.Evaluator
	// placeless counts the events that have no place in a stream.
	placeless uint64
	text      []byte
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Processor, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	share := s.Fraction
	if share == nil {
		share = new(1 / float64(*s.OneIn))
	}
	p := &processor{below: uint64(math.Ldexp(*share, hashBits)), by: s.By}
	if s.Always != nil {
		p.always = s.Always.NewEvaluator()
	}
	return p, nil
}

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		if p.hash(e)>>(64-hashBits) < p.below {
			continue
		}
		if p.always == nil {
			e.Drop()
		} else if kept, err := p.always.Bool(e); err != nil {
			e.Fail(err)
		} else if !kept {
			e.Drop()
		}
	}
	return nil
}

// hash must never change: hosts with different releases have to agree on a trace.
func (p *processor) hash(e event.Event) uint64 {
	if p.by != nil {
		if p.text = subject.Append(p.text[:0], e, *p.by); len(p.text) > 0 {
			return xxhash.Sum64(p.text)
		}
	}
	// The origin tells equal lines apart. Its offset alone does not: each request or connection starts at 0.
	origin := e.Origin()
	place := uint64(origin.Start)
	if origin.Start == 0 && origin.End == 0 {
		p.placeless++
		place = p.placeless
	}
	var d xxhash.Digest
	d.ResetWithSeed(place)
	_, _ = d.WriteString(origin.Stream) // neither ever fails
	_, _ = d.Write(e.Body())
	return d.Sum64()
}
