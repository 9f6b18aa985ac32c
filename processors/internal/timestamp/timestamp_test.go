package timestamp

import (
	"strings"
	"testing"
	"time"
	_ "time/tzdata"

	"github.com/itchyny/timefmt-go"
	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/event"
)

func readAt(t time.Time) event.Event {
	b := new(event.Batch)
	b.Begin("", "", t)
	return b.Add(nil, 0, 0)
}

func readInJune() event.Event { return readAt(time.Date(2026, 6, 1, 0, 0, 0, 0, time.UTC)) }

func newParser(t testing.TB, format, zone string) *Parser {
	t.Helper()
	var f Format
	if err := f.UnmarshalText([]byte(format)); err != nil {
		t.Fatal(err)
	}
	location, err := time.LoadLocation(zone)
	if err != nil {
		t.Fatal(err)
	}
	return NewParser([]Format{f}, location)
}

// check takes texts and their times in RFC 3339, or else a part of their errors.
func check(t *testing.T, p *Parser, e event.Event, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		got, err := p.Parse([]byte(text), e)
		if err == nil && got.UTC().Format(time.RFC3339Nano) != want || err != nil && !strings.Contains(err.Error(), ": "+want) {
			t.Errorf("%q: got %v, %v; want %s", text, got.UTC(), err, want)
		}
	}
}

func detected() map[string]string {
	const whole, milli = "2026-01-02T15:04:05Z", "2026-01-02T15:04:05.123Z"
	return map[string]string{
		"2026-01-02T15:04:05Z": whole, "2026-01-02 15:04:05,123": milli, "2026-01-02t15:04:05.123z": milli,
		"2026-01-02T23:04:05+08": whole, "2026-01-02T23:04:05+0800": whole, "2026-01-02 09:34:05 -05:30": whole,
		"2026-01-02 23:04:05 +0800 CST": whole, "2026-01-02 18:04:05 +0300 +03": whole, "2026-01-02 16:04:05 +0100 UTC": whole,
		"2026-01-02T23:04:05+08:00[Asia/Shanghai]": whole, "2026-01-02 15:04:05.123 UTC": milli, "2026-01-02 23:04:05 GMT+8": whole,
		"2026-01-02T15:04:05.1234567891Z": "2026-01-02T15:04:05.123456789Z", "20260102T150405Z": whole,
		"2026/01/02 15:04:05": whole, " 2026-01-02 ": "2026-01-02T00:00:00Z", "2016-12-31T23:59:60Z": "2017-01-01T00:00:00Z",
		"02/Jan/2026:08:04:05 -0700": whole, "02/Jan/2026 15:04:05": whole, "02-Jan-2026 15:04:05.123": milli,
		"Fri, 02 Jan 2026 15:04:05 GMT": whole, "2 January 2026 15:04:05": whole,
		"Jan  2 15:04:05": whole, "Jan 2 15:04:05.123": milli, "Fri Jan 02 15:04:05.123000 2026": milli,
		"Fri Jan  2 15:04:05 UTC 2026": whole, "Fri Jan 2 16:04:05 2026 +0100": whole, "Jan 02, 2026 3:04:05 PM": whole,
		"Fri Jan 02 2026 23:04:05 GMT+0800 (China Standard Time)": whole, "Jan 2, 2026 12:00:00 AM": "2026-01-02T00:00:00Z",
		"1767366245": whole, "1767366245.123": milli, "1767366245123": milli, "1767366245123000": milli, "1767366245123000000": milli,
	}
}

func TestTheLayoutsOfLogsAreDetected(t *testing.T) {
	check(t, newParser(t, "auto", "UTC"), readInJune(), detected())
}

func TestNothingIsGuessed(t *testing.T) {
	const either, unit, unknown, noSuch = "day and month could be either way", "the number's unit", "its layout is not known", "there is no such date"
	check(t, newParser(t, "auto", "UTC"), readInJune(), map[string]string{
		"01/02/2026 10:00:00": either, "1.2.26": either, "20260102": unit, "202601021504": unit, "20260102150405": unit, "0": unit,
		"": unknown, "15:04:05": unknown, "2026-01-02 15:04:05 and so on": unknown, "2026-01-02T15:04:05+25:00": unknown,
		"2026-02-29": noSuch, "2026-13-01": noSuch, "2026-01-02 24:00:00": noSuch, "Feb 30 00:00:00": noSuch,
		"0001-01-01T00:00:00Z": "it is outside the years", "9999999999": "it is outside the years",
		"2026-01-02 15:04:05 EST": "EST is not an abbreviation in the zone UTC: set timezone",
	})
}

func TestTheZoneSettlesLocalTimesAndAbbreviations(t *testing.T) {
	check(t, newParser(t, "auto", "Europe/Berlin"), readInJune(), map[string]string{
		"2026-01-02 12:00:00": "2026-01-02T11:00:00Z", "2026-07-02 12:00:00": "2026-07-02T10:00:00Z",
		"2026-07-02 12:00:00Z": "2026-07-02T12:00:00Z", "2026-07-02 12:00:00 CET": "2026-07-02T11:00:00Z",
		"2026-10-25 02:30:00 CEST": "2026-10-25T00:30:00Z", "2026-10-25 02:30:00 CET": "2026-10-25T01:30:00Z",
		"2026-07-02 12:00:00 CST": "CST is not an abbreviation in the zone Europe/Berlin",
	})
	for zone, want := range map[string]string{"Asia/Shanghai": "2026-01-02T04:00:00Z", "America/Chicago": "2026-01-02T18:00:00Z", "UTC": "CST is not"} {
		for _, format := range []string{"auto", "%F %T %Z", "2006-01-02 15:04:05 MST"} {
			check(t, newParser(t, format, zone), readInJune(), map[string]string{"2026-01-02 12:00:00 CST": want})
		}
	}
}

func TestAMissingYearIsRightAroundNewYear(t *testing.T) {
	for _, format := range []string{"syslog", "%b %e %T", time.Stamp} {
		p := newParser(t, format, "UTC")
		for _, c := range []struct{ read, text, want string }{
			{"2027-01-01 00:00:01", "Dec 31 23:59:59", "2026-12-31T23:59:59Z"},
			{"2026-12-31 23:59:59", "Jan  1 00:00:01", "2027-01-01T00:00:01Z"},
			{"2026-11-01 00:00:00", "Jan  1 00:00:01", "2026-01-01T00:00:01Z"},
			{"2026-03-01 00:00:00", "Jun  1 00:00:00", "2025-06-01T00:00:00Z"},
			{"2025-01-10 00:00:00", "Feb 29 00:00:00", "2024-02-29T00:00:00Z"},
		} {
			read, _ := time.Parse(time.DateTime, c.read)
			check(t, p, readAt(read), map[string]string{c.text: c.want})
		}
	}
}

func TestAFormatIsFollowed(t *testing.T) {
	const misfit = "it does not fit"
	for format, cases := range map[string]map[string]string{
		"unix":                      {"0": "1970-01-01T00:00:00Z", "-1.5": "1969-12-31T23:59:58.5Z", "1767366245123": "it is outside", "1e9": misfit},
		"unix_ms":                   {"1500.5": "1970-01-01T00:00:01.5005Z", "99999999999999999999": misfit},
		"unix_us":                   {"1500": "1970-01-01T00:00:00.0015Z"},
		"unix_ns":                   {"1500": "1970-01-01T00:00:00.0000015Z"},
		"rfc3339":                   {"2026-01-02T03:04:05Z": "2026-01-02T03:04:05Z", "1767366245": misfit},
		"clf":                       {"02/Jan/2026:03:04:05 +0000": "2026-01-02T03:04:05Z", "2026-01-02": misfit},
		"%m/%d/%y %I:%M %p":         {"1/2/26 12:30 am": "2026-01-02T00:30:00Z", "2/31/26 1:00 PM": "there is no such", "1/2/26 1:00": misfit},
		"%Y%m%d%H%M%S%L":            {"20260102030405678": "2026-01-02T03:04:05.678Z"},
		"%Y-%j 100%%":               {"2024-366 100%": "2024-12-31T00:00:00Z", "2026-366 100%": "there is no such", "2026-000 100%": "there is no such"},
		"%d.%m.%Y %T":               {"02.01.2026 03:04:05,5": "2026-01-02T03:04:05.5Z"},
		"0102 15:04:05.000000":      {"0102 03:04:05.000006": "2026-01-02T03:04:05.000006Z"},
		"02/01/2006 15:04:05Z07:00": {"02/01/2026 03:04:05+01:00": "2026-01-02T02:04:05Z"},
	} {
		check(t, newParser(t, format, "UTC"), readInJune(), cases)
	}
}

func TestAFormatThatCannotWorkIsRefused(t *testing.T) {
	for format, want := range map[string]string{
		"yyyy-MM-dd": "a month and a day", "rfc3339nano": "a name such as", "%H:%M": "a month and a day",
		"%F %Q": "must be followed", "%F %": "must be followed", "%F %I:%M": "without AM or PM",
	} {
		if err := new(Format).UnmarshalText([]byte(format)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", format, err, want)
		}
	}
}

func TestWhatGoAndStrftimeWriteIsReadBack(t *testing.T) {
	layouts := []string{time.RFC3339Nano, time.RFC1123, time.RFC1123Z, time.UnixDate, time.RubyDate, "2006-01-02 15:04:05.999 -0700 MST"}
	patterns := []string{"%F %T.%f %z", "%A, %B %e %Y %l:%M:%S %p %Z", "%d/%b/%Y:%H:%M:%S %:z"}
	rapid.Check(t, func(rt *rapid.T) {
		zone := rapid.SampledFrom([]string{"UTC", "America/New_York", "Asia/Kolkata", "Australia/Sydney"}).Draw(rt, "zone")
		detecting := newParser(t, "auto", zone)
		want := time.Unix(rapid.Int64Range(0, 4e9).Draw(rt, "time"), 0).In(detecting.zone)
		layout, pattern := rapid.SampledFrom(layouts).Draw(rt, "layout"), rapid.SampledFrom(patterns).Draw(rt, "pattern")
		for p, text := range map[*Parser]string{
			detecting: want.Format(layout), newParser(t, layout, zone): want.Format(layout), newParser(t, pattern, zone): timefmt.Format(want, pattern),
		} {
			if got, err := p.Parse([]byte(text), readInJune()); err != nil || !got.Equal(want) {
				rt.Fatalf("%s as %s: got %v, %v; want %v", text, p.formats[0], got, err, want)
			}
		}
	})
}

func TestTheResultDoesNotDependOnEarlierTexts(t *testing.T) {
	texts := rapid.StringMatching(`2026-10-25 0[12]:59:(00|07|59|60|61|7)([.,]5|\.|)(Z| CEST| CET|\+01:00| PM|)`)
	zone := newParser(t, "auto", "Europe/Berlin").zone
	rapid.Check(t, func(t *rapid.T) {
		used := NewParser(nil, zone)
		for _, text := range rapid.SliceOfN(texts, 50, 50).Draw(t, "texts") {
			got, gotErr := used.Parse([]byte(text), readInJune())
			want, wantErr := NewParser(nil, zone).Parse([]byte(text), readInJune())
			if !got.Equal(want) || (gotErr == nil) != (wantErr == nil) {
				t.Fatalf("%s: got %v, %v; want %v, %v", text, got, gotErr, want, wantErr)
			}
		}
	})
}

func TestReadingAllocatesNothing(t *testing.T) {
	p, e := newParser(t, "auto", "UTC"), readInJune()
	var texts [][]byte
	for text := range detected() {
		texts = append(texts, []byte(text))
	}
	if n := testing.AllocsPerRun(10, func() {
		for _, text := range texts {
			_, _ = p.Parse(text, e)
		}
	}); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func FuzzParse(f *testing.F) {
	for text := range detected() {
		f.Add(text, "auto")
	}
	f.Add("02/01/26 3:04 PM CET", "%d/%m/%y %I:%M %p %Z")
	f.Add("Jan  2 15:04:05.000", time.StampMilli)
	f.Fuzz(func(t *testing.T, text, layout string) {
		var format Format
		if format.UnmarshalText([]byte(layout)) != nil {
			return
		}
		got, err := NewParser([]Format{format}, time.UTC).Parse([]byte(text), readInJune())
		if err == nil && !event.InRange(got) {
			t.Fatalf("%v is out of range", got)
		}
		if want, wantErr := time.Parse(time.RFC3339Nano, text); err == nil && wantErr == nil && layout == "auto" && !got.Equal(want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
