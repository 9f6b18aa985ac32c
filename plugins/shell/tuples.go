package shell

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// Data tuples have ids from 1 up, and ticks from -1 down.
const (
	messageEnd = "\nend\n"
	heartbeat  = `{"id":"0","comp":"__system","stream":"__heartbeat","task":-1,"tuple":[]}` + messageEnd
)

func tickTuple(id int64, period time.Duration) []byte {
	return fmt.Appendf(nil, `{"id":"%d","comp":"__system","stream":"__tick","task":-1,"tuple":[%d]}`+messageEnd, id, wholeSeconds(period))
}

// An input makes tuples of one stream's events.
type input struct {
	names  []string
	values []func(event.Event) event.Value
	head   []byte // what stands between a tuple's id and its values
}

func newInput(chosen []event.Path, w component.Wire, task int) *input {
	in := &input{head: fmt.Appendf(nil, `","comp":%s,"stream":%s,"task":%d,"tuple":[`,
		event.String(w.From).AppendJSON(nil), event.String(stormName(w.Stream)).AppendJSON(nil), task)}
	switch {
	case len(chosen) > 0:
		for _, p := range chosen {
			switch name := p.String(); name {
			case "body":
				in.add(name, bodyOf)
			case "kafka.key":
				in.add(name, keyOf)
			default:
				in.add(name, fieldAt(p))
			}
		}
	case len(w.Fields) > 0:
		for _, name := range w.Fields {
			in.add(name, fieldAt(event.Field(name)))
		}
	default:
		for _, name := range []string{"topic", "partition", "offset"} {
			p, _ := event.ParsePath("kafka." + name) // these are well formed
			in.add(name, fieldAt(p))
		}
		in.add("key", keyOf)
		in.add("value", bodyOf)
	}
	return in
}

func fieldAt(p event.Path) func(event.Event) event.Value {
	return func(e event.Event) event.Value { return e.Get(p) }
}

func bodyOf(e event.Event) event.Value { return event.Bytes(e.Body()) }

func keyOf(e event.Event) event.Value {
	if e.Key() == nil {
		return event.Value{}
	}
	return event.Bytes(e.Key())
}

var (
	notInIdentifier = regexp.MustCompile(`[^\pL0-9_]`)
	identifierStart = regexp.MustCompile(`^\pL`)
	pythonKeywords  = strings.Fields(`False None True and as assert async await break class continue def del elif else except
		finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)
)

// add bends the name into one that a Python namedtuple takes, since pystorm dies of any other.
func (in *input) add(name string, value func(event.Event) event.Value) {
	if name = notInIdentifier.ReplaceAllString(name, "_"); !identifierStart.MatchString(name) {
		name = "f" + name
	}
	for slices.Contains(pythonKeywords, name) || slices.Contains(in.names, name) {
		name += "_"
	}
	in.names, in.values = append(in.names, name), append(in.values, value)
}

func (in *input) appendTuple(dst []byte, id int64, e event.Event) []byte {
	dst = append(strconv.AppendInt(append(dst, `{"id":"`...), id, 10), in.head...)
	for i, value := range in.values {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = value(e).AppendJSON(dst)
	}
	return append(dst, "]}"+messageEnd...)
}
