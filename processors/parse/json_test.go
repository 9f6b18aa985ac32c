package parse_test

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
)

func jsonExamples() []example {
	return []example{
		{"every kind", `{"s":"x","i":-1,"f":2.5e-1,"t":true,"n":null,"l":[[],false],"o":{"a":{}}}`, `{"s":"x","i":-1,"f":0.25,"t":true,"n":null,"l":[[],false],"o":{"a":{}}}`},
		{"the ends of int64", `{"a":9223372036854775807,"b":-9223372036854775808}`, `{"a":9223372036854775807,"b":-9223372036854775808}`},
		{"larger numbers become strings", `{"a":9223372036854775808,"b":1e999}`, `{"a":"9223372036854775808","b":"1e999"}`},
		{"escapes", `{"\u0061\n":"\"\\\/\t\u00e9","b":["\r"]}`, `{"a\n":"\"\\/\té","b":["\r"]}`},
		{"surrogates", `{"a":"\ud83d\ude00","b":"\ud83d\u0041\ude00"}`, `{"a":"😀","b":"�A�"}`},
		{"the last of a key wins", `{"a":1,"b":2,"a":3}`, `{"a":3,"b":2}`},
		{"a byte order mark and white space", "\ufeff { \"a\" :\t1 } \r", `{"a":1}`},
		{"a list", `[1]`, "not an object: set target"},
		{"plain text", `hello`, "not JSON: expected a value at byte 1"},
		{"nothing", ``, "the text ends"},
		{"a line that was cut", `{"a":"b`, "expected a closing quote, but the text ends at byte 8"},
		{"two values", `{"a":1}{}`, "more text follows the value at byte 8"},
		{"a trailing comma", `{"a":1,}`, "expected a key in double quotes at byte 8"},
		{"a leading zero", `{"a":01}`, "expected a comma or } at byte 7"},
		{"a bare point", `{"a":1.}`, "expected a digit"},
		{"a bad escape", `{"a":"\u12"}`, "unknown escape at byte 7"},
		{"a bare tab", "{\"a\":\"0123456789\t\"}", "control character at byte 17"},
	}
}

func TestJSONLines(t *testing.T) { check(t, `format: json`, jsonExamples()...) }

func TestJSONHasLimits(t *testing.T) {
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	wide := func(fields int) string {
		var members []string
		for i := range fields {
			members = append(members, fmt.Sprintf(`"f%d":1`, i))
		}
		return "{" + strings.Join(members, ",") + "}"
	}
	check(t, `format: json`,
		example{"as deep as allowed", nested(64), nested(64)},
		example{"too deep", nested(65), "nested more than 64 deep at byte 69"},
		example{"as wide as allowed", wide(1024), wide(1024)},
		example{"too wide", wide(1025), "more than 1024 top-level fields"},
		example{"wide inside", `{"a":` + wide(2000) + "}", `{"a":` + wide(2000) + "}"},
	)
}

func jsonLog(lines int) *event.Batch {
	b := processortest.Lines()
	for i := range lines {
		b.Add(fmt.Appendf(nil, `{"ts":"2026-03-04T05:06:07.%03dZ","level":"info","msg":"served \"/cart\" from the cache","status":200,`+
			`"took":0.0%d,"user":{"id":%d,"roles":["buyer"]},"trace":"4bf92f3577b34da6a3ce929d0e0e4736"}`, i, i, i), 0, 0)
	}
	return b
}

func TestJSONAllocatesNothing(t *testing.T) {
	processortest.AllocatesNothing(t, open(t, `format: json, time_field: ts, types: {status: float}`), jsonLog(100))
}

// plain turns a value of ours, or one of encoding/json, into a form in which the two can be compared.
func plain(v any) any {
	switch v := v.(type) {
	case json.Number:
		if n, err := v.Int64(); err == nil {
			return n
		}
		if f, err := v.Float64(); err == nil && strings.ContainsAny(string(v), ".eE") {
			return f
		}
		return string(v)
	case []any:
		for i := range v {
			v[i] = plain(v[i])
		}
	case map[string]any:
		for key := range v {
			v[key] = plain(v[key])
		}
	case event.Value:
		list, object := []any{}, map[string]any{}
		for _, item := range v.Items() {
			list = append(list, plain(item))
		}
		for key, member := range v.Members() {
			object[string(key)] = plain(member)
		}
		return map[event.Kind]any{
			event.KindBool: v.Bool(), event.KindInt: v.Int(), event.KindFloat: v.Float(),
			event.KindString: string(v.Bytes()), event.KindList: list, event.KindObject: object,
		}[v.Kind()]
	}
	return v
}

func FuzzJSONAgreesWithTheStandardLibrary(f *testing.F) {
	for _, x := range jsonExamples() {
		f.Add(x.line)
	}
	p := open(f, `format: json, target: v`)
	f.Fuzz(func(t *testing.T, line string) {
		e, err := parseLine(t, p, line)
		if err != nil && strings.Contains(err.Error(), "more than") {
			return
		}
		line = strings.TrimPrefix(line, "\ufeff")
		if valid := json.Valid([]byte(line)); valid != (err == nil) {
			t.Fatalf("valid is %v, but got %v", valid, err)
		}
		if err != nil || !utf8.ValidString(line) { // encoding/json replaces the bytes that we keep
			return
		}
		decoder := json.NewDecoder(strings.NewReader(line))
		decoder.UseNumber()
		var want any
		if err := decoder.Decode(&want); err != nil {
			t.Fatal(err)
		}
		if got, want := plain(e.Get(event.Field("v"))), plain(want); !reflect.DeepEqual(got, want) {
			t.Fatalf("got %#v, want %#v", got, want)
		}
	})
}

func BenchmarkJSON(b *testing.B) {
	b.Run("fields", func(b *testing.B) { processortest.Benchmark(b, open(b, `format: json`), jsonLog(1000)) })
	b.Run("fields and time", func(b *testing.B) {
		processortest.Benchmark(b, open(b, `format: json, time_field: ts`), jsonLog(1000))
	})
}
