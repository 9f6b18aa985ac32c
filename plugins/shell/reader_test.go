package shell

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"reflect"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/millrace-io/millrace/event"
)

var testOutputs = map[string]*output{stormDefault: {fields: []string{"a"}}, "pairs": {stream: "pairs", fields: []string{"a", "b"}}}

func readAll(from io.Reader) (all []message, err error) {
	for r := newReader(from, testOutputs); ; {
		m, err := r.next()
		if err != nil {
			return all, err
		}
		all = append(all, m)
	}
}

func TestEmitsAreReadInAllTheirSpellings(t *testing.T) {
	for text, want := range map[string]string{
		`{"command":"emit","tuple":[1],"anchors":["7",8]}` + messageEnd:                           "[7 8] true",
		"\ufeff\r\n{\r\n\"tuple\": [1], \"anchors\": \"7\",\r\n\"command\": \"emit\"}\r\nend\r\n": "[7] true",
		`{"command":"emit","tuple":[1],"stream":null,"task":0,"anchors":null}` + messageEnd:       "[] true",
		`{"command":"emit","tuple":[1],"task":3}` + messageEnd:                                    "[] false",
		`{"command":"emit","tuple":[1,2],"stream":"pairs","need_task_ids":false}` + messageEnd:    "[] false",
	} {
		all, err := readAll(strings.NewReader(text))
		if len(all) != 1 || fmt.Sprint(all[0].anchors, all[0].answer) != want {
			t.Errorf("%q: got %v and %v, want %s", text, all, err, want)
		}
	}
}

func TestWhatBreaksTheProtocolIsNamed(t *testing.T) {
	for text, want := range map[string]string{
		"hello\n":                                          `printed "hello"`,
		"{'a': 1}\n{}" + messageEnd:                        `printed "{'a': 1}"`,
		`{"command":"emit"}` + messageEnd:                  "not a list",
		`{"command":"emit","tuple":[1,2]}` + messageEnd:    "length 2",
		`{"tuple":` + strings.Repeat("[", 64) + messageEnd: "nested more than 64",
		strings.Repeat("x", maxMessage+blockSize):          "over 16 MiB",
	} {
		_, err := readAll(strings.NewReader(text))
		wantText(t, err.Error(), want)
	}
}

func FuzzReader(f *testing.F) {
	f.Add([]byte(`{"pid":1}` + messageEnd + `{"command":"emit","tuple":[{"a":[1.5,null]}],"anchors":["1"]}` + messageEnd + `{"command":"ack","id":"1"}` + messageEnd))
	f.Add([]byte(`{"command":"emit","stream":"pairs","tuple":["\u00e9",true],"task":2}` + "\r\nend\r\n" + `{"command":"log","msg":[1],"level":9}` + messageEnd))
	f.Fuzz(func(t *testing.T, text []byte) {
		all, err := readAll(bytes.NewReader(text))
		if !errors.Is(err, io.EOF) && !errors.As(err, new(breach)) {
			t.Fatalf("the error is %v", err)
		}
		if slowly, _ := readAll(iotest.OneByteReader(bytes.NewReader(text))); !reflect.DeepEqual(all, slowly) {
			t.Fatalf("got %v at once, and %v byte by byte", all, slowly)
		}
		for _, m := range all {
			if m.command != emit {
				continue
			}
			data := m.data
			for range m.to.fields {
				var ok bool
				if _, data, ok = event.CutValue(data); !ok {
					t.Fatalf("a value is missing in %v", m)
				}
			}
			if len(data) > 0 {
				t.Fatalf("there is more than the values in %v", m)
			}
		}
	})
}
