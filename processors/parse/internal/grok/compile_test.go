package grok

import (
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestEveryBuiltInPatternCompiles(t *testing.T) {
	l := NewLibrary()
	for name := range l {
		if _, err := l.Compile("%{" + name + "}"); err != nil {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func find(t interface{ Fatal(...any) }, name string) func(string) string {
	p, err := NewLibrary().Compile("%{" + name + "}")
	if err != nil {
		t.Fatal(err)
	}
	return p.Regexp.FindString
}

func TestPatternsTakeWhatLogstashsTake(t *testing.T) {
	for name, texts := range map[string][]string{
		"NUMBER":            {"1", "-1.5", "-.5"},
		"QS":                {`""`, `"a \" b"`, `'a'`, "`a`"},
		"IP":                {"10.0.0.255", "::", "::1", "fe80::1%eth0", "::ffff:10.0.0.1"},
		"IPORHOST":          {"web-1.example.com", "1.example.com", "cafe"},
		"EMAILADDRESS":      {"a@example.com", "1st.b+c@example.com"},
		"PATH":              {"/", "/var/log/", "/home/zoë", `C:\`, `\\server\share`},
		"URIPATHPARAM":      {"/", "/a/", "/?q=1", "/a//b"},
		"URI":               {"https://example.com/", "http://a:b@example.com:80?q=1", "file:///etc/hosts"},
		"DATE":              {"1/2/2026", "12/31/2026", "31.12.2026"},
		"MONTH":             {"May", "dec", "März", "October"},
		"TIME":              {"23:59:60", "1:02:03,456"},
		"TIMESTAMP_ISO8601": {"2026-12-25T10:00:00.123+08:00", "2026-1-2 03:04"},
		"LOGLEVEL":          {"WARN", "Warning", "err", "INFO"},
	} {
		first := find(t, name)
		for _, text := range texts {
			if got := first(text); got != text {
				t.Errorf("%s takes %q of %q", name, got, text)
			}
		}
	}
}

func TestAnAddressIsNotCutFromSomethingElse(t *testing.T) {
	first := find(t, "IP")
	for _, text := range []string{"10.0.0.256", "1234.0.0.1", "12:34:56", "00:1a:2b:3c:4d:5e"} {
		if got := first(text); got != "" {
			t.Errorf("found %s in %s", got, text)
		}
	}
}

func TestEveryIPv6AddressIsTakenWhole(t *testing.T) {
	first := find(t, "IP")
	rapid.Check(t, func(t *rapid.T) {
		raw := rapid.SliceOfN(rapid.SampledFrom([]byte{0, 0, 0, 0, 1, 0x12, 0xff}), 16, 16).Draw(t, "address")
		addr := netip.AddrFrom16([16]byte(raw))
		for _, text := range []string{addr.String(), addr.StringExpanded()} {
			if got := first("from " + text + " port"); got != text {
				t.Fatalf("took %q of %q", got, text)
			}
		}
	})
}

func TestExpansionIsLimited(t *testing.T) {
	chain := func(links int, link string) Library {
		l := Library{fmt.Sprint("P", links): ""}
		for i := range links {
			l[fmt.Sprint("P", i)] = strings.ReplaceAll(link, "NEXT", fmt.Sprint("P", i+1))
		}
		return l
	}
	for want, l := range map[string]Library{
		"more than 64 KiB":      chain(30, "%{NEXT}%{NEXT}"),
		"more than 32 deep":     chain(32, "%{NEXT}"),
		"more than 1024 fields": chain(11, "%{NEXT:a}%{NEXT:b}"),
		"P0 > P1 > P0":          {"P0": "a%{P1}", "P1": "%{P0}?"},
	} {
		if _, err := l.Compile("%{P0}"); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func FuzzEachGroupIsACapture(f *testing.F) {
	for _, seed := range []string{`%{INT:[a][b]:int} (x|[(\]]) (?<c.d>\()`, `[[:alpha:](]\Q(\E%{OWN}`, `(?P<a>[]])%{2}`} {
		f.Add(seed, `(?i)%{WORD:w}`)
	}
	l := NewLibrary()
	f.Fuzz(func(t *testing.T, pattern, own string) {
		l["OWN"] = own
		if p, err := l.Compile(pattern); err == nil && p.Regexp.NumSubexp() != len(p.Captures) {
			t.Fatalf("%s has %d captures", p.Regexp, len(p.Captures))
		}
	})
}
