package window

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/flow"
	"github.com/millrace-io/millrace/processors/internal/bolttest"
)

// past is two hours before the rig's time of day.
var past = time.Date(2026, 3, 4, 10, 0, 0, 0, time.UTC)

func line(second int, object string) bolttest.Line {
	return bolttest.Line{Time: past.Add(time.Duration(second) * time.Second), JSON: object}
}

func at(seconds ...int) (lines []bolttest.Line) {
	for _, second := range seconds {
		lines = append(lines, line(second, "{}"))
	}
	return lines
}

func spanning(from, to int, fields string) string {
	return fmt.Sprintf(`{"window_start":"2026-03-04T10:%02d:00Z","window_end":"2026-03-04T10:%02d:00Z",%s}`, from, to, fields)
}

func minute(n int, fields string) string { return spanning(n, n+1, fields) }

func TestARowIsAsTheContractSays(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, `partitions: 1, by: [status], size: 1m, aggregate: {hits: count, bytes: sum(bytes), failed: count(status >= 500)}`)
	r.Feed(0, line(1, `{"status":200,"bytes":3000}`), line(2, `{"status":503}`), line(3, `{"bytes":1}`))
	r.Feed(0, line(119, `{"status":200}`), line(59, `{"status":200.0,"bytes":"400"}`))
	r.Want()
	r.Feed(0, line(120, `{"status":200}`))
	if got := r.Simulation.Outputs["out"].At(0).Time(); !got.Equal(past) {
		t.Errorf("the row's time is %s, want its window's start", got)
	}
	r.Want(
		minute(0, `"status":null,"hits":1,"bytes":1,"failed":0`),
		minute(0, `"status":200,"hits":2,"bytes":3400,"failed":0`),
		minute(0, `"status":503,"hits":1,"bytes":0,"failed":1`))
}

func TestAnEventIsInEachSlidingWindowThatHoldsIt(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, `size: 2m, slide: 1m, grace: 0s`)
	r.Feed(0, at(60, 61, 120)...)
	r.Want(spanning(0, 2, `"count":2`))
	r.Feed(0, at(62)...)
	r.Flush()
	r.Want(spanning(1, 3, `"count":4`), spanning(2, 4, `"count":1`), spanning(0, 2, `"count":1,"late":true`))
}

func TestLateEventsAreGatheredForASecond(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, `size: 1m`)
	r.Feed(0, at(0, 1, 120)...)
	r.Want(minute(0, `"count":2`))
	r.Feed(0, at(2, 121)...)
	r.Feed(0, at(3, 122)...)
	r.Want()
	r.Restart()
	r.Advance(time.Second)
	r.Want(minute(0, `"count":2,"late":true`))
}

func TestWindowsCloseWithOneActivePartitionOfThree(t *testing.T) {
	r := bolttest.Open(t, Definition(), 3, `size: 1m`)
	for second := range 7 {
		r.Feed(1, at(second, 130+second)...)
		r.Advance(time.Second)
	}
	if got := r.Take("out"); len(got) == 0 || strings.Contains(got[0], "late") || !strings.HasPrefix(got[0], minute(0, "")[:70]) {
		t.Fatalf("got %q, want the first minute while input still comes", got)
	}
}

func TestWindowsWaitForABacklogThatIsReadLate(t *testing.T) {
	r := bolttest.Open(t, Definition(), 2, `size: 1m`)
	r.Simulation.SetBacklog(bolttest.Partition(1), true)
	r.Feed(0, at(0, 1, 300)...)
	r.Advance(10 * time.Minute)
	r.Want()
	r.Feed(1, at(2, 3, 301)...)
	r.Want(minute(0, `"count":4`))
}

func TestTheRestOfAnOldLogIsNotLateAfterAFlushOrAQuietTime(t *testing.T) {
	for name, closeAll := range map[string]func(*bolttest.Rig){
		"flush": (*bolttest.Rig).Flush, "quiet": func(r *bolttest.Rig) { r.Advance(10 * time.Second) },
	} {
		t.Run(name, func(t *testing.T) {
			r := bolttest.Open(t, Definition(), 1, `size: 1m`)
			r.Feed(0, at(0, 1, 50*60)...) // the last is too far ahead to be believed
			closeAll(r)
			r.Want(minute(0, `"count":2`), minute(50, `"count":1`))
			r.Restart()
			r.Feed(0, at(2, 60, 50*60, 61)...)
			r.Flush()
			r.Want(minute(1, `"count":2`), minute(0, `"count":1,"late":true`), minute(50, `"count":1,"late":true`))
		})
	}
}

func TestAQuietWindowWaitsForTheTimeOfDay(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, `size: 1m`)
	r.Feed(0, at(7200, 7200)...)
	r.Advance(119 * time.Second)
	r.Want()
	r.Advance(2 * time.Second)
	r.Want(`{"window_start":"2026-03-04T12:00:00Z","window_end":"2026-03-04T12:01:00Z","count":2}`)
}

// A writes is a task that counts the Puts to its state.
type writes struct {
	component.Task
	n *int
}

type countedState struct {
	component.State
	n *int
}

func (w writes) State() component.State { return countedState{w.Task.State(), w.n} }

func (s countedState) Put(key, value []byte) error {
	*s.n++
	return s.State.Put(key, value)
}

type counting struct {
	*bolt
	n *int
}

func (c counting) Tick(ctx context.Context, t component.Task) error {
	return c.bolt.Tick(ctx, writes{t, c.n})
}

func TestIdleTicksWriteNothing(t *testing.T) {
	var n int
	r := bolttest.Open(t, component.DefineBolt("window", "", func(ctx context.Context, s *Settings, env component.Env) (component.Bolt, error) {
		b, err := open(ctx, s, env)
		return counting{b.(*bolt), &n}, err
	}), 1, `size: 1s`)
	r.Feed(0, at(0, 1, 50*60)...)
	r.Advance(10 * time.Second)
	closing := n
	if r.Advance(time.Minute); closing == 0 || n != closing {
		t.Errorf("%d writes closed the windows, and %d followed", closing, n-closing)
	}
}

func TestMarkersGoOnceTheWatermarkHasPassed(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, `size: 1m`)
	keys := r.Simulation.Graph().Shuffles()[0].Quota.Keys
	r.Feed(0, at(0, 1, 20*60)...)
	r.Flush()
	if keys() != 2 {
		t.Fatalf("the state has %d keys, want the number and a marker", keys())
	}
	r.Feed(0, at(30*60, 30*60)...)
	r.Flush()
	if keys() != 1 {
		t.Fatalf("the state has %d keys, want only the number", keys())
	}
}

func TestTimesAtTheEdgesOfTheRangeHaveTheirWindows(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, `size: 24h, grace: 8784h`)
	for _, want := range []string{"", `,"late":true`} {
		for _, nanos := range []int64{math.MinInt64, math.MaxInt64, -1} {
			r.Feed(0, bolttest.Line{Time: time.Unix(0, nanos), JSON: "{}"})
		}
		r.Flush()
		r.Want(
			`{"window_start":"1677-09-21T00:00:00Z","window_end":"1677-09-22T00:00:00Z","count":1`+want+`}`,
			`{"window_start":"1969-12-31T00:00:00Z","window_end":"1970-01-01T00:00:00Z","count":1`+want+`}`,
			`{"window_start":"2262-04-11T00:00:00Z","window_end":"2262-04-12T00:00:00Z","count":1`+want+`}`)
	}
}

func TestDaysStartAtTheZonesMidnight(t *testing.T) {
	for zone, times := range map[string][3]string{ // an event's, and its window's
		"Asia/Shanghai":     {"2025-06-01T16:00:00Z", "2025-06-01T16:00:00Z", "2025-06-02T16:00:00Z"},
		"Europe/Berlin":     {"2025-10-26T22:59:59Z", "2025-10-25T22:00:00Z", "2025-10-26T23:00:00Z"},
		"America/Sao_Paulo": {"2018-11-04T03:00:00Z", "2018-11-04T03:00:00Z", "2018-11-05T02:00:00Z"}, // midnight is skipped
		"America/Havana":    {"2025-11-02T04:30:00Z", "2025-11-02T04:00:00Z", "2025-11-03T05:00:00Z"}, // it comes twice
		"Pacific/Apia":      {"2011-12-30T10:00:00Z", "2011-12-30T10:00:00Z", "2011-12-31T10:00:00Z"}, // a day is skipped
	} {
		r := bolttest.Open(t, Definition(), 1, `size: 24h, timezone: `+zone)
		when, _ := time.Parse(time.RFC3339, times[0])
		r.Feed(0, bolttest.Line{Time: when, JSON: "{}"})
		r.Flush()
		r.Want(fmt.Sprintf(`{"window_start":%q,"window_end":%q,"count":1}`, times[1], times[2]))
	}
}

func TestEachAggregateGivesItsResult(t *testing.T) {
	for _, c := range []struct{ call, values, want string }{
		{"count(x)", `1 null false "" true`, "3"},
		{"COUNT(*)", `1 null`, "2"},
		{"sum(x)", `9007199254740993 "2" "-" "" null`, "9007199254740995"},
		{"sum(x)", `9223372036854775807 1 -2`, "9223372036854775806"},
		{"sum(x)", `9223372036854775807 9223372036854775807`, "18446744073709552000"},
		{"sum(x)", `1e30 0.25 -1e30 "1.5"`, "1.75"},
		{"sum(x * 2)", `1 null 2`, "6"},
		{"avg(x)", `1 null 2`, "1.5"},
		{"mean(x > 1)", `1 2 1 1`, "0.25"},
		{"mean(x)", `null`, "null"},
		{"min(x)", `"10" 9.5 11`, "9.5"},
		{"max(x)", `9007199254740992 9007199254740993 0.5`, "9007199254740993"},
		{"max(time)", `1 1`, `"2026-03-04T10:00:01Z"`},
		{"distinct(x)", `1 1.0 "1" "a" "a" null`, "3"},
		{"median(x)", `5 -7 30 -20 0 -3`, "-3"},
		{"p99(x)", `1 2 12345`, "12345"},
		{"percentile(x, 0)", `3 0.125`, "0.125"},
		{"p50(x)", `null`, "null"},
		{"top(x, 2)", `"c" "b" "aa" "c" null`, `[{"value":"c","count":2},{"value":"aa","count":1}]`},
		{"top(max(x, 2))", `1 2`, `[{"value":2,"count":2}]`},
		{"top(x)", `"a` + strings.Repeat("é", 600) + `"`, `[{"value":"a` + strings.Repeat("é", 511) + `","count":1}]`},
	} {
		t.Run(c.call, func(t *testing.T) {
			r := bolttest.Open(t, Definition(), 1, fmt.Sprintf(`size: 1m, aggregate: {it: %q}`, c.call))
			for i, value := range strings.Fields(c.values) {
				r.Feed(0, line(i, `{"x":`+value+`}`))
			}
			r.Flush()
			r.Want(minute(0, `"it":`+c.want))
		})
	}
}

func TestAnEventThatDoesNotFitAddsNothing(t *testing.T) {
	r := bolttest.Open(t, Definition(), 1, `size: 1m, by: k, aggregate: {n: count, s: sum(x)}`)
	r.Feed(0, line(0, `{"x":1}`), line(0, `{"x":"many"}`), line(0, `{"x":"NaN"}`), line(0, `{"x":[1],"k":1}`),
		line(0, `{"x":1e60}`), line(0, `{"k":"`+strings.Repeat("k", maxKeyBytes)+`"}`), line(0, `{"x":2}`))
	r.Flush()
	r.Want(minute(0, `"k":null,"n":2,"s":3`))
	if letters := r.Take(flow.DeadLetters); len(letters) != 5 {
		t.Errorf("got %d dead letters, want 5", len(letters))
	}
}

func TestManyKeysAllComeOutWhetherTheyFitOrNot(t *testing.T) {
	const keys = 5000 // more than one tick emits
	for _, limit := range []string{"1KiB", "256MiB"} {
		r := bolttest.Open(t, Definition(), 1, `size: 1m, by: k, partitions: 1, max_state: `+limit)
		var lines []bolttest.Line
		for k := range keys {
			lines = append(lines, line(0, fmt.Sprintf(`{"k":%d}`, k)))
		}
		r.Feed(0, lines...)
		if early := r.Simulation.Outputs["out"] != nil; early != (limit == "1KiB") {
			t.Errorf("max_state: %s: rows before the close: %v", limit, early)
		}
		r.Flush()
		r.Feed(0, lines...)
		r.Advance(time.Second)
		counts := make([]int, keys)
		for _, body := range r.Take("out") {
			var row struct{ K, Count int }
			if err := json.Unmarshal([]byte(body), &row); err != nil {
				t.Fatal(err)
			}
			counts[row.K] += row.Count
		}
		if slices.Min(counts) != 2 || slices.Max(counts) != 2 {
			t.Errorf("max_state: %s: the counts are from %d to %d, want 2", limit, slices.Min(counts), slices.Max(counts))
		}
	}
}

func TestTheLayoutHasWhatStoredBytesDependOn(t *testing.T) {
	c, err := bolttest.Configure(Definition(), `size: 48h, slide: 24h, grace: 1h, timezone: Asia/Tokyo, aggregate: {a: count, b: p50(x), c: p99(x), d: avg(y)}`)
	if err != nil {
		t.Fatal(err)
	}
	const want = "size: 48h0m0s, slide: 24h0m0s, timezone: Asia/Tokyo, aggregate: [count, percentile(x), sum(y)]"
	if got := c.Bolts[1].State.Layout; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestBadSettingsAreExplained(t *testing.T) {
	bolttest.Refuses(t, Definition(), map[string]string{
		`by: a`:                      `missing setting "size"`,
		`size: 1500us`:               "whole number of milliseconds",
		`size: 5m, slide: 2m`:        "whole number of times",
		`size: 1m, slide: 2m`:        "whole number of times",
		`size: 1h, slide: 1s`:        "the limit is 100",
		`size: 1h, timezone: Japan`:  "whole days",
		`size: 24h, timezone: Local`: "name the zone",
		`size: 1m, by: [late]`:       `a field "late" already`,
		`size: 1m, by: [count]`:      `a field "count" already`,
	})
	cases := map[string]string{}
	for calls, want := range map[string]string{
		``:                      "from 1 to 64",
		`a: top(path, 3)`:       "put it in quotes",
		`a: top(lower(p), 3)`:   "put it in quotes",
		`a: "top(path, 0)"`:     "from 1 to 100",
		`a: "sum(a, b)"`:        "one argument",
		`a: sum`:                "needs a field",
		`a: sum(a) / 2`:         "not one aggregate",
		`a: sum(a) / sum(b)`:    "not one aggregate",
		`a: sum(a +)`:           "ends too soon",
		`a: total(a)`:           "there are count",
		`a: p999(a)`:            "p99.9",
		`a: percentile(a)`:      "a percentage",
		`a: "percentile(a, x)"`: "not a percentage",

		`a: top(a), b: top(b), c: top(c), d: top(d), e: top(e)`: "at most 4",
	} {
		cases["size: 1m, aggregate: {"+calls+"}"] = want
	}
	bolttest.Refuses(t, Definition(), cases)
}
