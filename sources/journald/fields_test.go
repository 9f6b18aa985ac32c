package journald

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
)

func entryOf(t *testing.T, fields ...string) *entry {
	e, err := newExportReader(bytes.NewReader(export(fields...)), maxEntry).next()
	if err != nil {
		t.Fatal(err)
	}
	return e
}

// eventsOf returns the body, the time and the fields of each event of an entry.
func eventsOf(e *entry, limit int) (events []string) {
	var b event.Batch
	_ = (&maker{limit: limit}).add(&b, e, e.get("__CURSOR"))
	for i := range b.Len() {
		text := fmt.Sprintf("%q %d", b.At(i).Body(), b.At(i).Time().UnixMicro())
		for name, v := range b.At(i).Fields() {
			text += fmt.Sprintf(" %s=%s", name, v.AppendJSON(nil))
		}
		events = append(events, text)
	}
	return events
}

func TestTheFieldsOfAnEntry(t *testing.T) {
	for _, c := range []struct{ name, fields, want string }{
		{"usual", "MESSAGE=hi _HOSTNAME=web _SYSTEMD_UNIT=a.service SYSLOG_IDENTIFIER=a _COMM=sh PRIORITY=3 SYSLOG_FACILITY=3 _PID=7 _UID=0 _BOOT_ID=b",
			`"hi" 16 host="web" unit="a.service" app="a" severity="err" facility="daemon" pid=7 uid=0 boot_id="b" journal={"_COMM":"sh"}`},
		{"no message or identifier", "_COMM=sh", `"" 16 app="sh"`},
		{"repeated", "MESSAGE=a X=1 B=0 MESSAGE=b X=2", `"a" 16 journal={"B":"0","MESSAGE":"b","X":["1","2"]}`},
		{"odd numbers", "PRIORITY=9 SYSLOG_FACILITY=DHCP4", `"" 16 severity="9" facility="DHCP4"`},
		{"binary, with a line ending", "MESSAGE=a\x00\xff\nb\r\n", `"a\x00\xff\nb" 16`},
		{"the sender's time", "_SOURCE_REALTIME_TIMESTAMP=5", `"" 5 journal={"_SOURCE_REALTIME_TIMESTAMP":"5"}`},
		{"long", "MESSAGE=0123456789abc _PID=1", `"0123456789" 16 pid=1 part=1 partial=true|"abc" 16 pid=1 part=2`},
	} {
		e := entryOf(t, append([]string{"__CURSOR=s=1;i=2;t=10"}, strings.Split(c.fields, " ")...)...)
		if got := strings.Join(eventsOf(e, 10), "|"); got != c.want {
			t.Errorf("%s:\n got %s\nwant %s", c.name, got, c.want)
		}
	}
}

func TestEntriesAreChosenAsJournalctlChoosesThem(t *testing.T) {
	f := newFilter(&Settings{Units: []string{"nginx", "app@*", `a\x2db.mount`, "web.slice", "sys*"}, Priority: "WARN"})
	for fields, want := range map[string]bool{
		"PRIORITY=4 _SYSTEMD_UNIT=nginx.service":        true,
		"PRIORITY=5 _SYSTEMD_UNIT=nginx.service":        false,
		"_SYSTEMD_UNIT=nginx.service":                   false,
		"PRIORITY=0 _SYSTEMD_UNIT=nginx.socket":         false,
		"PRIORITY=0 _SYSTEMD_UNIT=app@1.service":        true,
		`PRIORITY=0 _SYSTEMD_UNIT=a\x2db.mount`:         true,
		"PRIORITY=0 _SYSTEMD_SLICE=web.slice":           true,
		"PRIORITY=0 _SYSTEMD_SLICE=system.slice":        false,
		"PRIORITY=0 UNIT=nginx.service _PID=1":          true,
		"PRIORITY=0 UNIT=nginx.service _PID=2":          false,
		"PRIORITY=0 COREDUMP_UNIT=nginx.service _UID=0": true,
		"PRIORITY=0 COREDUMP_UNIT=nginx.service _UID=9": false,
	} {
		if got := f.takes(entryOf(t, strings.Split(fields, " ")...)); got != want {
			t.Errorf("%s: got %t", fields, got)
		}
	}
}

func TestAnEntryIsKnownAfterJournaldHasNumberedItAnew(t *testing.T) {
	r := reading{at: cursor("s=run;i=9;b=1;m=5;t=5;x=b"), resuming: true}
	var repeats []bool
	for _, c := range []string{"s=var;i=1;b=1;m=5;t=5;x=a", "s=var;i=2;b=1;m=5;t=5;x=b", "s=var;i=3;b=1;m=5;t=5;x=b"} {
		repeats = append(repeats, r.isRepeat(cursor(c)))
	}
	if !slices.Equal(repeats, []bool{true, true, false}) {
		t.Errorf("got %v", repeats)
	}
}

func TestAPositionOfAnotherVersionIsRefused(t *testing.T) {
	if _, err := readPosition(event.Position{Key: "journal", Value: []byte(`{"version":2}`)}); err == nil {
		t.Error("it was accepted")
	}
}

func BenchmarkEntries(b *testing.B) {
	const count = 200
	text := bytes.Repeat(export(strings.Fields(`__CURSOR=s=8731905ab5e6484b9f8c6ce1e89dd28a;i=9;b=0123456789abcdef0123456789abcdef;m=9;t=65bfeda25e009;x=b63ae30f4accf606
		__REALTIME_TIMESTAMP=1790000000000009 __MONOTONIC_TIMESTAMP=9 _BOOT_ID=0123456789abcdef0123456789abcdef _TRANSPORT=stdout PRIORITY=6
		SYSLOG_FACILITY=3 SYSLOG_IDENTIFIER=shop _PID=812 _UID=33 _GID=33 _COMM=shop _EXE=/usr/bin/shop _CMDLINE=/usr/bin/shop _CAP_EFFECTIVE=0
		_SYSTEMD_CGROUP=/system.slice/shop.service _SYSTEMD_UNIT=shop.service _SYSTEMD_SLICE=system.slice _HOSTNAME=web-1
		_MACHINE_ID=0123456789abcdef0123456789abcdef MESSAGE=`+strings.Repeat("m", 100))...), count)
	from := bytes.NewReader(nil)
	r, m, batch := newExportReader(from, 1000), maker{limit: 1000}, new(event.Batch)
	b.ReportAllocs()
	for b.Loop() {
		from.Reset(text)
		batch.Reset()
		m.begin(time.Time{})
		for range count {
			e, err := r.next()
			if err != nil {
				b.Fatal(err)
			}
			_ = m.add(batch, e, e.get("__CURSOR"))
		}
	}
	b.ReportMetric(float64(b.N*count)/b.Elapsed().Seconds(), "entries/s")
}
