// Package filter is the processor that keeps or drops events by a condition.
package filter

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/component/expression"
	"github.com/millrace-io/millrace/event"
)

// Settings are the settings of a filter.
type Settings struct {
	Keep *expression.Expression `yaml:"keep" help:"Keep only the events for which this condition is true, such as status >= 500."`
	Drop *expression.Expression `yaml:"drop" help:"Drop the events for which this condition is true. Give either keep or drop."`
}

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("filter", "Keeps or drops events by a condition.", open)
}

func (s *Settings) condition() (setting string, x *expression.Expression) {
	if s.Drop != nil {
		return "drop", s.Drop
	}
	return "keep", s.Keep
}

// Validate checks that there is exactly one condition.
func (s *Settings) Validate() error {
	switch setting, x := s.condition(); {
	case x == nil:
		return component.Invalid("keep", "a filter needs keep or drop, as in keep: status >= 500")
	case s.Keep != nil && s.Drop != nil:
		return component.Invalid("drop", "give keep or drop, not both: join the conditions, as in keep: a and not (b)")
	case !x.MayBeBool():
		return component.Invalid(setting, "%q is never true or false: write a condition, such as status >= 500", x)
	}
	return nil
}

// FieldUse returns what the condition reads.
func (s *Settings) FieldUse() component.FieldUse {
	if _, x := s.condition(); x != nil {
		return component.FieldUse{Reads: x.Reads()}
	}
	return component.FieldUse{}
}

type processor struct {
	condition *expression.Evaluator
	dropWhen  bool
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Processor, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	_, x := s.condition()
	return &processor{condition: x.NewEvaluator(), dropWhen: s.Drop != nil}, nil
}

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		if is, err := p.condition.Bool(e); err != nil {
			e.Fail(err)
		} else if is == p.dropWhen {
			e.Drop()
		}
	}
	return nil
}
