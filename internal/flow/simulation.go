package flow

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/delivery"
	"github.com/millrace-io/millrace/internal/monitor"
)

const (
	simulatedPartitions = 2
	// maxSteps bounds the ticks of one Advance, and its last ones are the usual distance apart.
	maxSteps, lastSteps = 2000, 20
)

// Simulation runs a topology with no broker and no sinks, on one goroutine and on a clock that moves only when
// it is told to. The same calls always give the same results, in the same order. After an error it can only be closed.
type Simulation struct {
	// Outputs has what each sink has got, and under DeadLetters the letters. The caller may take them away.
	Outputs map[string]*event.Batch
	Monitor *monitor.Monitor

	ctx     context.Context
	config  *config.Topology
	options Options
	now     time.Time
	inputs  map[string][]Partition
	failure error

	graph    *Graph
	stop     context.CancelFunc
	tasks    []*Task
	tickedAt map[*crew]time.Time
	offsets  map[Partition]int64
	waiting  map[Partition][][]byte          // shuffle records
	stored   map[Partition]map[string][]byte // changelogs, compacted
	backlogs map[Partition]bool
	caughtUp map[Partition]time.Time
}

// Simulate starts a topology whose spouts read these partitions. Every call gives up when ctx is done, as
// it must if a bolt has an outage.
func Simulate(ctx context.Context, c *config.Topology, inputs map[string][]Partition, now time.Time, log zerolog.Logger) (*Simulation, error) {
	s := &Simulation{
		Outputs: map[string]*event.Batch{}, Monitor: monitor.New(log), ctx: ctx, config: c, now: now, inputs: inputs,
		offsets: map[Partition]int64{}, waiting: map[Partition][][]byte{}, stored: map[Partition]map[string][]byte{},
		backlogs: map[Partition]bool{}, caughtUp: map[Partition]time.Time{},
	}
	s.options = Options{
		Monitor: s.Monitor, Pool: new(delivery.Pool), DeadLetters: &delivery.DeadLetters{Place: "the dead letters"},
		Env: func(p *monitor.Part) component.Env {
			return component.Env{Name: p.Name, Host: "test", Stdout: io.Discard, Log: p.Log, Report: p}
		},
		Inputs:   func(spout string) ([]Partition, bool) { return inputs[spout], true },
		Finished: s.commit, Hurry: func() {}, Fail: func(err error) { s.failure = err },
		Now: s.Now, simulated: true,
	}
	return s, s.start()
}

type simulatedInput struct {
	*Simulation
	Partition
}

func (in simulatedInput) CaughtUp() (time.Time, bool) {
	if !in.backlogs[in.Partition] && len(in.waiting[in.Partition]) == 0 {
		in.caughtUp[in.Partition] = in.now
	}
	return in.caughtUp[in.Partition], false
}

func (s *Simulation) start() (err error) {
	var ctx context.Context
	ctx, s.stop = context.WithCancel(s.ctx)
	if s.graph, err = New(ctx, s.config, s.options); err != nil {
		s.stop()
		return err
	}
	s.tickedAt = map[*crew]time.Time{}
	for _, c := range s.graph.bolts {
		s.tickedAt[c] = s.now
	}
	for _, spout := range s.config.Spouts {
		for _, p := range s.inputs[spout.Name] {
			s.tasks = append(s.tasks, s.graph.OpenSpout(ctx, spout.Name, p, simulatedInput{s, p}))
		}
	}
	for _, shuffle := range s.graph.shuffles {
		if shuffle.Partitions = shuffle.Bolt.Partitions; shuffle.Partitions == 0 {
			shuffle.Partitions = simulatedPartitions
		}
		for id := range int32(shuffle.Partitions) {
			if err := s.restore(ctx, shuffle, Partition{Topic: shuffle.Topic, ID: id}); err != nil {
				return err
			}
		}
	}
	for _, t := range s.tasks {
		if err := t.Receive(nil, s.offsets[t.Partition]); err != nil {
			return err
		}
	}
	return s.settle()
}

func (s *Simulation) restore(ctx context.Context, shuffle *Shuffle, p Partition) error {
	t := s.graph.OpenShuffle(ctx, shuffle, p.ID, simulatedInput{s, p})
	s.tasks = append(s.tasks, t)
	if err := t.OpenBolt(); err != nil {
		return err
	}
	for _, key := range slices.Sorted(maps.Keys(s.stored[p])) {
		if err := t.Restore([]byte(key), s.stored[p][key]); err != nil {
			return err
		}
	}
	return nil
}

// Close closes the bolts.
func (s *Simulation) Close() {
	s.stop()
	for _, t := range s.tasks {
		t.Close()
	}
	if s.tasks = nil; s.graph != nil {
		s.graph.Close()
		s.graph = nil
	}
}

// Restart closes the bolts, opens them again, and restores their state.
func (s *Simulation) Restart() error {
	s.Close()
	return s.start()
}

// Now returns the time.
func (s *Simulation) Now() time.Time { return s.now }

// Graph returns the graph until the next Restart.
func (s *Simulation) Graph() *Graph { return s.graph }

// SetBacklog says whether a partition holds records that have not been fed yet, and so cannot be idle.
func (s *Simulation) SetBacklog(p Partition, has bool) { s.backlogs[p] = has }

// Offset returns the offset of a partition's next record.
func (s *Simulation) Offset(p Partition) int64 { return s.offsets[p] }

// Feed takes over a batch of a partition's next records, and takes them as far as they go.
func (s *Simulation) Feed(p Partition, b *event.Batch) error {
	i := slices.IndexFunc(s.tasks, func(t *Task) bool { return t.Partition == p && t.Shuffle == nil })
	if i < 0 {
		return fmt.Errorf("no spout reads partition %d of topic %s", p.ID, p.Topic)
	}
	s.offsets[p] += int64(b.Len())
	if err := s.tasks[i].Receive(b, s.offsets[p]); err != nil {
		return err
	}
	return s.settle()
}

func (s *Simulation) commit(u *Unit) {
	defer u.Free()
	for _, out := range u.Outputs {
		for _, sink := range out.Sinks {
			if s.Outputs[sink] == nil {
				s.Outputs[sink] = new(event.Batch)
			}
			s.Outputs[sink].AppendFrom(out.Batch, 0, out.Batch.Len())
		}
	}
	for _, r := range u.Records {
		p := Partition{Topic: r.Shuffle.Topic, ID: r.Partition}
		s.waiting[p] = append(s.waiting[p], r.Value)
	}
	for _, r := range u.Marks {
		s.broadcast(r.Shuffle, r.Value)
	}
	for key, value := range u.Changes.Records() {
		if s.stored[u.Task.Partition] == nil {
			s.stored[u.Task.Partition] = map[string][]byte{}
		}
		if s.stored[u.Task.Partition][string(key)] = value; value == nil {
			delete(s.stored[u.Task.Partition], string(key))
		}
	}
}

func (s *Simulation) broadcast(shuffle *Shuffle, value []byte) {
	for id := range int32(shuffle.Partitions) {
		p := Partition{Topic: shuffle.Topic, ID: id}
		s.waiting[p] = append(s.waiting[p], value)
	}
}

// settle empties the shuffles. The tasks are in the graph's order, so one pass does it.
func (s *Simulation) settle() error {
	for _, t := range s.tasks {
		records := s.waiting[t.Partition]
		if len(records) == 0 || t.Full() {
			continue
		}
		delete(s.waiting, t.Partition)
		b := s.options.Pool.Get()
		for _, value := range records {
			b.Add(value, s.offsets[t.Partition], s.offsets[t.Partition]+1)
			s.offsets[t.Partition]++
		}
		if err := t.Receive(b, s.offsets[t.Partition]); err != nil {
			return err
		}
	}
	if s.failure != nil {
		return s.failure
	}
	return s.ctx.Err()
}

// Advance moves the clock, with the ticks on the way. Over a long time they are further apart than they would be.
func (s *Simulation) Advance(by time.Duration) error {
	usual := markEvery
	for _, b := range s.config.Bolts {
		if b.Tick > 0 {
			usual = min(usual, b.Tick)
		}
	}
	for end, long := s.now.Add(by), by/maxSteps; s.now.Before(end); {
		left := end.Sub(s.now)
		s.now = s.now.Add(min(left, max(usual, min(long, left-lastSteps*usual))))
		if err := s.tick(); err != nil {
			return err
		}
	}
	return nil
}

func (s *Simulation) tick() error {
	for _, c := range s.graph.bolts {
		if last := s.tickedAt[c]; c.Tick > 0 && isDue(&last, s.now, c.Tick) {
			s.tickedAt[c] = last
			for i := range c.workers {
				c.tick(s.ctx, i, false)
			}
		}
	}
	for _, t := range s.tasks {
		if err := t.Tick(); err != nil {
			return err
		}
		if err := s.settle(); err != nil {
			return err
		}
	}
	return nil
}

// Flush does what the end of a run with --once does.
func (s *Simulation) Flush() error {
	for _, b := range s.config.Bolts {
		if err := s.graph.FinalTick(s.ctx, b.Name); err != nil {
			return err
		}
		for _, shuffle := range s.graph.shuffles {
			if shuffle.name == b.Name {
				s.broadcast(shuffle, shuffle.FlushRecord())
			}
		}
		if err := s.settle(); err != nil {
			return err
		}
	}
	return nil
}
