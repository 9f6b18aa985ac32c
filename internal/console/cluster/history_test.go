package cluster

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"testing"
	"time"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
)

const interval = 5 * time.Second

func sampleOf(start, end, committed int64) *offsets.Sample {
	next := max(committed, start)
	return &offsets.Sample{
		Ranges: map[kafka.Partition]offsets.Range{{Topic: "t"}: {Start: start, End: end}},
		Groups: []*offsets.Group{{Name: "g", Partitions: []offsets.Partition{{Topic: "t", Committed: committed, Next: next, End: end, Written: end, Lag: end - next}}}},
	}
}

// watch returns the snapshot after so many intervals.
func watch(intervals int64, at func(i int64) *offsets.Sample) *Snapshot {
	h, now, former := history{interval: interval}, time.Unix(1e9, 0), at(0)
	for i := range intervals {
		sample := at(i + 1)
		h = h.with(between(former, sample, now, now.Add(interval)))
		former, now = sample, now.Add(interval)
	}
	return &Snapshot{history: h}
}

func TestMarksOnlyAReaderThatIsOutOfStep(t *testing.T) {
	for name, c := range map[string]struct {
		at func(i int64) (start, end, committed int64)
		// marks has a letter for each point.
		marks string
	}{
		"keeps up":               {func(i int64) (_, _, _ int64) { return 0, 100 * i, 100 * i }, `^-+$`},
		"commits once a minute":  {func(i int64) (_, _, _ int64) { return 0, 100 * i, 100 * (i - i%12) }, `^-+$`},
		"is late but steady":     {func(i int64) (_, _, _ int64) { return 0, 9000 + 100*i, 100 * i }, `^-+$`},
		"takes a burst in time":  {func(i int64) (_, _, _ int64) { return 0, 9000 * min(i/20, 1), 9000 * min(i/25, 1) }, `^-+$`},
		"is too slow":            {func(i int64) (_, _, _ int64) { return 0, 100 * i, 50 * i }, `^-{30}u+$`},
		"leaves a backlog":       {func(int64) (_, _, _ int64) { return 0, 100, 50 }, `^-{14}u+$`},
		"is passed by retention": {func(i int64) (_, _, _ int64) { return 100 * i, 9000 + 100*i, 0 }, `^-{14}u+$`},
		"stalls and catches up":  {func(i int64) (_, _, _ int64) { return 0, 100 * i, min(100*i, 400*max(i-40, 0)) }, `^-{15}u+-*o+-+$`},
		"is rewound a little": {func(i int64) (_, _, _ int64) {
			if i < 30 || i > 33 {
				return 0, 100 * i, 100 * i
			}
			return 0, 100 * i, 2200 + 300*(i-30)
		}, `^-{30}o{3}-+$`},
		"is rewound soon after the console starts": {func(i int64) (_, _, _ int64) {
			if i < 3 || i > 7 {
				return 0, 5000, 5000
			}
			return 0, 5000, 1000 * (i - 3)
		}, `^-{3}o{5}-+$`},
		"is rewound": {func(i int64) (_, _, _ int64) {
			if i < 30 || i > 40 {
				return 0, 5000, 5000
			}
			return 0, 5000, 500 * (i - 30)
		}, `^-+uo{10}-+$`},
	} {
		var marks string
		for _, p := range watch(80, func(i int64) *offsets.Sample { return sampleOf(c.at(i)) }).Consumed("g", []string{"t"}) {
			marks += (p.Mark + "-")[:1]
		}
		if !regexp.MustCompile(c.marks).MatchString(marks) {
			t.Errorf("a reader that %s is marked %s", name, marks)
		}
	}
}

func TestAFullHistoryGetsCoarserAndKeepsItsSums(t *testing.T) {
	const steps = 700
	random, ends := rand.New(rand.NewPCG(1, 2)), []int64{0}
	for i := range steps {
		ends = append(ends, ends[i]+max(random.Int64N(1500)-500, 0)) // a third are idle
	}
	points := watch(steps, func(i int64) *offsets.Sample { return sampleOf(0, ends[i], ends[i]/2) }).Consumed("g", []string{"t"})
	var produced, consumed float64
	for _, p := range points {
		produced, consumed = produced+p.Produced*p.Seconds, consumed+*p.Consumed*p.Seconds
		if end := ends[(p.Time.Unix()-1e9)/5]; int64(math.Round(produced)) != end || int64(math.Round(consumed)) != end/2 || *p.Lag != end-end/2 {
			t.Fatalf("by %v, %g were produced and %g consumed of %d, with lag %d", p.Time, produced, consumed, end, *p.Lag)
		}
	}
	if len(points) != maxSpans {
		t.Fatalf("%d points", len(points))
	}
}

func TestForgetsAllButTheLastHour(t *testing.T) {
	var seconds float64
	for _, p := range watch(2000, func(i int64) *offsets.Sample { return sampleOf(0, i, i) }).Total() {
		if seconds += p.Seconds; p.Seconds > 20 {
			t.Errorf("a point covers %g s", p.Seconds)
		}
	}
	if seconds < 3600 || seconds > 3620 {
		t.Errorf("the history covers %g s", seconds)
	}
}

func TestATopicMadeAnewCausesNoLeap(t *testing.T) {
	samples := []*offsets.Sample{{}, sampleOf(0, 9000, 9000), sampleOf(0, 0, offsets.None), sampleOf(0, 10, 5)}
	var got string
	for _, p := range watch(3, func(i int64) *offsets.Sample { return samples[i] }).Total() {
		got += fmt.Sprint(p.Produced, *p.Consumed, ";")
	}
	if got != "0 0;0 0;2 1;" {
		t.Errorf("the rates are %s", got)
	}
}

func TestAReaderThatBeginsAtTheEndCausesNoLeap(t *testing.T) {
	for _, former := range []int64{offsets.None, 5e6} {
		samples := []*offsets.Sample{sampleOf(0, 1e6, former), sampleOf(0, 1e6+50, 1e6+50)}
		samples[0].Groups[0].Partitions[0].Next = 0
		if p := watch(1, func(i int64) *offsets.Sample { return samples[i] }).Total()[0]; *p.Consumed != 10 {
			t.Errorf("after the offset %d it reads %g a second, not 10", former, *p.Consumed)
		}
	}
}

func TestAGroupWithAnEmptyNameIsNotTakenForTheWriters(t *testing.T) {
	s := watch(1, func(i int64) *offsets.Sample {
		sample := sampleOf(0, 100*i, 25*i)
		sample.Groups[0].Name = ""
		return sample
	})
	if p := s.Consumed("", []string{"t"})[0]; p.Produced != 20 || *p.Consumed != 5 || *p.Lag != 75 {
		t.Errorf("%g are produced and %g consumed, with lag %d", p.Produced, *p.Consumed, *p.Lag)
	}
}
