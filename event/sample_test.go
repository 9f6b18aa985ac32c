package event_test

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
)

func TestSampleEventsAreReadWhole(t *testing.T) {
	data, err := os.ReadFile("testdata/v1/events.bin")
	if err != nil {
		t.Fatal(err)
	}
	var b event.Batch
	if err := b.DecodeEvents(data); err != nil {
		t.Fatal(err)
	}
	var got []string
	for i := range b.Len() {
		got = append(got, sampleText(b.At(i))+" link="+string(b.At(i).Link()))
	}
	want := []string{
		`"plain" key=""/false time=1577880000000000005 read=1577880000000000005 {web-1:/srv/app.log first 100 106} ` +
			`parsed=false row=false host=string:web-1 link=link`,
		`"GET /cart 502" key=""/true time=1000000000000000000 read=1577880000000000005 {web-1:/srv/app.log first 106 120} ` +
			`parsed=true row=false host=string:web-1 path=string:/cart status=int:502 ratio=float:0.25 ok=bool:true ` +
			`at=time:1970-01-01T00:00:07.000000008Z none=null: nested=object:{"items":[null,true,-1,2.5,"text","1970-01-01T00:00:07Z"]} link=`,
		`"GET /cart 502" key="k\xff"/true time=1000000001000000000 read=1577880000000000005 {web-1:/srv/app.log first 120 134} ` +
			`parsed=true row=false path=string:/cart status=int:-498 link=`,
		`"\xff" key=""/false time=60000000000 read=60000000000 {totals  0 0} ` +
			`parsed=true row=true count=int:3 link=`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
	}

	data[0]++
	if err := new(event.Batch).DecodeEvents(data); err == nil || !strings.Contains(err.Error(), "in format 2") {
		t.Errorf("a newer format gives %v", err)
	}
}

// sampleText is all that an event shows.
func sampleText(e event.Event) string {
	text := fmt.Sprintf("%q key=%q/%t time=%d read=%d %v parsed=%t row=%t", e.Body(), e.Key(), e.Key() != nil,
		e.Time().UnixNano(), e.ReadTime().UnixNano(), e.Origin(), e.Parsed(), e.IsRow())
	for name, v := range e.Fields() {
		text += fmt.Sprintf(" %s=%s:%s", name, v.Kind(), v)
	}
	return text
}
