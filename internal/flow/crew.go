package flow

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
)

const (
	// jobOverhead is about what a job takes while it waits.
	jobOverhead = 160
	// pinSlots is how many groups of keys a pinned bolt's workers share out.
	pinSlots  = 1 << 16
	anyWorker = -1
)

// A crew is the workers of a bolt without state. A single one works on its caller's goroutine. Several
// each have their own, and take jobs from a queue.
type crew struct {
	config.Bolt
	graph   *Graph
	workers []*worker
	turn    chan struct{} // held while a single worker is at work
	queue   queue
	leads   branches
	gathers bool
	turns   atomic.Uint32 // of a Gatherer's workers, under the shuffle grouping

	mu     sync.Mutex
	pins   []uint16 // for each slot, its worker plus one
	pinned int      // slots so far
	key    []byte
}

// A parcel is a batch whose events are shared out in jobs.
type parcel struct {
	unit   *Unit
	from   string // the stream
	batch  *event.Batch
	weight int64
	free   func()
	left   atomic.Int32
}

// A job is some events of a parcel for one worker or, with no parcel, a tick.
type job struct {
	*parcel
	events []int32
	worker int
	// lane, unless 0, is the events' key. The jobs of one lane run one at a time, in order.
	lane uint64
	tick func(*worker)
}

func (g *Graph) addCrew(ctx context.Context, w *wiring, b config.Bolt) error {
	c := &crew{Bolt: b, graph: g, turn: make(chan struct{}, 1)}
	g.bolts = append(g.bolts, c)
	to := w.declare(b.Name, b.Streams)
	for i := range b.Parallelism {
		worker, err := g.newWorker(ctx, b, i, to)
		if err != nil {
			return err
		}
		c.workers = append(c.workers, worker)
	}
	c.queue.init(len(c.workers))
	_, c.gathers = c.workers[0].bolt.(component.Gatherer)
	w.roots[b.Name] = w.connect(b, func(in config.Input) taker {
		if !c.queued() {
			return taker{func(u *Unit, b *event.Batch) error { return c.takeAlone(u, b, in) }, c}
		}
		return taker{func(u *Unit, b *event.Batch) error { return c.shareOut(u, b, in) }, c}
	})
	return nil
}

func (c *crew) queued() bool { return len(c.workers) > 1 || c.gathers }

func (c *crew) takeAlone(u *Unit, b *event.Batch, in config.Input) error {
	select {
	case c.turn <- struct{}{}:
		defer func() { <-c.turn }()
		c.workers[0].from = in.Stream
		return c.workers[0].process(u, b)
	case <-u.ctx.Done():
		return u.ctx.Err()
	}
}

func (c *crew) shareOut(u *Unit, b *event.Batch, in config.Input) error {
	p := &parcel{unit: u, from: in.Stream}
	p.batch, p.free = c.graph.Pool.Keep(b)
	jobs := c.plan(p.batch, in.Grouping)
	for i := range jobs {
		if jobs[i].parcel = p; c.gathers && jobs[i].worker == anyWorker {
			jobs[i].worker = int(c.turns.Add(1) % uint32(len(c.workers)))
		}
	}
	p.weight = int64(p.batch.Footprint() + len(jobs)*jobOverhead)
	p.left.Store(int32(len(jobs)))
	u.open.Add(int32(len(jobs)))
	u.account.charge(p.weight)
	if !c.graph.simulated {
		c.queue.put(jobs...)
		return nil
	}
	for i, j := range jobs {
		if j.worker == anyWorker {
			j.worker = i % len(c.workers)
		}
		c.run(c.workers[j.worker], j)
	}
	return nil
}

// plan cuts a batch into jobs.
func (c *crew) plan(b *event.Batch, grouping config.Grouping) (jobs []job) {
	if grouping == config.Fields {
		return c.planByKey(b)
	}
	events := make([]int32, b.Len())
	for i := range events {
		events[i] = int32(i)
	}
	switch grouping {
	case config.Global:
		return []job{{events: events}}
	case config.All:
		for i := range c.workers {
			jobs = append(jobs, job{events: events, worker: i})
		}
	default:
		for n, i := min(len(c.workers), len(events)), 0; i < n; i++ {
			jobs = append(jobs, job{events: events[i*len(events)/n : (i+1)*len(events)/n], worker: anyWorker})
		}
	}
	return jobs
}

// planByKey makes a job for each key or, for a pinned bolt, for each worker.
func (c *crew) planByKey(b *event.Batch) (jobs []job) {
	c.mu.Lock()
	defer c.mu.Unlock()
	places := map[uint64]int{}
	for i := range b.Len() {
		c.key = component.AppendKey(c.key[:0], b.At(i), c.GroupBy)
		group := xxhash.Sum64(c.key) | 1
		first := job{worker: anyWorker, lane: group}
		if c.Pinned || c.gathers {
			first = job{worker: c.pin(group >> 1 % pinSlots)}
			group = uint64(first.worker)
		}
		at, known := places[group]
		if !known {
			at, places[group], jobs = len(jobs), len(jobs), append(jobs, first)
		}
		jobs[at].events = append(jobs[at].events, int32(i))
	}
	return jobs
}

// pin deals the slots out in turn as they are first seen, which is far more even than a hash for few keys.
func (c *crew) pin(slot uint64) int {
	if c.pins == nil {
		c.pins = make([]uint16, pinSlots)
	}
	if c.pins[slot] == 0 {
		c.pins[slot] = uint16(c.pinned%len(c.workers)) + 1
		c.pinned++
	}
	return int(c.pins[slot]) - 1
}

func (c *crew) run(w *worker, j job) {
	if j.tick != nil {
		j.tick(w)
		return
	}
	b := c.graph.Pool.Get()
	err := j.unpack(b)
	if w.from = j.from; err == nil {
		err = w.process(j.unit, b)
	}
	j.unit.end(err)
}

// unpack appends the job's events to a batch, unless its unit is over.
func (j job) unpack(b *event.Batch) error {
	err := j.unit.ctx.Err()
	for _, i := range j.events {
		if err == nil {
			b.Append(j.batch.At(int(i)))
		}
	}
	if j.left.Add(-1) == 0 {
		j.free()
		j.unit.account.charge(-j.weight)
	}
	return err
}

func (c *crew) start(ctx context.Context) {
	context.AfterFunc(ctx, c.queue.close)
	for i := 0; i < len(c.workers) && c.queued(); i++ {
		c.graph.running.Go(func() { c.work(ctx, i) })
	}
	for i := 0; i < len(c.workers) && c.Tick > 0; i++ {
		c.graph.running.Go(func() { c.keepTicking(ctx, i) })
	}
}
