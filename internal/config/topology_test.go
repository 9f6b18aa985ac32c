package config_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/kafka"
)

// head takes the first two lines of a topology's file.
const head = "name: web\nkafka: {brokers: 127.0.0.1}"

const fullTopology = head + `
delivery: at-least-once
spouts:
  logs: {topics: [a, b], start: 2026-12-25T10:00:00Z}
  more: {topics: c}
bolts:
  last: {type: opaque, from: [first, more], on_error: pass}
  first: {type: opaque, from: logs}
sinks:
  out: {type: kafka, topic: d}
  show: {type: stdout, from: first}
`

func TestTopologyIsReadWithItsBoltsInOrder(t *testing.T) {
	file := mustParse(t, fullTopology)
	top := file.Topology
	var wires []string
	for _, b := range top.Bolts {
		wires = append(wires, fmt.Sprintf("%v>%s:%s", streamsOf(b), b.Name, b.OnError))
	}
	for _, s := range top.Sinks {
		wires = append(wires, fmt.Sprintf("%v>%s:%s", s.From, s.Name, s.OnError))
	}
	var start kafka.Start
	if err := start.UnmarshalText([]byte("2026-12-25T10:00:00Z")); err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ got, want any }{
		{file.Agent == nil && top.Admin == nil && len(file.Warnings) == 0, true},
		{top.DeadLetterTopic(), "web-dead-letter"},
		{top.Kafka.Brokers, []kafka.Address{"127.0.0.1:9092"}},
		{top.Sinks[0].Settings.(*kafkaSettings).Kafka, top.Kafka},
		{top.Spouts[0].Topics, []string{"a", "b"}},
		{top.Spouts[0].Start, start},
		{top.Spouts[1], config.Spout{Name: "more", Topics: []string{"c"}}},
		{strings.Join(wires, " "), "[logs]>first:dead-letter [first more]>last:pass [last]>out:dead-letter [first]>show:dead-letter"},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("got %#v, want %#v", c.got, c.want)
		}
	}
}

func TestTopologyIsChecked(t *testing.T) {
	const body = "\nspouts: {s: {topics: a}}\nsinks: {x: {type: kafka, topic: b}}"
	checkErrors(t, []finding{
		{"name and kafka are required", body, `
1:1: missing setting "name"
1:1: missing setting "kafka"`},
		{"the name is a prefix for topics", "name: web stats\nkafka: {brokers: a}" + body, `
1:7: name: it starts the names of the topology's own topics, and "web stats-dead-letter" cannot be a topic's name: Kafka allows letters, digits, '.', '_' and '-'`},
		{"a topic is legal and has one spout", head + `
spouts:
  s: {topics: [a, a, b/c]}
  t: {topics: a}
sinks: {x: {type: stdout, from: [s, t]}}`, `
4:19: spout "s": topics: "a" is listed twice
4:22: spout "s": topics: "b/c" cannot be a topic's name: Kafka allows letters, digits, '.', '_' and '-'
5:15: spout "t": topics: spout "s" already reads "a", and spouts share one consumer group: name that spout in from instead`},
		{"from names a spout or a bolt", head + `
spouts: {logs: {topics: a}}
bolts:
  b: {type: opaque, from: [lgos, x]}
  c: {type: opaque}
sinks: {x: {type: stdout, from: b}}`, `
5:28: bolt "b": from: there is no spout or bolt "lgos" (did you mean "logs"?)
5:34: bolt "b": from: sink "x" is not a spout or bolt (expected one of: logs, b, c)
6:3: bolt "c": missing setting "from"`},
		{"cycles are shown", head + `
spouts: {s: {topics: a}}
bolts:
  a: {type: opaque, from: [s, c]}
  b: {type: opaque, from: a}
  c: {type: opaque, from: b}
  d: {type: opaque, from: d}
sinks: {x: {type: stdout}}`, `
5:3: bolt "a": feeds itself: a -> b -> c -> a
8:3: bolt "d": feeds itself: d -> d`},
		{"a bolt with a spout's name is no cycle", head + `
spouts: {s: {topics: a}}
bolts: {s: {type: opaque, from: s}}
sinks: {x: {type: stdout}}`, `
4:9: bolt "s": spout "s" (line 3) has the same name: each needs its own`},
		{"only the end of a dead branch is reported", head + `
spouts: {s: {topics: a}, t: {topics: b}}
bolts: {b: {type: opaque, from: t}}
sinks: {x: {type: stdout, from: s}}`, `
4:9: bolt "b": its output reaches no sink: name it in the from of a bolt or a sink`},
		{"a sink needs from when there are two ends", head + `
spouts: {s: {topics: a}, t: {topics: b}}
sinks: {x: {type: stdout}}`, `
4:9: sink "x": missing setting "from": say which spouts or bolts feed it`},
	})
}

func TestWritingATopicThatIsReadIsAWarning(t *testing.T) {
	checkWarnings(t, []finding{{"loop", head + `
spouts: {s: {topics: [a, b]}}
sinks: {x: {type: kafka, topic: b}}`, `
4:9: sink "x": writes the topic "b", which spout "s" reads: events may go round without end`}})
}

// shaped is a bolt whose settings are its description.
type shaped struct {
	Streams []string `yaml:"streams"`
	State   bool     `yaml:"state"`
}

func (s *shaped) DescribeBolt() (d component.BoltDescription) {
	if d.Streams = s.Streams; s.State {
		d.State = &component.StateDescription{}
	}
	return d
}

func parseBolts(top, bolts, sinks string) (*config.File, error) {
	text := "name: web\nkafka: {brokers: k}\n" + top + "\nspouts: {in: {topics: a, pattern: 'logs-.*|web-.*'}}\nbolts: {b: {from: in, " + bolts + "}}\nsinks: {" + sinks + "}"
	return config.Parse("t.yaml", []byte(text), []component.Definition{
		component.DefineBolt[shaped]("bolt", "", nil), component.DefineProcessor[struct{}]("plain", "", nil), component.DefineSink[struct{}]("none", "", nil),
	})
}

func TestSettingsThatWouldDoNothingForABoltAreRefused(t *testing.T) {
	for _, c := range []struct{ top, bolt, from, want string }{
		{"", "type: plain, tick: 1s", "b", "tick: it is not for a processor"},
		{"", "type: bolt, partitions: 2", "b", "for more workers, write parallelism"},
		{"", "type: bolt, max_state: 1MiB", "b", "max_state: it is only for a bolt with state"},
		{"", "type: bolt, state: true, parallelism: 2", "b", "write partitions"},
		{"", "type: bolt, state: true, partitions: 2", "b", "all events meet in one partition"},
		{"", "type: bolt, grouping: fields", "b", "needs group_by"},
		{"", "type: bolt, grouping: all, group_by: user", "b", "only for the fields grouping"},
		{"", "type: bolt, grouping_from: {other: all}", "b", `"other" is not in this bolt's from`},
		{"", "type: bolt, grouping_from: {in: some}", "b", `"some" is not one of`},
		{"", "type: bolt, streams: [x, y]", "[b, b.x]", "name b.y in the from"},
		{"", "type: bolt, streams: [errors]", "[b, b.erors]", `did you mean "b.errors"`},
		{"", "type: bolt, streams: [a.b]", "[b, b.a.b]", "a name has 1 to 128 letters"},
		{"commit_interval: 1s", "type: bolt", "b", "only for delivery: exactly-once"},
		{"idle_after: 1m", "type: bolt, state: true", "b", "goes by event time"},
		{"replication: 2", "type: bolt", "b", "only for a topology with state"},
	} {
		if _, err := parseBolts(c.top, c.bolt, "out: {type: none, from: "+c.from+"}"); err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s %s: got %v, want one problem with %q", c.top, c.bolt, err, c.want)
		}
	}
}

func TestStateMakesExactlyOnceTheDefault(t *testing.T) {
	for _, c := range []struct {
		top, state                 string
		exactlyOnce, transactional bool
	}{{"", "false", false, false}, {"", "true", true, true}, {"delivery: at-least-once", "true", false, true}, {"delivery: exactly-once", "false", true, true}} {
		file, err := parseBolts(c.top, "type: bolt, state: "+c.state, "out: {type: none}")
		if err != nil || file.Topology.ExactlyOnce != c.exactlyOnce || file.Topology.Transactional() != c.transactional {
			t.Errorf("%+v: %v", c, err)
		}
	}
}

func TestAPatternMatchesWholeNamesButNotTheTopologysOwn(t *testing.T) {
	file, err := parseBolts("", "type: bolt, streams: x", "out: {type: none, from: b.x}")
	if err != nil || len(file.Warnings) != 1 || !strings.Contains(file.Warnings[0].Message, "default stream") {
		t.Fatal(file, err)
	}
	for topic, want := range map[string]bool{"a": true, "logs-1": true, "web-x": true, "my-logs-1": false, "web-dead-letter": false, "web-b-shuffle": false, "web-old-state": false} {
		if _, got := file.Topology.SpoutOf(topic); got != want {
			t.Errorf("%s is read: %v", topic, got)
		}
	}
}
