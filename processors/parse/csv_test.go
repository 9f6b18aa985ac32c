package parse_test

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/processortest"
	"github.com/millrace-io/millrace/processors/parse"
)

func TestCSVColumnsBecomeFields(t *testing.T) {
	check(t, `format: csv, columns: [a, _, u.b, n], types: {n: int}`,
		example{"plain", `x,-, y ,1`, `{"a":"x","u":{"b":" y "},"n":1}`},
		example{"quoted", "\"x,\"\"y\"\"\",\"\"\"\",\"1\r\n2\",\"3\"", `{"a":"x,\"y\"","u":{"b":"1\r\n2"},"n":3}`},
		example{"spaces around quotes", `x, "," , "y", 1`, `{"a":"x","u":{"b":"y"},"n":1}`},
		example{"a quote in the middle is text", `5" disk,,,`, `{"a":"5\" disk","u":{"b":""},"n":null}`},
		example{"a byte order mark and a line ending", "\ufeff\"x\",,y,1\r\n", `{"a":"x","u":{"b":"y"},"n":1}`},
		example{"empty columns at the end", `x,,y,1,,`, `{"a":"x","u":{"b":"y"},"n":1}`},
		example{"too few", `x,y`, "has 2 columns, not 4"},
		example{"too many", `1,2,3,4,5`, "has 5 columns, not 4"},
		example{"another separator", `x;;y;1,5`, `may need separator: ";"`},
		example{"an open quote", `x,"y`, "quote at byte 3 is not closed"},
		example{"text after a quote", `"x"y,,,`, "after the closing quote, at byte 4"},
		example{"two rows", "1,2,3,4\n1,2,3,4", "more than one row"},
		example{"endless", strings.Repeat(",", 5000), "more than 1024 columns"},
		example{"a header in another order", `n,x,a,u.b`, "another order"},
	)
	check(t, `format: csv, columns: [a, b, c], separator: tab`, example{"tabs", "1,2\t\t\"3\"", `{"a":"1,2","b":"","c":"3"}`})
	check(t, `format: csv, columns: [a, b, c], separator: ' '`, example{"spaces", `"1 2"  "3"`, `{"a":"1 2","b":"","c":"3"}`})
	check(t, `format: csv, columns: [a, b], separator: '||', ragged: true`,
		example{"ragged and short", `1|2`, `{"a":"1|2"}`},
		example{"ragged and long", `1||2||||4`, `{"a":"1","b":"2","extra":["","4"]}`},
	)
}

func TestCSVHeadersAndEmptyRowsAreDroppedWhereverTheyCome(t *testing.T) {
	p := open(t, `format: csv, columns: [id, _, name], header: ['Sales report', 'No.,Note,Full name']`)
	b := processortest.Lines("sep=,", "Sales report,,", "\ufeffID,note, \"Name\"\r", "1,,id", "", ",,", `"No.",Note,Full name`, "id,,2", "id,x,name")
	if err := processortest.Run(t, p, b); err != nil || !slices.Equal(processortest.Bodies(b), []string{"1,,id", "id,,2"}) {
		t.Errorf("left %q, %v", processortest.Bodies(b), err)
	}
}

func TestCSVInAFieldNeverDropsItsEvent(t *testing.T) {
	b := processortest.Lines("line")
	b.At(0).SetField([]byte("row"), event.String("a,b"))
	if err := processortest.Run(t, open(t, `format: csv, columns: [a, b], field: row`), b); err != nil || b.Len() != 1 {
		t.Errorf("left %d events, %v", b.Len(), err)
	}
}

func TestCSVSettingsThatCannotWorkAreRefused(t *testing.T) {
	processortest.Refuses(t, parse.Definition(), map[string]string{
		`format: csv`:                                  "needs the names",
		`format: csv, columns: 'a,b'`:                  "as a list",
		`format: csv, columns: [a, a]`:                 "named twice",
		`format: csv, columns: a, separator: '"'`:      "cannot hold a quote",
		`format: csv, columns: a, types: {b: int}`:     `no field "b"`,
		`format: csv, columns: a, header: true`:        "the text of each line",
		`format: csv, columns: a, field: f, header: x`: "use a filter",
		`format: json, columns: a`:                     "takes no columns",
	})
}

const csvRow, csvColumns = `2026-03-04T05:06:07Z,203.0.113.9,GET,/cart?id=7,200,2326,"curl ""8.5"", like Gecko"`,
	`format: csv, columns: [ts, client, method, path, status, bytes, agent], types: {status: int}, time_field: ts`

func TestCSVAllocatesNothing(t *testing.T) {
	processortest.AllocatesNothing(t, open(t, csvColumns), processortest.Lines(csvRow))
}

func BenchmarkCSV(b *testing.B) {
	processortest.Benchmark(b, open(b, csvColumns), processortest.Lines(slices.Repeat([]string{csvRow}, 1000)...))
}

func FuzzCSVReadsWhatTheStandardLibraryWrites(f *testing.F) {
	f.Add(`a"b`, " ,\n", `""`)
	p := open(f, `format: csv, columns: [id, a, b, c]`)
	f.Fuzz(func(t *testing.T, a, b, c string) {
		var row strings.Builder
		if err := csv.NewWriter(&row).WriteAll([][]string{{"1", a, b, c}}); err != nil {
			t.Fatal(err)
		}
		e, err := parseLine(t, p, row.String())
		for name, want := range map[string]string{"a": a, "b": b, "c": c} {
			if got := e.Get(event.Field(name)).String(); err != nil || got != want {
				t.Fatalf("%s of %q is %q, %v", name, row.String(), got, err)
			}
		}
		// Any text at all is a row, no data, or a failure.
		_ = processortest.Run(t, p, processortest.Lines(a))
	})
}
