package pluginwire

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/millrace-io/millrace/event"
)

func readSample(t *testing.T, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/v1/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// declarations has a line for each thing that a compiled plugin relies on.
func declarations() []string {
	h, file := Handshake(), new(Batch).ProtoReflect().Descriptor().ParentFile()
	lines := []string{fmt.Sprintf("handshake version=%d %s=%s plugin=%s", h.ProtocolVersion, h.MagicCookieKey, h.MagicCookieValue, Name)}
	for i := range file.Services().Len() {
		for methods, j := file.Services().Get(i).Methods(), 0; j < methods.Len(); j++ {
			m := methods.Get(j)
			lines = append(lines, fmt.Sprintf("rpc %s %s stream=%t returns %s stream=%t",
				m.FullName(), m.Input().Name(), m.IsStreamingClient(), m.Output().Name(), m.IsStreamingServer()))
		}
	}
	return appendTypes(lines, file.Enums(), file.Messages())
}

func appendTypes(lines []string, enums protoreflect.EnumDescriptors, messages protoreflect.MessageDescriptors) []string {
	for i := range enums.Len() {
		for values, j := enums.Get(i).Values(), 0; j < values.Len(); j++ {
			lines = append(lines, fmt.Sprintf("enum %s.%s = %d", enums.Get(i).Name(), values.Get(j).Name(), values.Get(j).Number()))
		}
	}
	for i := range messages.Len() {
		m := messages.Get(i)
		for j := range m.Fields().Len() {
			f := m.Fields().Get(j)
			line := fmt.Sprintf("field %s.%s = %d %s %s", m.Name(), f.Name(), f.Number(), f.Cardinality(), f.Kind())
			if f.Message() != nil {
				line += " " + string(f.Message().Name())
			} else if f.Enum() != nil {
				line += " " + string(f.Enum().Name())
			}
			if f.ContainingOneof() != nil {
				line += " oneof " + string(f.ContainingOneof().Name())
			}
			lines = append(lines, line)
		}
		lines = appendTypes(lines, m.Enums(), m.Messages())
	}
	return lines
}

func TestSampleProtocolIsOnlyAddedTo(t *testing.T) {
	now := declarations()
	for _, line := range strings.Split(strings.TrimSpace(string(readSample(t, "protocol.txt"))), "\n") {
		if !slices.Contains(now, line) {
			t.Errorf("released plugins rely on %q, which is gone or has changed: see docs/compatibility.md", line)
		}
	}
}

func TestSampleBatchIsReadWhole(t *testing.T) {
	var message Batch
	var b event.Batch
	if err := proto.Unmarshal(readSample(t, "batch.bin"), &message); err != nil {
		t.Fatal(err)
	}
	if err := message.AppendTo(&b); err != nil {
		t.Fatal(err)
	}
	var got []string
	for i := range b.Len() {
		got = append(got, sampleText(b.At(i)))
	}
	want := []string{
		`"plain" key=""/false time=1577880000000000005 read=1577880000000000005 {web-1:/srv/app.log first 100 106} ` +
			`parsed=false row=false host=string:web-1`,
		`"GET /cart 502" key=""/true time=1000000000000000000 read=1577880000000000005 {web-1:/srv/app.log first 106 120} ` +
			`parsed=true row=false host=string:web-1 path=string:/cart status=int:502 ratio=float:0.25 ok=bool:true ` +
			`at=time:1970-01-01T00:00:07.000000008Z none=null: nested=object:{"items":[null,true,-1,2.5,"text","1970-01-01T00:00:07Z"]}`,
		`"GET /cart 502" key="k\xff"/true time=1000000001000000000 read=1577880000000000005 {web-1:/srv/app.log first 120 134} ` +
			`parsed=true row=false path=string:/cart status=int:-498`,
		`"\xff" key=""/false time=60000000000 read=60000000000 {totals  0 0} ` +
			`parsed=true row=true count=int:3`,
	}
	if !slices.Equal(got, want) {
		t.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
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
