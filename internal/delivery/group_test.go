package delivery

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"pgregory.net/rapid"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	kt "github.com/millrace-io/millrace/internal/kafkatest"
	"github.com/millrace-io/millrace/internal/monitor"
)

// The moods of a peer.
const (
	works int32 = iota
	fails
	hangs
)

// peer is a sink that stores a batch whole or not at all.
type peer struct {
	list[string]
	name string
	mood atomic.Int32
}

func (p *peer) store(ctx context.Context, b *event.Batch) error {
	time.Sleep(time.Millisecond)
	for p.mood.Load() == hangs && ctx.Err() == nil {
		time.Sleep(100 * time.Millisecond)
	}
	if p.mood.Load() != works {
		return errOutage
	}
	p.add(bodies(b)...)
	return nil
}

func newPeers(names ...string) (peers []*peer) {
	for _, name := range names {
		peers = append(peers, &peer{name: name})
	}
	return peers
}

func (r *rig) group(mode string, batch config.Batch, peers ...*peer) *Group {
	g := &Group{
		Group:   config.Group{Mode: mode, Field: new(event.Field("body")), Timeout: 10 * time.Second},
		Channel: r.Channel, Part: r.monitor.Part(monitor.Channel, "shared"),
	}
	for _, p := range peers {
		g.Outlets = append(g.Outlets, &Outlet{
			Policy: Policy{OnError: config.Stop, Part: r.monitor.Part(monitor.Sink, p.name)}, Channel: r.Channel, Batch: batch,
			Open: func(context.Context) (component.Sink, error) { return component.SinkFunc(p.store), nil },
		})
	}
	return g
}

// drainBy runs a Drain, and returns the function that relieves it as a reload does.
func (r *rig) drainBy(d Drain) (relieve func()) {
	ctx, cancel := context.WithCancel(r.t.Context())
	taking, stop := context.WithCancel(ctx)
	go func() { r.ended <- d.Run(ctx, taking) }()
	return func() {
		defer cancel()
		defer time.AfterFunc(5*time.Second, cancel).Stop()
		stop()
		if err := <-r.ended; !errors.Is(err, context.Canceled) {
			kt.Check(r.t, err)
		}
	}
}

// putKeyed puts lines that have themselves as the field body.
func (r *rig) putKeyed(from, to int, confirm func()) {
	b := fill(r.pool.Get(), kt.Lines(from, to))
	for i := range b.Len() {
		b.At(i).SetField([]byte("body"), event.Bytes(b.At(i).Body()))
	}
	kt.Check(r.t, r.pool.Dispatch(r.t.Context(), Sender{}, b, []*Channel{r.Channel}, confirm))
}

func TestFailoverPrefersTheFirstSinkThatWorksAndFailsBack(t *testing.T) {
	for name, mood := range map[string]int32{"fails": fails, "hangs": hangs} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				r, peers := newRig(t, 1<<20), newPeers("first", "second")
				r.drainBy(r.group(config.Failover, config.Batch{}, peers...))
				for step, mood := range []int32{works, mood, mood, works, works} {
					peers[0].mood.Store(mood)
					r.put(step*10, step*10+10)
					time.Sleep(time.Minute)
				}
				r.finish()
				kt.SameLines(t, peers[0].all(), slices.Concat(kt.Lines(0, 10), kt.Lines(30, 50)))
				kt.SameLines(t, peers[1].all(), kt.Lines(10, 30))
				kt.SameLines(t, r.monitor.Troubles(), nil)
			})
		})
	}
}

func TestAGroupWithNoWorkingSinkKeepsItsEventsAndSaysSo(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, peers := newRig(t, 1<<20), newPeers("first", "second")
		peers[0].mood.Store(fails)
		peers[1].mood.Store(hangs)
		r.drainBy(r.group(config.Failover, config.Batch{}, peers...))
		r.put(0, 10)
		time.Sleep(time.Hour)
		for range 120 { // also while a sink is being tried again
			time.Sleep(time.Second)
			if !slices.ContainsFunc(r.monitor.Troubles(), func(text string) bool { return text[:14] == "channel shared" }) {
				t.Errorf("the group has no trouble among %q", r.monitor.Troubles())
				break
			}
		}
		r.hasConfirmed()
		peers[0].mood.Store(works)
		r.finish()
		kt.SameLines(t, peers[0].all(), kt.Lines(0, 10))
	})
}

func TestRoundRobinSharesEvenOneBatch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, peers := newRig(t, 1<<20), newPeers("a", "b", "c")
		r.drainBy(r.group(config.RoundRobin, config.Batch{}, peers...))
		r.put(0, 300)
		for n := 300; n < 330; n++ {
			r.put(n, n+1)
		}
		r.finish()
		for _, p := range peers {
			if got := len(p.all()); got != 110 {
				t.Errorf("%s has %d of 330 lines", p.name, got)
			}
		}
	})
}

func TestOnlyTheValuesOfASinkThatIsAwayMove(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		share := func(away int) []*peer {
			r, peers := newRig(t, 1<<20), newPeers("a", "b", "c")
			if away >= 0 {
				peers[away].mood.Store(fails)
			}
			r.drainBy(r.group(config.Hash, config.Batch{}, peers...))
			r.putKeyed(0, 3000, func() {})
			r.finish()
			return peers
		}
		all, without := share(-1), share(2)
		for i, p := range all {
			if n := len(p.all()); n < 900 || n > 1100 {
				t.Errorf("%s has %d of 3000 values", p.name, n)
			}
			if kept := without[i].all(); i < 2 && !slices.Equal(kept[:len(p.all())], p.all()) {
				t.Errorf("%s has lost some of its values", p.name)
			}
		}
	})
}

func TestThroughFaultsAndChangesOfTheDrainEachLineArrivesOnceBeforeItIsConfirmed(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		rapid.SyncTest(t, func(t *rapid.T) {
			r, peers := newRig(t, 64<<20), newPeers("a", "b", "c")
			stored := func() []string { return slices.Concat(peers[0].all(), peers[1].all(), peers[2].all()) }
			next := func() Drain {
				batch := config.Batch{MaxEvents: rapid.SampledFrom([]int{0, 1, 4, 50}).Draw(t, "max_events")}
				batch.MaxWait = rapid.SampledFrom([]time.Duration{0, time.Second}).Draw(t, "max_wait")
				mode := rapid.SampledFrom([]string{"", config.Failover, config.RoundRobin, config.Hash}).Draw(t, "mode")
				g := r.group(mode, batch, rapid.Permutation(peers).Draw(t, "order")...)
				if mode == "" {
					return g.Outlets[0]
				}
				return g
			}
			relieve, total := r.drainBy(next()), 0
			var confirmed atomic.Int64
			var wrong list[string]
			for range rapid.IntRange(1, 40).Draw(t, "steps") {
				switch rapid.IntRange(0, 4).Draw(t, "step") {
				case 0:
					rapid.SampledFrom(peers).Draw(t, "peer").mood.Store(rapid.Int32Range(works, hangs).Draw(t, "mood"))
				case 1:
					time.Sleep(rapid.SampledFrom([]time.Duration{2 * time.Millisecond, time.Second, 15 * time.Second}).Draw(t, "pause"))
				case 2:
					relieve()
					relieve = r.drainBy(next())
				default:
					from, to := total, total+rapid.IntRange(0, 12).Draw(t, "size")
					total = to
					r.putKeyed(from, to, func() {
						have := stored()
						if confirmed.Swap(int64(to)) != int64(from) || slices.ContainsFunc(kt.Lines(from, to), func(line string) bool { return !slices.Contains(have, line) }) {
							wrong.add(fmt.Sprint("confirmed too early: ", from, "-", to))
						}
					})
				}
			}
			for _, p := range peers {
				p.mood.Store(works)
			}
			r.finish()
			kt.SameLines(t, wrong.all(), nil)
			kt.SameLines(t, slices.Sorted(slices.Values(stored())), slices.Sorted(slices.Values(kt.Lines(0, total))))
			if confirmed.Load() != int64(total) || r.Channel.Used() != 0 {
				t.Fatalf("%d of %d lines are confirmed, and %d bytes are held", confirmed.Load(), total, r.Channel.Used())
			}
		})
	})
}

func TestTheNextDrainSettlesACommitThatWasInDoubt(t *testing.T) {
	for _, lost := range []string{"commit", "commit's answer"} {
		synctest.Test(t, func(t *testing.T) {
			away := false
			l := &ledger{fails: func(step string) bool { away = away || step == lost; return away }}
			r := l.rig(t, 1<<20)
			relieve := r.drainBy(r.Outlet)
			kt.Check(t, r.feed(t.Context(), 0, 5, func() { r.confirmed.add("0-5") }))
			time.Sleep(time.Minute)
			relieve()
			l.fails = nil
			next := l.rig(t, 0).Outlet
			next.Channel = r.Channel
			r.drainBy(next)
			r.finish()
			r.hasConfirmed("0-5")
			kt.SameLines(t, l.visible, kt.Lines(0, 5))
		})
	}
}

func TestAnOptionalChannelDropsWhatDoesNotFitAndHoldsNothingBack(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, optional := newRig(t, 1<<20).start(), newRig(t, 0)
		drops := r.monitor.Part(monitor.Channel, "spare")
		optional.Channel.Configure(8<<10, drops)
		for n := range 100 {
			r.put(n*10, n*10+10, optional.Channel)
		}
		r.finish()
		if got := len(r.confirmed.all()); got != 100 {
			t.Fatalf("%d of 100 batches are confirmed", got)
		}
		optional.start().finish()
		kept := len(optional.lines())
		if kt.SameLines(t, optional.lines(), kt.Lines(0, kept)); kept == 0 || kept == 1000 {
			t.Fatalf("it has kept %d of 1000 lines", kept)
		}
		hasCounted(t, drops, counts{in: 1000, out: int64(kept), dropped: int64(1000 - kept)})
	})
}
