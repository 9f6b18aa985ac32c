// Package extract is the processor that copies parts of a body into fields, and leaves the event unparsed.
package extract

import (
	"context"
	"fmt"
	"regexp"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/timestamp"
)

// Settings are the settings of an extract processor.
type Settings struct {
	Pattern string  `yaml:"pattern" required:"true" help:"An RE2 expression to find in the body. An event without a match goes on as it is."`
	Groups  []group `yaml:"groups" required:"true" help:"What becomes of the pattern's groups, from the first on."`
}

type group struct {
	Field      event.Path        `yaml:"field" required:"true" help:"The field that gets the group's text."`
	TimeFormat *timestamp.Format `yaml:"time_format" help:"Read the text as a time in this format, as parse does, and store its milliseconds since 1970. Without an offset, it is in the machine's zone."`
}

// Definition defines the processor.
func Definition() component.Definition {
	return component.DefineProcessor("extract", "Copies the groups of a pattern from the body into fields, where it matches.", open)
}

// Validate checks that the pattern has the groups.
func (s *Settings) Validate() error {
	pattern, err := regexp.Compile(s.Pattern)
	switch {
	case err != nil:
		return component.Invalid("pattern", "%w", err)
	case len(s.Groups) == 0 || len(s.Groups) > pattern.NumSubexp():
		return component.Invalid("groups", "it lists %d, and the pattern has %d: put what each field gets in parentheses", len(s.Groups), pattern.NumSubexp())
	}
	return nil
}

// FieldUse returns the body, and the fields that are set.
func (s *Settings) FieldUse() component.FieldUse {
	use := component.FieldUse{Reads: []string{"body"}}
	for _, g := range s.Groups {
		use.Writes = append(use.Writes, g.Field.Root())
	}
	return use
}

type processor struct {
	pattern *regexp.Regexp
	groups  []group
	times   []*timestamp.Parser // by group, and nil for text
}

func open(_ context.Context, s *Settings, _ component.Env) (component.Processor, error) {
	if err := s.Validate(); err != nil {
		return nil, err
	}
	p := &processor{regexp.MustCompile(s.Pattern), s.Groups, make([]*timestamp.Parser, len(s.Groups))}
	for i, g := range s.Groups {
		if g.TimeFormat != nil {
			p.times[i] = timestamp.NewParser([]timestamp.Format{*g.TimeFormat}, time.Local)
		}
	}
	return p, nil
}

func (p *processor) Process(_ context.Context, b *event.Batch) error {
	for i := range b.Len() {
		e := b.At(i)
		if err := p.extract(e); err != nil {
			e.Fail(err)
		}
	}
	return nil
}

func (p *processor) extract(e event.Event) error {
	body := e.Body()
	match := p.pattern.FindSubmatchIndex(body)
	if match == nil {
		return nil
	}
	for i, g := range p.groups {
		start, end := match[2*i+2], match[2*i+3]
		if start < 0 {
			e.Delete(g.Field)
			continue
		}
		v := event.Bytes(body[start:end])
		if p.times[i] != nil {
			t, err := p.times[i].Parse(body[start:end], e)
			if err != nil {
				return fmt.Errorf("cannot set %s: %w", g.Field, err)
			}
			v = event.Int(t.UnixMilli())
		}
		if err := e.Set(g.Field, v); err != nil {
			return err
		}
	}
	return nil
}
