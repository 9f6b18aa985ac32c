// Package kafka is the sink that writes events to Kafka topics.
package kafka

import (
	"errors"
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/audit"
	"github.com/millrace-io/millrace/internal/kafka"
)

// Settings configure the sink.
type Settings struct {
	Kafka        kafka.Settings      `yaml:"kafka" inherit:"true" required:"true" help:"The cluster, if it is not the file's."`
	Topic        component.Template  `yaml:"topic" required:"true" help:"The topic, as a template: logs-%{app}-%Y%m%d."`
	Key          *component.Template `yaml:"key" help:"The record's key, as a template. Without it, an event keeps the key that it has. A key chooses the partition as Java's producer does."`
	Partitioning string              `yaml:"partitioning" default:"ordered" enum:"ordered,spread" help:"For records with no key: ordered keeps each log on one partition; spread uses them all."`
	Headers      []event.Path        `yaml:"headers" default:"[host]" help:"The fields to send as headers. One that an event lacks is left out."`
	Encoding     component.Encoding  `yaml:"encoding" default:"raw" enum:"raw,json,flume" help:"raw is the body; json is the fields and the time; flume is Flume's Avro event, with the fields as its headers."`
	Compression  string              `yaml:"compression" default:"snappy" enum:"snappy,none,gzip,lz4,zstd" help:"The codec of the record batches."`
	Timestamp    string              `yaml:"timestamp" default:"read" enum:"read,event" help:"The record's timestamp: when the event was read, or the event's own time."`
	Timezone     component.Zone      `yaml:"timezone" default:"UTC" help:"The zone of the dates in topic and key."`
	CreateTopics *kafka.NewTopic     `yaml:"create_topics" help:"Create a missing topic, even if the cluster does not do that by itself. {} takes the cluster's defaults."`
	Audit        bool                `yaml:"audit" help:"In an agent: give each record the header millrace-audit, by which millrace audit finds what is missing or came twice."`

	TopicField     *event.Path                           `yaml:"topic_field" help:"A field that names the topic. An event that lacks it goes to topic."`
	KeyField       *event.Path                           `yaml:"key_field" help:"In place of key: a field that is the record's key. An event that lacks it has no key."`
	Partition      *int                                  `yaml:"partition" min:"0" help:"The partition for all records, whatever their keys."`
	PartitionField *event.Path                           `yaml:"partition_field" help:"A field with the partition's number. It comes before partition and the key."`
	TimestampField *event.Path                           `yaml:"timestamp_field" help:"A field with the record's timestamp, in milliseconds since 1970. Where it is missing or no number, timestamp applies."`
	DateField      *event.Path                           `yaml:"date_field" help:"A field with the time for the dates in topic, in milliseconds since 1970, in place of the event's own."`
	HeadersAs      component.Mapping[event.Path, string] `yaml:"headers_as" help:"Further fields to send as headers, each with its header's name."`

	Delivery        string         `yaml:"delivery" default:"at-least-once" enum:"at-least-once,exactly-once" help:"With exactly-once, in an agent, records and positions are committed in one transaction."`
	CommitInterval  *time.Duration `yaml:"commit_interval" min:"10ms" max:"5s" help:"With exactly-once: how long a transaction stays open at most, which committed readers wait for. The default is 500ms."`
	CheckpointTopic string         `yaml:"checkpoint_topic" help:"With exactly-once: the topic to which the checkpoint is tied, as a group's offset. Nothing is written to it. It is needed when topic is a template, and must not be deleted."`

	Linger       time.Duration  `yaml:"linger" default:"5ms" min:"0s" max:"1s" help:"A record batch that is less than a quarter full waits for more until this long after its partition's previous one."`
	MaxBatchSize component.Size `yaml:"max_batch_size" default:"512KiB" min:"1KiB" max:"16MiB" help:"The most in one record batch, before compression. It is lowered by itself for a topic that allows less."`
	MaxInFlight  int            `yaml:"max_in_flight" default:"5" min:"1" max:"5" help:"How many requests each broker may have unanswered. Order is kept whatever it is."`
}

// Definition returns the sink's definition.
func Definition() component.Definition {
	return component.DefineSink("kafka", "Writes events to Kafka with an idempotent producer, confirmed by all replicas in sync.", open)
}

// Validate checks the topics' names, and the settings that go together.
func (s *Settings) Validate() error {
	return errors.Join(s.validateTopic(), s.validateDelivery(), s.validateAudit(), s.validateFields(), s.validateTimezone())
}

func (s *Settings) validateTimezone() error {
	dated := slices.Contains(s.Topic.Reads(), "time") || s.Key != nil && slices.Contains(s.Key.Reads(), "time")
	if s.Timezone.Location() != time.UTC && !dated {
		return component.Invalid("timezone", "it is only for the dates in topic and key, which have none: remove it")
	}
	return nil
}

func (s *Settings) validateAudit() error {
	if s.Audit && slices.ContainsFunc(s.Headers, func(p event.Path) bool { return p.String() == audit.HeaderName }) {
		return component.Invalid("headers", "audit writes the header %s itself: take it off this list", audit.HeaderName)
	}
	return nil
}

func (s *Settings) validateDelivery() error {
	switch {
	case s.Delivery != exactlyOnce && s.CheckpointTopic != "":
		return component.Invalid("checkpoint_topic", "it is only for delivery: exactly-once")
	case s.Delivery != exactlyOnce && s.CommitInterval != nil:
		return component.Invalid("commit_interval", "it is only for delivery: exactly-once")
	case s.Delivery == exactlyOnce && s.checkpointTopic() == "":
		return component.Invalid("delivery", "the topic is a template, so name one that stays with checkpoint_topic")
	case s.CheckpointTopic != "":
		if err := kafka.CheckTopic(s.CheckpointTopic); err != nil {
			return &component.SettingError{Setting: "checkpoint_topic", Err: err}
		}
	}
	return nil
}

func (s *Settings) checkpointTopic() string {
	if name, whole := s.Topic.Literal(); whole && s.CheckpointTopic == "" {
		return name
	}
	return s.CheckpointTopic
}

func (s *Settings) validateTopic() error {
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

// OnCluster tells a topology whether the sink can write in its transactions.
func (s *Settings) OnCluster() *kafka.Settings { return &s.Kafka }

// AuditedTopic implements audit.Sink.
func (s *Settings) AuditedTopic() (*component.Template, *time.Location) {
	if s.TopicField != nil {
		// Events that agree in both the field and the template share a topic, which is all that a chain needs.
		var both component.Template
		if both.UnmarshalText([]byte("%{"+s.TopicField.String()+":-} "+s.Topic.String())) == nil {
			return &both, s.Timezone.Location()
		}
	}
	return &s.Topic, s.Timezone.Location()
}

// Describe implements component.Describer.
func (s *Settings) Describe() component.Description {
	d := component.Description{Guarantee: "at least once", Topics: []string{s.Topic.String()}, Audit: s.Audit}
	if s.Delivery == exactlyOnce {
		d.Guarantee, d.ExactlyOnce, d.CheckpointTopic = "exactly once for readers of committed records", true, s.checkpointTopic()
		if d.CommitEvery = 500 * time.Millisecond; s.CommitInterval != nil {
			d.CommitEvery = *s.CommitInterval
		}
	}
	switch {
	case s.PartitionField != nil:
		d.Guarantee += ", each partition in order"
	case s.Key != nil || s.KeyField != nil:
		d.Guarantee += ", each key in order"
	case s.Partitioning == spread && s.Partition == nil:
		d.Guarantee += ", in no order"
	default:
		d.Guarantee += ", each log in order"
	}
	return d
}

// FieldUse implements component.FieldUser.
func (s *Settings) FieldUse() component.FieldUse {
	reads := append(s.Encoding.Reads(), s.Topic.Reads()...)
	if s.Key != nil {
		reads = append(reads, s.Key.Reads()...)
	} else if s.KeyField == nil {
		reads = append(reads, "key")
	}
	if s.Timestamp == eventTime {
		reads = append(reads, "time")
	}
	for _, h := range s.Headers {
		reads = append(reads, h.Root())
	}
	return component.FieldUse{Reads: append(reads, s.fieldsRead()...)}
}

const (
	flume       = "flume"
	spread      = "spread"
	eventTime   = "event"
	exactlyOnce = "exactly-once"
)
