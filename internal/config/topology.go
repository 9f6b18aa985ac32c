package config

import (
	"reflect"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka"
)

// Topology is a valid topology configuration, with its defaults filled in and its wiring spelled out.
type Topology struct {
	// Name is the prefix of the topology's own topics.
	Name string
	// Group, unless empty, is the consumer group of a side run. That feeds the bolts with state, but leaves
	// their work to the topology's own runners, whose group is the name.
	Group string
	Kafka kafka.Settings
	// Admin is nil when the admin port is off.
	Admin *Admin
	// Reporting is nil when the runners do not report.
	Reporting *Report
	// ExactlyOnce says that the Kafka sinks on the topology's own cluster write in its transactions.
	ExactlyOnce               bool
	CommitInterval, IdleAfter time.Duration
	MaxPending                component.Size
	// Replication is for the shuffle and state topics, or 0 for the default.
	Replication int
	Spouts      []Spout
	// Bolts are sorted so that each comes after those that feed it.
	Bolts []Bolt
	Sinks []Sink
	// Digest, unless empty, is the same for two topologies that are written alike.
	Digest string
}

// DeadLetterTopic returns the topic that takes the topology's dead letters.
func (t *Topology) DeadLetterTopic() string { return t.Name + "-dead-letter" }

// ShuffleTopic returns the topic that brings a bolt with state its input.
func (t *Topology) ShuffleTopic(bolt string) string { return t.Name + "-" + bolt + "-shuffle" }

// StateTopic returns the topic that holds a bolt's state.
func (t *Topology) StateTopic(bolt string) string { return t.Name + "-" + bolt + "-state" }

// Stateful returns the bolts that keep state.
func (t *Topology) Stateful() []Bolt {
	return slices.DeleteFunc(slices.Clone(t.Bolts), func(b Bolt) bool { return b.State == nil })
}

// Transactional reports whether offsets are committed in transactions, as state always is.
func (t *Topology) Transactional() bool { return t.ExactlyOnce || len(t.Stateful()) > 0 }

// InTransaction reports whether a sink writes in the topology's transactions.
func (t *Topology) InTransaction(s Sink) bool {
	on, ok := s.Settings.(interface{ OnCluster() *kafka.Settings })
	return ok && t.ExactlyOnce && reflect.DeepEqual(on.OnCluster(), &t.Kafka)
}

// Lands reports whether a sink keeps offsets of its own. It must be able to, and be fed straight from the spouts: by
// bolts that give the same for a record whenever it is read again.
func (t *Topology) Lands(s Sink) bool {
	return s.Describe().OwnOffsets && t.Group == "" && t.detour(s.From...) == ""
}

// detour names a bolt on the way to some streams that has state or ticks or remembers keys, or is empty.
func (t *Topology) detour(streams ...string) string {
	feeds := map[string]bool{}
	for _, stream := range streams {
		feeds[Feeder(stream)] = true
	}
	for _, b := range slices.Backward(t.Bolts) {
		if !feeds[b.Name] {
			continue
		}
		if b.State != nil || b.Tick > 0 || b.Pinned {
			return b.Name
		}
		for _, in := range b.From {
			feeds[Feeder(in.Stream)] = true
		}
	}
	return ""
}

// SpoutOf returns the spout that reads a topic: the one that names it, or else the first whose pattern
// matches. No pattern matches Kafka's own topics, nor one that is named like the topology's own.
func (t *Topology) SpoutOf(topic string) (spout Spout, found bool) {
	i := slices.IndexFunc(t.Spouts, func(s Spout) bool { return slices.Contains(s.Topics, topic) })
	own := strings.HasPrefix(topic, t.Name+"-") && (strings.HasSuffix(topic, "-shuffle") || strings.HasSuffix(topic, "-state"))
	if i < 0 && !own && topic != t.DeadLetterTopic() && !strings.HasPrefix(topic, "__") {
		i = slices.IndexFunc(t.Spouts, func(s Spout) bool { return s.Pattern != nil && s.Pattern.Matches(topic) })
	}
	if i < 0 {
		return Spout{}, false
	}
	return t.Spouts[i], true
}

// Spout reads topics.
type Spout struct {
	Name   string
	Topics []string
	// Pattern, unless nil, chooses further topics.
	Pattern *kafka.Pattern
	Start   kafka.Start
	// MaxEvents is the most records in one batch, or 0.
	MaxEvents int
}

// Bolt is a bolt or a processor of a topology. Its description has Tick as the file has set it.
type Bolt struct {
	Processor
	component.BoltDescription
	From        []Input
	Parallelism int
	// GroupBy is for the Fields grouping.
	GroupBy []event.Path
	// These are for a bolt with state. Partitions is 0 for the default.
	Partitions int
	MaxState   component.Size
}

// Input is a stream that feeds a bolt.
type Input struct {
	// Stream is the name of a spout or a bolt, or BOLT.STREAM.
	Stream   string
	Grouping Grouping
}

// Feeder returns the spout or the bolt that a stream comes from.
func Feeder(stream string) string {
	name, _, _ := strings.Cut(stream, ".")
	return name
}

// Grouping says which of a bolt's workers gets an event.
type Grouping string

// The groupings.
const (
	Shuffle Grouping = "shuffle"
	Fields  Grouping = "fields"
	All     Grouping = "all"
	Global  Grouping = "global"
)
