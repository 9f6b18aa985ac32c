// Package kafka is the source that reads Kafka topics as a member of a consumer group.
package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
)

// Settings configure the source.
type Settings struct {
	Kafka   kafka.Settings `yaml:"kafka" inherit:"true" required:"true" help:"The cluster, if it is not the file's."`
	Topics  []string       `yaml:"topics" help:"The topics to read. The source needs topics or pattern."`
	Pattern *kafka.Pattern `yaml:"pattern" help:"Also read each topic whose whole name matches this regular expression, such as logs-.*, now or later."`
	Group   string         `yaml:"group" required:"true" help:"The consumer group, which keeps the offsets. Agents with the same group share the partitions."`
	Start   kafka.Start    `yaml:"start" default:"earliest" help:"Where to read a partition for which the group has no offset: earliest, latest, none (which is an error), or a time like 2026-12-25T10:00:00Z."`

	Fields component.Mapping[string, recordPart] `yaml:"record_fields" help:"The fields to take from a record, in place of kafka and the headers. Each is topic, partition, offset, timestamp (in milliseconds), key or header.NAME."`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("kafka", "Reads Kafka topics in a consumer group, and commits an offset once its events are durable.", open)
}

// DescribeSource implements component.SourceDescriber. Two sources with one group and topic would each
// get only some of the partitions.
func (s *Settings) DescribeSource() component.SourceDescription {
	d := component.SourceDescription{Acknowledges: true}
	brokers := strings.Join(slices.Sorted(slices.Values(s.Kafka.Seeds())), ",")
	for _, topic := range s.Topics {
		d.Claims = append(d.Claims, fmt.Sprintf("topic %s in group %s at %s", topic, s.Group, brokers))
	}
	if s.Pattern != nil {
		d.Claims = append(d.Claims, fmt.Sprintf("topics like %s in group %s at %s", s.Pattern, s.Group, brokers))
	}
	return d
}

// Validate checks the topics' names.
func (s *Settings) Validate() error {
	if len(s.Topics) == 0 && s.Pattern == nil {
		return component.Invalid("topics", "the source needs topics or pattern")
	}
	var problems []error
	for i, topic := range s.Topics {
		if err := kafka.CheckTopic(topic); err != nil {
			problems = append(problems, &component.SettingError{Setting: "topics", Err: err})
		} else if slices.Contains(s.Topics[:i], topic) {
			problems = append(problems, component.Invalid("topics", "%s is there twice", topic))
		}
	}
	return errors.Join(problems...)
}
