package layout

import (
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/settings"
)

// Topology is the top level of a topology's file.
type Topology struct {
	Name           settings.Name  `yaml:"name" required:"true" help:"The consumer group, and the prefix of the topology's own topics and transactional ids."`
	Kafka          kafka.Settings `yaml:"kafka" required:"true" help:"The cluster of the spouts, the topology's own topics, and every Kafka sink that does not name its own."`
	Watch          `yaml:",inline"`
	Delivery       string         `yaml:"delivery" enum:"at-least-once,exactly-once" help:"With exactly-once, the Kafka sinks write in the transactions that commit the offsets. That is the default if a bolt has state; else it is at-least-once."`
	CommitInterval *time.Duration `yaml:"commit_interval" min:"10ms" max:"5s" help:"With exactly-once or state: how long a transaction stays open at most. Each shuffle and each committed reader waits for it. The default is 500ms."`
	IdleAfter      *time.Duration `yaml:"idle_after" min:"1s" max:"24h" help:"How long a partition with no backlog must give a bolt no events before the bolt's watermark goes on without it. The default is 5s."`
	MaxPending     component.Size `yaml:"max_pending" default:"16MiB" min:"1MiB" help:"How much memory the events may take that wait for a worker or for a transaction. Then reading waits."`
	Replication    int            `yaml:"replication" min:"1" max:"32767" help:"How many replicas the shuffle and state topics are created with. The default is 3, or the number of brokers if that is less."`
	Spouts         Named          `yaml:"spouts" required:"true" help:"The spouts, by name."`
	Bolts          Named          `yaml:"bolts" help:"The bolts, by name."`
	Sinks          Named          `yaml:"sinks" required:"true" help:"The sinks, by name."`
	Plugins        `yaml:",inline"`
}

// Spout reads topics.
type Spout struct {
	Topics    []settings.Name `yaml:"topics" help:"The topics to read. No other spout may name them."`
	Pattern   *kafka.Pattern  `yaml:"pattern" help:"Also read each topic whose whole name matches this regular expression, such as logs-.*, now or later. A spout needs topics or pattern."`
	Start     kafka.Start     `yaml:"start" default:"earliest" help:"Where to read a partition for which the group has no offset: earliest, latest, none (which is an error), or a time like 2026-12-25T10:00:00Z."`
	MaxEvents int             `yaml:"max_events" min:"1" help:"The most records in one batch, which otherwise ends at 256KiB. Offsets move batch by batch, so lower it for very slow bolts."`
}

// Validate checks that the spout has something to read.
func (s *Spout) Validate() error {
	if len(s.Topics) == 0 && s.Pattern == nil {
		return component.Invalid("topics", "a spout needs topics or pattern, as in topics: [logs]")
	}
	return nil
}

// Bolt is what every bolt has.
type Bolt struct {
	Type         string                                   `yaml:"type" required:"true" help:"Which bolt or processor it is: a built-in's name, a plugin's, or a plugin's path."`
	From         []settings.Name                          `yaml:"from" required:"true" help:"The spouts and bolts that feed it. BOLT.STREAM is a named stream."`
	OnError      string                                   `yaml:"on_error" enum:"dead-letter,skip,stop,retry,pass" default:"dead-letter" help:"What becomes of an event that the bolt cannot handle."`
	Parallelism  int                                      `yaml:"parallelism" default:"1" min:"1" max:"1024" help:"For a bolt without state: how many workers it has in each runner."`
	Grouping     string                                   `yaml:"grouping" enum:"shuffle,fields,all,global" help:"Which worker gets an event: any, one at a time for each key, every one, or the first. The default is shuffle, or fields with group_by."`
	GroupBy      []event.Path                             `yaml:"group_by" help:"The fields that make the key of the fields grouping. key and body are the event's own."`
	GroupingFrom component.Mapping[settings.Name, string] `yaml:"grouping_from" help:"Another grouping for some of those in from, as in {rules: all}."`
	Tick         time.Duration                            `yaml:"tick" min:"10ms" max:"24h" help:"How often the bolt is told that time has passed. It is not for processors, and the default is the bolt's own."`
	Partitions   int                                      `yaml:"partitions" min:"1" max:"1024" help:"For a bolt with state: the partitions of its topics, and so the most runners that share its work. The default is as many as the spouts read, 16 at most. It cannot change later."`
	MaxState     component.Size                           `yaml:"max_state" min:"1KiB" help:"For a bolt with state: how much memory that may take in each runner. The default is 256MiB."`
}

// TopologySink is what every sink of a topology has.
type TopologySink struct {
	Type string          `yaml:"type" required:"true" help:"Which sink it is: a built-in's name, a plugin's, or a plugin's path."`
	From []settings.Name `yaml:"from" help:"The spouts and bolts that feed it. BOLT.STREAM is a named stream. It may be left out when exactly one of them feeds nothing else."`
	Sink `yaml:",inline"`
}
