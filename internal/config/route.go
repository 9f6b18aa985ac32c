package config

import (
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/component/expression"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/settings"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

// Route chooses channels for each event: by a case, or else by the first rule that matches, or else by
// the default. Values are compared as text.
type Route struct {
	// By is the field whose values Cases has, or nil.
	By      *event.Path
	Cases   component.Mapping[string, []string]
	Rules   []Rule
	Default []string
	// Spread says that an event goes to one of Default, not to all.
	Spread bool
}

// Rule has one of All, Any and When.
type Rule struct {
	All, Any component.Mapping[event.Path, []string]
	When     *expression.Expression
	Channels []string
}

// Reaches names every channel that some event of the source may go to, each once.
func (s *Source) Reaches() []string {
	names := slices.Clone(s.Channels)
	if r := s.Route; r != nil {
		for _, c := range r.Cases {
			names = append(names, c.Value...)
		}
		for _, rule := range r.Rules {
			names = append(names, rule.Channels...)
		}
		names = append(names, r.Default...)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// reads names the top-level fields that the route looks at.
func (r *Route) reads() (fields []string) {
	if r.By != nil {
		fields = append(fields, r.By.Root())
	}
	for _, rule := range r.Rules {
		for _, match := range slices.Concat(rule.All, rule.Any) {
			fields = append(fields, match.Key.Root())
		}
		if rule.When != nil {
			fields = append(fields, rule.When.Reads()...)
		}
	}
	return fields
}

func (a *agentLoader) route(s settings.Scope, written *layout.Route) *Route {
	if written == nil {
		return nil
	}
	r := &Route{By: written.By, Default: a.resolve(s, "route.default", written.Default, a.channels)}
	if r.Spread = len(written.Spread) > 0; r.Spread {
		r.Default = a.resolve(s, "route.spread", written.Spread, a.channels)
	}
	for _, c := range written.Cases {
		channels := a.resolve(s, "route.cases."+c.Key, c.Value, a.channels)
		r.Cases = append(r.Cases, component.Entry[string, []string]{Key: c.Key, Value: channels})
	}
	for _, rule := range written.Rules {
		r.Rules = append(r.Rules, Rule{rule.All, rule.Any, rule.When, a.resolve(s, "route.rules.channels", rule.Channels, a.channels)})
	}
	return r
}
