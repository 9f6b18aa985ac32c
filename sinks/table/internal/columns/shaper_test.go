package columns

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
)

func wantError(t *testing.T, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("got %v, want an error with %q", err, part)
		}
	}
}

func (x *table) expect(want string) {
	x.t.Helper()
	got := strings.ToLower(strings.ReplaceAll(strings.Join(hiveMembers(x.Schema().root, " "), ", "), "`", ""))
	if got != want {
		x.t.Fatalf("the columns are\n%s, want\n%s", got, want)
	}
}

func TestTypesAreInferredFromTheWholeBatch(t *testing.T) {
	x := newTable(t, "partition_by: [status]")
	must(t, x.send(batchOf(
		object{"status": 200, "a": 1, "b": nil, "c": []any{}, "d": 1, "e": object{"x": 1}, "kafka": object{"offset": 1}},
		object{"status": 404, "a": 1.5, "d": "-", "e": 3, "f": object{}},
	)))
	x.expect("time timestamp, a double, d string, e string, kafka struct<offset:bigint>")
	must(t, x.send(batchOf(object{"b": true, "c": []any{nil, 1, 2.5}, "kafka": object{"topic": "t"}})))
	x.expect("time timestamp, a double, b boolean, c array<double>, d string, e string, kafka struct<offset:bigint, topic:string>")
	if want := []string{"status=200", "status=404", "status=" + defaultPartition}; !slices.Equal(x.folders, want) {
		t.Errorf("the folders are %q", x.folders)
	}
}

func TestABodyThatWasNotParsedHidesNoField(t *testing.T) {
	x, b := newTable(t, ""), batchOf(object{}, object{"message": "m"}, object{"message": "m", "body": "b"})
	for i := range b.Len() {
		b.At(i).SetParsed(false)
	}
	must(t, x.send(b))
	x.expect("time timestamp, message string, body string, body_ string")
}

func TestFieldsWithLikeNamesGetColumnsOfTheirOwn(t *testing.T) {
	x := newTable(t, "partition_by: [day=%F]")
	must(t, x.send(batchOf(object{"ID": 1, "id": "a", "User-Agent": "b", "day": 3, "o": object{"A": 1, "a": 2}})))
	x.expect("time timestamp, id bigint, user_agent string, day_2 bigint, id_2 string, o struct<a:bigint, a_2:bigint>")
}

func TestColumnsAreChosenAndRenamed(t *testing.T) {
	fields := object{"client": "c", "n": "12", "user": object{"id": 1}, "status": 200, "more": true}
	x := newTable(t, "columns: [ts=time, ip=client, n INT, user.id, status int, 's struct<a: list<long>, b date>']\npartition_by: status")
	must(t, x.send(batchOf(fields)))
	x.expect("ts timestamp, ip string, n int, user_id bigint, s struct<a:array<bigint>, b:date>")
	if got := x.settings.FieldUse().Reads; !slices.Equal(got, []string{"time", "client", "n", "user", "status", "s", "status"}) {
		t.Errorf("it reads %q", got)
	}
	x = newTable(t, `columns: [ip=client, user json, "*"]`)
	must(t, x.send(batchOf(fields)))
	x.expect("ip string, user string, time timestamp, more boolean, n string, status bigint")
}

func TestThePolicyDecidesOnNewFields(t *testing.T) {
	for _, policy := range []string{"ignore", "match"} {
		x := newTable(t, "columns: ['o struct<x:int>', '*']\nschema: "+policy)
		_ = x.send(batchOf(object{"a": 1, "late": nil, "o": object{"y": 1}}))
		must(t, x.send(batchOf(object{"late": object{"z": 1}, "new": nil})))
		for _, fields := range []object{{"new": 7}, {"o": object{"new": 7}}} {
			if err := x.send(batchOf(fields)); policy == "match" {
				wantError(t, err, `"new"`, "7", "schema is match")
			} else {
				must(t, err)
			}
		}
		x.expect("o struct<x:int>, time timestamp, a bigint, late struct<z:bigint>")
	}
}

func TestAValueThatDoesNotFitIsRejected(t *testing.T) {
	for typ, values := range map[string][]any{
		"int": {1 << 31, "x", "", 1.5, true}, "long": {1e300, math.NaN(), "1.5"}, "double": {1<<53 + 1, "9007199254740993", "-"},
		"boolean": {1, "yes"}, "string": {"\xff", []any{}}, "timestamp": {5, "today"}, "date": {"2026-13-01"},
		"json": {[]any{"\xff"}, math.Inf(1)}, "list<int>": {1, []any{"x"}}, "struct<a:int>": {1, object{"a": "x"}},
	} {
		for _, v := range values {
			wantError(t, newTable(t, "columns: [v "+typ+"]").send(batchOf(object{"v": v})), `column "v`, "cannot hold")
		}
	}
	x := newTable(t, "")
	must(t, x.send(batchOf(object{"n": 1})))
	wantError(t, x.send(batchOf(object{"n": "007"})), `"n"`, `"007"`, "declares the type")
}

func TestFoldersAreNamedAsHiveNamesThem(t *testing.T) {
	x := newTable(t, "partition_by: [k]")
	for value, want := range map[string]string{"a/b": "a%2Fb", "50%": "50%25", "中文": "中文", "": defaultPartition, "..": "..", "a b+}\n=": "a b+}%0A%3D"} {
		must(t, x.send(batchOf(object{"k": value})))
		if got := x.folders[len(x.folders)-1]; got != "k="+want {
			t.Errorf("%q gives %q", value, got)
		}
	}
	for value, want := range map[string]string{strings.Repeat("/", 85): "too long", strings.Repeat("x", 999): "too long", "\xff": "UTF-8", defaultPartition: "for null"} {
		wantError(t, x.send(batchOf(object{"k": value})), `partition key "k"`, want)
	}
	x = newTable(t, "partition_by: [day=%F, hour=%H int, d=time date, App=l.app, 'x=%{no:-a b}']\ntimezone: Asia/Shanghai")
	must(t, x.send(batchOf(object{"l": object{"app": true}})))
	if x.folders[0] != "day=2026-01-03/hour=7/d=2026-01-03/app=true/x=a b" {
		t.Errorf("the folder is %q", x.folders[0])
	}
}

func TestLimitsRejectOnlyTheEventThatPassesThem(t *testing.T) {
	wide, deep := object{}, any(1)
	for i := range maxColumns {
		wide[fmt.Sprint("f", i)], deep = i, []any{deep}
	}
	for want, fields := range map[string]object{
		"at most 1000": wide, "16 MiB": {"a": strings.Repeat("x", maxRow)}, "lists hold": {"l": make([]any, maxCells+1)}, "not UTF-8": {"\xff": 1},
	} {
		x := newTable(t, "")
		wantError(t, x.send(batchOf(object{"good": 1, "deep": deep}, fields)), want)
		if x.file(NewWriter(x.settings)); len(x.rows) != 1 {
			t.Errorf("%s: %d rows are left", want, len(x.rows))
		}
	}
}

func TestAnEventWithTooManyFieldsDoesNotUseUpTheColumns(t *testing.T) {
	x, wide := newTable(t, ""), object{}
	for i := range maxColumns {
		wide[fmt.Sprint("f", i)] = i
	}
	wantError(t, x.send(batchOf(object{"ids": wide})), "at most 1000")
	must(t, x.send(batchOf(object{"later": 1})))
}

func TestWrongSettingsAreExplained(t *testing.T) {
	for lines, want := range map[string]string{
		"columns: [a lung]": "not a type", "columns: [s struct<a:int,b:int>]": "quotes", "columns: [a, A]": "ignore case",
		"columns: [a list]": "list<string>", "columns: [a-b=c]": "cannot be a name", "columns: [a]\npartition_by: a": "add another",
		"columns: [a=b, c]\npartition_by: a": "also a key", "partition_by: ['%F']": "needs a name", "partition_by: [_a]": "skip",
		"partition_by: [a double]": "must be string", "partition_by: [a, A]": "two keys", "columns: ['']": "empty",
		"columns: [a " + strings.Repeat("list<", 99) + "]": "16 deep",
	} {
		_, err := configure(lines)
		wantError(t, err, want)
	}
}

func TestAStoredSchemaSaysWhyItDoesNotFit(t *testing.T) {
	x := newTable(t, "partition_by: [d=%F, k]")
	must(t, x.send(batchOf(object{"k": 1, "n": 1})))
	for lines, want := range map[string]string{
		"partition_by: [k]": "partitioned by [d, k]", "partition_by: [d=%F, k string]": "of type long",
		"partition_by: [d=%F, k]\ntimezone: Asia/Shanghai": "dated in UTC", "partition_by: [d=%F, k]\ncolumns: [n string]": `column "n"`,
	} {
		wantError(t, x.Schema().Fits(newTable(t, lines).settings), want)
	}
	other := newTable(t, "partition_by: [d=%F, k]")
	must(t, other.send(batchOf(object{"k": 1, "m": 1})))
	wantError(t, x.Adopt(other.Schema()), "lacks columns")
	_, err := ParseSchema([]byte(`{"version": 2, "columns": 5}`))
	wantError(t, err, "upgrade")
}

func TestDDLKeepsTextAsText(t *testing.T) {
	x := newTable(t, "partition_by: [day=%F, k]")
	must(t, x.send(batchOf(object{"k": `a/'; ${x}\`, "l": []any{object{"a": 1}}}, object{})))
	got, err := DDL(x.Schema(), "web.logs", "/it's/", x.folders)
	must(t, err)
	want := strings.ReplaceAll(`CREATE EXTERNAL TABLE IF NOT EXISTS "web"."logs" (
  "time" TIMESTAMP,
  "l" ARRAY<STRUCT<"a":BIGINT>>
)
PARTITIONED BY ("day" DATE, "k" STRING)
STORED AS PARQUET
LOCATION '/it\047s';
ALTER TABLE "web"."logs" ADD IF NOT EXISTS PARTITION ("day"='2026-01-02', "k"='a/\047\073 \044{x}\134') LOCATION '/it\047s/day=2026-01-02/k=a%2F%27\073 $%7Bx}%5C';
MSCK REPAIR TABLE "web"."logs";
`, `"`, "`")
	if got != want {
		t.Errorf("got\n%s", got)
	}
	_, err = DDL(x.Schema(), "a`; drop", "/", nil)
	wantError(t, err, "cannot be a table's name")
	_, err = DDL(x.Schema(), "a", "/", []string{"k=1"})
	wantError(t, err, "not a partition")
}
