// Package reference renders the reference page from the tags of the settings structs, so that a
// default or a help text is written only once.
package reference

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

const introduction = `# Reference

Every setting of both kinds of file, and of every component. [Configuration](configuration.md) explains
wiring, templates, sizes and durations. This page is generated from the settings structs.

A name with a dot is written nested: ` + "`batch.max_wait` is `batch: {max_wait: 1s}`" + `. A required setting
inside an optional group is needed only when the group is written.
`

// Markdown returns the reference page for these components.
func Markdown(components []component.Definition) string {
	var page strings.Builder
	page.WriteString(introduction)
	for _, part := range []struct {
		heading  string
		settings any
	}{
		{"## The agent's file", layout.Agent{}},
		{"### Every source", layout.Source{}},
		{"### Every processor on a source", layout.Processor{}},
		{"### Every channel", layout.Channel{}},
		{"### Every sink of an agent", layout.AgentSink{}},
		{"## The topology's file", layout.Topology{}},
		{"### Every spout", layout.Spout{}},
		{"### Every bolt", layout.Bolt{}},
		{"### Every sink of a topology", layout.TopologySink{}},
		{"## Every plugin", layout.Plugin{}},
	} {
		fmt.Fprintf(&page, "\n%s\n\n%s", part.heading, table(reflect.TypeOf(part.settings)))
	}
	sorted := slices.SortedFunc(slices.Values(components), func(a, b component.Definition) int { return cmp.Compare(a.Type, b.Type) })
	for _, kind := range []component.Kind{component.KindSource, component.KindProcessor, component.KindBolt, component.KindSink} {
		heading := fmt.Sprintf("\n## %s%ss\n", strings.ToUpper(string(kind[:1])), kind[1:])
		for _, def := range sorted {
			if def.Kind == kind {
				fmt.Fprintf(&page, "%s\n### `%s` %s\n\n%s\n\n%s", heading, def.Type, kind, prose(def.Summary), table(reflect.TypeOf(def.NewSettings()).Elem()))
				heading = ""
			}
		}
	}
	return page.String()
}
