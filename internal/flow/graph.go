// Package flow takes a topology's events through its bolts. It knows nothing of Kafka: package runner feeds it
// and commits what it gives, and Simulation does the same in memory.
//
// The graph is cut before each bolt with state, whose input goes through a shuffle. A Task is one partition of
// a spout or of a shuffle. A Unit is one step of a task, and all that came of it.
//
// Invariants:
//   - A unit is finished when every bolt is done with it, and every sink that has a channel has confirmed it.
//   - A task's units are handed on in the order they began, each only once it is finished. So an offset never
//     passes unfinished work, and the units up to any offset hold exactly the results of the input below it.
//   - A unit that is given up is never finished, and so ends its task: the next owner starts from what was committed.
//   - A batch goes through the graph depth first, on the goroutine that brought it or on a parallel bolt's.
//     Locks are taken in the graph's order, and nothing waits for room once a unit has begun, but at a channel.
package flow

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/monitor"
)

// DeadLetters is the sink's name in an Output of dead letters.
const DeadLetters = ""

// Partition is one partition of a topic.
type Partition = kafka.Partition

// Options tie a graph to its surroundings. The functions are called from any goroutine.
type Options struct {
	Monitor *monitor.Monitor
	Pool    *delivery.Pool
	Env     func(*monitor.Part) component.Env
	// Channels has the sinks that deliver by themselves. What is for any other becomes an Output.
	Channels map[string]*delivery.Channel
	// Landers names the sinks that keep offsets of their own.
	Landers []string
	// DeadLetters with no Channel makes Outputs of them.
	DeadLetters *delivery.DeadLetters
	// Inputs lists the partitions that a spout reads, in all runners together, or reports false if that is not known.
	Inputs func(spout string) ([]Partition, bool)
	// Finished takes the units, and must not block. It calls Free on each.
	Finished func(*Unit)
	// Hurry says that the graph waits for units to be finished and freed.
	Hurry func()
	// Fail takes the error that ends the run.
	Fail func(error)
	Now  func() time.Time

	simulated bool // workers take turns on the caller's goroutine
}

// Graph is a topology's bolts and their wiring.
type Graph struct {
	Options
	config   *config.Topology
	spouts   map[string]*root
	shuffles []*Shuffle // each after those that feed it
	bolts    []*crew
	budget   budget
	running  sync.WaitGroup
	calls    sync.Map // from each worker that is in a call to when that began
}

// A root is where the tasks of a spout or of a shuffle start.
type root struct {
	name    string
	part    *monitor.Part
	streams streams
	// reaches has the shuffles that its events can get to without passing another.
	reaches []*Shuffle
}

// A stream is what one output of a spout or a bolt feeds.
type stream struct {
	takers   []taker
	channels []*delivery.Channel
	held     []string // the sinks with no channel
	landers  []int
}

// streams has a bolt's streams by name.
type streams map[string]*stream

// A taker is the way into a bolt.
type taker struct {
	// take takes a batch over. Its error ends the unit.
	take func(u *Unit, b *event.Batch) error
	crew *crew // nil for a bolt with state
}

func (t taker) leads() branches {
	if t.crew == nil {
		return mainBranch
	}
	return t.crew.leads
}

// New opens the bolts that have no state.
func New(ctx context.Context, c *config.Topology, options Options) (_ *Graph, err error) {
	g := &Graph{Options: options, config: c, spouts: map[string]*root{}}
	g.budget.limit = int64(c.MaxPending)
	defer func() {
		if err != nil {
			g.Close()
		}
	}()
	w := wiring{named: map[string]*stream{}, roots: map[string][]*root{}}
	for _, s := range c.Spouts {
		r := &root{name: s.Name, part: g.Monitor.Part(monitor.Spout, s.Name), streams: w.declare(s.Name, nil)}
		g.spouts[s.Name], w.roots[s.Name] = r, []*root{r}
	}
	for _, b := range c.Bolts {
		if b.State != nil {
			err = g.addShuffle(ctx, &w, b)
		} else {
			err = g.addCrew(ctx, &w, b)
		}
		if err != nil {
			return nil, err
		}
	}
	for _, s := range c.Sinks {
		for _, from := range s.From {
			switch to, channel, lander := w.named[from], g.Channels[s.Name], slices.Index(g.Landers, s.Name); {
			case channel != nil:
				to.channels = append(to.channels, channel)
			case lander >= 0:
				to.landers = append(to.landers, lander)
			default:
				to.held = append(to.held, s.Name)
			}
		}
	}
	if g.planBranches(); c.Group == "" {
		g.planWatermarks()
	}
	return g, nil
}

// wiring is what New knows of the part of the graph that it has built.
type wiring struct {
	named map[string]*stream
	roots map[string][]*root // whose events come out of each spout and bolt
}

func (w *wiring) declare(feeder string, names []string) streams {
	all := streams{component.DefaultStream: new(stream)}
	w.named[feeder] = all[component.DefaultStream]
	for _, name := range names {
		all[name] = new(stream)
		w.named[feeder+"."+name] = all[name]
	}
	return all
}

// connect feeds a bolt, and returns the roots that its input comes from.
func (w *wiring) connect(b config.Bolt, take func(config.Input) taker) (roots []*root) {
	seen := map[*root]bool{}
	for _, in := range b.From {
		from := w.named[in.Stream]
		from.takers = append(from.takers, take(in))
		for _, r := range w.roots[config.Feeder(in.Stream)] {
			if !seen[r] {
				seen[r], roots = true, append(roots, r)
			}
		}
	}
	return roots
}

// Shuffles returns the bolts with state, each after those that feed it.
func (g *Graph) Shuffles() []*Shuffle { return g.shuffles }

// Start starts the parallel workers, and the ticks of the bolts without state. They end with ctx.
func (g *Graph) Start(ctx context.Context) {
	for _, c := range g.bolts {
		c.start(ctx)
	}
}

// Close waits for what Start has started, and closes the bolts. All tasks must be closed.
func (g *Graph) Close() {
	g.running.Wait()
	var closing sync.WaitGroup
	defer closing.Wait()
	for _, c := range g.bolts {
		for _, w := range c.workers {
			closing.Go(w.close)
		}
	}
	for _, s := range g.shuffles {
		if s.combiner != nil {
			s.combiner.close()
		}
	}
}

// copies counts the batches that a stream makes of one, for some branches.
func (s *stream) copies(wanted branches) (n int) {
	for _, t := range s.takers {
		if t.leads()&wanted != 0 {
			n++
		}
	}
	for _, i := range s.landers {
		if landerBranch(i)&wanted != 0 {
			n++
		}
	}
	if wanted&mainBranch != 0 {
		n += min(len(s.channels), 1) + min(len(s.held), 1)
	}
	return n
}

// emit takes a batch over. Bolts edit in place, so each taker but the last gets a copy. Sinks only read.
func (g *Graph) emit(u *Unit, to *stream, b *event.Batch) error {
	left := to.copies(u.wanted)
	if left == 0 || b.Len() == 0 {
		g.Pool.Put(b)
		return nil
	}
	own := func() *event.Batch {
		if left--; left == 0 {
			return b
		}
		copied := g.Pool.Get()
		copied.CopyFrom(b)
		return copied
	}
	for _, t := range to.takers {
		if t.leads()&u.wanted == 0 {
			continue
		}
		if err := t.take(u, own()); err != nil {
			return err
		}
	}
	for _, i := range to.landers {
		if landerBranch(i)&u.wanted != 0 {
			u.holdFor(i, own())
		}
	}
	if u.wanted&mainBranch == 0 {
		return nil
	}
	if len(to.held) > 0 {
		u.hold(to.held, own())
	}
	if len(to.channels) == 0 {
		return nil
	}
	u.open.Add(1)
	return g.Pool.Dispatch(u.ctx, delivery.Sender{}, own(), to.channels, u.done)
}
