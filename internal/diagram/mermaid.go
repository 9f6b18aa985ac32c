package diagram

import (
	"fmt"
	"strings"
	"unicode"
)

var shapes = map[Kind]string{
	Source: `(["%s"])`, Spout: `(["%s"])`, Sink: `(["%s"])`,
	Processor: `["%s"]`, Bolt: `["%s"]`,
	Route: `{{"%s"}}`, Group: `{{"%s"}}`,
	Topic: `[/"%s"/]`, Pattern: `[/"%s"/]`, Shuffle: `[/"%s"/]`,
	Channel: `[("%s")]`, State: `[("%s")]`,
}

// Mermaid returns the graph as a flowchart. Nodes have numbers for ids, since a name may be a keyword.
func (g *Graph) Mermaid() string {
	var out strings.Builder
	out.WriteString("flowchart LR\n")
	for i, n := range g.Nodes {
		label := escape(n.Name)
		for _, note := range n.Notes {
			label += "<br>" + escape(note)
		}
		fmt.Fprintf(&out, "  n%d%s\n", i, fmt.Sprintf(shapes[n.Kind], label))
	}
	for _, e := range g.Edges {
		arrow := "-->"
		if g.Nodes[e.To].Kind == State {
			arrow = "-.-"
		}
		if e.Label != "" {
			arrow += `|"` + escape(e.Label) + `"|`
		}
		fmt.Fprintf(&out, "  n%d %s n%d\n", e.From, arrow, e.To)
	}
	return out.String()
}

// escape writes as a code whatever Mermaid could take for syntax, HTML, Markdown, a formula or an icon.
func escape(text string) string {
	runes := []rune(strings.Join(strings.Fields(text), " "))
	if len(runes) == 0 {
		return "#32;" // an empty label is a syntax error
	}
	wordAt := func(i int) bool {
		return i >= 0 && i < len(runes) && (unicode.IsLetter(runes[i]) || unicode.IsDigit(runes[i]))
	}
	var out strings.Builder
	for i, r := range runes {
		switch {
		case r == ' ' && strings.HasSuffix(out.String(), "direction"): // "direction TB" is a statement even in quotes
			out.WriteString("#32;")
		case wordAt(i) && r != 'ﬂ', // Mermaid uses that ligature to mark codes
			strings.ContainsRune(" ,=/", r),
			strings.ContainsRune("-_.", r) && wordAt(i-1) && wordAt(i+1):
			out.WriteRune(r)
		default:
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}
