package config

import (
	"github.com/millrace-io/millrace/internal/kafka"
)

// Topology is a valid topology configuration, with its defaults filled in and its wiring spelled out.
type Topology struct {
	// Name is the prefix of the topology's own topics.
	Name string
	// Group is the consumer group. Unless it is set, that is the name.
	Group string
	Kafka kafka.Settings
	// Admin is nil when the admin port is off.
	Admin  *Admin
	Spouts []Spout
	// Bolts are sorted so that each comes after those that feed it.
	Bolts []Processor
	Sinks []Sink
	// Digest, unless empty, is the same for two topologies that are written alike.
	Digest string
}

// DeadLetterTopic returns the topic that takes the topology's dead letters.
func (t *Topology) DeadLetterTopic() string { return t.Name + "-dead-letter" }

// Spout reads topics.
type Spout struct {
	Name   string
	Topics []string
	Start  kafka.Start
}
