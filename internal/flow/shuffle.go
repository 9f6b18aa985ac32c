package flow

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/cespare/xxhash/v2"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/state"
)

const (
	// combinedField marks what a Combiner has emitted, so that its dead letter is not combined a second time.
	combinedField = "_combined"
	// recordBytes is about where a record of events ends.
	recordBytes = 256 << 10
	// maxEventBytes leaves a bolt room to keep an event in its state.
	maxEventBytes = component.MaxStateValue - 64<<10
	// MaxRecordBytes is more than any record of a shuffle or of a changelog.
	MaxRecordBytes = component.MaxStateValue + 1<<20
)

// Shuffle is a bolt with state, and the way of its input to its tasks.
type Shuffle struct {
	Bolt config.Bolt
	// Topic names it as the source of the next shuffle's watermarks.
	Topic string
	// Partitions must be set before any task is opened.
	Partitions int
	Quota      state.Quota

	root
	graph   *Graph
	feeders []*root
	layout  uint32
	// marked says that it needs watermarks, for its own bolt or for a later one.
	marked bool

	turn     chan struct{} // guards the rest
	combiner *worker       // nil unless the bolt is a Combiner
	oversize *worker       // for the events that are too large
	key      []byte
	owners   []int32
	share    event.Batch
}

// Layout says in words what the bolt's stored bytes depend on. It is stored, so it must never change.
func (s *Shuffle) Layout() string {
	d := s.Bolt.State
	words := []string{"type: " + s.Bolt.Definition.Type}
	if len(d.By) > 0 {
		var names []string
		for _, p := range d.By {
			names = append(names, p.String())
		}
		words = append(words, "by: ["+strings.Join(names, ", ")+"]")
	} else if d.ByOrigin {
		words = append(words, "by input partition")
	}
	if d.Layout != "" {
		words = append(words, d.Layout)
	}
	return strings.Join(words, ", ")
}

func (g *Graph) addShuffle(ctx context.Context, w *wiring, b config.Bolt) error {
	s := &Shuffle{Bolt: b, Topic: g.config.ShuffleTopic(b.Name), graph: g, turn: make(chan struct{}, 1)}
	s.Quota.Limit, s.Quota.Soft = int64(b.MaxState), b.State.Drains
	s.root = root{name: b.Name, streams: w.declare(b.Name, b.Streams)}
	s.layout = uint32(xxhash.Sum64String(s.Layout()))
	// The bolt is opened here even if it has nothing to combine, so that its errors show at the start.
	instance, err := g.newWorker(ctx, b, 0, s.streams)
	if err != nil {
		return err
	}
	if combiner, ok := instance.bolt.(component.Combiner); ok {
		instance.drive(combiner.Combine)
		s.combiner = instance
	} else {
		instance.close()
	}
	s.oversize = g.newBareWorker(b, s.streams)
	s.oversize.drive(func(_ context.Context, b *event.Batch, _ component.Task) error {
		b.At(0).Fail(fmt.Errorf("the event has %d bytes, and the limit for a bolt with state is %s", b.Size(), component.Size(maxEventBytes)))
		return nil
	})
	s.feeders = w.connect(b, func(config.Input) taker { return taker{take: s.take} })
	for _, r := range s.feeders {
		r.reaches = append(r.reaches, s)
	}
	w.roots[b.Name], g.shuffles = []*root{&s.root}, append(g.shuffles, s)
	return nil
}

// take makes records of a batch.
func (s *Shuffle) take(u *Unit, b *event.Batch) error {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-u.ctx.Done():
		return u.ctx.Err()
	}
	if s.marked && u.Task != nil {
		u.see(s, b)
	}
	if s.combiner == nil {
		return s.distribute(u, b)
	}
	if pool := s.graph.Pool; s.graph.config.Group != "" { // dead letters are being sent again
		combined := func(i int) bool { return b.At(i).Get(event.Field(combinedField)).Bool() }
		if err := s.distribute(u, pool.Select(b, combined)); err != nil {
			return err
		}
		defer pool.Put(b)
		return s.combine(u, pool.Select(b, func(i int) bool { return !combined(i) }))
	}
	return s.combine(u, b)
}

func (s *Shuffle) combine(u *Unit, b *event.Batch) error {
	if b.Len() == 0 {
		return nil
	}
	if err := s.combiner.consume(u, b); err != nil {
		return err
	}
	b = s.combiner.take(component.DefaultStream)
	if err := s.combiner.sendOn(u); err != nil || b == nil {
		return err
	}
	b.SetDefault(combinedField, event.Bool(true))
	return s.distribute(u, b)
}

func (s *Shuffle) distribute(u *Unit, b *event.Batch) error {
	defer s.graph.Pool.Put(b)
	s.owners = slices.Grow(s.owners[:0], b.Len())
	for i := range b.Len() {
		s.owners = append(s.owners, s.partitionOf(b.At(i)))
	}
	order := make([]int32, b.Len())
	for i := range order {
		order[i] = int32(i)
	}
	slices.SortStableFunc(order, func(x, y int32) int { return int(s.owners[x] - s.owners[y]) })
	return s.pack(u, b, order)
}

// partitionOf decides where a key's state is, so it must never change.
func (s *Shuffle) partitionOf(e event.Event) int32 {
	switch d := s.Bolt.State; {
	case s.Partitions == 1:
		return 0
	case s.combiner != nil:
		s.key = append(s.key[:0], e.Key()...)
	case len(d.By) > 0:
		s.key = component.AppendKey(s.key[:0], e, d.By)
	default:
		s.key = append(s.key[:0], e.Origin().Log...)
	}
	return int32(xxhash.Sum64(s.key) % uint64(s.Partitions))
}

// pack takes the events sorted by partition.
func (s *Shuffle) pack(u *Unit, b *event.Batch, order []int32) error {
	for len(order) > 0 {
		partition, n := s.owners[order[0]], 0
		for s.share.Reset(); n < len(order) && s.owners[order[n]] == partition && s.share.Size() < recordBytes; n++ {
			s.share.Append(b.At(int(order[n])))
		}
		value, _ := s.share.AppendEvents(s.beginRecord(eventsRecord, s.share.Size()))
		switch {
		case len(value) <= maxEventBytes:
			u.mu.Lock()
			u.Records = append(u.Records, Record{s, partition, value})
			u.charge(int64(cap(value)))
			u.mu.Unlock()
		case n > 1: // only the last can be so large
			if err := s.pack(u, b, order[:n-1]); err != nil {
				return err
			}
			n--
		default:
			large := s.graph.Pool.Get()
			large.Append(b.At(int(order[0])))
			if err := s.oversize.consume(u, large); err != nil {
				return err
			}
			if err := s.oversize.sendOn(u); err != nil {
				return err
			}
		}
		order = order[n:]
	}
	return nil
}
