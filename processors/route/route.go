// Package route is the bolt that puts events on named streams by conditions.
package route

import (
	"context"
	"errors"
	"fmt"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/component/expression"
	"github.com/millrace-io/millrace/event"
)

// Settings are the settings of a route.
type Settings struct {
	Streams component.Mapping[string, expression.Expression] `yaml:"streams" required:"true" help:"Each stream's name and its condition, as in {errors: status >= 500}. An event that meets none goes on the default stream."`
	Match   string                                           `yaml:"match" default:"first" enum:"first,all" help:"Whether an event goes on the first stream whose condition it meets, or on all of them."`
}

// Definition defines the bolt.
func Definition() component.Definition {
	return component.DefineBolt("route", "Puts events on named streams by conditions.", open)
}

// Validate checks that each stream has a condition.
func (s *Settings) Validate() error {
	var errs []error
	for _, stream := range s.Streams {
		if x := &stream.Value; !x.MayBeBool() {
			errs = append(errs, component.Invalid("streams", "%s: %q is never true or false: write a condition, such as status >= 500", stream.Key, x))
		}
	}
	return errors.Join(errs...)
}

// FieldUse returns what the conditions read.
func (s *Settings) FieldUse() (use component.FieldUse) {
	for _, stream := range s.Streams {
		use.Reads = append(use.Reads, stream.Value.Reads()...)
	}
	return use
}

// DescribeBolt names the streams.
func (s *Settings) DescribeBolt() (d component.BoltDescription) {
	for _, stream := range s.Streams {
		d.Streams = append(d.Streams, stream.Key)
	}
	return d
}

type rule struct {
	stream    string
	condition *expression.Evaluator
}

type bolt struct {
	rules  []rule
	all    bool
	chosen []string
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Bolt, error) {
	b := &bolt{all: s.Match == "all"}
	for _, stream := range s.Streams {
		b.rules = append(b.rules, rule{stream.Key, stream.Value.NewEvaluator()})
	}
	return b, nil
}

func (b *bolt) Process(_ context.Context, in *event.Batch, t component.Task) error {
	for i := range in.Len() {
		e := in.At(i)
		if err := b.choose(e); err != nil {
			e.Fail(err)
			continue
		}
		for _, stream := range b.chosen {
			t.Emit(stream, e)
		}
	}
	return nil
}

// choose comes before any Emit, so that an event that fails is on no stream.
func (b *bolt) choose(e event.Event) error {
	b.chosen = b.chosen[:0]
	for _, r := range b.rules {
		is, err := r.condition.Bool(e)
		if err != nil {
			return fmt.Errorf("stream %s: %w", r.stream, err)
		}
		if is {
			if b.chosen = append(b.chosen, r.stream); !b.all {
				break
			}
		}
	}
	if len(b.chosen) == 0 {
		b.chosen = append(b.chosen, component.DefaultStream)
	}
	return nil
}

func (*bolt) Tick(context.Context, component.Task) error { return nil }
