package columns

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/parquet-go/parquet-go"
	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

const arrowScript = `
import base64, json, sys, pyarrow as pa, pyarrow.parquet as pq
for line in sys.stdin:
    f = pq.ParquetFile(pa.BufferReader(base64.b64decode(json.loads(line))), page_checksum_verification=True)
    table, group = f.read(), f.metadata.row_group(0)
    table.validate(full=True)
    chunks = [group.column(i) for i in range(group.num_columns)]
    print(json.dumps({"rows": table.to_pylist(), "types": [str(t) for t in table.schema.types],
        "bounds": {c.path_in_schema: f"{c.statistics.min}..{c.statistics.max}" for c in chunks if c.statistics}}, default=str), flush=True)
`

type arrowTable struct {
	Rows   []any
	Types  []string
	Bounds map[string]string
}

// pyarrow returns a function that reads a file with pyarrow.
func pyarrow(t *testing.T) func(tester, []byte) arrowTable {
	kafkatest.Program(t, "python3")
	folder, err := exec.Command("../../../../scripts/python", "plugins").Output()
	must(t, err)
	python := exec.Command(strings.TrimSpace(string(folder))+"/bin/python", "-c", arrowScript)
	python.Stderr = os.Stderr
	in, err := python.StdinPipe()
	must(t, err)
	out, err := python.StdoutPipe()
	must(t, err)
	must(t, python.Start())
	t.Cleanup(func() { must(t, errors.Join(in.Close(), python.Wait())) })
	answers := json.NewDecoder(bufio.NewReader(out))
	answers.UseNumber()
	return func(t tester, file []byte) (read arrowTable) {
		t.Helper()
		must(t, json.NewEncoder(in).Encode(file))
		must(t, answers.Decode(&read))
		return read
	}
}

func TestPyarrowReadsEveryType(t *testing.T) {
	read := pyarrow(t)
	for _, codec := range []string{"snappy", "zstd", "none"} {
		x := newTable(t, "columns: [time, z int, l long, f double, b boolean, s string, y binary, d date, j json, a list<int>, o struct<t:timestamp>]\ncompression: "+codec)
		must(t, x.send(batchOf(
			object{"z": "-12", "l": 3.0, "f": 2, "b": "TRUE", "s": 5, "y": "\xff", "d": "1969-12-31", "j": object{"a": 1}, "a": []any{"1", nil}, "o": object{"t": "2026-01-01T08:00:00+08:00"}},
			object{"z": 7, "l": math.MaxInt64, "b": false, "s": "", "d": noon, "a": []any{}, "o": object{}},
		)))
		w := NewWriter(x.settings)
		if !bytes.Equal(x.file(w), x.file(w)) {
			t.Error("a writer that is used again writes another file")
		}
		got := read(t, x.file(w))
		if types := strings.Join(got.Types, "; "); types != "timestamp[us, tz=UTC]; int32; int64; double; bool; string; binary; date32[day]; string; list<element: int32>; struct<t: timestamp[us, tz=UTC]>" {
			t.Errorf("the types are %s", types)
		}
		want := `[{"a":[1,null],"b":true,"d":"1969-12-31","f":2.0,"j":"{\"a\":1}","l":3,"o":{"t":"2026-01-01 00:00:00+00:00"},"s":"5","time":"2026-01-02 23:04:05.123456+00:00","y":"b'\\xff'","z":-12},` +
			`{"a":[],"b":false,"d":"2026-01-02","l":9223372036854775807,"o":{},"s":"","time":"2026-01-02 23:04:05.123456+00:00","z":7}]`
		if rows := withoutNulls(got.Rows); rows != want || got.Bounds["z"] != "-12..7" {
			t.Errorf("read %s with bounds %v", rows, got.Bounds)
		}
	}
}

// drawShape draws a type, as a generator of its values, and a value that shows all of it.
func drawShape(t *rapid.T, depth int) (values *rapid.Generator[any], full any) {
	switch rapid.IntRange(0, 2+2*min(depth, 1)).Draw(t, "kind") {
	case 0:
		values, full = rapid.Int().AsAny(), 1
	case 1:
		values, full = rapid.String().AsAny(), "s"
	case 2:
		values, full = rapid.Bool().AsAny(), true
	case 3:
		item, one := drawShape(t, depth-1)
		values, full = rapid.SliceOfN(item, 0, 3).AsAny(), []any{one}
	default:
		members, all := make([]*rapid.Generator[any], rapid.IntRange(1, 3).Draw(t, "members")), object{}
		for i := range members {
			members[i], all[fmt.Sprint("m", i)] = drawShape(t, depth-1)
		}
		values, full = rapid.Custom(func(t *rapid.T) any {
			o := object{}
			for i, m := range members {
				if rapid.IntRange(0, 3).Draw(t, "has") > 0 {
					o[fmt.Sprint("m", i)] = m.Draw(t, "member")
				}
			}
			return o
		}), all
	}
	return rapid.OneOf(values, values, values, rapid.Just[any](nil)), full
}

func TestPyarrowReadsRowsOfEarlierSchemasAsTheyWere(t *testing.T) {
	read, w := pyarrow(t), NewWriter(&Settings{})
	rapid.Check(t, func(t *rapid.T) {
		a, fullA := drawShape(t, 4)
		b, fullB := drawShape(t, 4)
		want := []any{}
		x := newTable(t, "columns: [n int, a, b]")
		for n := range rapid.IntRange(0, 30).Draw(t, "rows") {
			want = append(want, object{"n": n, "a": a.Draw(t, "a"), "b": b.Draw(t, "b")})
		}
		want = append(want, object{"a": fullA, "b": fullB})
		for _, fields := range want {
			must(t, x.send(batchOf(fields.(object))))
		}
		if got := withoutNulls(read(t, x.file(w)).Rows); got != withoutNulls(want) {
			t.Fatalf("read\n%s, want\n%s", got, withoutNulls(want))
		}
	})
}

func TestLargeFilesHaveBoundedRowGroupsAndNothingOfAnAbandonedFile(t *testing.T) {
	x, padding := newTable(t, "columns: [n, unique]"), strings.Repeat("x", 1000)
	var events []object
	for n := range 26000 {
		events = append(events, object{"n": n, "unique": fmt.Sprint(n, padding)})
	}
	must(t, x.send(batchOf(events...)))
	w := NewWriter(x.settings)
	w.Reset(io.Discard, x.Schema())
	for _, row := range x.rows[:9011] {
		must(t, w.Add(row))
	}
	data := x.file(w)
	file, err := parquet.OpenFile(bytes.NewReader(data), int64(len(data)))
	must(t, err)
	if groups := file.Metadata().RowGroups; len(groups) != 2 || groups[0].TotalByteSize > maxGroup+1<<20 {
		t.Errorf("%d row groups, the first of %d bytes", len(groups), groups[0].TotalByteSize)
	}
	rows := pyarrow(t)(t, data).Rows
	if len(rows) != len(events) {
		t.Fatalf("read %d rows", len(rows))
	}
	for n, row := range rows {
		if got := row.(object); fmt.Sprint(got["n"]) != fmt.Sprint(n) || got["unique"] != events[n]["unique"] {
			t.Fatalf("row %d is %.40v", n, row)
		}
	}
}

func TestAFailedWriteIsReportedAndTheNextFileIsSound(t *testing.T) {
	x := newTable(t, "")
	must(t, x.send(batchOf(object{"a": "b"})))
	w := NewWriter(x.settings)
	want := x.file(w)
	r, closed := io.Pipe()
	must(t, r.Close())
	w.Reset(closed, x.Schema())
	if err := errors.Join(w.Add(x.rows[0]), w.Close()); !errors.Is(err, io.ErrClosedPipe) {
		t.Errorf("got %v", err)
	}
	if !bytes.Equal(x.file(w), want) {
		t.Error("the next file differs")
	}
}

func FuzzADamagedRowLeavesTheFileSound(f *testing.F) {
	x := newTable(f, "")
	must(f, x.send(batchOf(object{"a": []any{object{"b": []any{1.5, nil}, "c": "text"}}, "d": true, "e": []any{}})))
	good, w := x.rows[0], NewWriter(x.settings)
	want := x.file(w)
	for n := range good {
		f.Add(good[:n])
	}
	f.Add(append([]byte{rowVersion + 1}, good[1:]...))
	f.Fuzz(func(t *testing.T, row []byte) {
		var out bytes.Buffer
		w.Reset(&out, x.Schema())
		must(t, w.Add(good))
		err := w.Add(row)
		must(t, w.Close())
		if err != nil && (!errors.Is(err, ErrBadRow) || !bytes.Equal(out.Bytes(), want)) {
			t.Fatalf("the file is harmed after %v", err)
		}
	})
}

func FuzzParseSchema(f *testing.F) {
	x := newTable(f, "partition_by: k")
	must(f, x.send(batchOf(object{"k": 1, "a": []any{object{"b": nil}}})))
	f.Add(x.Schema().JSON())
	f.Fuzz(func(t *testing.T, data []byte) {
		schema, err := ParseSchema(data)
		if err != nil {
			return
		}
		again, err := ParseSchema(schema.JSON())
		if err != nil || !again.Covers(schema) || !schema.Covers(again) {
			t.Fatalf("it does not read back: %v", err)
		}
		if s, err := NewShaper(x.settings, schema); err == nil {
			_ = (&table{Shaper: s, t: t}).send(batchOf(object{"k": 1, "a": []any{object{"b": 1}}}))
		}
	})
}

func FuzzColumnsAndKeys(f *testing.F) {
	f.Add(`x=l["a b"] list<struct<a:int, b json>>`, "d=%{a:-b c}%F string")
	f.Fuzz(func(t *testing.T, column, key string) {
		s := &Settings{Columns: make([]Column, 1), PartitionBy: make([]Key, 1)}
		if errors.Join(s.Columns[0].UnmarshalText([]byte(column)), s.PartitionBy[0].UnmarshalText([]byte(key))) != nil || s.Validate() != nil {
			return
		}
		shaper, err := NewShaper(s, nil)
		must(t, err)
		_ = (&table{Shaper: shaper, t: t}).send(batchOf(object{"a": 1}))
	})
}
