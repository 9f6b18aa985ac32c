package split_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/parse"
	"github.com/millrace-io/millrace/processors/split"
)

func run(t *testing.T, settings string, b *event.Batch) error {
	return processortest.Run(t, processortest.Open(t, split.Definition(), settings), b)
}

func parsed(t *testing.T, settings string, lines ...string) *event.Batch {
	b := processortest.Lines(lines...)
	if err := processortest.Run(t, processortest.Open(t, parse.Definition(), settings), b); err != nil {
		t.Fatal(err)
	}
	return b
}

func TestPartsTakeTheirEventsPlace(t *testing.T) {
	for _, c := range []struct {
		settings string
		in, want []string
		failure  string
	}{
		{`by: lines`, []string{"\ufeffa\r\n\r\nb\n", "c", "d\ne"}, []string{"a", "b", "c", "d", "e"}, ""},
		{`separator: ', '`, []string{"a, , b,c"}, []string{"a", "b,c"}, ""},
		{`by: items`, []string{` [ {"a": [1.0]}, "x\ny", 12345678901234567890, null, ""]`}, []string{`{"a": [1.0]}`, "x\ny", "12345678901234567890", "null", ""}, ""},
		{`by: items`, []string{"[]", ""}, []string{"[]", ""}, ""},
		{`by: items`, []string{"[1,2]", "[3,4", "[5]"}, []string{"1", "2", "[3,4", "5"}, "not JSON"},
		{`by: items`, []string{"{}"}, []string{"{}"}, "expected an array"},
		{`by: lines, field: f`, []string{"a\nb"}, []string{"a\nb"}, `no field "f"`},
		{`by: lines, field: message`, []string{"a\nb"}, []string{"a\nb"}, "for the body, leave field out"},
	} {
		b := processortest.Lines(c.in...)
		err := run(t, c.settings, b)
		if got := processortest.Bodies(b); !slices.Equal(got, c.want) || (err == nil) != (c.failure == "") || !strings.Contains(fmt.Sprint(err), c.failure) {
			t.Errorf("%s of %q gives %q, %v", c.settings, c.in, got, err)
		}
	}
}

func TestAFieldHoldsOnePieceInEachPart(t *testing.T) {
	const line = `{"id":1,"o":{"items":[{"a":2},"b"]},"tags":"x y"}`
	for _, c := range []struct{ parse, split, want string }{
		{`format: json`, `by: items, field: o.items, index_field: i`,
			`{"a":2} {"id":1,"o":{"items":{"a":2}},"tags":"x y","i":0}|b {"id":1,"o":{"items":"b"},"tags":"x y","i":1}`},
		{`format: regex, pattern: '(?P<l>\[.*\])'`, `by: items, field: l`, `{"a":2} {"l":{"a":2}}|b {"l":"b"}`},
		{`format: regex, pattern: '(?P<id>\d)'`, `separator: ',"tags"'`,
			`{"id":1,"o":{"items":[{"a":2},"b"]} {"id":"1","message":"{\"id\":1,\"o\":{\"items\":[{\"a\":2},\"b\"]}"}|:"x y"} {"id":"1","message":":\"x y\"}"}`},
	} {
		b := parsed(t, c.parse, line)
		err := run(t, c.split, b)
		var got []string
		for i := range b.Len() {
			got = append(got, string(b.At(i).Body())+" "+processortest.JSON(b.At(i)))
		}
		if err != nil || strings.Join(got, "|") != c.want {
			t.Errorf("%s gives %s, %v", c.split, strings.Join(got, "|"), err)
		}
	}
}

func TestABodyThatWasNotParsedStaysInEachPart(t *testing.T) {
	b := processortest.Lines("line")
	b.At(0).SetField([]byte("to"), event.String("a;b"))
	if err := run(t, `separator: ;, field: to`, b); err != nil || b.Len() != 2 || processortest.JSON(b.At(1)) != `{"to":"b","message":"line"}` {
		t.Errorf("got %q, %v", processortest.Bodies(b), err)
	}
}

func TestPartsKeepTheKeyAndTimeAndDivideTheOrigin(t *testing.T) {
	var b event.Batch
	b.Begin("log", "stream", time.Now())
	for _, e := range []event.Event{b.Add([]byte("a,b;c,d"), 100, 109), b.Add([]byte("e;f"), 109, 110)} {
		e.SetKey([]byte("k"))
		e.SetTime(time.Unix(60, 0))
	}
	for _, settings := range []string{`separator: ;`, `separator: ','`} {
		if err := run(t, settings, &b); err != nil {
			t.Fatal(err)
		}
	}
	for i, place := range [][2]int64{{100, 102}, {102, 104}, {104, 106}, {106, 109}, {109, 110}, {109, 110}} {
		want := event.Origin{Log: "log", Stream: "stream", Start: place[0], End: place[1]}
		if e := b.At(i); e.Origin() != want || string(e.Key()) != "k" || e.Time().Unix() != 60 {
			t.Errorf("part %d has %v, %q, %s", i, e.Origin(), e.Key(), e.Time())
		}
	}
}

func TestAnEventPastALimitFailsWhole(t *testing.T) {
	items := func(n int) string { return "[" + strings.Repeat("1,", n-1) + "1]" }
	for line, want := range map[string]string{
		`{"l":` + items(10_001) + `}`:                                         "more than 10000 parts",
		`{"l":` + items(1000) + `,"x":"` + strings.Repeat("x", 20_000) + `"}`: "over 16 MiB",
		`{"l":1}`: "of kind int",
	} {
		b := parsed(t, `format: json`, line)
		if err := run(t, `by: items, field: l`, b); !strings.Contains(fmt.Sprint(err), want) || b.Len() != 1 || processortest.JSON(b.At(0)) != line {
			t.Errorf("got %d events and %v, want %s", b.Len(), err, want)
		}
	}
	if b := parsed(t, `format: json`, `{"l":`+items(10_000)+`}`); run(t, `by: items, field: l`, b) != nil || b.Len() != 10_000 {
		t.Errorf("got %d parts at the limit", b.Len())
	}
}

func TestABatchStopsGrowingAtItsLimit(t *testing.T) {
	var line []byte
	for i := range 1000 {
		line = fmt.Appendf(line, `"f%d":1,`, i)
	}
	whole := fmt.Sprintf(`{%s"l":[%s1]}`, line, strings.Repeat("1,", 499))
	b := parsed(t, `format: json`, slices.Repeat([]string{whole}, 14)...)
	err := run(t, `by: items, field: l`, b)
	if !strings.Contains(fmt.Sprint(err), "128 MiB") || processortest.JSON(b.At(b.Len()-1)) != whole {
		t.Errorf("got %d events of %d MiB, and %v", b.Len(), b.Size()>>20, err)
	}
}

func TestSettingsThatCannotWorkAreRefused(t *testing.T) {
	processortest.Refuses(t, split.Definition(), map[string]string{
		``: "needs by", `by: lines, separator: x`: "not both", `by: lines, field: a, index_field: a`: "overwrite",
	})
}

func TestFieldUseIsWhatIsSplit(t *testing.T) {
	if got := fmt.Sprint(processortest.FieldUse(t, split.Definition(), `by: items, field: a.b, index_field: i`)); got != "{[a] [body a i] []}" {
		t.Error(got)
	}
}

func TestSplittingAllocatesNothing(t *testing.T) {
	for _, settings := range []string{`by: lines, index_field: i`, `by: items`} {
		processortest.AllocatesNothing(t, processortest.Open(t, split.Definition(), settings), processortest.Lines("[{\"a\":1},\n\"b\\n\"]"))
	}
}

func BenchmarkSplitIntoTenLines(b *testing.B) {
	body := strings.Join(processortest.Bodies(processortest.AccessLog(10, time.Second)), "\n")
	processortest.Benchmark(b, processortest.Open(b, split.Definition(), `by: lines`), processortest.Lines(slices.Repeat([]string{body}, 100)...))
}

func FuzzItemsAgreeWithTheStandardLibrary(f *testing.F) {
	f.Add(`[1, {"a":[2]} ,"x",null]`)
	p := processortest.Open(f, split.Definition(), `by: items`)
	f.Fuzz(func(t *testing.T, body string) {
		b := processortest.Lines(body)
		var want []json.RawMessage
		if processortest.Run(t, p, b) != nil || json.Unmarshal([]byte(body), &want) != nil || len(want) == 0 {
			return
		}
		if !slices.EqualFunc(processortest.Bodies(b), want, func(got string, item json.RawMessage) bool { return item[0] == '"' || got == string(item) }) {
			t.Fatalf("got %q", processortest.Bodies(b))
		}
	})
}
