// Package kafka is the sink that writes events to Kafka topics.
package kafka

import (
	"errors"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/kafka"
)

// Cluster says how to reach Kafka.
type Cluster = kafka.Settings

// Settings configure the sink.
type Settings struct {
	Kafka        Cluster             `yaml:"kafka" inherit:"true" required:"true" help:"The cluster, if it is not the file's."`
	Topic        component.Template  `yaml:"topic" required:"true" help:"The topic, as a template: logs-%{app}-%Y%m%d."`
	Key          *component.Template `yaml:"key" help:"The record's key, as a template. Without it, an event keeps the key that it has. A key chooses the partition as Java's producer does."`
	Partitioning string              `yaml:"partitioning" default:"ordered" enum:"ordered,spread" help:"For records with no key: ordered keeps each log on one partition; spread uses them all."`
	Headers      []event.Path        `yaml:"headers" default:"[host]" help:"The fields to send as headers. One that an event lacks is left out."`
	Encoding     component.Encoding  `yaml:"encoding" default:"raw" enum:"raw,json" help:"raw is the body; json is the fields and the time."`
	Compression  string              `yaml:"compression" default:"snappy" enum:"snappy,none,gzip,lz4,zstd" help:"The codec of the record batches."`
	Timestamp    string              `yaml:"timestamp" default:"read" enum:"read,event" help:"The record's timestamp: when the event was read, or the event's own time."`
	Timezone     component.Zone      `yaml:"timezone" default:"UTC" help:"The zone of the dates in topic and key."`
	CreateTopics bool                `yaml:"create_topics" help:"Create a missing topic, with the cluster's default partitions and replication, even if the cluster does not do that by itself."`
}

// Definition returns the sink's definition.
func Definition() component.Definition {
	return component.DefineSink("kafka", "Writes events to Kafka with an idempotent producer, confirmed by all replicas in sync.", open)
}

// Validate checks what can be known of the topic's name.
func (s *Settings) Validate() error {
	name, whole := s.Topic.Literal()
	if !whole {
		name += "x"
	}
	if err := kafka.CheckTopic(name); err != nil {
		if !whole {
			err = errors.New("outside its fields and dates, a topic's name has only letters, digits, '.', '_' and '-', and 249 at most")
		}
		return &component.SettingError{Setting: "topic", Err: err}
	}
	return nil
}

// Describe implements component.Describer.
func (s *Settings) Describe() component.Description {
	guarantee := "at least once, each log in order"
	switch {
	case s.Key != nil:
		guarantee = "at least once, each key in order"
	case s.Partitioning == spread:
		guarantee = "at least once, in no order"
	}
	return component.Description{Guarantee: guarantee, Topics: []string{s.Topic.String()}}
}

// FieldUse implements component.FieldUser.
func (s *Settings) FieldUse() component.FieldUse {
	reads := append(s.Encoding.Reads(), s.Topic.Reads()...)
	if s.Key != nil {
		reads = append(reads, s.Key.Reads()...)
	} else {
		reads = append(reads, "key")
	}
	if s.Timestamp == eventTime {
		reads = append(reads, "time")
	}
	for _, h := range s.Headers {
		reads = append(reads, h.Root())
	}
	return component.FieldUse{Reads: reads}
}

const (
	spread    = "spread"
	eventTime = "event"
)
