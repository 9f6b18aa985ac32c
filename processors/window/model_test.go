package window

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/bolttest"
)

// A cell is a window, by its start in Unix seconds, and a key.
type cell struct{ start, key int64 }

type tally struct{ count, sum, most int64 }

func (t tally) plus(o tally) tally {
	return tally{t.count + o.count, t.sum + o.sum, max(t.most, o.most)}
}

// A model follows the rules of closing and lateness one event at a time, on the clocks that the bolt is shown.
type model struct {
	size, slide, grace int64
	arriving           map[cell]tally
	all, open, emitted map[cell]tally
	through            int64 // a window's start
}

func (m *model) over(start int64, t time.Time) bool {
	return !t.IsZero() && start+m.size+m.grace <= t.Unix()
}

func (m *model) process(c component.Clock) {
	for at, t := range m.arriving {
		if _, done := m.emitted[at]; !done && at.start > m.through && !m.over(at.start, c.Watermark) {
			m.open[at] = m.open[at].plus(t)
		}
	}
	clear(m.arriving)
}

func (m *model) tick(c component.Clock) {
	if !c.Latest.IsZero() && (c.Final || !c.Quiet.IsZero()) {
		start := c.Latest.Unix() / m.slide * m.slide
		for !c.Final && !m.over(start, c.Quiet) {
			start -= m.slide
		}
		m.through = max(m.through, start)
	}
	for at, t := range m.open {
		if c.Final || m.over(at.start, c.Watermark) || m.over(at.start, c.Quiet) {
			m.emitted[at] = t
			delete(m.open, at)
		}
	}
}

// A spy shows the model each clock.
type spy struct {
	*bolt
	model *model
}

func (s spy) Process(ctx context.Context, in *event.Batch, t component.Task) error {
	s.model.process(t.Clock())
	return s.bolt.Process(ctx, in, t)
}

func (s spy) Tick(ctx context.Context, t component.Task) error {
	s.model.tick(t.Clock())
	return s.bolt.Tick(ctx, t)
}

// run plays random input, and checks that the rows add up. It returns those that are not late.
func run(t *rapid.T, settings string, regrace bool) (*model, map[cell]tally) {
	m := &model{arriving: map[cell]tally{}, all: map[cell]tally{}, open: map[cell]tally{}, emitted: map[cell]tally{}}
	graces := rapid.SampledFrom([]int64{0, 7, 200})
	m.slide, m.grace = rapid.SampledFrom([]int64{10, 60}).Draw(t, "slide"), graces.Draw(t, "grace")
	m.size = m.slide * rapid.Int64Range(1, 3).Draw(t, "span")
	definition := component.DefineBolt("window", "", func(ctx context.Context, s *Settings, env component.Env) (component.Bolt, error) {
		changed := *s
		changed.Grace = time.Duration(m.grace) * time.Second
		b, err := open(ctx, &changed, env)
		return spy{b.(*bolt), m}, err
	})
	partitions := rapid.IntRange(1, 3).Draw(t, "partitions")
	r := bolttest.Open(t, definition, partitions,
		fmt.Sprintf(`size: %ds, slide: %ds, by: k, aggregate: {count: count, sum: sum(x), most: max(x)}, %s`, m.size, m.slide, settings))
	partition := rapid.IntRange(0, partitions-1)
	now := bolttest.Start.Unix() - rapid.SampledFrom([]int64{0, 300, 7200}).Draw(t, "age")
	for range rapid.IntRange(1, 40).Draw(t, "steps") {
		switch rapid.IntRange(0, 9).Draw(t, "step") {
		case 6:
			r.Advance(time.Duration(rapid.SampledFrom([]int{1, 2, 7, 40}).Draw(t, "gap")) * time.Second)
		case 7:
			r.Flush()
		case 8:
			if regrace {
				m.grace = graces.Draw(t, "grace")
			}
			r.Restart()
		case 9:
			r.Simulation.SetBacklog(bolttest.Partition(partition.Draw(t, "partition")), rapid.Bool().Draw(t, "backlog"))
		default:
			var lines []bolttest.Line
			for range rapid.IntRange(1, 6).Draw(t, "lines") {
				now += rapid.Int64Range(0, 20).Draw(t, "pace")
				when := now + rapid.SampledFrom([]int64{0, 0, 0, 0, -5, -30, -150, 900, 1e9, -1e9}).Draw(t, "disorder")
				key, x := rapid.Int64Range(0, 3).Draw(t, "key"), rapid.Int64Range(0, 1000).Draw(t, "x")
				lines = append(lines, bolttest.Line{Time: time.Unix(when, 0), JSON: fmt.Sprintf(`{"k":%d,"x":%d}`, key, x)})
				for start := when / m.slide * m.slide; start+m.size > when; start -= m.slide {
					at := cell{start, key}
					m.all[at], m.arriving[at] = m.all[at].plus(tally{1, x, x}), m.arriving[at].plus(tally{1, x, x})
				}
			}
			r.Feed(partition.Draw(t, "partition"), lines...)
		}
	}
	r.Flush()

	all, onTime := map[cell]tally{}, map[cell]tally{}
	for _, body := range r.Take("out") {
		var row struct {
			Start               time.Time `json:"window_start"`
			K, Count, Sum, Most int64
			Late                bool
		}
		if err := json.Unmarshal([]byte(body), &row); err != nil {
			t.Fatal(err)
		}
		at, got := cell{row.Start.Unix(), row.K}, tally{row.Count, row.Sum, row.Most}
		if all[at] = all[at].plus(got); row.Late {
			continue
		}
		if _, twice := onTime[at]; twice {
			t.Fatalf("a second row is not late: %s", body)
		}
		onTime[at] = got
	}
	if !maps.Equal(all, m.all) {
		t.Fatalf("the rows add up to\n%v, want\n%v", all, m.all)
	}
	return m, onTime
}

func TestJustTheEventsOfClosedWindowsAreLate(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		if m, onTime := run(t, "partitions: 1", false); !maps.Equal(onTime, m.emitted) {
			t.Fatalf("the rows that are not late are\n%v, want\n%v", onTime, m.emitted)
		}
	})
}

func TestRowsAddUpWhenGraceChangesAndTheStateIsFull(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		run(t, "partitions: 3, max_state: "+rapid.SampledFrom([]string{"1KiB", "4KiB", "1GiB"}).Draw(t, "max_state"), true)
	})
}
