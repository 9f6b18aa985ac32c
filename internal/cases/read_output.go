package cases

import (
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/settings"
)

type writtenOutput struct {
	Expect      component.Mapping[settings.Name, *settings.Node] `yaml:"expect"`
	DeadLetters *settings.Node                                   `yaml:"dead_letters"`
}

type writtenExpectation struct {
	Events *settings.Node `yaml:"events"`
	Count  *int           `yaml:"count" min:"0"`
	Order  string         `yaml:"order" enum:"written,any"`
	Exact  bool           `yaml:"exact"`
}

// Validate checks that it says one thing.
func (w *writtenExpectation) Validate() error {
	switch {
	case (w.Count == nil) == (w.Events == nil || w.Events.IsNull()):
		return component.Invalid("events", "write either events or count")
	case w.Count != nil && (w.Order != "" || w.Exact):
		return component.Invalid("count", "order and exact are for events, not for a count")
	}
	return nil
}

func (w *writtenOutput) given() bool { return len(w.Expect) > 0 || w.DeadLetters != nil }

func (r *reader) readOutput(n *settings.Node, s settings.Scope, w *writtenOutput) step {
	expecting := step{action: expect, line: n.Locate("expect", s.Place).Line}
	bySink := member[*settings.Node](new(settings.Decoder), n, s, "expect")
	for _, entry := range w.Expect {
		switch sink := entry.Key.Text; {
		case slices.Contains(r.sinks(), sink):
			own := settings.Scope{Owner: s.Owner + ": expect", Place: entry.Key.Place}
			expecting.expectations = append(expecting.expectations, r.readExpectation(sink, bySink, own, sink, entry.Value))
		case sink == "dead_letters":
			r.Report(s, entry.Key.Place, "expect: write dead_letters beside expect, not inside it")
		default:
			r.Report(s, entry.Key.Place, "expect: there is no sink %q %s", sink, settings.Suggest(sink, r.sinks()))
		}
	}
	if w.DeadLetters != nil {
		s.Place = n.Locate("dead_letters", s.Place)
		expecting.expectations = append(expecting.expectations, r.readExpectation(deadLetters, n, s, "dead_letters", w.DeadLetters))
	}
	return expecting
}

// readExpectation reads n, which parent has for key.
func (r *reader) readExpectation(sink string, parent *settings.Node, s settings.Scope, key string, n *settings.Node) expectation {
	var written writtenExpectation
	if _, isMapping := n.Keys(); isMapping {
		before := len(r.Problems)
		s.Owner += ": " + key
		if r.Decode(n, s, &written); len(r.Problems) > before && written.Events == nil && written.Count == nil {
			r.Problems = r.Problems[:before]
			r.Report(s, n.Place, "a mapping here has events or count: write an event as an item of a list, as in [{status: 200}]")
		}
		parent, key = n, "events"
	} else if n.IsNull() {
		r.Report(s, s.Place, "%s: has no value: write [] for no events", key)
	}
	x := expectation{sink: sink, line: s.Line, count: written.Count, anyOrder: written.Order == "any"}
	for _, item := range r.items(parent, s, key) {
		fields, isMapping := item.value.(object)
		switch {
		case isMapping:
			x.events = append(x.events, wantFields(item.Line, fields, written.Exact))
		case !item.isText:
			r.Report(s, item.Place, "%s: expected a line of text, or a mapping of fields", key)
		case item.Node == n || item.Node == written.Events: // a block that stands for the list
			for _, line := range lines(item.text) {
				x.events = append(x.events, wanted{line: item.Line, text: line})
			}
		default:
			x.events = append(x.events, wanted{line: item.Line, text: item.text})
		}
	}
	return x
}
