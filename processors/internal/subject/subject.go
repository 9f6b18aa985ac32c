// Package subject resolves the names by which users mean an event's own parts instead of a field.
package subject

import (
	"fmt"

	"github.com/millrace-io/millrace/event"
)

// IsBody reports whether a name means the body: body, or message where the JSON encoding calls it so.
func IsBody(e event.Event, p event.Path) bool {
	if p.String() == "message" && !e.Parsed() {
		_, isField := e.Lookup(p)
		return !isField
	}
	return p.String() == "body"
}

// Append appends the text of the field, or else of the body or the key, that a name means.
func Append(dst []byte, e event.Event, p event.Path) []byte {
	switch v, isField := e.Lookup(p); {
	case isField:
		return v.AppendTo(dst)
	case IsBody(e, p):
		return append(dst, e.Body()...)
	case p.String() == "key":
		return append(dst, e.Key()...)
	}
	return dst
}

// Roots returns what a name may stand for, as a component.FieldUse lists it.
func Roots(p event.Path) []string {
	if p.String() == "message" {
		return []string{"message", "body"}
	}
	return []string{p.Root()}
}

// Missing is the error of a processor whose setting field names none that the event has.
func Missing(e event.Event, p event.Path, verb string) error {
	if IsBody(e, p) {
		return fmt.Errorf("the event has no field %q to %s: for the body, leave field out", p, verb)
	}
	return fmt.Errorf("the event has no field %q to %s", p, verb)
}
