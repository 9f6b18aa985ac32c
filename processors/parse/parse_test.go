package parse_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/parse"
)

// An example's want is the event's JSON, or else a part of the failure's message.
type example struct{ name, line, want string }

func open(t testing.TB, settings string) component.Processor {
	t.Helper()
	return processortest.Open(t, parse.Definition(), settings)
}

// parseLine also checks that a failure leaves the event as it was.
func parseLine(t testing.TB, p component.Processor, line string) (event.Event, error) {
	t.Helper()
	b := processortest.Lines(line)
	before := processortest.JSON(b.At(0))
	err := processortest.Run(t, p, b)
	if after := processortest.JSON(b.At(0)); err != nil && after != before {
		t.Errorf("the failure %q left %s", err, after)
	}
	return b.At(0), err
}

func check(t *testing.T, settings string, examples ...example) {
	t.Helper()
	p := open(t, settings)
	for _, x := range examples {
		t.Run(x.name, func(t *testing.T) {
			e, err := parseLine(t, p, x.line)
			if got := processortest.JSON(e); strings.HasPrefix(x.want, "{") && (err != nil || got != x.want) {
				t.Errorf("got %s, %v\nwant %s", got, err, x.want)
			} else if !strings.HasPrefix(x.want, "{") && (err == nil || !strings.Contains(err.Error(), x.want)) {
				t.Errorf("got %s, %v\nwant a failure with %q", got, err, x.want)
			}
		})
	}
}

func TestTypesConvertFields(t *testing.T) {
	check(t, `format: json, types: {i: int, f: float, b: bool, s: string, t: time, u.id: int}`,
		example{"from strings", `{"i":"-12","f":"1e3","b":"Yes","t":"2026-01-02 03:04:05","u":{"id":" 7"}}`,
			`{"i":-12,"f":1000,"b":true,"t":"2026-01-02T03:04:05Z","u":{"id":7}}`},
		example{"from other kinds", `{"i":200.0,"b":0,"s":[1,"a"],"t":1767323045.5}`, `{"i":200,"b":false,"s":"[1,\"a\"]","t":"2026-01-02T03:04:05.5Z"}`},
		example{"a dash or nothing is null", `{"i":"-","f":"","b":"-","s":"-","t":""}`, `{"i":null,"f":null,"b":null,"s":"-","t":null}`},
		example{"missing and null fields stay so", `{"s":null}`, `{"s":null}`},
		example{"a leading zero is not octal", `{"i":"010"}`, `{"i":10}`},
		example{"a fraction is not cut off", `{"i":1.5}`, `field "i": cannot convert "1.5" to int`},
		example{"an overflow is not rounded", `{"i":"9223372036854775808"}`, "cannot convert"},
		example{"NaN is no number", `{"f":"NaN"}`, `cannot convert "NaN" to float`},
		example{"not any word is a bool", `{"b":"maybe"}`, `cannot convert "maybe" to bool`},
		example{"a bad time names its field", `{"t":"soon"}`, `field "t": cannot read the time "soon"`},
	)
}

func TestTimeFieldSetsTheEventsTime(t *testing.T) {
	check(t, `format: json, time_field: at.ts, timezone: Asia/Shanghai`,
		example{"in the zone", `{"at":{"ts":"2026-01-02 08:00:00,250"}}`, `{"time":"2026-01-02T00:00:00.25Z","at":{"ts":"2026-01-02 08:00:00,250"}}`},
		example{"from an int", `{"at":{"ts":1767323045123}}`, `{"time":"2026-01-02T03:04:05.123Z","at":{"ts":1767323045123}}`},
		example{"from a float, to the digit", `{"at":{"ts":1767323045.123}}`, `{"time":"2026-01-02T03:04:05.123Z","at":{"ts":1767323045.123}}`},
		example{"missing", `{}`, `no field "at.ts"`},
	)
	check(t, `format: logfmt, time_field: ts, time_format: ['%d.%m.%Y', unix]`,
		example{"first format", `ts=02.01.2026`, `{"time":"2026-01-02T00:00:00Z","ts":"02.01.2026"}`},
		example{"second format", `ts=60`, `{"time":"1970-01-01T00:01:00Z","ts":"60"}`},
		example{"neither", `ts=2026-01-02`, "does not fit time_format (%d.%m.%Y; unix)"},
	)
}

func TestTargetNestsTheResult(t *testing.T) {
	check(t, `format: logfmt, target: app.log, types: {http.status: int}, time_field: ts`,
		example{"names leave the target out", `http.status=1 http.status=200 ts=2026-01-02`,
			`{"time":"2026-01-02T00:00:00Z","app":{"log":{"http.status":200,"ts":"2026-01-02"}}}`},
		example{"a failure leaves nothing", `http.status=x ts=2026-01-02`, "cannot convert"},
	)
	check(t, `format: json, target: v`,
		example{"an object", `{"a":{"b":1}}`, `{"v":{"a":{"b":1}}}`},
		example{"a list", ` [1,{"a":"\n"}]`, `{"v":[1,{"a":"\n"}]}`},
		example{"a string", `"a"`, `{"v":"a"}`},
	)
}

func TestParsingAFieldLeavesTheBodyUnparsed(t *testing.T) {
	p := open(t, `format: logfmt, field: msg`)
	for _, c := range []struct {
		msg  event.Value
		want string
	}{
		{event.String("a=1"), `{"msg":"a=1","a":"1","message":"line"} <nil>`},
		{event.Int(1), `{"msg":1,"message":"line"} cannot parse the field "msg": it is of kind int, not string`},
		{event.Value{}, `{"message":"line"} the event has no field "msg" to parse`},
	} {
		b := processortest.Lines("line")
		if !c.msg.IsNull() {
			b.At(0).SetField([]byte("msg"), c.msg)
		}
		err := processortest.Run(t, p, b)
		if got := fmt.Sprint(processortest.JSON(b.At(0)), " ", err); got != c.want {
			t.Errorf("got %s, want %s", got, c.want)
		}
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	processortest.Refuses(t, parse.Definition(), map[string]string{
		`format: xml`:                                          "combined",
		`format: json, pattern: x`:                             "takes no pattern",
		`format: regex`:                                        "needs a pattern",
		`format: json, types: {a: number}`:                     "not a type",
		`format: json, timezone: UTC`:                          "no time is read",
		`format: json, time_format: unix`:                      "no time is read",
		`format: json, time_field: t, time_format: yyyy-MM-dd`: "not a time format",
		`format: combined, time_field: ts`:                     "by itself",
		`format: common, types: {agent: int}`:                  `no field "agent" is parsed here`,
		`format: regex, pattern: '(?P<t>.)', time_field: ts`:   "the fields are t",
		`format: regex, pattern: '(.)'`:                        "no named group",
		`format: regex, pattern: '(?P<a>'`:                     "missing closing )",
		`format: delimiter, pattern: '%{a} %{b'`:               "at byte 6 is not closed",
		`format: delimiter, pattern: '%{a}%{b}'`:               "where %{a} ends",
		`format: delimiter, pattern: '%{a} %{a}'`:              "named twice",
		`format: delimiter, pattern: '%{} x'`:                  "names no field",
		`format: delimiter, pattern: '%{a} %{+a}'`:             "no modifier +",
		`format: delimiter, pattern: '%{IP:client}'`:           "name alone",
	})
}

func TestFieldUseIsTheInputAndAnyOutput(t *testing.T) {
	for settings, want := range map[string]string{`format: json`: "{[body] [*] []}", `format: json, field: a.b`: "{[a] [*] []}"} {
		if got := fmt.Sprint(processortest.FieldUse(t, parse.Definition(), settings)); got != want {
			t.Errorf("%s: got %s, want %s", settings, got, want)
		}
	}
}
