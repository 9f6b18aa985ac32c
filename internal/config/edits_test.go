package config_test

import "testing"

const (
	parser   = `{type: edit, reads: body, writes: ["*", time]}`
	rawSink  = `x: {type: kafka, topic: t}`
	jsonSink = `y: {type: stdout, encoding: json}`
	noSink   = ` reach no sink: name them in a sink's headers, or give a sink encoding: json`
	rawBody  = `: removes fields, but sink "x" sends the raw body, which is unchanged: give that sink encoding: json`
)

// pipeline is an agent whose processors are on lines 6 and following.
func pipeline(sinks string, processors ...string) string {
	text := "kafka: {brokers: a}\nsources:\n a:\n  type: file\n  processors:\n"
	for _, p := range processors {
		text += "  - " + p + "\n"
	}
	return text + "sinks: {" + sinks + "}"
}

func TestWritesThatNothingReadsAreWarnedOf(t *testing.T) {
	const set = `{type: edit, writes: app}`
	checkWarnings(t, []finding{
		{"a raw sink", pipeline(rawSink, set), `6:5: source "a": processor 1: the fields that it sets (app)` + noSink},
		{"one of two sinks is JSON", pipeline(rawSink+", "+jsonSink, set), ``},
		{"a header", pipeline(`x: {type: kafka, topic: t, headers: app}`, set), ``},
		{"a later processor", pipeline(rawSink, set, `{type: edit, reads: app}`), ``},
		{"a processor that does not say what it reads", pipeline(rawSink, set, `{type: opaque}`), ``},
		{"the body", pipeline(rawSink, `{type: edit, writes: body}`), ``},
		{"parsed fields are not host, body or key", pipeline(rawSink, parser), `6:5: source "a": processor 1: the fields that it sets` + noSink},
		{"a parsed field in the topic", pipeline(`x: {type: kafka, topic: "t-%{status}"}`, parser), ``},
		{"the parsed time in the topic", pipeline(`x: {type: kafka, topic: "t-%Y"}`, parser), ``},
		{"a source's fields", `
kafka: {brokers: a}
sources: {a: {type: file, fields: {app: shop, dc: 1, rack: 2}}}
sinks: {x: {type: kafka, topic: t, headers: dc}}`, `2:27: source "a": the fields that it sets (app, rack)` + noSink},
		{"a reader on another branch", head + `
spouts: {s: {topics: a}}
bolts: {b: {type: edit, from: s, writes: app}}
sinks: {x: {type: stdout, from: b}, y: {type: stdout, from: s, encoding: json}}`, `4:9: bolt "b": the fields that it sets (app)` + noSink},
	})
}

func TestRemovalsThatChangeNothingAreWarnedOf(t *testing.T) {
	const drop = `{type: edit, removes: password}`
	checkWarnings(t, []finding{
		{"a JSON sink", pipeline(jsonSink, parser, drop), ``},
		{"one of two sinks sends the raw body", pipeline(rawSink+", "+jsonSink, parser, drop), `7:5: source "a": processor 2` + rawBody},
		{"the body is rewritten", pipeline(rawSink+", "+jsonSink, parser, drop, `{type: edit, writes: body}`), ``},
		{"the sink does not carry the field", pipeline(rawSink, drop), `6:5: source "a": processor 1` + rawBody},
		{"the sink carries the field as a header", pipeline(rawSink, `{type: edit, removes: host}`), ``},
		{"no sink carries the field or the old body", pipeline(rawSink, drop, `{type: edit, writes: body}`),
			`6:5: source "a": processor 1: removes fields that no sink sends`},
		{"parsed by an earlier bolt", head + `
spouts: {s: {topics: a}}
bolts:
  drop: {type: edit, from: parse, removes: client}
  parse: {type: edit, from: s, reads: body, writes: "*"}
sinks: {x: {type: kafka, topic: t, headers: client}}`, `5:3: bolt "drop"` + rawBody},
	})
}
