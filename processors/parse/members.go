package parse

import (
	"fmt"

	"github.com/millrace-io/millrace/event"
)

// maxFields bounds the top-level fields of one text. Setting a field searches those before it, so
// the cost of a line grows with the square of their number.
const maxFields = 1024

// members holds the fields of a text until all of it has been read, so that a text with too many is
// refused before any is set.
type members []member

type member struct {
	name  []byte
	value event.Value
}

func (m *members) add(name []byte, v event.Value) error {
	if len(*m) == maxFields {
		return fmt.Errorf("the text has more than %d top-level fields", maxFields)
	}
	*m = append(*m, member{name, v})
	return nil
}

// setOn sets the fields in order, so the last of a name wins.
func (m members) setOn(e event.Event) {
	for i := range m {
		e.SetField(m[i].name, m[i].value)
	}
}

// reset lets go of what the batch has lent.
func (m *members) reset() {
	clear(*m)
	*m = (*m)[:0]
}
