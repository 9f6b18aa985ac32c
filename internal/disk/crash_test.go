package disk

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/millrace-io/millrace/event"
)

// history is what outlives an agent's crashes: the sink's lines, and the saved sequence and position.
type history struct {
	t         *testing.T
	disk      *fakeDisk
	random    *rand.Rand
	received  int
	delivered uint64
	confirmed atomic.Int64 // the last line that the log has called durable
}

const historyLines = 150

// live is one run of an agent, until it has delivered all or is dead. Its source goes on from the
// recovered position, so a frame that is lost or comes back wrongly shows as a gap or a repeat.
func (h *history) live() {
	f := h.disk.boot()
	r, err := tryRig(h.t, f, Options{MaxSize: 32 << 10}, h.delivered)
	if err != nil {
		return
	}
	defer r.abandon()
	position := h.received
	if _, err = r.Positions(h.delivered, func(_ string, p []event.Position) { position, _ = strconv.Atoi(string(p[0].Value)) }); err != nil {
		return
	}
	if confirmed := int(h.confirmed.Load()); position < confirmed {
		h.t.Fatalf("line %d was confirmed, and only %d is there", confirmed, position)
	}

	ctx, cancel := context.WithCancel(r.ctx)
	var running sync.WaitGroup
	defer running.Wait()
	defer cancel()
	running.Go(func() {
		eventually(h.t, "the end of a run", func() bool { return f.dead() || ctx.Err() != nil })
		cancel()
	})
	sizes := rand.New(rand.NewPCG(h.random.Uint64(), 0))
	lag := sizes.IntN(2) * sizes.IntN(60) // lines by which the sink stays behind
	progress := make(chan struct{}, 1)
	running.Go(func() {
		for position < historyLines && ctx.Err() == nil {
			last, durable := min(position+sizes.IntN(6), historyLines), make(chan struct{})
			err := r.Append(ctx, "app", lines(position+1, last), reaching(last), func(uint64) {
				h.confirmed.Store(int64(last))
				close(durable)
				select {
				case progress <- struct{}{}:
				default:
				}
			})
			if position = last; err == nil && sizes.IntN(3) == 0 { // otherwise the next frame joins the group
				select {
				case <-durable:
				case <-ctx.Done():
				}
			}
		}
	})
	for start := h.confirmed.Load(); h.received < historyLines && ctx.Err() == nil; {
		if at := int(h.confirmed.Load()); int64(at) > start && at < min(h.received+lag, historyLines) {
			select {
			case <-progress:
			case <-ctx.Done():
			}
			continue
		}
		h.deliverOne(ctx, r)
	}
	if text := r.logged.String(); strings.Contains(text, "are lost") || strings.Contains(text, "are gone") {
		h.t.Fatalf("a loss was reported:\n%s", text)
	}
}

func (h *history) deliverOne(ctx context.Context, r *rig) {
	var b event.Batch
	seq, err := r.Read(ctx, &b)
	if err != nil {
		return
	}
	if got := numbers(h.t, &b); !slices.Equal(got, span(h.received+1, h.received+len(got))) || seq <= h.delivered {
		h.t.Fatalf("got the lines %v at sequence %d, after line %d at %d", got, seq, h.received, h.delivered)
	}
	h.received, h.delivered = h.received+b.Len(), seq
	r.Release(seq)
}

func newHistory(t *testing.T, seed int) *history {
	return &history{t: t, disk: newFakeDisk(uint64(seed)), random: rand.New(rand.NewPCG(uint64(seed), 1))}
}

func (h *history) finish() {
	h.disk.set(func() { h.disk.stepsLeft, h.disk.failureRate = -1, 0 })
	if h.live(); h.received != historyLines {
		h.t.Fatalf("only %d lines have arrived", h.received)
	}
}

func TestEveryLineArrivesOnceWhereverThePowerIsCut(t *testing.T) {
	t.Parallel()
	for step := range 200 {
		t.Run(fmt.Sprint("step ", step), func(t *testing.T) {
			h := newHistory(t, step)
			h.disk.stepsLeft = step
			h.live()
			h.disk.cutPower()
			h.finish()
		})
	}
}

func TestEveryLineArrivesOnceThroughFailuresKillsAndPowerCuts(t *testing.T) {
	t.Parallel()
	for seed := range 150 {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) {
			t.Parallel()
			h := newHistory(t, seed)
			for life := 0; life < 20 && h.received < historyLines; life++ {
				h.disk.set(func() { h.disk.stepsLeft, h.disk.failureRate = h.random.IntN(70), 0.15*h.random.Float64() })
				if h.live(); h.random.IntN(2) == 0 {
					h.disk.cutPower()
				}
			}
			h.finish()
		})
	}
}

func TestFramesGoToAFreshPlaceAfterAFailure(t *testing.T) {
	t.Parallel()
	for _, operation := range []string{"write", "sync", "sync names", "open"} {
		t.Run(operation, func(t *testing.T) {
			d := newFakeDisk(1)
			r := newRig(t, d.boot(), Options{}, 0)
			r.fill(1, 10)
			d.set(func() { d.failing = map[string]bool{operation: true, "truncate": true} })
			r.feed(11, 200)
			r.awaitTrouble("cannot write")
			d.set(func() { d.failing = nil })
			eventually(t, "all lines", func() bool { return r.part.In.Events.Load() == 200 })
			r.CloseWrite()
			r.awaitRecovery()

			d.cutPower()
			r = newRig(t, d.boot(), Options{}, 0)
			r.CloseWrite()
			r.wantRest(span(1, 200))
		})
	}
}

func TestFramesThatOnlyThePageCacheHasAreWrittenAgainAtTheStart(t *testing.T) {
	t.Parallel()
	for seed := range uint64(10) {
		d := newFakeDisk(seed)
		r := newRig(t, d.boot(), Options{}, 0)
		r.fill(1, 5)
		d.set(func() { d.failing = map[string]bool{"sync": true, "truncate": true, "open": true, "remove": true} })
		must(t, r.Append(r.ctx, "app", lines(6, 10), nil, func(uint64) { t.Error("a failed fsync was confirmed") }))
		r.awaitTrouble("cannot write")
		r.abandon()
		d.set(func() { d.failing = nil })

		// What this run finds, it may hand to a sink; so it must outlast a power cut.
		last, err := newRig(t, d.boot(), Options{}, 0).Positions(0, func(string, []event.Position) {})
		must(t, err)
		d.cutPower()
		r = newRig(t, d.boot(), Options{}, 0)
		r.CloseWrite()
		r.wantRest(span(1, int(last)))
	}
}

func TestCloseWriteGivesUpOnADiskThatKeepsFailing(t *testing.T) {
	t.Parallel()
	d := newFakeDisk(1)
	r := newRig(t, d.boot(), Options{}, 0)
	r.fill(1, 5)
	d.set(func() { d.failing = map[string]bool{"write": true} })
	must(t, r.Append(r.ctx, "app", lines(6, 10), nil, func(uint64) { t.Error("what was given up was confirmed") }))
	r.limits.grace = 0
	r.CloseWrite()
	r.limits.grace = patience
	d.set(func() { d.failing = nil })
	r.wantRest(span(1, 5))
	must(t, r.Close())
	if text := r.logged.String(); !strings.Contains(text, `"events":5`) {
		t.Errorf("the events that were given up are not in the log:\n%s", text)
	}
}

func TestLittleWaitsInMemoryForADiskThatFails(t *testing.T) {
	t.Parallel()
	d := newFakeDisk(1)
	d.failing = map[string]bool{"write": true}
	r := newRig(t, d.boot(), Options{MaxSize: 1 << 30}, 0)
	impatient, cancel := context.WithCancel(r.ctx)
	cancel()
	for r.Append(impatient, "app", lines(1, 5), nil, nil) == nil {
		if taken := r.part.In.Bytes.Load(); taken > 3*int64(r.limits.queue) {
			t.Fatalf("%d bytes wait in memory", taken)
		}
	}
}

func TestReadingWaitsForADiskThatFails(t *testing.T) {
	t.Parallel()
	d := newFakeDisk(1)
	r := newRig(t, d.boot(), Options{}, 0)
	r.fill(1, 50)
	r.CloseWrite()
	d.set(func() { d.failing = map[string]bool{"read": true} })
	go func() {
		r.awaitTrouble("cannot read")
		d.set(func() { d.failing = nil })
	}()
	r.wantRest(span(1, 50))
	r.awaitRecovery()
}
