package parse_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
)

const (
	when    = ` [10/Oct/2025:13:55:36 -0700] `
	head    = `1.2.3.4 - -` + when
	gotHead = `{"time":"2025-10-10T20:55:36Z","client":"1.2.3.4",`
	get     = `"GET / HTTP/1.1" 200 5`
	gotGet  = `"method":"GET","path":"/","protocol":"HTTP/1.1","status":200,"bytes":5`
)

func combinedExamples() []example {
	return []example{
		{"every field", `1.2.3.4 id ann` + when + `"POST /a/b?x=1?y HTTP/2.0" 503 2326 "http://r/" "Mozilla/5.0 (X11)"`,
			gotHead + `"user":"ann","method":"POST","path":"/a/b","query":"x=1?y","protocol":"HTTP/2.0","status":503,"bytes":2326,"referer":"http://r/","agent":"Mozilla/5.0 (X11)"}`},
		{"dashes are left out", head + get + ` "-" "-"` + "\r", gotHead + gotGet + `}`},
		{"Apache's escapes", head + get + ` "a\\" "say \"hi\" \\\" x"`, gotHead + gotGet + `,"referer":"a\\","agent":"say \"hi\" \\\" x"}`},
		{"nginx's escapes", head + get + ` "" "\x22\xD0\xB6\x22 \xZZ \q"`, gotHead + gotGet + `,"referer":"","agent":"\"ж\" \\xZZ \\q"}`},
		{"escapes that are not UTF-8 stay", head + get + ` "-" "\xff"`, gotHead + gotGet + `,"agent":"\\xff"}`},
		{"a bare quote inside a word", head + get + ` "-" "a"b"`, gotHead + gotGet + `,"agent":"a\"b"}`},
		{"nginx's main format", head + get + ` "-" "-" "-"`, gotHead + gotGet + `}`},
		{"further fields", head + get + ` "-" "-" "10.0.0.1" 0.003`, gotHead + gotGet + `,"extra":"\"10.0.0.1\" 0.003"}`},
		{"a common line", head + get, "expected a referer in quotes at byte 64 (lines without one are format: common)"},
		{"a line that was cut", head + get + ` "-" "Mozi`, "not a combined access log: expected a user agent in quotes at byte 68"},
	}
}

func commonExamples() []example {
	return []example{
		{"IPv6", `2001:db8::1 - -` + when + get, `{"time":"2025-10-10T20:55:36Z","client":"2001:db8::1",` + gotGet + `}`},
		{"forwarded clients", `a, b - -` + when + get, `{"time":"2025-10-10T20:55:36Z","client":"a, b",` + gotGet + `}`},
		{"a user with spaces and brackets", `1.2.3.4 - Ann [x] \"Lee\"` + when + get, gotHead + `"user":"Ann [x] \"Lee\"",` + gotGet + `}`},
		{"an empty user", `1.2.3.4 - ""` + when + get, gotHead + gotGet + `}`},
		{"an ISO time", `1.2.3.4 - - [2025-10-10T22:55:36+02:00] ` + get, gotHead + gotGet + `}`},
		{"no bytes", head + `"GET /a b? HTTP/1.0" 304 -`, gotHead + `"method":"GET","path":"/a b","protocol":"HTTP/1.0","status":304,"bytes":0}`},
		{"HTTP/0.9", head + `"GET /" 200 5`, gotHead + `"method":"GET","path":"/","status":200,"bytes":5}`},
		{"no request", head + `"-" 408 -`, gotHead + `"request":"-","status":408,"bytes":0}`},
		{"an empty request and no status", head + `"" - 0`, gotHead + `"request":"","bytes":0}`},
		{"TLS on a plain port", head + `"\x16\x03 \x01" 400 1`, gotHead + `"request":"\\x16\\x03 \\x01","status":400,"bytes":1}`},
		{"another protocol", head + `"HELO mail" 400 1`, gotHead + `"request":"HELO mail","status":400,"bytes":1}`},
		{"a virtual host is not taken for the client", `shop:80 ` + head + get, "three fields before the time"},
		{"a bad status", head + `"-" OK 5`, "expected a status at byte 45"},
		{"too many bytes", head + `"-" 200 99999999999999999999`, "expected a number of bytes"},
		{"a bad time", `a - - [31/Feb/2025:00:00:00 +0000] ` + get, "no such date"},
		{"other text", `hello`, "not a common access log"},
		{"nothing", ``, "not a common access log"},
	}
}

func TestCombinedLines(t *testing.T) { check(t, `format: combined`, combinedExamples()...) }
func TestCommonLines(t *testing.T)   { check(t, `format: common`, commonExamples()...) }

func TestWhatAServerEscapedComesBack(t *testing.T) {
	p := open(t, `format: combined`)
	apache := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	nginx := strings.NewReplacer(`\`, `\x5C`, `"`, `\x22`, "\n", `\x0A`, "é", `\xC3\xA9`)
	text := rapid.StringOfN(rapid.SampledFrom([]rune("ax2 \"\\[]/\né")), 1, 12, -1)
	rapid.Check(t, func(rt *rapid.T) {
		escape := rapid.SampledFrom([]*strings.Replacer{apache, nginx}).Draw(rt, "server").Replace
		user, path, referer, agent := text.Draw(rt, "user"), "/"+text.Draw(rt, "path"), text.Draw(rt, "referer"), text.Draw(rt, "agent")
		line := fmt.Sprintf(`::1 - %s%s"GET %s HTTP/1.1" 200 5 "%s" "%s"`, escape(user), when, escape(path), escape(referer), escape(agent))
		e, err := parseLine(t, p, line)
		for name, want := range map[string]string{"user": user, "path": path, "referer": referer, "agent": agent} {
			if got := e.Get(event.Field(name)).String(); err != nil || got != want {
				rt.Fatalf("%s: %s is %q, %v; want %q", line, name, got, err, want)
			}
		}
	})
}

func TestAccessLogsAllocateNothing(t *testing.T) {
	b := processortest.AccessLog(100, time.Second)
	b.Add([]byte(head+get+` "\x22" "\"a\""`), 0, 0)
	processortest.AllocatesNothing(t, open(t, `format: combined`), b)
	processortest.AllocatesNothing(t, open(t, `format: combined, target: http`), b)
}

func FuzzAccessLog(f *testing.F) {
	for _, x := range append(combinedExamples(), commonExamples()...) {
		f.Add(x.line)
	}
	combined, common := open(f, `format: combined`), open(f, `format: common`)
	f.Fuzz(func(t *testing.T, line string) {
		long, longErr := parseLine(t, combined, line)
		short, shortErr := parseLine(t, common, line)
		if longErr != nil {
			return
		}
		if shortErr != nil || !long.Time().Equal(short.Time()) {
			t.Fatalf("as combined it is at %v; as common at %v, %v", long.Time(), short.Time(), shortErr)
		}
		if long.Get(event.Field("path")).IsNull() == long.Get(event.Field("request")).IsNull() {
			t.Fatalf("want either a path or a request: %s", processortest.JSON(long))
		}
	})
}

func BenchmarkCombined(b *testing.B) {
	b.Run("100 lines a second", func(b *testing.B) {
		processortest.Benchmark(b, open(b, `format: combined`), processortest.AccessLog(1000, 10*time.Millisecond))
	})
	b.Run("1 line a second", func(b *testing.B) {
		processortest.Benchmark(b, open(b, `format: combined`), processortest.AccessLog(1000, time.Second))
	})
}
