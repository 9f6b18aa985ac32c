package layout

import (
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/component/expression"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/settings"
)

// Route chooses channels for each event of a source.
type Route struct {
	By      *event.Path                                `yaml:"by" help:"The field whose value is looked up in cases."`
	Cases   component.Mapping[string, []settings.Name] `yaml:"cases" help:"The channels for each value of that field."`
	Rules   []Rule                                     `yaml:"rules" help:"Tried in order, for an event that no case has taken. The first that matches chooses the channels."`
	Default []settings.Name                            `yaml:"default" help:"The channels for all other events. It or spread must be written; [] means none."`
	Spread  []settings.Name                            `yaml:"spread" help:"In place of default: each of the other events goes to one of these channels, the same on every replay."`
}

// Validate checks that the route can choose, and leaves no event's fate open.
func (r *Route) Validate() error {
	switch {
	case r.By != nil && len(r.Cases) == 0:
		return component.Invalid("by", "needs cases, as in cases: {error: [alerts]}")
	case r.By == nil && len(r.Cases) > 0:
		return component.Invalid("cases", "needs by, the field whose values these are")
	case r.By == nil && len(r.Rules) == 0 && len(r.Spread) == 0:
		return component.Invalid("rules", "a route needs by and cases, or rules, or spread")
	case r.Default != nil && r.Spread != nil:
		return component.Invalid("spread", "it takes the place of default: remove one of them")
	case r.Default == nil && len(r.Spread) == 0:
		return component.Invalid("default", "say where the other events go: name channels, or write default: [] for none")
	}
	return nil
}

// Rule is one choice of a route.
type Rule struct {
	All      component.Mapping[event.Path, []string] `yaml:"all" help:"Matches if each of these fields has one of its values."`
	Any      component.Mapping[event.Path, []string] `yaml:"any" help:"Matches if any of these fields has one of its values."`
	When     *expression.Expression                  `yaml:"when" help:"Matches if this condition is true. A rule has one of all, any and when."`
	Channels []settings.Name                         `yaml:"channels" help:"The channels for the events that match. It must be written; [] means none."`
}

// Validate checks that the rule has one condition.
func (r *Rule) Validate() error {
	conditions := min(len(r.All), 1) + min(len(r.Any), 1)
	if r.When != nil {
		conditions++
	}
	switch {
	case conditions != 1:
		return component.Invalid("when", "a rule has exactly one of all, any and when")
	case r.When != nil && !r.When.MayBeBool():
		return component.Invalid("when", "%q is never true or false: write a condition, such as status >= 500", r.When)
	case r.Channels == nil:
		return component.Invalid("channels", "say where the events that match go: name channels, or write channels: [] for none")
	}
	return nil
}

// Group shares a channel among several sinks.
type Group struct {
	Mode    string        `yaml:"mode" required:"true" enum:"failover,round-robin,hash" help:"Which sink gets an event: the working one of the highest priority, each in turn, or the one that a field's value belongs to."`
	Field   *event.Path   `yaml:"field" help:"For hash: the field."`
	Timeout time.Duration `yaml:"timeout" default:"10s" min:"100ms" max:"1h" help:"How long a sink may confirm nothing before its events go to the others."`
}

// Validate checks that the field goes with the mode.
func (g *Group) Validate() error {
	switch {
	case g.Mode == "hash" && g.Field == nil:
		return component.Invalid("mode", "hash needs field, as in field: user.id")
	case g.Mode != "hash" && g.Field != nil:
		return component.Invalid("field", "it is only for mode: hash")
	}
	return nil
}
