package selection

import (
	"regexp"

	"github.com/millrace-io/millrace/event"
)

// A matcher drops the top-level fields whose names match a pattern.
type matcher struct {
	pattern *regexp.Regexp
	found   []event.Path
}

func (m *matcher) drop(e event.Event) {
	m.found = m.found[:0]
	for name := range e.Fields() {
		if m.pattern.Match(name) {
			m.found = append(m.found, event.Field(string(name)))
		}
	}
	for _, field := range m.found {
		e.Delete(field)
	}
}
