package config_test

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/kafka"
)

const fullAgent = `
data_dir: state
kafka: {brokers: 127.0.0.1}
admin: {listen: 9310}
sources:
  app:
    type: file
    paths: [/var/log/app/*.log, logs/*.log]
    fields: {app: shop, shard: 3, live: true}
    renamed_from: web
    processors:
      - {type: edit, reads: body}
      - type: opaque
        on_error: stop
    channels: [buffer]
channels:
  buffer: {max_size: 1MiB}
sinks:
  out:
    type: kafka
    channel: buffer
    topic: logs-%{app}-%Y%m%d
    batch: {max_events: 10, max_bytes: 1KiB, max_wait: 50ms}
  copy:
    type: kafka
    from: app
    topic: 2024
    headers: []
    on_error: skip
    kafka: {brokers: [127.0.0.1:19092]}
`

func TestAgentIsReadWithItsDefaults(t *testing.T) {
	file := mustParse(t, fullAgent)
	a := file.Agent
	app, out, other := a.Sources[0], a.Sinks[0], a.Sinks[1]
	for _, c := range []struct{ got, want any }{
		{file.Topology == nil && len(file.Warnings) == 0, true},
		{a.DataDir, "/etc/millrace/state"},
		{a.Admin, &config.Admin{Listen: "127.0.0.1:9310", Tap: true}},
		{app.Settings, &fileSettings{[]string{"/var/log/app/*.log", "/etc/millrace/logs/*.log"}, "earliest"}},
		{app.Fields, component.Mapping[string, any]{{Key: "app", Value: "shop"}, {Key: "shard", Value: int64(3)}, {Key: "live", Value: true}}},
		{app.RenamedFrom, "web"},
		{app.Channels, []string{"buffer", "copy"}},
		{[]string{app.Processors[0].Name, app.Processors[1].Name}, []string{"app.1.edit", "app.2.opaque"}},
		{[]config.OnError{app.Processors[0].OnError, app.Processors[1].OnError}, []config.OnError{config.Pass, config.Stop}},
		{a.Channels, []config.Channel{{Name: "buffer", Type: "memory", MaxSize: 1 << 20, Memory: 1 << 20}, {Name: "copy", Type: "memory", MaxSize: 4 << 20, Memory: 4 << 20}}},
		{[]config.OnError{out.OnError, other.OnError}, []config.OnError{config.DeadLetter, config.Skip}},
		{[]config.Batch{out.Batch, other.Batch}, []config.Batch{{10, 1024, 50 * time.Millisecond}, {}}},
		{out.Settings.(*kafkaSettings).Kafka.Brokers, []kafka.Address{"127.0.0.1:9092"}},
		{out.Settings.(*kafkaSettings).Headers, []string{"host"}},
		{other.Settings.(*kafkaSettings).Kafka.Brokers, []kafka.Address{"127.0.0.1:19092"}},
		{other.Settings.(*kafkaSettings).Headers, []string{}},
		{other.Settings.(*kafkaSettings).Topic.String(), "2024"},
	} {
		if !reflect.DeepEqual(c.got, c.want) {
			t.Errorf("got %#v, want %#v", c.got, c.want)
		}
	}
}

func TestSmallestAgentHasADataFolderAndNoAdminPort(t *testing.T) {
	a := mustParse(t, "sources: {a: {type: file}}\nsinks: {x: {type: stdout}}").Agent
	if a.DataDir != "/etc/millrace/millrace-data" || a.Admin != nil {
		t.Errorf("got data_dir %q and admin %v", a.DataDir, a.Admin)
	}
}

func TestAdminListensOnLoopbackUnlessAHostIsNamed(t *testing.T) {
	for written, want := range map[string]string{
		`":9310"`: "127.0.0.1:9310", "0": "127.0.0.1:0", "0.0.0.0:80": "0.0.0.0:80", `"[::1]:80"`: "[::1]:80",
	} {
		a := mustParse(t, "admin: {listen: "+written+"}\nsources: {a: {type: file}}\nsinks: {x: {type: stdout}}").Agent
		if string(a.Admin.Listen) != want {
			t.Errorf("%s: got %s, want %s", written, a.Admin.Listen, want)
		}
	}
}

func TestAgentWiringIsSpelledOut(t *testing.T) {
	for _, c := range []finding{
		{"one sink takes every source", `
sources: {a: {type: file}, b: {type: file}}
sinks: {x: {type: stdout}}`, "a>[x] b>[x] x>x"},
		{"every sink takes the one source", `
sources: {a: {type: file}}
sinks: {x: {type: stdout}, y: {type: stdout}}`, "a>[x y] x>x y>y"},
		{"a source that nothing takes feeds the only channel", `
sources: {a: {type: file}, b: {type: file}}
channels: {c: }
sinks: {x: {type: stdout, channel: c}, y: {type: stdout, from: b}}`, "a>[c] b>[y] c>x y>y"},
		{"a sink's own channel avoids a declared one", `
sources: {a: {type: file, channels: x}}
channels: {x: {}}
sinks: {x: {type: stdout, from: a}, y: {type: stdout, channel: x}}`, "a>[x x.own] x.own>x x>y"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var wires []string
			a := mustParse(t, c.text).Agent
			for _, s := range a.Sources {
				wires = append(wires, fmt.Sprint(s.Name, ">", s.Channels))
			}
			for _, s := range a.Sinks {
				wires = append(wires, s.Channel+">"+s.Name)
			}
			if got := strings.Join(wires, " "); got != c.want {
				t.Errorf("got %s, want %s", got, c.want)
			}
		})
	}
}

func TestAgentSettingsAreChecked(t *testing.T) {
	checkErrors(t, []finding{
		{"all problems come at once, in order", `
sinks:
  out:
    type: kafka
    topc: logs
    on_error: pass
    batch: {max_events: 0, max_wait: 5}
sources:
  app:
    type: file
    start: Latest
    processors:
      - type: edti
      - {type: edit, from: app}
admin: {listen: localhost}
kafka: {brokers: 127.0.0.1}`, `
4:5: sink "out": unknown setting "topc" (did you mean "topic"?)
5:15: sink "out": on_error: unknown value "pass" (expected one of: dead-letter, skip, stop, retry)
6:25: sink "out": batch.max_events: must be at least 1, not 0
6:38: sink "out": batch.max_wait: 5 needs a unit: write it like 5s or 5ms
10:12: source "app": start: unknown value "Latest" (did you mean "latest"?)
12:15: source "app": processor 1: unknown type "edti" (did you mean "edit"?)
13:22: source "app": processor 2: unknown setting "from" (expected one of: type, on_error, reads, writes, removes)
14:17: admin.listen: "localhost" is not an address to listen on: write it like 127.0.0.1:9310`},
		{"the settings of an unknown type are not judged", `
sources: {a: {type: stdout, encoding: raw}}
sinks:
  x: {type: s3, bucket: b}
  y: {typ: stdout}
  z: stdout`, `
1:21: source "a": "stdout" is a sink, not a source (expected one of: file, socket)
3:13: sink "x": unknown type "s3" (expected one of: kafka, stdout)
4:3: sink "y": missing setting "type"
5:6: sink "z": expected a mapping of settings, not "stdout"`},
		{"a mistake in the shared block is reported once", `
kafka: {brokers: "kafka://a:1"}
sources: {a: {type: file}}
sinks: {x: {type: kafka, topic: t}, y: {type: kafka, topic: t}}`, `
1:18: kafka.brokers: a broker's address has no scheme: write a:1`},
		{"a misspelt shared block is not missed by its heirs", `
kafak: {brokers: a}
sources: {a: {type: file}}
sinks: {x: {type: kafka, topic: t}}`, `
1:1: unknown setting "kafak" (did you mean "kafka"?)`},
		{"brokers belong under kafka", `
sources: {a: {type: file}}
sinks:
  x: {type: kafka, topic: t, brokers: a}
  y: {type: kafka, topic: t}`, `
3:30: sink "x": unknown setting "brokers" (write it as kafka: {brokers: ...})
4:3: sink "y": missing setting "kafka": write it here, or at the top of the file`},
		{"names are safe and unique", `
sources:
  ../a: {type: file}
  x: {type: file}
sinks:
  x: {type: stdout}`, `
2:3: source "../a": a name has 1 to 128 letters, digits, '_' and '-'
5:3: sink "x": source "x" (line 3) has the same name: each needs its own`},
		{"fields are scalars, and data_dir is not empty", `
data_dir: ""
sources: {a: {type: file, fields: {tags: [a]}}}
sinks: {x: {type: stdout}}`, `
1:11: data_dir: must not be empty
2:36: source "a": fields.tags: expected a string, a number or a bool`},
		{"a channel has a known type and is not tiny", `
sources: {a: {type: file}}
channels: {c: {type: tape, max_size: 1KiB}}
sinks: {x: {type: stdout, channel: c}}`, `
2:22: channel "c": type: unknown value "tape" (expected one of: memory, disk)
2:38: channel "c": max_size: must be at least 64KiB, not 1KiB`},
		{"a former name is free and has one heir", `
sources:
  a: {type: file, renamed_from: b}
  b: {type: file, renamed_from: old}
  c: {type: file, renamed_from: old}
  d: {type: file, renamed_from: ../old}
sinks: {x: {type: stdout}}`, `
2:33: source "a": renamed_from: "b" is still a source, and needs its own positions
4:33: source "c": renamed_from: source "b" already takes over the positions of "old"
5:33: source "d": renamed_from: a name has 1 to 128 letters, digits, '_' and '-'`},
	})
}

type webhookSettings struct{}

func (*webhookSettings) Describe() component.Description { return component.Description{MaxEvents: 1} }

func TestASinkThatTakesSingleEventsHasNoBatchToWaitFor(t *testing.T) {
	all := append(components(), component.DefineSink[webhookSettings]("webhook", "", nil))
	for _, top := range []string{"sources: {a: {type: file}}", "name: n\nkafka: {brokers: a}\nspouts: {a: {topics: a}}"} {
		for batch, refused := range map[string]bool{"max_wait: 1s": true, "max_bytes: 1KiB": true, "max_events: 9, max_wait: 1s": false, "": false} {
			_, err := config.Parse("/f.yaml", []byte(top+"\nsinks: {out: {type: webhook, batch: {"+batch+"}}}"), all)
			if (err != nil) != refused || refused && !strings.Contains(err.Error(), "one event at a time") {
				t.Errorf("%s: got %v", batch, err)
			}
		}
	}
}
