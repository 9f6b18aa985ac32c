package shell

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
)

const (
	stormDefault = "default"
	confTick     = "topology.tick.tuple.freq.secs"
)

// A layout is the bolt's place in the topology, in Storm's terms. It does not change.
type layout struct {
	inputs  map[[2]string]*input // by feeder and stream
	outputs map[string]*output   // by Storm's name of the stream
	conf    map[string]any
	context map[string]any
}

// An output is a stream that the child may emit on.
type output struct {
	stream string
	fields []string
	tasks  []byte // the message that answers an emit
}

func stormName(stream string) string { return cmp.Or(stream, stormDefault) }

func wholeSeconds(d time.Duration) int { return int(math.Ceil(d.Seconds())) }

func newLayout(s *Settings, name string, place *component.Place) *layout {
	l := &layout{inputs: map[[2]string]*input{}, outputs: map[string]*output{}, conf: newConf(s, place)}
	tasks, components := map[string][]int{}, map[int]string{}
	for _, c := range slices.Sorted(maps.Keys(place.Workers)) {
		for range place.Workers[c] {
			id := len(components) + 1
			tasks[c], components[id] = append(tasks[c], id), c
		}
	}

	sourceFields, sourceGroupings := table{}, table{}
	for _, w := range place.Inputs {
		in := newInput(s.Inputs, w, tasks[w.From][0])
		l.inputs[[2]string{w.From, w.Stream}] = in
		sourceFields.set(w.From, stormName(w.Stream), in.names)
		sourceGroupings.set(w.From, stormName(w.Stream), groupingOf(w))
	}

	outputFields, targets := map[string][]string{}, table{}
	for stream, fields := range s.DescribeBolt().Fields {
		if len(fields) == 0 {
			continue
		}
		receivers := []int{}
		for _, w := range place.Outputs {
			if w.Stream != stream {
				continue
			}
			targets.set(stormName(stream), w.To, groupingOf(w))
			if receivers = append(receivers, tasks[w.To][0]); w.Grouping == "all" {
				receivers = append(receivers, tasks[w.To][1:]...)
			}
		}
		answer, _ := json.Marshal(receivers) // numbers cannot fail
		l.outputs[stormName(stream)] = &output{stream, fields, append(answer, messageEnd...)}
		outputFields[stormName(stream)] = fields
	}

	l.context = map[string]any{
		"taskid": tasks[name][place.Worker], "componentid": name, "task->component": components,
		"streams":              append([]string{}, slices.Sorted(maps.Keys(outputFields))...),
		"stream->outputfields": outputFields, "stream->target->grouping": targets,
		"source->stream->fields": sourceFields, "source->stream->grouping": sourceGroupings,
	}
	return l
}

type table map[string]map[string]any

func (t table) set(outer, inner string, v any) {
	if t[outer] == nil {
		t[outer] = map[string]any{}
	}
	t[outer][inner] = v
}

func groupingOf(w component.Wire) map[string]any {
	switch w.Grouping {
	case "fields":
		return map[string]any{"type": "FIELDS", "fields": w.GroupBy}
	case "global": // which Storm has as a grouping by no fields
		return map[string]any{"type": "FIELDS", "fields": []string{}}
	}
	return map[string]any{"type": strings.ToUpper(w.Grouping)}
}

func newConf(s *Settings, place *component.Place) map[string]any {
	conf := map[string]any{
		"topology.name": place.Topology, "topology.debug": false,
		"topology.message.timeout.secs": wholeSeconds(s.Timeout), "topology.subprocess.timeout.secs": wholeSeconds(s.Timeout),
	}
	if place.Tick > 0 {
		conf[confTick] = wholeSeconds(place.Tick)
	}
	for _, c := range s.Conf {
		conf[c.Key] = plain(c.Value)
	}
	return conf
}

// plain turns a YAML value into one that encoding/json writes alike.
func plain(v any) any {
	switch v := v.(type) {
	case component.Mapping[string, any]:
		members := map[string]any{}
		for _, m := range v {
			members[m.Key] = plain(m.Value)
		}
		return members
	case []any:
		items := make([]any, len(v))
		for i := range v {
			items[i] = plain(v[i])
		}
		return items
	}
	return v
}

func (l *layout) handshake(pidDir string) ([]byte, error) {
	text, err := json.Marshal(map[string]any{"conf": l.conf, "context": l.context, "pidDir": pidDir})
	if err != nil {
		return nil, fmt.Errorf("write conf as JSON: %w", err)
	}
	return append(text, messageEnd...), nil
}
