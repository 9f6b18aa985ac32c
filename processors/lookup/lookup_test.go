package lookup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
)

const hosts = "host,team,rack\nweb,shop,7\ndb,\"Zoë, data\",\n"

// reports notes what a processor reports.
type reports struct {
	component.Reporter
	trouble  error
	warnings []string
}

func (r *reports) Trouble(_ string, err error) { r.trouble = err }
func (r *reports) Recovered(string)            { r.trouble = nil }
func (r *reports) Warn(_ string, err error)    { r.warnings = append(r.warnings, err.Error()) }

type rig struct {
	reports
	component.Processor
	t          testing.TB
	path       string
	configured component.Configured
}

func must(t testing.TB, err error) {
	if t.Helper(); err != nil {
		t.Fatal(err)
	}
}

func configure(t testing.TB, text, settings string) (r *rig, err error) {
	r = &rig{t: t, path: filepath.Join(t.TempDir(), "table.csv")}
	r.write(text)
	r.configured, err = processortest.Configure(Definition(), fmt.Sprintf("file: %q, %s", r.path, settings))
	return r, err
}

func start(t testing.TB, text, settings string) *rig {
	t.Helper()
	r, err := configure(t, text, settings)
	must(t, err)
	r.openWorker()
	return r
}

func (r *rig) openWorker() {
	var err error
	r.Processor, err = component.Open[component.Processor](r.t.Context(), r.configured, component.Env{Report: r})
	must(r.t, err)
}

func (r *rig) write(text string) { must(r.t, os.WriteFile(r.path, []byte(text), 0o644)) }

// want checks what becomes of an event with a host and the port 80: the fields that it gains, "dropped", or its failure.
func (r *rig) want(host, want string) {
	r.t.Helper()
	b := processortest.Lines("")
	b.At(0).SetParsed(true)
	b.At(0).SetField([]byte("host"), event.String(host))
	b.At(0).SetField([]byte("port"), event.Int(80))
	got := "dropped"
	if err := processortest.Run(r.t, r, b); err != nil {
		got = strings.ReplaceAll(err.Error(), r.path, "FILE")
	} else if b.Len() > 0 {
		_, got, _ = strings.Cut(processortest.JSON(b.At(0)), `"port":80`)
		got = strings.TrimPrefix(got[:len(got)-1], ",")
	}
	if got != want {
		r.t.Errorf("%s: got %s, want %s", host, got, want)
	}
}

func TestTheChosenColumnsGoWhereTheSettingsSay(t *testing.T) {
	for settings, want := range map[string]string{
		"by: host":                             `"team":"shop","rack":7`,
		"by: host, columns: rack, prefix: at_": `"at_rack":7`,
		"by: host, target: owner":              `"owner":{"team":"shop","rack":7}`,
		"by: host, types: {rack: string}":      `"team":"shop","rack":"7"`,
		"by: host, target: port.x":             `cannot set port.x: it leads through a value of kind int, not object`,
	} {
		start(t, hosts, settings).want("web", want)
	}
}

func TestSeveralKeyColumnsAreComparedAsText(t *testing.T) {
	r := start(t, "name,number,service\nweb8,0,wrong\nweb,80,http\nweb,443,https\n", "by: [host, port], key_columns: [name, number]")
	r.want("web", `"service":"http"`)
}

func TestNoMatchKeepsDropsOrFails(t *testing.T) {
	start(t, hosts, "by: host").want("mail", "")
	start(t, "absent,team\n,shop\n", "by: absent").want("web", "")
	start(t, hosts, "by: host, no_match: fail").want("mail", `no row of FILE has host "mail"`)
	listed := start(t, "host\nweb\n", "by: host, no_match: drop")
	listed.want("mail", "dropped")
	listed.want("web", "")
}

func TestTheFirstRowOfAKeyWinsWithOneWarning(t *testing.T) {
	r := start(t, hosts+"web,other,1\n", "by: host")
	r.want("web", `"team":"shop","rack":7`)
	r.want("db", `"team":"Zoë, data"`)
	if len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "line 4") {
		t.Errorf("got the warnings %q", r.warnings)
	}
}

func TestAColumnHasTheTypeThatAllItsCellsFit(t *testing.T) {
	r := start(t, "host,n,price,zip,ok,id,phone\nweb,-3,9,10115,TRUE,1,+49\ndb,,9.50,01067,false,12345678901234567890,1\n", "by: host")
	r.want("web", `"n":-3,"price":9,"zip":"10115","ok":true,"id":"1","phone":"+49"`)
	r.want("db", `"price":9.5,"zip":"01067","ok":false,"id":"12345678901234567890","phone":"1"`)
}

func TestACellThatMakesTextOfAColumnOfNumbersIsNamed(t *testing.T) {
	const text = "host,price\nweb,1\ndb,n/a\nmail,2.5\n"
	r := start(t, text, "by: host")
	if r.want("web", `"price":"1"`); len(r.warnings) != 1 || !strings.Contains(r.warnings[0], "line 3") {
		t.Errorf("got the warnings %q", r.warnings)
	}
	r = start(t, text, "by: host, types: {price: string}")
	if r.want("web", `"price":"1"`); len(r.warnings) != 0 {
		t.Errorf("got the warnings %q", r.warnings)
	}
}

func TestAFileAsPeopleSaveItReadsLikeACleanOne(t *testing.T) {
	tabs := "host\track\tteam\r\ndb\t\tZoë, data\r\n"
	utf16, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(tabs)
	must(t, err)
	for _, text := range []string{
		"\ufeff" + strings.ReplaceAll(hosts, "\n", "\r\n"), strings.ReplaceAll(hosts, "\n", "\r"), tabs, utf16,
		"sep=;\nhost;team;rack\ndb;Zoë, data;", "Our \"hosts\",,\n,,\n\nHost , team,,\n db , \"Zoë, data\",,\n,,,\n",
	} {
		start(t, text, "by: host").want("db", `"team":"Zoë, data"`)
	}
}

func TestCheckNamesWhatIsWrong(t *testing.T) {
	for _, c := range []struct{ text, settings, want string }{
		{hosts, "by: ip", "it seems to have host, team, rack"},
		{hosts, "by: host, columns: owner", `no column "owner"`},
		{hosts, "by: host, key_columns: [a, b]", "one column for each field"},
		{hosts, "by: host, types: {team: int}", `line 2: "shop" in column team is no int`},
		{hosts, "by: host, types: {host: int}", "not one of the columns"},
		{hosts + "mail,po", "by: host", "line 4 has 2 cells"},
		{hosts + "mail,a,b,c\n", "by: host", "line 4 has 4 cells"},
		{hosts + "mail,\"po", "by: host", "line 4"},
		{"host,a,a\n", "by: host", "two columns"},
		{"host\nweb\n", "by: host", "no column to add"},
		{"host,team\nweb,Zo\xeb\n", "by: host", "CSV UTF-8"},
		{"", "by: host", "no header"},
		{"host" + strings.Repeat(",a", maxColumns), "by: host", "the limit is 1024"},
	} {
		if _, err := configure(t, c.text, c.settings); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%.40q, %s: got %v, want %q", c.text, c.settings, err, c.want)
		}
	}
	r := start(t, hosts, "by: host")
	must(t, os.Truncate(r.path, maxFileBytes+1))
	processortest.Refuses(t, Definition(), map[string]string{
		"by: host, file: absent.csv":                            "no such file",
		fmt.Sprintf("by: host, file: %q", r.path):               "the limit is 64 MiB",
		fmt.Sprintf("by: host, file: %q", filepath.Dir(r.path)): "not a regular file",
	})
}

func manyHosts(t testing.TB, settings string) (*rig, *event.Batch) {
	var text strings.Builder
	text.WriteString("body,team,rack\n")
	var bodies []string
	for i := range 1000 {
		fmt.Fprintf(&text, "web-%d,shop,%[1]d\n", i)
		bodies = append(bodies, fmt.Sprint("web-", i))
	}
	return start(t, text.String(), settings), processortest.Lines(bodies...)
}

func TestALineCostsNoAllocation(t *testing.T) {
	for _, settings := range []string{"by: body, no_match: fail", "by: body, target: owner"} {
		r, b := manyHosts(t, settings)
		// A look at the file allocates, and would come in on a slow machine.
		file := &r.configured.Settings.(*Settings).file
		file.mu.Lock()
		processortest.AllocatesNothing(t, r, b)
		file.mu.Unlock()
	}
}

func BenchmarkLookup(b *testing.B) {
	r, batch := manyHosts(b, "by: body")
	processortest.Benchmark(b, r, batch)
}

func FuzzATableIsReadOrRefused(f *testing.F) {
	f.Add([]byte(hosts))
	f.Add([]byte("\xff\xfeh\x00o\x00s\x00t\x00\t\x00a\x00"))
	f.Add([]byte("title\nhost;n\n\"a\nb\";1.5\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		table, err := readTable(&Settings{KeyColumns: []string{"host"}}, data)
		if err != nil {
			return
		}
		for key, row := range table.rows {
			items := 0
			for range row.Items() {
				items++
			}
			if items != len(table.names) {
				t.Errorf("%q has %d values for %d names", key, items, len(table.names))
			}
		}
	})
}
