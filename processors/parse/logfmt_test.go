package parse_test

import (
	"strconv"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
)

func logfmtExamples() []example {
	return []example{
		{"values are strings", "level=info  n=1\turl=/a?b=\"c\" \r", `{"level":"info","n":"1","url":"/a?b=\"c\""}`},
		{"quotes and escapes", `msg="a \"b\"\n\u00e9" dir="C:\Users\\"`, `{"msg":"a \"b\"\né","dir":"C:\\Users\\"}`},
		{"empty values and flags", `a= b="" cached c=`, `{"a":"","b":"","cached":true,"c":""}`},
		{"the last of a key wins", `a=1 a=2`, `{"a":"2"}`},
		{"plain text", `just some words`, "no key=value pair"},
		{"an open quote", `a=1 b="x\"`, "a quote is never closed at byte 7"},
		{"no key", `a=1 =2`, "expected a key at byte 5"},
		{"JSON", `{"a":"b=c"}`, "a key holds a quote at byte 2"},
	}
}

func TestLogfmtLines(t *testing.T) {
	tooWide := example{"too many fields", strings.Repeat("a=1 ", 1025), "more than 1024"}
	check(t, `format: logfmt`, append(logfmtExamples(), tooWide)...)
}

func TestLogfmtAllocatesNothing(t *testing.T) {
	p := open(t, `format: logfmt, types: {n: int, ok: bool}`)
	processortest.AllocatesNothing(t, p, processortest.Lines(`n=12 ok=true msg="a \"b\""`))
}

func FuzzLogfmt(f *testing.F) {
	for _, x := range logfmtExamples() {
		f.Add(x.line)
	}
	p := open(f, `format: logfmt`)
	f.Fuzz(func(t *testing.T, text string) {
		if e, err := parseLine(t, p, text); e.Parsed() != (err == nil) {
			t.Fatalf("parsed is %v after %v", e.Parsed(), err)
		}
		e, err := parseLine(t, p, "a="+strconv.Quote(text)+" b=1")
		if got := e.Get(event.Field("a")).String(); err != nil || got != text {
			t.Fatalf("quoted, it comes back as %q, %v", got, err)
		}
	})
}
