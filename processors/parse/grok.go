package parse

import (
	"bytes"
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/parse/internal/grok"
)

// grokFormat takes its fields from the first pattern that matches.
type grokFormat struct{ patterns []*grok.Pattern }

func newGrok(s *Settings) (format, error) {
	library := grok.NewLibrary()
	for _, d := range s.Definitions {
		if err := library.Define(d.Key, d.Value); err != nil {
			return nil, component.Invalid("definitions", "%w", err)
		}
	}
	for _, d := range s.Definitions {
		if _, err := library.Compile("%{" + d.Key + "}"); err != nil {
			return nil, component.Invalid("definitions", "%w", err)
		}
	}
	g := &grokFormat{}
	for i, text := range s.Pattern {
		p, err := library.Compile(text)
		if err == nil && len(p.Captures) == 0 {
			err = errors.New("it names no field: write one like %{LOGLEVEL:level}")
		}
		if err != nil && len(s.Pattern) > 1 {
			err = fmt.Errorf("number %d: %w", i+1, err)
		}
		if err != nil {
			return nil, component.Invalid("pattern", "%w", err)
		}
		g.patterns = append(g.patterns, p)
	}
	return g, nil
}

func (g *grokFormat) names() []string {
	var names []string
	for _, p := range g.patterns {
		for _, c := range p.Captures {
			if !slices.Contains(names, c.Field.String()) {
				names = append(names, c.Field.String())
			}
		}
	}
	return names
}

func (g *grokFormat) parse(text []byte, e event.Event) error {
	text = bareLine(text)
	for _, p := range g.patterns {
		if match := p.Regexp.FindSubmatchIndex(text); match != nil {
			return setCaptures(p.Captures, text, match[2:], e)
		}
	}
	return noGrokMatch(text)
}

// noGrokMatch names the causes that do not show when the line is printed.
func noGrokMatch(text []byte) error {
	remedy := "add one for lines like this"
	switch {
	case len(bytes.TrimSpace(text)) == 0:
		remedy = "it is blank, so drop it with a filter first"
	case bytes.Contains(text, []byte("\x1b[")):
		remedy = `it has colour codes, so first replace the pattern \x1b\[[0-9;]*m with nothing`
	case bytes.Contains(text, []byte("\u00a0")):
		remedy = `it has a no-break space, which only \xA0 matches`
	}
	return errors.New("the text matches no grok pattern: " + remedy)
}

func setCaptures(captures []grok.Capture, text []byte, places []int, e event.Event) error {
	for i := range captures {
		c, start, end := &captures[i], places[2*i], places[2*i+1]
		if start == end {
			continue
		}
		v, err := fieldType(c.Kind).read(text[start:end], nil, e)
		if err != nil {
			return fmt.Errorf("field %q: %w", c.Field, err)
		}
		setNested(e, c.Field, v)
	}
	return nil
}
