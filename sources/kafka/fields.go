package kafka

import (
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// recordPart names a part of a record.
type recordPart struct {
	name string
	// path is where the consumer has put it, for all but the key and the timestamp.
	path event.Path
}

// UnmarshalText reads a part's name.
func (p *recordPart) UnmarshalText(text []byte) (err error) {
	p.name = string(text)
	switch header, isHeader := strings.CutPrefix(p.name, "header."); {
	case isHeader && header != "":
		p.path = event.Field(header)
	case slices.Contains([]string{"topic", "partition", "offset"}, p.name):
		p.path, err = event.ParsePath("kafka." + p.name)
	case p.name != "key" && p.name != "timestamp":
		err = fmt.Errorf("%q is not a part of a record: write topic, partition, offset, timestamp, key or header.NAME", text)
	}
	return err
}

func (p *recordPart) of(e event.Event) event.Value {
	switch {
	case p.name == "timestamp":
		return event.Int(e.Time().UnixMilli())
	case p.name != "key":
		return e.Get(p.path)
	case e.Key() == nil:
		return event.Value{}
	}
	return event.Bytes(e.Key())
}

func replaceFields(b *event.Batch, fields component.Mapping[string, recordPart]) {
	names, values := make([][]byte, len(fields)), make([]event.Value, len(fields))
	for j := range fields {
		names[j] = []byte(fields[j].Key)
	}
	for i := range b.Len() {
		e := b.At(i)
		for j := range fields {
			values[j] = fields[j].Value.of(e)
		}
		e.ClearFields()
		for j, v := range values {
			if !v.IsNull() {
				e.SetField(names[j], v)
			}
		}
	}
}
