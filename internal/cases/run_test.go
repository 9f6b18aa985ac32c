package cases

import (
	"strings"
	"testing"
	"time"
)

const (
	raw       = "type: stdout"
	asJSON    = "type: stdout, encoding: json"
	parseJSON = "type: parse, format: json"
)

func TestAnAgentsEventsReachTheSinksThatItsRouteChooses(t *testing.T) {
	wantPass(t, `
admin: {listen: 127.0.0.1:1}
sources:
  app:
    type: file
    paths: /nowhere/*.log
    fields: {app: shop}
    processors:
      - {type: filter, drop: 'body == "noise"'}
      - {type: parse, format: json, on_error: dead-letter}
    route: {by: level, cases: {error: [urgent]}, default: [rest]}
  other: {type: stdin, channels: rest}
channels:
  urgent: {type: disk, optional: true}
  rest: {group: {mode: failover}}
sinks:
  pager: {type: stdout, channel: urgent, encoding: json, batch: {max_wait: 1m}}
  spare: {type: stdout, channel: rest}
  main: {type: stdout, channel: rest, priority: 1}
`, `
cases:
  - name: routes
    start: 2026-01-02
    steps:
      - {to: app, input: [noise, '{"level":"info"}', bad]}
      - {expect: {main: '{"level":"info"}', pager: []}, dead_letters: [{body: bad, component: app.2.parse}]}
      - restart
      - advance: 1h
      - input: [{to: app, body: {level: error}, fields: {file: a.log}}, {to: other, body: 1.50}]
    expect:
      main: [1.50]
      spare: {count: 0}
      pager:
        exact: true
        events: [{time: 2026-01-02T01:00:00Z, level: error, app: shop, host: test, source: app, file: a.log}]
`)
}

func TestTheClockAndTheStateOfATopologyFollowTheSteps(t *testing.T) {
	wantPass(t, topologyOf("type: tally", raw), `
cases:
  - name: time passes, and state outlives a restart
    steps:
      - input: [a, b]
      - restart
      - input: a
      - advance: 50s
      - expect: {out: []}
      - advance: 15s
      - expect: {out: {order: any, events: [{word: a, n: 2}, {word: b, n: 1}]}}
  - name: old events move the watermark of the slowest partition
    flush: false
    steps:
      - {input: [a, a], time: 2020-01-01 10:00:00}
      - {input: [b, b], time: 2020-01-01 10:02:00}
      - expect: {out: []}
      - {input: [b, b], time: 2020-01-01 10:02:00, partition: 1}
      - expect: {out: [{word: a, n: 2}]}
  - {name: a flush is implied, input: a, expect: {out: ['{"word":"a","n":1}']}}
  - {name: unless it is turned off, input: a, flush: false, expect: {out: []}}
`)
}

func TestARecordLooksAsASpoutWouldMakeIt(t *testing.T) {
	wantPass(t, strings.Replace(topologyOf(`type: filter, keep: key == "k"`, asJSON), "topics: logs", "pattern: 'logs-.*'", 1), `
cases:
  - name: details
    topic: logs-eu
    partition: 2
    fields: {host: a, zone: z}
    input: [no key, {body: "two\nlines ${HOME} ${A:-b} $${C}", key: k, fields: {host: b}}]
    expect:
      out: ['{"time":"2100-01-01T00:00:00Z","host":"b","zone":"z","kafka":{"topic":"logs-eu","partition":2,"offset":1},"message":"two\nlines ${HOME} ${A:-b} $${C}"}']
`)
}

func TestAnInputFileReadsAlikeHoweverItWasSaved(t *testing.T) {
	for _, text := range []string{"a\n\nb\n", "a\n\nb", "\ufeffa\r\n\r\nb\r\n", "\xff\xfea\x00\r\x00\n\x00\n\x00b\x00"} {
		wantPass(t, agentOf("", raw), "cases:\n- name: x\n  file: in.log\n  expect:\n    out: |\n      a\n\n      b\n", "in.log", text)
	}
}

func TestTheDiffNamesTheLineTheSinkAndTheFields(t *testing.T) {
	got, _ := report(t, time.Minute, topologyOf(parseJSON, raw), `cases:
  - name: ids
    input: ['{"n":1}', '{"n":2}', '{"id":9007199254740993,"user":{"tags":["a"]}}', '{"n":4}']
    expect:
      out:
        - {n: 2}
        - {id: 9007199254740992, user.tags: [a], gone: true}
        - '{"n":5}'
`)
	const want = `FAIL  ids
  c.test.yaml:5: sink "out": want 3 events, got 4
    + event 1:  {"n":1}
    - line 7:   {"id":9007199254740992,"user.tags":["a"],"gone":true}
    + event 3:  {"id":9007199254740993,"user":{"tags":["a"]}}
        id: want 9007199254740992, got 9007199254740993
        gone: want true, got no such field
    - line 8:   {"n":5}
    + event 4:  {"n":4}
        from character 6: want "5}", got "4}"
`
	if got != want {
		t.Errorf("got\n%s\nwant\n%s", got, want)
	}
}

func TestWhatIsNotExpectedFailsTheCase(t *testing.T) {
	for body, want := range map[string]string{
		`input: [a, b], expect: {out: [b, a]}`:                                            "in another order",
		`input: [a, b], expect: {out: {count: 1}}`:                                        "want 1 event, got 2",
		`input: a, expect: {out: [{a: 1}]}`:                                               "it is not a JSON object",
		`input: '{"a":1,"b":[2]}', expect: {out: {exact: true, events: {a: 1}}}`:          "b[0]: want no such field, got 2",
		`input: '{"a":1}', expect: {out: [{a: "1"}]}`:                                     `a: want "1", got 1`,
		`input: '{"a":1}', expect: {out: [{a: null}]}`:                                    "a: want null, got 1",
		`input: '{"a":[1,2]}', expect: {out: [{a: [1]}]}`:                                 "a: want a list of 1 item, got [1,2]",
		`input: '{"a":18446744073709551615}', expect: {out: [{a: 18446744073709551614}]}`: "got 18446744073709551615",
		`input: "\e[2J", expect: {out: []}`:                                               `"\x1b[2J"`,
		`steps: [{expect: {out: []}}, {input: a}]`:                                        "1 event came after this",
		`input: a, dead_letters: {count: 1}`:                                              "dead letters: want 1 event, got 0",
	} {
		wantFailure(t, topologyOf("type: filter, keep: 'true'", raw), "cases: {name: x, "+body+"}", want)
	}
	wantFailure(t, topologyOf(parseJSON, raw), "cases: {name: x, input: bad, expect: {out: []}}", "1 dead letter that no dead_letters expects", `body: "bad"`)
}

func TestNumbersAreComparedByValue(t *testing.T) {
	wantPass(t, agentOf("", raw), `cases:
  name: x
  input: '{"a":2.0,"b":2,"c":18446744073709551615,"d":1e-1}'
  expect: {out: [{a: 2, b: 2.0, c: 18446744073709551615, d: 0.1, e: null}]}`)
}

func TestASinksOwnRenderingAndItsOnErrorApply(t *testing.T) {
	const cases = "cases: {name: x, input: [a, ''], expect: {out: A}, dead_letters: [{component: out, reason: nothing to shout}]}"
	wantPass(t, agentOf("", "type: shout"), cases)
	wantPass(t, topologyOf("type: filter, keep: 'true'", "type: shout"), cases)
	wantFailure(t, topologyOf("type: filter, keep: 'true'", "type: shout, on_error: retry"), cases, "sink out: nothing to shout")
}

func TestAStepThatCannotEndFailsWithItsCause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ configuration, want string }{
		"outage":         {topologyOf("type: broken, how: outage", raw), "the database is away"},
		"deaf bolt":      {topologyOf("type: broken, how: deaf", raw), "c.test.yaml:4: the step has not ended after 2s"},
		"tick":           {topologyOf("type: broken", raw), "c.test.yaml:5: bolt it: the tick is broken"},
		"topology retry": {topologyOf(parseJSON+", on_error: retry", raw), "on_error: retry"},
		"agent retry":    {agentOf("{"+parseJSON+", on_error: retry}", raw), "on_error: retry"},
		"agent stop":     {agentOf("{"+parseJSON+", on_error: stop}", raw), "c.test.yaml:4: source app: processor app.1.parse"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			got, passed := report(t, 2*time.Second, c.configuration, "cases:\n- name: x\n  steps:\n  - input: a\n  - advance: 2s\n  expect: {out: []}")
			if passed || !strings.Contains(got, c.want) {
				t.Errorf("want a failure with %q, got:\n%s", c.want, got)
			}
		})
	}
}

func TestTheTemplatesOfTheBuiltInSinksApply(t *testing.T) {
	wantPass(t, agentOf("", `type: http, url: 'https://unused.invalid', body: '{"text": "by %{user}"}'`),
		`cases: {name: x, input: [{fields: {user: 'a"b'}}, none], expect: {out: [{text: 'by a"b'}]}, dead_letters: [{body: none}]}`)
	for _, sink := range []string{"type: kafka, topic: 'logs-%{app}'", "type: file, path: 'out/%{app}.log'"} {
		wantPass(t, topologyOf("type: filter, keep: 'true'", sink),
			"cases: {name: x, input: [{body: a, fields: {app: shop}}, none], expect: {out: a}, dead_letters: [{body: none}]}")
	}
}
