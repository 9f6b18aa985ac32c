package aggregate

import (
	"fmt"
	"math"
	"math/big"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

var every = []string{"count", "sum(x)", "mean(x)", "min(x)", "max(x)", "distinct(x)", "p90(x)", "top(x, 5)"}

type failer interface{ Fatal(...any) }

func planOf(t failer, texts ...string) *Plan {
	calls := make([]Call, len(texts))
	for i, text := range texts {
		if err := calls[i].UnmarshalText([]byte(text)); err != nil {
			t.Fatal(err)
		}
	}
	p, err := NewPlan(calls)
	if err != nil {
		t.Fatal(err)
	}
	return p
}

// total adds values as x, in parts of a size, through the stored form.
func total(t failer, p *Plan, values []event.Value, size int) Totals {
	all, part, b := p.NewTotals(), p.NewTotals(), new(event.Batch)
	for chunk := range slices.Chunk(values, size) {
		part.Reset()
		b.Reset()
		for _, v := range chunk {
			e := b.Add(nil, 0, 0)
			e.SetField([]byte("x"), v)
			if err := p.Read(e); err != nil {
				t.Fatal(err)
			}
			p.Add(part)
		}
		if err := p.Merge(all, part.AppendTo(nil)); err != nil {
			t.Fatal(err)
		}
	}
	return all
}

func TestResultsAreTrueInAnyOrderAndBatching(t *testing.T) {
	number := rapid.OneOf(
		rapid.Map(rapid.Int64(), event.Int), rapid.Map(rapid.Int64Range(-300, 300), event.Int),
		rapid.Map(rapid.Float64Range(-maxNumber, maxNumber), event.Float), rapid.Map(rapid.Float64Range(0, 9), event.Float))
	rapid.Check(t, func(t *rapid.T) {
		p, values := planOf(t, every...), rapid.SliceOfN(number, 1, 200).Draw(t, "values")
		one := total(t, p, values, len(values))
		other := total(t, p, rapid.Permutation(values).Draw(t, "order"), rapid.IntRange(1, 9).Draw(t, "batch"))
		for i, call := range every {
			if a, b := p.Result(one, i).String(), p.Result(other, i).String(); a != b {
				t.Fatalf("%s is %s in one batch, and %s in several", call, a, b)
			}
		}
		exact, floats := new(big.Rat), []float64{}
		for _, v := range values {
			if floats = append(floats, v.Float()); v.Kind() == event.KindInt {
				exact.Add(exact, big.NewRat(v.Int(), 1))
			} else {
				exact.Add(exact, new(big.Rat).SetFloat64(v.Float()))
			}
		}
		slices.Sort(floats)
		sum, _ := exact.Float64()
		mean, _ := exact.Quo(exact, big.NewRat(int64(len(values)), 1)).Float64()
		for i, want := range []float64{float64(len(values)), sum, mean, floats[0], floats[len(floats)-1]} {
			if got := p.Result(other, i).Float(); got != want {
				t.Fatalf("%s is %v, want %v", every[i], got, want)
			}
		}
		if got, want := p.Result(other, 6).Float(), floats[(9*len(floats)+9)/10-1]; math.Abs(got-want) > math.Abs(want)/100+minNumber {
			t.Fatalf("p90 is %v, want %v", got, want)
		}
	})
}

func TestDistinctIsExactAndThenClose(t *testing.T) {
	p := planOf(t, "distinct(x)")
	for _, n := range []int{exactValues, exactValues + 1, 10_000, 40_000, 200_000} {
		var values []event.Value
		for i := range n + n/2 {
			values = append(values, event.Int(int64(i%n)))
		}
		got := p.Result(total(t, p, values, 700), 0).Int()
		if off := math.Abs(float64(got)/float64(n) - 1); off > 0.025 || n <= exactValues && off > 0 {
			t.Errorf("got %d for %d values", got, n)
		}
		if again := p.Result(total(t, p, values, 30_000), 0).Int(); again != got {
			t.Errorf("got %d in small batches, and %d in large ones", got, again)
		}
	}
}

func TestTopStaysWithinItsError(t *testing.T) {
	const n = 50_000
	p, zipf, truth := planOf(t, "top(x, 20)"), rand.NewZipf(rand.New(rand.NewPCG(1, 2)), 1.1, 1, 1e6), map[int64]int64{}
	var values []event.Value
	for i := range n {
		values = append(values, event.Int(int64(zipf.Uint64())))
		truth[values[i].Int()]++
	}
	for _, size := range []int{100, n} {
		var numbers []int64
		for _, item := range p.Result(total(t, p, values, size), 0).Items() {
			for _, v := range item.Members() {
				numbers = append(numbers, v.Int())
			}
		}
		if len(numbers) != 40 || numbers[0] != 0 {
			t.Fatalf("got %v, want 20 values with 0 first", numbers)
		}
		for pair := range slices.Chunk(numbers, 2) {
			if short := truth[pair[0]] - pair[1]; short < 0 || short > n/topValues {
				t.Errorf("%d has the count %d, and came %d times", pair[0], pair[1], truth[pair[0]])
			}
		}
	}
}

func TestTheLargestTotalsFitAShuffle(t *testing.T) {
	var texts, numbers []event.Value
	for i := range topValues {
		texts = append(texts, event.String(fmt.Sprint(i, strings.Repeat("x", maxListed))))
	}
	for f := minNumber; f < maxNumber; f *= 1 + accuracy {
		numbers = append(numbers, event.Float(f), event.Float(-f))
	}
	size := func(call string, values []event.Value) int {
		return len(total(t, planOf(t, call), values, len(values)).AppendTo(nil))
	}
	const longerCounts = 5 // a bin's count has up to 8 bytes, where these have one
	most := tops.most*size("top(x)", texts) + percentiles.most*longerCounts*size("p50(x)", numbers) + maxCalls*size("distinct(x)", numbers)
	if most > component.MaxStateValue-512<<10 {
		t.Errorf("totals can have %d bytes", most)
	}
}

func FuzzMerge(f *testing.F) {
	p := planOf(f, every...)
	f.Add(total(f, p, []event.Value{event.Int(3), event.Float(-0.5), event.Int(0)}, 2).AppendTo(nil))
	f.Fuzz(func(t *testing.T, stored []byte) {
		totals := p.NewTotals()
		if p.Merge(totals, stored) != nil {
			return
		}
		for i := range every {
			p.Result(totals, i)
		}
		if len(totals.AppendTo(nil)) < 2 {
			t.Error("the totals could be taken for a marker")
		}
	})
}

func FuzzCall(f *testing.F) {
	for _, text := range every {
		f.Add(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		var c Call
		if c.UnmarshalText([]byte(text)) != nil {
			return
		}
		p := planOf(t, text)
		p.Result(p.NewTotals(), 0)
		if stored := p.NewTotals().AppendTo(nil); p.Merge(p.NewTotals(), stored) != nil {
			t.Errorf("%s cannot read its own totals", text)
		}
	})
}
