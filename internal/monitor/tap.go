package monitor

import (
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/millrace-io/millrace/event"
)

const (
	// DefaultTapRate is in events a second.
	DefaultTapRate = 10
	// MaxTapRate is the most that may be asked for.
	MaxTapRate = 1000
	maxTaps    = 4
	// An event costs a tap one more of its allowance for each tapUnit bytes, which bounds the copying too.
	tapUnit     = 16 << 10
	tapBacklog  = 16 // samples
	refillEvery = 100 * time.Millisecond
	tapPatience = 10 * time.Second
)

// A tap takes copies of some of a flow's events. It never makes the flow wait: what its allowance or its
// reader has no room for goes by unseen.
type tap struct {
	part      *Part
	flow      *Flow
	allowance atomic.Int64 // in events times ticks of refillEvery
	samples   chan *event.Batch
}

const perEvent = int64(time.Second / refillEvery)

// Show offers a batch to the taps on a flow, without counting it.
func (f *Flow) Show(b *event.Batch) {
	if taps := f.taps.Load(); taps != nil {
		for _, t := range *taps {
			t.sample(b)
		}
	}
}

// sample spreads what it takes over the batch.
func (t *tap) sample(b *event.Batch) {
	n := min(b.Len(), int(t.allowance.Load()/perEvent))
	if n <= 0 || len(t.samples) == cap(t.samples) {
		return
	}
	sample, offset := new(event.Batch), rand.IntN(b.Len())
	for i := 0; i < n && t.allowance.Load() >= perEvent; i++ {
		before := sample.Size()
		sample.Append(b.At((i*b.Len() + offset) / n))
		t.allowance.Add(-perEvent * int64(1+(sample.Size()-before)/tapUnit))
	}
	select {
	case t.samples <- sample:
	default:
	}
}

// setTaps changes the list of taps, and gives each flow those that are on it.
func (m *Monitor) setTaps(on *Flow, change func([]*tap) []*tap) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.taps = change(m.taps)
	if own := slices.DeleteFunc(slices.Clone(m.taps), func(t *tap) bool { return t.flow != on }); len(own) > 0 {
		on.taps.Store(&own)
	} else {
		on.taps.Store(nil)
	}
}

// tapped finds a component, and its flow.
func (m *Monitor) tapped(name string, input bool) (*Part, *Flow, error) {
	var names []string
	for _, p := range m.allParts() {
		switch {
		case p.gone.Load() || !slices.Contains([]Kind{Source, Processor, Spout, Bolt, Sink}, p.Kind):
		case p.Name != name:
			names = append(names, p.Name)
		case input || p.Kind == Sink:
			return p, &p.In, nil
		default:
			return p, &p.Out, nil
		}
	}
	slices.Sort(names)
	return nil, nil, fmt.Errorf("there is no component %q, only %s", name, strings.Join(names, ", "))
}

// serveTap answers with a line for each sampled event, until the client leaves.
func (m *Monitor) serveTap(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	rate, err := DefaultTapRate, error(nil)
	if query.Has("rate") {
		rate, err = strconv.Atoi(query.Get("rate"))
	}
	if err != nil || rate < 1 || rate > MaxTapRate {
		http.Error(w, fmt.Sprintf("the rate is from 1 to %d events a second", MaxTapRate), http.StatusBadRequest)
		return
	}
	t := &tap{samples: make(chan *event.Batch, tapBacklog)}
	if t.part, t.flow, err = m.tapped(query.Get("component"), isOn(query["input"])); err != nil {
		http.Error(w, err.Error(), http.StatusNotFound)
		return
	}
	t.allowance.Store(int64(rate) * perEvent)
	var admitted bool
	m.setTaps(t.flow, func(taps []*tap) []*tap {
		if admitted = len(taps) < maxTaps; admitted {
			return append(taps, t)
		}
		return taps
	})
	if !admitted {
		http.Error(w, fmt.Sprintf("%d taps are open, which is the most", maxTaps), http.StatusTooManyRequests)
		return
	}
	defer m.setTaps(t.flow, func(taps []*tap) []*tap { return slices.DeleteFunc(taps, func(other *tap) bool { return other == t }) })
	w.Header().Set("Content-Type", "text/plain; charset=utf-8")
	w.Header().Set("X-Content-Type-Options", "nosniff")
	t.stream(w, r, int64(rate), isOn(query["raw"]))
}

func (t *tap) stream(w http.ResponseWriter, r *http.Request, rate int64, raw bool) {
	control, refills := http.NewResponseController(w), time.Tick(refillEvery)
	var lines []byte
	for control.Flush() == nil && !t.part.gone.Load() {
		select {
		case <-r.Context().Done():
			return
		case <-refills:
			t.allowance.Add(min(rate, rate*perEvent-t.allowance.Load()))
		case sample := <-t.samples:
			lines = lines[:0]
			for i := range sample.Len() {
				if raw {
					lines = append(lines, sample.At(i).Body()...)
				} else {
					lines = sample.At(i).AppendJSON(lines)
				}
				lines = append(lines, '\n')
			}
			_ = control.SetWriteDeadline(time.Now().Add(tapPatience)) // a closed connection shows in the next Flush
			_, _ = w.Write(lines)
		}
	}
}

// isOn reads a switch in a query, which needs no value.
func isOn(values []string) bool { return len(values) > 0 && values[0] != "false" && values[0] != "0" }
