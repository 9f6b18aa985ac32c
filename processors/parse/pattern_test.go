package parse_test

import (
	"regexp"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/parse"
)

func TestDelimiterPatterns(t *testing.T) {
	check(t, `format: delimiter, pattern: '%{client} - %{user.name} [%{ts}] %{rest}', time_field: ts`,
		example{"the last field takes the rest", "a - b c [2026-01-02] x [y]\nz",
			`{"time":"2026-01-02T00:00:00Z","client":"a","user":{"name":"b c"},"ts":"2026-01-02","rest":"x [y]\nz"}`},
		example{"a missing delimiter", `a - b`, `no " [" from byte 5 on, to end slot 2`},
	)
	check(t, `format: delimiter, pattern: '<%{}|%{_}|%{?why}|%{a}|%{b}>'`,
		example{"skipped and empty fields", `<1|2|3||x>y>`, `{"a":"","b":"x>y"}`},
		example{"another start", `1|2`, `does not start with "<"`},
		example{"another end", `<1|2|3|4|5> `, `does not end with ">"`},
	)
	check(t, `format: delimiter, pattern: '%{level->} [%{thread->}] %{a->},%{b}'`,
		example{"padding", `INFO   [  main ] 1,,, 2`, `{"level":"INFO","thread":"main","a":"1","b":" 2"}`},
	)
}

func TestRegexGroupsBecomeFields(t *testing.T) {
	check(t, `format: regex, pattern: '(?P<level>[A-Z]+)( (?<code>\d+))?: (?P<msg>.*)', types: {code: int}`,
		example{"anywhere in the line", `> WARN 42: disk`, `{"level":"WARN","code":42,"msg":"disk"}`},
		example{"a group that takes no part is left out", `INFO: `, `{"level":"INFO","msg":""}`},
		example{"no match", `hello`, "does not match"},
	)
}

func TestDelimiterPatternsAllocateNothing(t *testing.T) {
	p := open(t, `format: delimiter, pattern: '[%{ts}] %{level->} %{msg}', time_field: ts`)
	processortest.AllocatesNothing(t, p, processortest.Lines(`[Mar  4 01:02:03] INFO  started`))
}

func FuzzDelimiterAgreesWithARegex(f *testing.F) {
	f.Add(`<a - b [c] d>`)
	f.Add(`< -  [] >>`)
	p := open(f, `format: delimiter, pattern: '<%{a} - %{b} [%{}] %{c}>'`)
	same := regexp.MustCompile(`(?s)^<(.*?) - (.*?) \[.*?\] (.*)>$`)
	f.Fuzz(func(t *testing.T, line string) {
		e, err := parseLine(t, p, line)
		want := same.FindStringSubmatch(line)
		if (err == nil) != (want != nil) {
			t.Fatalf("got %v, want %q", err, want)
		}
		for i, name := range []string{"a", "b", "c"} {
			if got := e.Get(event.Field(name)).String(); err == nil && got != want[i+1] {
				t.Fatalf("%s is %q, want %q", name, got, want[i+1])
			}
		}
	})
}

func FuzzDelimiterPattern(f *testing.F) {
	f.Add(`%{a->} %{b.c}|%{}`, `1  2|3`)
	f.Fuzz(func(t *testing.T, pattern, line string) {
		settings := &parse.Settings{Format: "delimiter", Pattern: []string{pattern}}
		configured := component.Configured{Definition: parse.Definition(), Settings: settings}
		p, err := component.Open[component.Processor](t.Context(), configured, component.Env{})
		if invalid := settings.Validate(); (invalid == nil) != (err == nil) {
			t.Fatalf("Validate gives %v, but opening gives %v", invalid, err)
		}
		if err != nil {
			return
		}
		if e, err := parseLine(t, p, line); e.Parsed() != (err == nil) {
			t.Fatalf("parsed is %v after %v", e.Parsed(), err)
		}
	})
}
