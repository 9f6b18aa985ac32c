package message

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
)

var arrival = time.Date(2026, 12, 25, 12, 0, 0, 0, time.UTC)

func parseAt(p *Parser, arrived time.Time, text string) event.Event {
	b := new(event.Batch)
	b.Begin("", "", arrived)
	b.Add([]byte(text), 0, 0)
	p.ParseFrom(b, 0)
	return b.At(0)
}

// shown has the time unless it is the arrival, and the fields but for the priority.
func shown(e event.Event) string {
	var out []string
	if !e.Time().Equal(arrival) {
		out = append(out, e.Time().Format(time.RFC3339Nano))
	}
	for name, v := range e.Fields() {
		if !bytes.Equal(name, facilityName) && !bytes.Equal(name, severityName) {
			out = append(out, fmt.Sprintf("%s=%s", name, v))
		}
	}
	return strings.Join(out, "|")
}

// dialects are read in a zone that is one hour east of UTC.
var dialects = []struct{ name, text, want string }{
	{"RFC 5424", "<165>1 2026-12-25T10:00:00.003-07:00 web1 shop 12 ID47 - \ufeffpaid",
		"2026-12-25T17:00:00.003Z|host=web1|appname=shop|procid=12|msgid=ID47|message=paid"},
	{"RFC 5424 with nothing", "<0>1 - - - - - -", "message="},
	{"structured data", `<13>1 - h - - - [a@1 x="1" y="\"\\\]\n" x="]"][b] [text]`,
		`host=h|structured_data={"a@1":{"x":["1","]"],"y":"\"\\]\\n"},"b":{}}|message=[text]`},
	{"Heroku", "<40>1 2026-12-25T10:00:00+00:00 host app web.3 - State changed", "2026-12-25T10:00:00Z|host=host|appname=app|procid=web.3|message=State changed"},
	{"RFC 3164", "<34>Dec  5 10:00:00 web1.example.com su: failed", "2026-12-05T09:00:00Z|host=web1.example.com|appname=su|message=failed"},
	{"a process id", "<22>Dec 05 10:00:00 10.0.0.1 postfix/smtpd[77]: a: b", "2026-12-05T09:00:00Z|host=10.0.0.1|appname=postfix/smtpd|procid=77|message=a: b"},
	{"an IPv6 host", "<22>Dec 5 10:00:00 2001:db8::1 app: a", "2026-12-05T09:00:00Z|host=2001:db8::1|appname=app|message=a"},
	{"no tag", "<13>Dec 25 10:00:00 fw1 see http://a/b", "2026-12-25T09:00:00Z|host=fw1|message=see http://a/b"},
	{"a host in capitals", "<13>Dec 25 10:00:00 NAS app: a", "2026-12-25T09:00:00Z|host=NAS|appname=app|message=a"},
	{"pfSense", "<134>Dec 25 10:00:00 filterlog[4242]: 5,,,1000000103,igb0", "2026-12-25T09:00:00Z|appname=filterlog|procid=4242|message=5,,,1000000103,igb0"},
	{"BSD", "<30>Dec 25 10:00:00 dhcpd: DHCPACK on 10.0.0.9", "2026-12-25T09:00:00Z|appname=dhcpd|message=DHCPACK on 10.0.0.9"},
	{"a tag in capitals", "<30>Dec 25 10:00:00 CRON: ran", "2026-12-25T09:00:00Z|appname=CRON|message=ran"},
	{"BSD's repeats", "<30>Dec 25 10:00:00 last message repeated 3 times", "2026-12-25T09:00:00Z|message=last message repeated 3 times"},
	{"busybox", "<30>udhcpc[9]: lease obtained\n", "appname=udhcpc|procid=9|message=lease obtained"},
	{"a text that begins with a date", "<30>job: 2026-12-25 10:00:00: done", "appname=job|message=2026-12-25 10:00:00: done"},
	{"Python", "<14>hello world\x00", "message=hello world"},
	{"JSON", `<14>Dec 25 10:00:00 {"a": 1}`, `2026-12-25T09:00:00Z|message={"a": 1}`},
	{"rsyslog's forward format", "<13>2026-12-25T10:00:00.123456+02:00 web1 app[1]: a", "2026-12-25T08:00:00.123456Z|host=web1|appname=app|procid=1|message=a"},
	{"an ISO date without an offset", "<13>2026-12-25 10:00:00 web1 app: a", "2026-12-25T09:00:00Z|host=web1|appname=app|message=a"},
	{"a year after the time", "<13>Dec 25 10:00:00 2025 sw1 stm[3]: a", "2025-12-25T09:00:00Z|host=sw1|appname=stm|procid=3|message=a"},
	{"IOS", "<187>82: *Dec 25 10:00:00.872: %LINK-3-UPDOWN: down", "2026-12-25T09:00:00.872Z|msgid=LINK-3-UPDOWN|sequence=82|message=%LINK-3-UPDOWN: down"},
	{"IOS with a host and a zone", "<189>82: r1: 000123: .Dec 25 2026 10:00:00 UTC: %SYS-5-CONFIG_I: a",
		"2026-12-25T10:00:00Z|host=r1|msgid=SYS-5-CONFIG_I|sequence=123|message=%SYS-5-CONFIG_I: a"},
	{"IOS with a local zone", "<189>9: Dec 25 10:00:00 CET: SSH2 0: odd", "2026-12-25T09:00:00Z|sequence=9|message=SSH2 0: odd"},
	{"IOS without a date", "<189>89: %SYS-5-CONFIG_I: a", "msgid=SYS-5-CONFIG_I|sequence=89|message=%SYS-5-CONFIG_I: a"},
	{"IOS with an uptime", "<189>7: 1w2d: %SYS-5-CONFIG_I: a", "msgid=SYS-5-CONFIG_I|sequence=7|message=1w2d: %SYS-5-CONFIG_I: a"},
	{"NX-OS", "<189>: 2026 Dec 25 10:00:00 UTC: %ETHPORT-5-IF_UP: up", "2026-12-25T10:00:00Z|msgid=ETHPORT-5-IF_UP|message=%ETHPORT-5-IF_UP: up"},
	{"ASA", "<166>Dec 25 2026 10:00:00: %ASA-6-302013: Built", "2026-12-25T09:00:00Z|msgid=ASA-6-302013|message=%ASA-6-302013: Built"},
	{"ASA with a host", "<166>Dec 25 2026 10:00:00 fw1 : %ASA-6-302013: Built", "2026-12-25T09:00:00Z|host=fw1|msgid=ASA-6-302013|message=%ASA-6-302013: Built"},
	{"ASA without a date", "<166>%ASA-6-302013: Built", "msgid=ASA-6-302013|message=%ASA-6-302013: Built"},
	{"a date that does not exist", "<13>Feb 30 10:00:00 h a: b", "message=Feb 30 10:00:00 h a: b"},
}

func TestDialectsBecomeFields(t *testing.T) {
	p := NewParser(time.FixedZone("", 3600), false)
	for _, c := range dialects {
		e := parseAt(p, arrival, c.text)
		if got := shown(e); got != c.want || !e.Parsed() {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
		if want := strings.TrimRight(c.text, "\n\x00"); string(e.Body()) != want {
			t.Errorf("%s: the body has become %q", c.name, e.Body())
		}
	}
}

func TestALocalProgramsFirstWordIsAHostOnlyBeforeATag(t *testing.T) {
	for text, want := range map[string]string{
		"<13>Dec 25 12:00:00 root: a b":      "appname=root|message=a b",
		"<13>Dec 25 12:00:00 web1 root: a b": "host=web1|appname=root|message=a b",
		"<13>Dec 25 12:00:00 just words":     "message=just words",
	} {
		if got := shown(parseAt(NewParser(time.UTC, true), arrival, text)); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestThePriorityBecomesNames(t *testing.T) {
	for text, want := range map[string]string{"<0>": "kern.emerg", "<86>": "authpriv.info", "<191>": "local7.debug", "<11>1 bad": "user.err"} {
		e := parseAt(NewParser(time.UTC, false), arrival, text)
		if got := fmt.Sprint(e.Get(event.Field("facility")), ".", e.Get(event.Field("severity"))); got != want {
			t.Errorf("%s: got %s, want %s", text, got, want)
		}
	}
}

func TestWhatDoesNotParseIsKeptWhole(t *testing.T) {
	for _, text := range []string{
		"", "hello", "Dec 25 10:00:00 h a: b", "<192>a", "<1234>a", "<>a", "<13>1 apple a day", "<13>1 - h a",
		`<13>1 - h a p m [x y="open`, `<13>1 - h a p m [x][x] twice`, "<13>1 9999-01-01T00:00:00Z h a p m - far",
		"<13>1 - h a p m [x" + strings.Repeat(` a="1"`, maxNames+1) + "]",
	} {
		e := parseAt(NewParser(time.UTC, false), arrival, text)
		if e.Parsed() || string(e.Body()) != text || shown(e) != "" {
			t.Errorf("%q has become %s", text, e.AppendJSON(nil))
		}
	}
}

func TestOnlyTheFirstPartOfALongMessageHasAHeader(t *testing.T) {
	b, s := new(event.Batch), framing.NewSplitter(framing.Syslog, 10)
	b.Begin("", "", arrival)
	s.Split(b, []byte("<13>a: 123<13>b: 4\n"), true)
	NewParser(time.UTC, false).ParseFrom(b, 0)
	if got := shown(b.At(0)) + " " + shown(b.At(1)); got != "part=1|partial=true|appname=a|message=123 part=2" {
		t.Error(got)
	}
}

func TestADateGetsItsYearAndZone(t *testing.T) {
	for _, c := range []struct{ zone, arrived, date, want string }{
		{"UTC", "2027-01-01T00:00:01Z", "Dec 31 23:59:59", "2026-12-31T23:59:59Z"},
		{"UTC", "2026-12-31T23:59:59Z", "Jan  1 00:00:02", "2027-01-01T00:00:02Z"},
		{"Pacific/Auckland", "2026-12-31T11:30:00Z", "Jan  1 00:30:00", "2026-12-31T11:30:00Z"},
		{"America/Los_Angeles", "2027-01-01T07:30:00Z", "Dec 31 23:30:00", "2027-01-01T07:30:00Z"},
		{"Europe/Berlin", "2026-12-25T00:00:00Z", "Jul  1 12:00:00", "2026-07-01T10:00:00Z"},
		{"Europe/Berlin", "2026-10-25T00:30:05Z", "Oct 25 02:30:00", "2026-10-25T00:30:00Z"},
		{"Europe/Berlin", "2026-10-25T01:30:05Z", "Oct 25 02:30:00", "2026-10-25T01:30:00Z"},
		{"UTC", "2029-01-10T00:00:00Z", "Feb 29 12:00:00", "2028-02-29T12:00:00Z"},
		{"UTC", "2027-01-01T00:00:00Z", "Dec 31 23:59:60", "2027-01-01T00:00:00Z"},
	} {
		zone, _ := time.LoadLocation(c.zone)
		arrived, _ := time.Parse(time.RFC3339, c.arrived)
		e := parseAt(NewParser(zone, false), arrived, "<13>"+c.date+" h a: b")
		if got := e.Time().Format(time.RFC3339); got != c.want || e.Get(event.Field("host")).IsNull() {
			t.Errorf("%+v: got %s", c, got)
		}
	}
}

func TestARecentDateComesOutAsItWasMeant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		p := NewParser(time.FixedZone("", rapid.IntRange(-48, 56).Draw(t, "quarter hours")*900), false)
		for range 5 {
			newYear := time.Date(rapid.IntRange(2000, 2040).Draw(t, "year"), 1, 1, 0, 0, 0, 0, time.UTC)
			arrived := newYear.Add(time.Duration(rapid.IntRange(-2*86400, 2*86400).Draw(t, "arrival")) * time.Second)
			sent := arrived.Add(time.Duration(rapid.IntRange(-300*86400, 86400).Draw(t, "skew")) * time.Second)
			if got := parseAt(p, arrived, "<13>"+sent.In(p.calendar.zone).Format(time.Stamp)+" a: b").Time(); !got.Equal(sent) {
				t.Fatalf("got %s, want %s", got, sent)
			}
		}
	})
}

func FuzzParse(f *testing.F) {
	for _, c := range dialects {
		f.Add(c.text, false)
	}
	f.Fuzz(func(t *testing.T, text string, local bool) {
		e := parseAt(NewParser(time.UTC, local), arrival, text)
		body, message := e.Body(), e.Get(event.Field("message")).Bytes()
		if rest, ok := strings.CutPrefix(text, string(body)); !ok || strings.Trim(rest, "\r\n\x00") != "" {
			t.Errorf("the body has become %q", body)
		}
		if !bytes.HasSuffix(body, message) || !json.Valid(e.AppendJSON(nil)) {
			t.Errorf("got %s", e.AppendJSON(nil))
		}
	})
}

func parseMany(text string) (run func(), events int) {
	p, b, body := NewParser(time.UTC, false), new(event.Batch), []byte(text)
	return func() {
		b.Reset()
		b.Begin("", "", arrival)
		for range 100 {
			b.Add(body, 0, 0)
		}
		p.ParseFrom(b, 0)
	}, 100
}

func TestParsingAllocatesNothing(t *testing.T) {
	for _, c := range dialects {
		if run, _ := parseMany(c.text); testing.AllocsPerRun(3, run) > 0 {
			t.Errorf("%s allocates", c.name)
		}
	}
}

func BenchmarkParse(b *testing.B) {
	for _, c := range dialects[:6] {
		b.Run(c.name, func(b *testing.B) {
			run, events := parseMany(c.text)
			for b.Loop() {
				run()
			}
			b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*events), "ns/event")
		})
	}
}
