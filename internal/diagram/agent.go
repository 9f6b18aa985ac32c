package diagram

import (
	"fmt"
	"strings"

	"github.com/millrace-io/millrace/internal/config"
)

func (g *Graph) addAgent(a *config.Agent) {
	for _, s := range a.Sources {
		last := g.node(Source, s.Name, s.Definition.Type+" source")
		for _, p := range s.Processors {
			last = g.link(last, g.node(Processor, p.Name), "")
		}
		for _, channel := range s.Channels {
			g.link(last, g.node(Channel, channel), "")
		}
		if s.Route != nil {
			g.addRoute(g.link(last, g.node(Route, s.Name+".route"), ""), s.Route)
		}
	}
	for _, c := range a.Channels {
		last := g.node(Channel, c.Name, c.Type+" channel, "+c.MaxSize.String(), when(c.Optional, "optional"))
		if c.Group != nil {
			note := c.Group.Mode + " group"
			if c.Group.Field != nil {
				note += " by " + c.Group.Field.String()
			}
			last = g.link(last, g.node(Group, c.Name, note), "")
		}
		for _, s := range a.SinksOn(c.Name) {
			g.link(last, g.addSink(s), when(c.Group != nil && c.Group.Mode == config.Failover, fmt.Sprint("priority ", s.Priority)))
		}
	}
}

func (g *Graph) addRoute(route int, r *config.Route) {
	choose := func(label string, channels []string) {
		for _, channel := range channels {
			g.link(route, g.node(Channel, channel), label)
		}
		if len(channels) == 0 {
			g.Nodes[route].Notes = append(g.Nodes[route].Notes, label+": no channel")
		}
	}
	for _, c := range r.Cases {
		choose(r.By.String()+" = "+c.Key, c.Value)
	}
	for i, rule := range r.Rules {
		choose(when(len(r.Rules) > 1, fmt.Sprintf("rule %d: ", i+1))+condition(rule), rule.Channels)
	}
	if r.Spread {
		choose("spread", r.Default)
	} else {
		choose("default", r.Default)
	}
}

func condition(rule config.Rule) string {
	if rule.When != nil {
		return rule.When.String()
	}
	matches, joint := rule.All, " and "
	if len(rule.Any) > 0 {
		matches, joint = rule.Any, " or "
	}
	var parts []string
	for _, m := range matches {
		if len(m.Value) == 1 {
			parts = append(parts, m.Key.String()+" = "+m.Value[0])
		} else {
			parts = append(parts, m.Key.String()+" in ["+strings.Join(m.Value, ", ")+"]")
		}
	}
	return strings.Join(parts, joint)
}
