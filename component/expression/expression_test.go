package expression

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

func newEvent(body string, fields map[string]any) event.Event {
	b := new(event.Batch)
	b.Begin("", "", time.Date(2026, 3, 4, 5, 6, 7, 0, time.UTC))
	e := b.Add([]byte(body), 0, 0)
	for name, field := range fields {
		v, err := toValue(field, nil)
		if err != nil {
			panic(err)
		}
		e.SetField([]byte(name), v)
	}
	return e
}

func sampleEvent() event.Event {
	e := newEvent("GET /cart took 12ms", map[string]any{
		"status": 503, "ratio": 0.5, "method": "GET", "code": "404", "ok": true, "id": 9007199254740993,
		"user":  map[string]any{"id": 7, "name": "ann", "a.b": 1},
		"items": []any{map[string]any{"n": 1}, map[string]any{"n": 2}, map[string]any{}},
		"tags":  []any{"new", "eu"}, "kafka.offset": 41, "user-agent": "curl", "a[": 5,
		"count": 3, "len": 4, "type": "click", "date": "2026-01-02", "max": 9, "keys": []any{1}, "field": 1,
	})
	e.SetKey([]byte("k1"))
	return e
}

func mustCompile(t testing.TB, text string) *Expression {
	t.Helper()
	var x Expression
	if err := x.UnmarshalText([]byte(text)); err != nil {
		t.Fatal(err)
	}
	return &x
}

// checkResults takes expressions and their results as JSON.
func checkResults(t *testing.T, e event.Event, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		v, err := mustCompile(t, text).NewEvaluator().Value(e)
		if got := string(v.AppendJSON(nil)); err != nil || got != want {
			t.Errorf("%s = %s, %v; want %s", text, got, err, want)
		}
	}
}

func TestIdentifiersAreFields(t *testing.T) {
	checkResults(t, sampleEvent(), map[string]string{
		`status`: `503`, `user.id`: `7`, `user["name"]`: `"ann"`, `user["a.b"]`: `1`, `user?.id`: `7`,
		`items[1].n`: `2`, `tags[-1]`: `"eu"`, `tags[count - 3]`: `"new"`, `kafka.offset + 1`: `42`,
		`field("user-agent")`: `"curl"`, `field("user").id`: `7`, `field("a[")`: `5`, `field`: `1`,
		`body`: `"GET /cart took 12ms"`, `key`: `"k1"`, `time`: `"2026-03-04T05:06:07Z"`,
		`let status = 1; status + count`: `4`, `(let ok = 1; ok) == 1 and ok`: `true`,
	})
}

func TestFieldsNamedKeyOrTimeHideTheEventsOwnButBodyDoesNot(t *testing.T) {
	checkResults(t, newEvent("line", map[string]any{"key": 1, "time": 2, "body": 3}), map[string]string{
		`key`: `1`, `time`: `2`, `body`: `"line"`, `field("body")`: `3`,
	})
}

func TestFieldsMayBeNamedLikeFunctions(t *testing.T) {
	checkResults(t, sampleEvent(), map[string]string{
		`count + len`: `7`, `type == "click"`: `true`, `max(max, count)`: `9`, `len(keys) + len`: `5`,
		`date(date)`: `"2026-01-02T00:00:00Z"`, `count(items, .n > 0) < count`: `true`, `duration ?? sum ?? values`: `null`,
	})
}

func TestAMissingFieldIsNull(t *testing.T) {
	cases := map[string]string{`gone ?? 5`: `5`, `(gone ?? 0) + 1`: `1`, `type(gone)`: `"nil"`, `gone ? 1 : 2`: `2`, `[gone]`: `[null]`}
	for _, text := range []string{
		`gone`, `gone.b.c`, `tags[9]`, `tags[-9]`, `status.x`, `user[gone]`, `gone[count]`, `gone + 1`, `"a" + gone`, `null + 1`,
		`-gone`, `lower(gone)`, `len(gone)`, `gone[1:2]`, `gone.Hour()`, `map(gone, # + 1)`, `split(method, "/")[3]`,
	} {
		cases[text] = `null`
	}
	for _, text := range []string{
		`gone < 1`, `gone >= 1`, `1 > gone`, `gone <= null`, `gone contains "a"`, `body startsWith gone`, `gone endsWith ""`,
		`gone matches ".*"`, `gone in [1, null]`, `gone in [""]`, `gone in 0..5`, `1 in gone`, `gone and ok`, `status == null`,
		`len(gone) > 0`, `lower(gone) contains "a"`, `gone * 2 > 1`, `all(items, .n > 0)`, `any(items, .gone)`,
	} {
		cases[text] = `false`
	}
	for _, text := range []string{`gone == null`, `gone == nil`, `gone != 1`, `not gone`, `gone or ok`, `gone not in [1]`} {
		cases[text] = `true`
	}
	checkResults(t, sampleEvent(), cases)
	if is, err := mustCompile(t, `key`).NewEvaluator().Bool(newEvent("", nil)); is || err != nil {
		t.Errorf("a null condition gave %v, %v", is, err)
	}
}

func TestLargeIntegersStayExact(t *testing.T) {
	checkResults(t, sampleEvent(), map[string]string{
		`id == 9007199254740993`: `true`, `id == 9007199254740992`: `false`, `id > 9007199254740992.0`: `true`,
		`id + 2`: `9007199254740995`, `string(id)`: `"9007199254740993"`, `9223372036854775807 < 9223372036854775808.0`: `true`,
	})
}

func TestOperatorsAndFunctionsGiveValues(t *testing.T) {
	checkResults(t, sampleEvent(), map[string]string{
		`status in 500..599`: `true`, `ratio in 0..1`: `false`, `method in ["GET", "PUT"]`: `true`, `"eu" in tags`: `true`,
		`"id" in user`: `true`, `status == 503.0`: `true`, `code == 404`: `false`, `int(code) == 404`: `true`,
		`tags == ["new", "eu"]`: `true`, `body matches "\\d+ms$"`: `true`, `body matches method`: `true`,
		`500 < status + 1 < 600`: `true`, `(len(tags) > 5) ?: "few"`: `"few"`, `status / 2`: `251.5`,
		`if ok { "y" } else { "n" }`: `"y"`, `{b: tags, a: {c: ok}}`: `{"a":{"c":true},"b":["new","eu"]}`,
		`split(body, " ")[1] | upper()`: `"/CART"`, `time.Hour()`: `5`, `time.Month() == 3`: `true`,
		`time > date("2026-01-01")`: `true`, `time - date("2026-03-04")`: `18367`, `time + duration("1h")`: `"2026-03-04T06:06:07Z"`,
		`now() - time > duration("-876000h")`: `true`, `sum(items, .n ?? 0)`: `3`, `body[:3]`: `"GET"`,
	})
}

func TestMistakesAreFoundWhenCompiling(t *testing.T) {
	for text, want := range map[string]string{
		``:                        "empty",
		`status >=`:               "ends too soon",
		`status = 5`:              "column 8 of `status = 5`: unexpected token",
		"ok and\n  lowr(a)":       "line 2, column 3 of `ok and   lowr(a)`: unknown function lowr",
		`a matches "("`:           "column 11 of `a matches \"(\"`: error parsing regexp: missing closing )",
		`any(a, # matches "*")`:   "error parsing regexp",
		`field(name)`:             "one quoted name",
		`user-agent == "curl"`:    `field("user-agent")`,
		`not body contains "x"`:   "write not (a contains b)",
		`time > date("tomorrow")`: "column 8",
		`lower(a, b)`:             "too many arguments",
		`"a" + 1`:                 "invalid operation",
	} {
		err := new(Expression).UnmarshalText([]byte(text))
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one line with %q", text, err, want)
		}
	}
}

func TestAMismatchFailsWithTheRemedy(t *testing.T) {
	for text, want := range map[string]string{
		`code >= 500`:             "column 6 of `code >= 500`: cannot compare a string with an int: make the string a number with parse's types, or write int(code)",
		`(code >= 500 ? 1 : 2)>1`: "column 7 of `(code >= 500 ? 1 : 2)>1`: cannot compare a string with an int",
		`time > date`:             "write date(date)",
		`tags < 1`:                "two numbers, two strings or two times",
		`status startsWith "5"`:   "write string(status)",
		`tags contains "eu"`:      "ITEM in tags",
		`"G" in method`:           "a contains b",
		`method`:                  "true or false, not a string",
		`ok and status`:           "column 8",
		`code + 1 > 0`:            "column 6 of `code + 1 > 0`: invalid operation: string + int",
		`body matches code + "("`: "error parsing regexp",
		`status % (count - 3)`:    "divide by zero",
		`timezone("UTC")`:         "cannot hold",
	} {
		_, err := mustCompile(t, text).NewEvaluator().Bool(sampleEvent())
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "\n") {
			t.Errorf("%s: got %v, want one line with %q", text, err, want)
		}
	}
}

func TestAnErrorOutlivesItsBatch(t *testing.T) {
	var b event.Batch
	_, err := mustCompile(t, `int(body)`).NewEvaluator().Value(b.Add([]byte("first"), 0, 0))
	b.Reset()
	b.Add([]byte("other"), 0, 0)
	if err == nil || !strings.Contains(err.Error(), "first") {
		t.Errorf("got %v", err)
	}
}

func TestReadsNamesTheTopLevelFields(t *testing.T) {
	x := mustCompile(t, `let n = user.id; n > user.age and body contains lower(field("a-b")) and time != null`)
	if got := strings.Join(x.Reads(), " "); got != "user body a-b time" {
		t.Errorf("got %s", got)
	}
}

func TestCommonConditionsDoNotAllocate(t *testing.T) {
	e := sampleEvent()
	for _, text := range []string{
		`status >= 500`, `not (body contains "DEBUG")`, `method in ["GET", "PUT"] and status in 500..599`, `status in [503, -1]`,
		`user.id == 7 or lower(method) == "x"`, `(gone ?? 0) < 1024 * 1024`, `time > date("2026-01-01")`, `"eu" in tags`, `ok`,
	} {
		ev := mustCompile(t, text).NewEvaluator()
		if n := testing.AllocsPerRun(100, func() {
			if is, err := ev.Bool(e); !is || err != nil {
				t.Fatalf("%s = %v, %v", text, is, err)
			}
		}); n != 0 {
			t.Errorf("%s allocates %v times", text, n)
		}
	}
}

func BenchmarkCondition(b *testing.B) {
	e := newEvent(strings.Repeat("a line of a log ", 10), map[string]any{"client": "::1", "method": "GET", "path": "/", "status": 200})
	for _, c := range []struct{ name, text string }{{"status", `status >= 500`}, {"body", `not (body contains "DEBUG")`}} {
		b.Run(c.name, func(b *testing.B) {
			ev := mustCompile(b, c.text).NewEvaluator()
			b.ReportAllocs()
			for b.Loop() {
				if _, err := ev.Bool(e); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
