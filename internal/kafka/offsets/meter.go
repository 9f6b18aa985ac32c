package offsets

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

// These bound the counting of one sample. The next goes on from there.
const (
	sampleBytes = 16 << 20
	sampleTime  = 2 * time.Second
)

// A Meter measures all of a cluster's groups again and again, and remembers what it has learned of their backlogs.
// Its methods may be called from any goroutine.
type Meter struct {
	client *kafka.Client

	mu      sync.Mutex // held for a whole sample, so that the ledgers never see an end go back
	ledgers ledgers
}

// NewMeter returns a meter without touching the network.
func NewMeter(client *kafka.Client) *Meter { return &Meter{client: client, ledgers: ledgers{}} }

// Range is the offsets that a partition holds.
type Range struct {
	Start int64 `json:"start"`
	// End is the offset after the newest, or the first of a transaction that is still open.
	End int64 `json:"end"`
	// Written is End with the open transactions.
	Written int64 `json:"written"`
}

// Sample is a cluster at one time.
type Sample struct {
	// Groups are sorted by name. Each has the partitions for which it has an offset or an assignment.
	Groups []*Group
	// Ranges has every partition of every topic, also those that no group reads, unless its leader did not answer.
	Ranges map[kafka.Partition]Range
	// Warnings say what is missing from it, and why.
	Warnings []string
}

// Sample measures the cluster. It fails only if no broker answers, or ctx is done.
func (m *Meter) Sample(ctx context.Context) (*Sample, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	brokers, layouts, err := m.survey(ctx)
	if err != nil {
		return nil, err
	}
	s := &Sample{Groups: []*Group{}, Ranges: map[kafka.Partition]Range{}}
	// The offsets are read before the ends, or a running group could seem to be past them.
	m.readGroups(ctx, brokers, s)
	peeking, stop := context.WithCancel(ctx)
	defer stop()
	peeker := consumer.NewPeeker(peeking, m.client, layouts)
	defer peeker.Close()
	s.readRanges(peeker, layouts)
	for _, g := range s.Groups {
		g.place(s.Ranges)
	}
	defer time.AfterFunc(sampleTime, stop).Stop()
	m.ledgers.count(peeker, layouts, s.Groups, sampleBytes)
	for _, g := range s.Groups {
		for i, p := range g.Partitions {
			if !p.Placed() && p.Lag > 0 { // it is counted from the start, but its reader may have begun at the end
				g.Partitions[i].AtMost = true
			}
		}
	}
	return s, ctx.Err()
}

// survey returns the brokers' addresses and all the topics.
func (m *Meter) survey(ctx context.Context) (brokers []string, layouts map[string]kafka.Layout, err error) {
	resp, err := m.client.Metadata(ctx)
	if err != nil {
		return nil, nil, err
	}
	addrs := map[int32]string{}
	for _, b := range resp.Brokers {
		addrs[b.ID()] = b.Addr()
	}
	layouts = make(map[string]kafka.Layout, len(resp.Topics))
	for _, t := range resp.Topics {
		leaders := make([]string, len(t.Partitions))
		for _, p := range t.Partitions {
			if p.ID >= 0 && int(p.ID) < len(leaders) {
				leaders[p.ID] = addrs[p.Leader]
			}
		}
		layouts[t.Name] = kafka.Layout{Leaders: leaders, ID: t.Uuid.String()}
	}
	return slices.Collect(maps.Values(addrs)), layouts, nil
}

func (m *Meter) readGroups(ctx context.Context, brokers []string, s *Sample) {
	var all sync.WaitGroup
	var mu sync.Mutex
	for _, addr := range brokers {
		all.Go(func() {
			groups, err := m.coordinatedBy(ctx, addr)
			mu.Lock()
			defer mu.Unlock()
			if s.Groups = append(s.Groups, groups...); err != nil {
				s.Warnings = append(s.Warnings, fmt.Sprintf("groups of the broker at %s are left out: %v", addr, err))
			}
		})
	}
	all.Wait()
	slices.SortFunc(s.Groups, func(a, b *Group) int { return cmp.Compare(a.Name, b.Name) })
	// Two brokers may list a group that is moving between them.
	s.Groups = slices.CompactFunc(s.Groups, func(a, b *Group) bool { return a.Name == b.Name })
}

// coordinatedBy returns a broker's groups, and one of the errors if it lacks some.
func (m *Meter) coordinatedBy(ctx context.Context, addr string) (groups []*Group, problem error) {
	conn, err := m.client.Dial(ctx, addr, settleTime)
	if err != nil {
		return nil, err
	}
	defer conn.Close()
	listed, err := conn.ListGroups(&sarama.ListGroupsRequest{Version: 4})
	if err != nil {
		return nil, err
	}
	if listed.Err != sarama.ErrNoError { // it is still loading some
		problem = listed.Err
	}
	maps.DeleteFunc(listed.Groups, func(name, _ string) bool { return kafka.IsCheckpoint(name) })
	if len(listed.Groups) == 0 {
		return nil, problem
	}
	described, err := conn.DescribeGroups(&sarama.DescribeGroupsRequest{Version: 4, Groups: slices.Collect(maps.Keys(listed.Groups))})
	if err != nil {
		return nil, err
	}
	for _, d := range described.Groups {
		g := &Group{Name: d.GroupId, client: m.client}
		err := g.setMembers(d)
		if err == nil {
			g.commits, _, err = g.fetchCommits(conn, false)
		}
		if errors.Is(err, sarama.ErrGroupAuthorizationFailed) { // Describe on the cluster lists it all the same
			problem = fmt.Errorf("group %s is forbidden: grant Describe on it", g.Name)
			continue
		} else if _, refused := errors.AsType[sarama.KError](err); refused {
			problem = fmt.Errorf("group %s: %w", g.Name, err)
			continue
		} else if err != nil {
			return groups, err
		}
		if g.State == Unknown { // only the list has the state of one on the newer protocol
			g.State = cmp.Or(listed.GroupsData[g.Name].GroupState, Unknown)
		}
		groups = append(groups, g)
	}
	return groups, problem
}

func (s *Sample) readRanges(peeker *consumer.Peeker, layouts map[string]kafka.Layout) {
	var all []kafka.Partition
	for topic, layout := range layouts {
		for id := range int32(len(layout.Leaders)) {
			all = append(all, kafka.Partition{Topic: topic, ID: id})
		}
	}
	starts, startErr := peeker.Offsets(all, sarama.ReadUncommitted, sarama.OffsetOldest)
	ends, endErr := peeker.Offsets(all, sarama.ReadCommitted, sarama.OffsetNewest)
	written, writtenErr := peeker.Offsets(all, sarama.ReadUncommitted, sarama.OffsetNewest)
	for p, start := range starts {
		end, hasEnd := ends[p]
		if last, hasLast := written[p]; hasEnd && hasLast {
			s.Ranges[p] = Range{start, end, last}
		}
	}
	if err := cmp.Or(startErr, endErr, writtenErr); err != nil {
		s.Warnings = append(s.Warnings, fmt.Sprintf("%d of %d partitions are left out, also of the lags: %v", len(all)-len(s.Ranges), len(all), err))
	}
}

// place sets the group's partitions to those that it has an offset or an assignment for.
func (g *Group) place(ranges map[kafka.Partition]Range) {
	for p := range g.owners {
		if _, found := g.commits[p]; !found {
			g.commits[p] = commit{offset: None}
		}
	}
	g.Partitions = []Partition{}
	for at, c := range g.commits {
		if r, found := ranges[at]; found {
			p := Partition{Topic: at.Topic, ID: at.ID, Committed: c.offset, Next: c.offset, Start: r.Start, End: r.End, Written: r.Written, Owner: g.owners[at]}
			if p.Next < p.Start || p.Next > p.Written {
				p.Next = p.Start
			}
			g.Partitions = append(g.Partitions, p)
		}
	}
	maps.DeleteFunc(g.commits, func(_ kafka.Partition, c commit) bool { return c.offset == None })
	slices.SortFunc(g.Partitions, func(a, b Partition) int { return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.ID, b.ID)) })
}
