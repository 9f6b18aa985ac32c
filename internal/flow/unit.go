package flow

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/state"
)

const (
	// unitOverhead makes the budget bound the number of units too.
	unitOverhead = 1 << 10
	hurryEvery   = 100 * time.Millisecond
)

// A Unit is one step of a task, or a tick of a bolt without state, and the results that are to be committed with it.
// The exported fields are for reading, once it is finished.
type Unit struct {
	// Task is nil for such a tick.
	Task *Task
	// Next is the offset from which the task's input is read after this unit.
	Next    int64
	Outputs []Output
	Records []Record
	Changes state.Changes
	// Marks are for every partition of their shuffles, after the Records. They make the task's earlier ones needless.
	Marks []Record

	graph   *Graph
	ctx     context.Context
	account *account
	open    atomic.Int32 // pieces of work
	finish  func()
	ended   sync.Once
	pulse   pulse
	wanted  branches

	mu      sync.Mutex
	charged int64
	loads   []load             // for each lander
	seen    map[*Shuffle]int64 // the highest believable event time that has gone into each
}

// Output is a batch for sinks, which may only read it.
type Output struct {
	Sinks []string
	Batch *event.Batch
	free  func()
}

// Record is for a shuffle's topic.
type Record struct {
	Shuffle   *Shuffle
	Partition int32
	Value     []byte
}

// Empty reports whether the unit has nothing to commit but its offset.
func (u *Unit) Empty() bool {
	return len(u.Outputs) == 0 && len(u.Records) == 0 && len(u.Marks) == 0 && u.Changes.Empty()
}

// Size returns about how many bytes of memory its results hold.
func (u *Unit) Size() int64 { return u.charged }

// Free says that the unit's results are not needed any more.
func (u *Unit) Free() {
	for _, out := range u.Outputs {
		out.free()
	}
	u.Outputs, u.Records = nil, nil
	if u.account.charge(-u.charged); u.Task != nil {
		u.Task.freed.Add(1)
	}
}

func (g *Graph) newUnit(ctx context.Context, a *account) *Unit {
	u := &Unit{graph: g, ctx: ctx, account: a, wanted: mainBranch}
	u.open.Store(1)
	u.charge(unitOverhead)
	return u
}

// charge counts memory that the unit holds until it is freed. The caller holds mu, or has the unit to itself.
func (u *Unit) charge(bytes int64) {
	u.charged += bytes
	u.account.charge(bytes)
}

// done ends one piece of work.
func (u *Unit) done() {
	if u.open.Add(-1) == 0 {
		u.finish()
	}
}

// end is done for a piece of work that may have failed.
func (u *Unit) end(err error) {
	if err == nil {
		u.done()
		return
	}
	u.ended.Do(func() {
		if u.Task != nil {
			u.Task.broken.Store(true)
		}
		if u.ctx.Err() == nil || !errors.Is(err, u.ctx.Err()) {
			u.graph.Fail(err)
		}
	})
}

func (u *Unit) hold(sinks []string, b *event.Batch) {
	b, free := u.graph.Pool.Keep(b)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.Outputs = append(u.Outputs, Output{sinks, b, free})
	u.charge(int64(b.Footprint()))
}

// budget bounds the memory of the units that are not freed yet. A unit waits only before it begins, so the
// limit may be passed by what those that are under way grow to.
type budget struct {
	limit int64

	mu    sync.Mutex
	used  int64
	freed chan struct{} // closed when there is room again; nil while nobody waits
}

// An account is a share of the budget that can be given up at once, whatever has become of its units.
type account struct {
	*budget
	own    int64
	closed bool
}

func (a *account) charge(bytes int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if !a.closed {
		a.add(bytes)
	}
}

func (a *account) close() {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.add(-a.own)
	a.closed = true
}

func (a *account) add(bytes int64) {
	a.own += bytes
	if a.used += bytes; a.used < a.limit && a.freed != nil {
		close(a.freed)
		a.freed = nil
	}
}

// admit waits until there is room for another unit.
func (g *Graph) admit(ctx context.Context) error {
	for b := &g.budget; ; {
		b.mu.Lock()
		if b.used < b.limit {
			b.mu.Unlock()
			return ctx.Err()
		}
		if b.freed == nil {
			b.freed = make(chan struct{})
		}
		freed := b.freed
		b.mu.Unlock()
		g.Hurry()
		select {
		case <-freed:
		case <-time.After(hurryEvery):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// Pending returns how many bytes of max_pending are in use.
func (g *Graph) Pending() int64 {
	g.budget.mu.Lock()
	defer g.budget.mu.Unlock()
	return g.budget.used
}
