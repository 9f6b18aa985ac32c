package flow

import (
	"math"
	"slices"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/state"
)

const (
	never   = state.Never
	forever = math.MaxInt64
	// maxLeap is how far one record alone can move a partition's event time.
	maxLeap = int64(10 * time.Minute)
	// markEvery is how often a task repeats its marks, for a shuffle's task that has moved and for idleness.
	markEvery = time.Second
)

// A mark is what a task tells every partition of a shuffle, behind the events that it speaks of.
type mark struct {
	// seen is the highest believable event time that it has sent.
	seen int64
	// bound is the most that it may be taken to have reached: for a bolt with state, its own watermark less its lag.
	bound int64
	// idle, unless never, says that it had sent nothing for a while, and had no backlog, at that time of day.
	// It is never+1 if that time must close nothing.
	idle int64
}

func (g *Graph) planWatermarks() {
	for _, s := range slices.Backward(g.shuffles) {
		s.marked = s.Bolt.State.EventTime || s.sendsMarks()
	}
}

func (r *root) sendsMarks() bool {
	return slices.ContainsFunc(r.reaches, func(s *Shuffle) bool { return s.marked })
}

// A sender is a task's side of the watermark of one shuffle.
type sender struct {
	// These are guarded by the shuffle's turn, and follow the events as they arrive.
	believed                int64
	suspect, suspectsOffset int64

	// These follow the units as they are finished.
	sent     mark
	activeAt int64
}

// A pulse is what a task knew of its input when a unit began.
type pulse struct {
	at int64
	// caughtUp is the latest time of day at which all of the input had been read, or never.
	caughtUp int64
	// timeless says that input may have come since, which this run leaves alone.
	timeless bool
	bound    int64
	repeat   bool
}

// see notes the event times in a batch. One far ahead counts only if the next record is near it too, and
// none counts for more than the time of day.
func (u *Unit) see(s *Shuffle, b *event.Batch) {
	from, seen, now := u.Task.senders[s], int64(never), s.graph.Now().UnixNano()
	for i := range b.Len() {
		e := b.At(i)
		t := e.Time().UnixNano()
		if from.believed == never || t > from.believed+maxLeap {
			o := e.Origin()
			sameRecord := o.Stream != "" && o.Start == from.suspectsOffset
			if near := from.suspect != never && t/2-from.suspect/2 <= maxLeap/2 && from.suspect/2-t/2 <= maxLeap/2; !near || sameRecord {
				from.suspect, from.suspectsOffset = t, o.Start
				continue
			}
			t = max(t, from.suspect)
		}
		t = min(t, now)
		from.believed, from.suspect, seen = max(from.believed, t), never, max(seen, t)
	}
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.seen == nil {
		u.seen = map[*Shuffle]int64{}
	}
	if earlier, some := u.seen[s]; !some || seen > earlier {
		u.seen[s] = seen
	}
}

// addMarks is called for a task's finished units, in order.
func (t *Task) addMarks(u *Unit) {
	for _, s := range t.root.reaches {
		from := t.senders[s]
		if from == nil {
			continue
		}
		m := mark{seen: from.sent.seen, bound: u.pulse.bound, idle: never}
		if seen, active := u.seen[s]; active {
			m.seen, from.activeAt = max(m.seen, seen), u.pulse.at
		}
		if u.pulse.caughtUp >= from.activeAt+int64(t.graph.config.IdleAfter) {
			if m.idle = u.pulse.caughtUp; u.pulse.timeless {
				m.idle = never + 1
			}
		}
		if u.pulse.repeat || m.seen != from.sent.seen || m.bound != from.sent.bound || (m.idle == never) != (from.sent.idle == never) {
			from.sent, u.Marks = m, append(u.Marks, Record{Shuffle: s, Value: s.markRecord(t.Partition, m)})
		}
	}
}

// A tide is the watermark of one of a shuffle's tasks, from the marks of all that feed it.
//
// An idle sender is taken to have reached what the active ones had when its mark arrived, and no more. So
// idleness needs no lease and no common clock, and a mark from before a restart vouches for nothing after it.
type tide struct {
	heard map[Partition]*mark
	// senders has a mark for each that exists, heard from or not. It is empty while they are not known.
	senders []*mark
	quiet   int64
}

func (t *tide) markOf(p Partition) *mark {
	m := t.heard[p]
	if m == nil {
		m = &mark{seen: never, bound: never, idle: never}
		t.heard[p] = m
	}
	return m
}

// survey looks up which partitions feed a shuffle.
func (t *tide) survey(s *Shuffle) {
	t.senders = t.senders[:0]
	for _, other := range s.graph.shuffles {
		for id := 0; id < other.Partitions && slices.Contains(s.feeders, &other.root); id++ {
			t.senders = append(t.senders, t.markOf(Partition{Topic: other.Topic, ID: int32(id)}))
		}
	}
	for _, r := range s.feeders {
		if s.graph.spouts[r.name] != r {
			continue
		}
		partitions, known := s.graph.Inputs(r.name)
		if !known {
			t.senders = t.senders[:0]
			return
		}
		for _, p := range partitions {
			t.senders = append(t.senders, t.markOf(p))
		}
	}
}

func (m *mark) reached() int64 { return min(m.seen, m.bound) }

// hear takes a mark, and moves the progress.
func (t *tide) hear(from Partition, m mark, p *state.Progress) {
	own := t.markOf(from)
	own.seen, own.bound, own.idle = max(own.seen, m.seen), m.bound, m.idle
	p.Latest = max(p.Latest, m.reached())

	active, highest, quiet := int64(forever), int64(never), int64(forever)
	for _, other := range t.senders {
		highest = max(highest, other.reached())
		if quiet = min(quiet, other.idle, other.bound); other.idle == never {
			active = min(active, other.reached())
		}
	}
	if m.idle != never {
		own.seen = max(own.seen, min(active, highest))
	}
	lowest := int64(forever)
	for _, other := range t.senders {
		lowest = min(lowest, other.reached())
	}
	if t.quiet = never; len(t.senders) == 0 {
		return
	}
	if p.Watermark = max(p.Watermark, lowest); quiet > never+1 {
		t.quiet = quiet
	}
}

// boundOf returns the bound in the marks of a shuffle's task.
func (t *tide) boundOf(p state.Progress, lag time.Duration) int64 {
	reached := max(p.Watermark, t.quiet)
	if reached <= never+int64(lag) {
		return never
	}
	return reached - int64(lag)
}
