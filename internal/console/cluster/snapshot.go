package cluster

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/offsets"
)

// Snapshot is the cluster at one time. It must not be changed. The fields of its parts are explained in openapi.json.
type Snapshot struct {
	Stamp
	// Failure says why this is empty or stale.
	Failure string
	ID      string
	// Brokers are sorted by ID, and Topics and Groups by name.
	Brokers []*Broker
	Topics  []*Topic
	Groups  []*Group

	history history
}

// Stamp says how fresh and how complete a snapshot is.
type Stamp struct {
	Sampled  time.Time `json:"sampled,omitzero"`
	Warnings []string  `json:"warnings"`
}

// Broker is a broker that is up.
type Broker struct {
	ID         int32  `json:"id"`
	Address    string `json:"address"`
	Rack       string `json:"rack"`
	Controller bool   `json:"controller"`
	Leaders    int    `json:"leaders"`
	Replicas   int    `json:"replicas"`
	SizeBytes  *int64 `json:"size_bytes,omitempty"`
}

// Topic is a topic. Its JSON is its summary.
type Topic struct {
	Name            string  `json:"name"`
	Internal        bool    `json:"internal"`
	PartitionCount  int     `json:"partitions"`
	Replication     int     `json:"replication"`
	UnderReplicated int     `json:"under_replicated"`
	Offline         int     `json:"offline"`
	Messages        int64   `json:"messages"`
	SizeBytes       *int64  `json:"size_bytes,omitempty"`
	Produced        float64 `json:"produced_per_second"`
	GroupCount      int     `json:"groups"`
	Lag             int64   `json:"lag"`

	Partitions []Partition `json:"-"`
	Readings   []Reading   `json:"-"`
}

// Partition is a partition of a topic.
type Partition struct {
	ID        int32   `json:"partition"`
	Leader    int32   `json:"leader"`
	Replicas  []int32 `json:"replicas"`
	InSync    []int32 `json:"in_sync"`
	Start     *int64  `json:"start,omitempty"`
	End       *int64  `json:"end,omitempty"`
	SizeBytes *int64  `json:"size_bytes,omitempty"`
}

// Reading is one group's reading of one topic.
type Reading struct {
	Group    string  `json:"group"`
	Topic    string  `json:"topic"`
	State    string  `json:"state"`
	Members  int     `json:"members"`
	Lag      int64   `json:"lag"`
	AtMost   bool    `json:"lag_at_most"`
	Consumed float64 `json:"consumed_per_second"`
	Produced float64 `json:"produced_per_second"`
}

// Group is a consumer group. Its JSON is its summary.
type Group struct {
	Name        string   `json:"name"`
	State       string   `json:"state"`
	MemberCount int      `json:"members"`
	Topics      []string `json:"topics"`
	Lag         int64    `json:"lag"`
	AtMost      bool     `json:"lag_at_most"`
	Consumed    float64  `json:"consumed_per_second"`

	Readings   []Reading           `json:"-"`
	Partitions []offsets.Partition `json:"-"`
	members    []offsets.Member
}

// Member is a member of a group.
type Member struct {
	offsets.Member
	Assignments []Assignment `json:"assignments"`
}

// Assignment is the partitions of one topic that a member owns.
type Assignment struct {
	Topic      string  `json:"topic"`
	Partitions []int32 `json:"partitions"`
}

// Members returns the group's members with what each owns.
func (g *Group) Members() []Member {
	owned := map[string]map[string][]int32{}
	for _, p := range g.Partitions {
		if owned[p.Owner] == nil {
			owned[p.Owner] = map[string][]int32{}
		}
		owned[p.Owner][p.Topic] = append(owned[p.Owner][p.Topic], p.ID)
	}
	members := make([]Member, len(g.members))
	for i, m := range g.members {
		members[i] = Member{Member: m, Assignments: []Assignment{}}
		for _, topic := range slices.Sorted(maps.Keys(owned[m.ID])) {
			members[i].Assignments = append(members[i].Assignments, Assignment{topic, owned[m.ID][topic]})
		}
	}
	return members
}

// Broker returns nil if none with that ID is up.
func (s *Snapshot) Broker(id int32) *Broker {
	return find(s.Brokers, id, func(b *Broker) int32 { return b.ID })
}

// Topic returns nil if there is none of that name.
func (s *Snapshot) Topic(name string) *Topic {
	return find(s.Topics, name, func(t *Topic) string { return t.Name })
}

// Group returns nil if there is none of that name.
func (s *Snapshot) Group(name string) *Group {
	return find(s.Groups, name, func(g *Group) string { return g.Name })
}

func find[T any, K cmp.Ordered](sorted []*T, wanted K, key func(*T) K) *T {
	if i, found := slices.BinarySearchFunc(sorted, wanted, func(t *T, k K) int { return cmp.Compare(key(t), k) }); found {
		return sorted[i]
	}
	return nil
}

func assemble(layout *sarama.MetadataResponse, sizes *sizes, sample *offsets.Sample, past history) *Snapshot {
	s := &Snapshot{Brokers: []*Broker{}, Topics: []*Topic{}, Groups: []*Group{}, history: past}
	if layout.ClusterID != nil {
		s.ID = *layout.ClusterID
	}
	for _, b := range layout.Brokers {
		s.Brokers = append(s.Brokers, &Broker{
			ID: b.ID(), Address: b.Addr(), Rack: b.Rack(), Controller: b.ID() == layout.ControllerID, SizeBytes: known(sizes.brokers, b.ID()),
		})
	}
	slices.SortFunc(s.Brokers, func(a, b *Broker) int { return cmp.Compare(a.ID, b.ID) })
	recent := past.recent()
	for _, t := range layout.Topics {
		s.addTopic(t, sizes, sample.Ranges, recent)
	}
	slices.SortFunc(s.Topics, func(a, b *Topic) int { return cmp.Compare(a.Name, b.Name) })
	for _, g := range sample.Groups {
		s.addGroup(g, recent)
	}
	return s
}

func known[K comparable](sizes map[K]int64, key K) *int64 {
	if size, ok := sizes[key]; ok {
		return &size
	}
	return nil
}

func (s *Snapshot) addTopic(meta *sarama.TopicMetadata, sizes *sizes, ranges map[kafka.Partition]offsets.Range, recent *span) {
	t := &Topic{
		Name: meta.Name, Internal: meta.IsInternal || internal(meta.Name), PartitionCount: len(meta.Partitions),
		SizeBytes: known(sizes.topics, meta.Name), Produced: recent.rate(recent.flows[writing(meta.Name)].offsets),
		Partitions: []Partition{}, Readings: []Reading{},
	}
	for _, m := range meta.Partitions {
		key := kafka.Partition{Topic: t.Name, ID: m.ID}
		p := Partition{
			ID: m.ID, Leader: m.Leader, Replicas: append([]int32{}, m.Replicas...), InSync: append([]int32{}, m.Isr...),
			SizeBytes: known(sizes.largest, key),
		}
		if r, ok := ranges[key]; ok {
			p.Start, p.End = &r.Start, &r.End
			t.Messages += max(r.End-r.Start, 0)
		}
		t.Partitions, t.Replication = append(t.Partitions, p), max(t.Replication, len(p.Replicas))
		if len(p.InSync) < len(p.Replicas) {
			t.UnderReplicated++
		}
		if leader := s.Broker(p.Leader); leader != nil {
			leader.Leaders++
		} else {
			t.Offline++
		}
		for _, id := range p.Replicas {
			if b := s.Broker(id); b != nil {
				b.Replicas++
			}
		}
	}
	slices.SortFunc(t.Partitions, func(a, b Partition) int { return cmp.Compare(a.ID, b.ID) })
	s.Topics = append(s.Topics, t)
}

// internal goes by the convention, which Kafka's own topics and those of its tools follow.
func internal(topic string) bool { return strings.HasPrefix(topic, "__") }

func (s *Snapshot) addGroup(from *offsets.Group, recent *span) {
	g := &Group{
		Name: from.Name, State: from.State, MemberCount: len(from.Members), members: from.Members,
		Topics: []string{}, Readings: []Reading{}, Partitions: append([]offsets.Partition{}, from.Partitions...),
	}
	for i, p := range g.Partitions {
		if i == 0 || p.Topic != g.Partitions[i-1].Topic {
			g.Readings = append(g.Readings, Reading{
				Group: g.Name, Topic: p.Topic, State: g.State, Members: g.MemberCount,
				Consumed: recent.rate(recent.flows[reading(g.Name, p.Topic)].offsets),
			})
		}
		r := &g.Readings[len(g.Readings)-1]
		r.Lag, r.AtMost = r.Lag+p.Lag, r.AtMost || p.AtMost
	}
	for i := range g.Readings {
		r := &g.Readings[i]
		g.Topics, g.Lag, g.AtMost, g.Consumed = append(g.Topics, r.Topic), g.Lag+r.Lag, g.AtMost || r.AtMost, g.Consumed+r.Consumed
		if t := s.Topic(r.Topic); t != nil {
			r.Produced = t.Produced
			t.Readings, t.GroupCount, t.Lag = append(t.Readings, *r), t.GroupCount+1, max(t.Lag, r.Lag)
		}
	}
	s.Groups = append(s.Groups, g)
}
