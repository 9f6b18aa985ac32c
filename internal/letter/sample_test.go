package letter

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
)

func TestSampleLettersGiveTheirEventsBack(t *testing.T) {
	data, err := os.ReadFile("testdata/v1/letters.ndjson")
	if err != nil {
		t.Fatal(err)
	}
	var got []string
	for line := range bytes.Lines(data) {
		l, err := Unmarshal(line)
		if err != nil {
			t.Fatal(err)
		}
		got = append(got, fmt.Sprintf("%d %s %s: %s %v", l.FailedAt.Unix(), l.Kind, l.Component, l.Reason, l.Origin), sampleEvent(l))

		newer := bytes.Replace(line, []byte(`"version":1`), []byte(`"version":2`), 1)
		if _, err := Unmarshal(newer); err == nil || !strings.Contains(err.Error(), "has version 2") {
			t.Errorf("a newer letter gives %v", err)
		}
	}
	want := []string{
		"1600000000 sink out: it is too large {web-1:/srv/app.log first 100 106}",
		`"plain" key=""/false time=1577880000000000005 ` +
			`parsed=false host=string:web-1`,
		"1600000000 sink out: it is too large {web-1:/srv/app.log first 106 120}",
		`"GET /cart 502" key=""/true time=1000000000000000000 ` +
			`parsed=true host=string:web-1 path=string:/cart status=int:502 ratio=float:0.25 ok=bool:true ` +
			`at=time:1970-01-01T00:00:07.000000008Z none=null: nested=object:{"items":[null,true,-1,2.5,"text","1970-01-01T00:00:07Z"]}`,
		"1600000000 sink out: it is too large {web-1:/srv/app.log first 120 134}",
		`"GET /cart 502" key="k\xff"/true time=1000000001000000000 ` +
			`parsed=true path=string:/cart status=int:-498`,
		"1600000000 sink out: it is too large {totals  0 0}",
		`"\xff" key=""/false time=60000000000 ` +
			`parsed=true count=int:3`,
		"1600000000 bolt parse: it is no JSON {totals  5 6}",
		`"long long long long long ": it was too large to be kept whole: the record is at offset 5 of `,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}
}

func sampleEvent(l *Letter) string {
	e := new(event.Batch).Add(nil, 0, 0)
	if err := l.Restore(e); err != nil {
		return fmt.Sprintf("%q: %v", l.BodyBytes(), err)
	}
	text := fmt.Sprintf("%q key=%q/%t time=%d parsed=%t", e.Body(), e.Key(), e.Key() != nil, e.Time().UnixNano(), e.Parsed())
	for name, v := range e.Fields() {
		text += fmt.Sprintf(" %s=%s:%s", name, v.Kind(), v)
	}
	return text
}

func TestALaterVersionIsNotTakenForDamage(t *testing.T) {
	if _, err := Unmarshal([]byte(`{"version":2,"origin":"of another type"}`)); err == nil || !strings.Contains(err.Error(), "has version 2") {
		t.Errorf("got %v", err)
	}
}
