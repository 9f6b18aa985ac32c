package flow

import (
	"slices"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// branches is a set of those that take a spout's records at offsets of their own. The main one is all that the
// group's offset stands for: every dead letter of a bolt, and every sink but the landers. Lander i is branch i+1.
type branches uint64

const (
	mainBranch  branches = 1
	allBranches          = ^branches(0)
)

func landerBranch(i int) branches { return mainBranch << (i + 1) }

// A Load is what one unit has for a lander.
type Load struct {
	Batches []*event.Batch
	// Next is the offset after the unit's input.
	Next int64
	// Free says that the batches are not needed any more.
	Free func()
}

// A cursor says how far a task has fed one branch.
type cursor struct {
	fed  int64
	take func(Load) // nil for the main branch, and for a lander that the spout does not feed
}

// planBranches notes for each bolt which landers it leads to.
func (g *Graph) planBranches() {
	for _, c := range slices.Backward(g.bolts) {
		for _, to := range c.workers[0].streams {
			c.leads |= to.leads()
		}
	}
}

func (s *stream) leads() branches {
	leads := mainBranch
	for _, t := range s.takers {
		leads |= t.leads()
	}
	for _, i := range s.landers {
		leads |= landerBranch(i)
	}
	return leads
}

// LandersOf returns the indexes of the landers that a spout feeds.
func (g *Graph) LandersOf(spout string) (indexes []int) {
	for i := range g.Landers {
		if g.spouts[spout].streams[component.DefaultStream].leads()&landerBranch(i) != 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Resume feeds a lander from an offset on, in place of whatever was fed before. take gets the loads in order, and
// must not block. It comes after the first Receive.
func (t *Task) Resume(lander int, from int64, take func(Load)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.cursors == nil {
		t.cursors = make([]cursor, 1+len(t.graph.Landers))
		t.cursors[0].fed = t.next
	}
	t.cursors[1+lander] = cursor{from, take}
}

// Rewind reports whether a lander needs records that have been received already, and from where. The next
// Receive must then go on from there.
func (t *Task) Rewind() (to int64, needed bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	to = t.read.Load()
	for _, c := range t.cursors {
		if c.take != nil && c.fed < to {
			to, needed = c.fed, true
		}
	}
	t.read.Store(to)
	return to, needed
}

// Read returns the offset after the latest input. While a lander catches up, that is below the group's.
func (t *Task) Read() int64 { return t.read.Load() }

// receiveByBranch cuts the input wherever another branch joins in, so that each unit is for the same ones throughout.
func (t *Task) receiveByBranch(b *event.Batch, next int64) error {
	if next < t.read.Load() { // the partition was cut short, or made anew
		t.cursors[0].fed = next
		t.read.Store(next)
	}
	for first := true; first || t.read.Load() < next; first = false {
		wanted, end := branches(0), next
		for i, c := range t.cursors {
			switch {
			case i > 0 && c.take == nil:
			case c.fed <= t.read.Load():
				wanted |= mainBranch << i
			default:
				end = min(end, c.fed)
			}
		}
		part := b
		if whole := b; end < next && b != nil {
			part = t.graph.Pool.Select(whole, func(i int) bool { return whole.At(i).Origin().Start < end })
			b = t.graph.Pool.Select(whole, func(i int) bool { return whole.At(i).Origin().Start >= end })
			t.graph.Pool.Put(whole)
		}
		if err := t.step(func(u *Unit) error { return t.feed(u, wanted, part, end) }); err != nil {
			return err
		}
	}
	return nil
}

func (t *Task) feed(u *Unit, wanted branches, b *event.Batch, end int64) error {
	u.wanted, u.loads = wanted, make([]load, len(t.graph.Landers))
	for i := range t.cursors {
		if c := &t.cursors[i]; wanted&(mainBranch<<i) != 0 {
			if c.fed = end; i > 0 {
				u.loads[i-1] = load{take: c.take, next: end}
			}
		}
	}
	t.next = t.cursors[0].fed
	t.read.Store(end)
	return t.spout(u, b)
}

// A load is a Load that is being made.
type load struct {
	take    func(Load) // nil if the unit is not for this lander
	next    int64
	batches []*event.Batch
	frees   []func()
	size    int64
}

func (u *Unit) holdFor(lander int, b *event.Batch) {
	b, free := u.graph.Pool.Keep(b)
	u.account.charge(int64(b.Footprint()))
	u.mu.Lock()
	defer u.mu.Unlock()
	l := &u.loads[lander]
	l.batches, l.frees, l.size = append(l.batches, b), append(l.frees, free), l.size+int64(b.Footprint())
}

// unload is called for a task's finished units, in order.
func (u *Unit) unload() {
	account := u.account
	for _, l := range u.loads {
		if l.take == nil {
			continue
		}
		account.charge(unitOverhead)
		l.take(Load{Batches: l.batches, Next: l.next, Free: func() {
			for _, free := range l.frees {
				free()
			}
			account.charge(-l.size - unitOverhead)
		}})
	}
	u.loads = nil
}
