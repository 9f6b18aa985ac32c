package parse_test

import (
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/parse"
)

func TestGrokCapturesBecomeFields(t *testing.T) {
	check(t, `format: grok, time_field: ts, pattern: '^%{TIMESTAMP_ISO8601:ts} %{LOGLEVEL:[log][level]} (%{IP:user.ip} )?%{NUMBER:took:float}ms %{GREEDYDATA:[msg]}$'`,
		example{"nested either way", `2026-01-02 03:04:05 WARN ::1 1.5ms slow`,
			`{"time":"2026-01-02T03:04:05Z","ts":"2026-01-02 03:04:05","log":{"level":"WARN"},"user":{"ip":"::1"},"took":1.5,"msg":"slow"}`},
		example{"what is empty or takes no part is left out", "\ufeff2026-01-02 03:04:05 INFO 2ms \r\n",
			`{"time":"2026-01-02T03:04:05Z","ts":"2026-01-02 03:04:05","log":{"level":"INFO"},"took":2}`},
		example{"a stack trace stays whole", "2026-01-02 03:04:05 ERROR 2ms oh\n\tat A",
			`{"time":"2026-01-02T03:04:05Z","ts":"2026-01-02 03:04:05","log":{"level":"ERROR"},"took":2,"msg":"oh\n\tat A"}`},
		example{"no match", `hello`, "matches no grok pattern"},
		example{"a blank line", ` `, "it is blank"},
		example{"colours", "2026-01-02 03:04:05 \x1b[32mINFO\x1b[0m 2ms x", "colour codes"},
		example{"a no-break space", "2026-01-02 03:04:05\u00a0INFO 2ms x", "no-break space"},
	)
	check(t, `format: grok, definitions: {ORDER: 'o-%{INT:id:long}', WORD: '[a-z(]+'}, pattern: ['%{ORDER:order} (?<[a][b]>[(?=]{2})', 'n=%{NUMBER:n:int}', '%{WORD:w}']`,
		example{"the first that matches", `n=1 o-7 (=`, `{"order":"o-7","id":7,"a":{"b":"(="}}`},
		example{"the second", `n=1`, `{"n":1}`},
		example{"an own definition wins", `1 a(b`, `{"w":"a(b"}`},
		example{"a fraction is not cut off", `n=1.5`, `field "n": cannot convert "1.5" to int`},
	)
}

func TestGrokLeavesTheAgentsHostAndSourceAlone(t *testing.T) {
	b := processortest.Lines(`Dec  5 10:00:00 web-1 sshd[42]: hello`)
	b.SetCommon("host", event.String("relay"))
	err := processortest.Run(t, open(t, `format: grok, pattern: '%{SYSLOGLINE}'`), b)
	const want = `{"host":"relay","timestamp":"Dec  5 10:00:00","host.name":"web-1","process":{"name":"sshd","pid":42},"message":"hello"}`
	if got := processortest.JSON(b.At(0)); err != nil || got != want {
		t.Errorf("got %s, %v", got, err)
	}
}

func TestAPathThroughTheAgentsSourceBecomesAFlatName(t *testing.T) {
	for _, settings := range []string{`format: csv, columns: [source.ip]`, `format: delimiter, pattern: '%{source.ip}'`} {
		b := processortest.Lines("::1")
		b.SetCommon("source", event.String("app"))
		err := processortest.Run(t, open(t, settings), b)
		if got := processortest.JSON(b.At(0)); err != nil || got != `{"source":"app","source.ip":"::1"}` {
			t.Errorf("%s gives %s, %v", settings, got, err)
		}
	}
}

func TestGrokAgreesWithTheAccessLogParser(t *testing.T) {
	grok, own := processortest.AccessLog(200, time.Second), processortest.AccessLog(200, time.Second)
	for settings, b := range map[string]*event.Batch{`format: grok, pattern: '%{COMBINEDAPACHELOG}', time_field: timestamp`: grok, `format: combined`: own} {
		if err := processortest.Run(t, open(t, settings), b); err != nil {
			t.Fatal(err)
		}
	}
	for theirs, ours := range map[string]string{"source.address": "client", "http.response.status_code": "status", "user_agent.original": "agent"} {
		path, _ := event.ParsePath(theirs)
		for i := range own.Len() {
			if got, want := grok.At(i).Get(path), own.At(i).Get(event.Field(ours)); got != want || !grok.At(i).Time().Equal(own.At(i).Time()) {
				t.Fatalf("%s is %s in %s", theirs, got, own.At(i).Body())
			}
		}
	}
}

func TestGrokPatternsThatCannotWorkAreRefused(t *testing.T) {
	processortest.Refuses(t, parse.Definition(), map[string]string{
		`format: grok`:                    "needs a pattern",
		`format: grok, pattern: '%{INT}'`: "names no field",
		`format: grok, pattern: ['%{INT:a}', '%{GREEDYDTA:b}']`:       "number 2: there is no pattern GREEDYDTA (did you mean GREEDYDATA?)",
		`format: grok, pattern: '%{level}'`:                           "write %{PATTERN:field}",
		`format: grok, pattern: '%{INT:a %{INT:b}'`:                   "not closed",
		`format: grok, pattern: '%{INT:a:date}'`:                      "not a type",
		`format: grok, pattern: '(%{IP:a}'`:                           "missing closing ) in (%{IP:a}",
		`format: grok, pattern: '(?<![0-9])%{INT:a}'`:                 "(?<! starts a lookaround",
		`format: grok, pattern: '(?>a)%{INT:a}'`:                      "atomic group",
		`format: grok, pattern: '%{INT:a} \1'`:                        "backreference",
		`format: grok, pattern: '%{X:a}', definitions: {X: 'a(?=b)'}`: "in X: (?= starts a lookaround",
		`format: grok, pattern: '%{X:a}', definitions: {X: '%{X}'}`:   "defined by itself",
		`format: grok, pattern: '%{INT:a}', time_field: b`:            "the fields are a",
		`format: regex, pattern: [a, b]`:                              "takes one pattern",
		`format: json, definitions: {A: b}`:                           "takes no definitions",
	})
}

func BenchmarkGrok(b *testing.B) {
	for _, c := range []struct{ name, pattern string }{
		{"short", `^%{IPV4:client} \S+ \S+ \[%{DATA:ts}\] "%{WORD:method} %{GREEDYDATA:rest}`},
		{"combined", `^%{COMBINEDAPACHELOG}`},
	} {
		b.Run(c.name, func(b *testing.B) {
			processortest.Benchmark(b, open(b, `format: grok, pattern: '`+c.pattern+`'`), processortest.AccessLog(1000, time.Millisecond))
		})
	}
}
