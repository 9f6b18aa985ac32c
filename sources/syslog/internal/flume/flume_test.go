package flume

import (
	"bytes"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

var arrival = time.Date(2026, 1, 5, 12, 0, 0, 0, time.UTC)

func parse(p *Parser, b *event.Batch, message []byte) event.Event {
	b.Reset()
	b.Begin("log", "stream", arrival)
	e := b.Add(message, 0, 0)
	p.ParseFrom(b, 0)
	return e
}

func show(e event.Event) string {
	text := string(e.Body()) + " |"
	for name, v := range e.Fields() {
		if string(name) == "timestamp" {
			v = event.String(time.UnixMilli(v.Int()).UTC().Format(time.RFC3339Nano))
		}
		text += fmt.Sprintf(" %s=%s", name, v)
	}
	return text
}

var cases = []struct{ message, single, multiport string }{
	{"text", "text | Facility=0 Severity=0 flume.syslog.status=Invalid", "text | flume.syslog.status=Invalid"},
	{"<13>text", "<13>text | Facility=1 Severity=5", "<13>text | flume.syslog.status=Invalid"},
	{
		"<13>Dec 31 10:00:00 h a\xff",
		"a\xff | Facility=1 Severity=5 priority=13 timestamp=2025-12-31T09:00:00Z host=h",
		"a\xff | Facility=1 Severity=5 Priority=13 timestamp=1999-12-31T10:00:00Z host=h",
	},
	{
		"<13>1 2026-01-05T10:00:00.5-07:00 h a",
		"a | Facility=1 Severity=5 priority=13 version=1 timestamp=2026-01-05T09:00:00.005Z host=h",
		"a | Facility=1 Severity=5 Priority=13 Version=1 timestamp=2026-01-05T17:00:00.5Z host=h",
	},
	{
		"<13>1 - - a\x00b",
		"a\x00b | Facility=1 Severity=5 priority=13 version=1",
		"a\x00b | Facility=1 Severity=5 Priority=13 Version=1 timestamp=2026-01-05T12:00:00Z host=-",
	},
	{"<13>1 yesterday-at-about-noon h a", "<13>1 yesterday-at-about-noon h a | Facility=1 Severity=5", "<13>1 yesterday-at-about-noon h a | flume.syslog.status=Invalid"},
}

func TestEachParserGivesItsOwnFields(t *testing.T) {
	for _, c := range cases {
		for multiport, want := range map[bool]string{false: c.single, true: c.multiport} {
			p := &Parser{Multiport: multiport, Zone: time.FixedZone("", 3600)}
			if got := show(parse(p, new(event.Batch), []byte(c.message))); got != want {
				t.Errorf("got  %q\nwant %q", got, want)
			}
		}
	}
}

func TestParsingAllocatesNothing(t *testing.T) {
	for _, multiport := range []bool{false, true} {
		p, b := &Parser{Multiport: multiport, Kept: Kept{host: true}, Zone: time.UTC}, new(event.Batch)
		for _, c := range cases {
			message := []byte(c.message)
			if n := testing.AllocsPerRun(100, func() { parse(p, b, message) }); n > 0 {
				t.Errorf("%q takes %v allocations", message, n)
			}
		}
	}
}

func FuzzTheTextIsKeptAndTheHeaderFollowsItsGrammar(f *testing.F) {
	for _, c := range cases {
		f.Add([]byte(c.message))
	}
	grammar := regexp.MustCompile(strings.NewReplacer("_", `[ \t-\r]`, "HOST", `\w[\w.@-]*`, "CLOCK", `\d\d:\d\d:\d\d`).Replace(
		`^<\d{1,3}>\d?_?(?:(?:\d{4}-\d\d-\d\dTCLOCK(?:\.\d{1,6})?(?:Z|[+-]\d\d:\d\d)?|-)_(?:HOST|-)|[A-Z][a-z]{2}_{1,2}\d\d?_CLOCK_HOST)_([^\r\x{85}\x{2028}\x{2029}]+)$`))
	f.Fuzz(func(t *testing.T, message []byte) {
		want := message
		if match := grammar.FindSubmatch(message); match != nil {
			want = match[1]
		}
		if got := parse(&Parser{Zone: time.UTC}, new(event.Batch), message).Body(); !bytes.Equal(got, want) {
			t.Errorf("the body is %q, not %q", got, want)
		}
		if got := parse(&Parser{Multiport: true}, new(event.Batch), message).Body(); !bytes.HasSuffix(message, got) || len(got) == 0 && len(message) > 0 {
			t.Errorf("the multiport parser leaves %q", got)
		}
	})
}
