package config

import (
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/settings/layout"
)

// OnError says what becomes of an event that fails for good.
type OnError string

// The values of on_error. Pass is for processors only.
const (
	DeadLetter OnError = "dead-letter"
	Skip       OnError = "skip"
	Stop       OnError = "stop"
	Retry      OnError = "retry"
	Pass       OnError = "pass"
)

// Admin is the port for health checks, metrics and taps.
type Admin = layout.Admin

// Report says where and how often a daemon describes itself for the console.
type Report struct {
	Kafka    kafka.Settings
	Topic    string
	Interval time.Duration
}

// Processor is a processor on a source, or the component of a bolt.
type Processor struct {
	Name string
	component.Configured
	// Digest is empty for a bolt: the topology's covers it.
	Digest  Digest
	OnError OnError
}

// Sink is a sink of an agent or of a topology.
type Sink struct {
	Name string
	component.Configured
	// Digest is empty in a topology, whose own covers it.
	Digest  Digest
	OnError OnError
	Batch   Batch
	// Channel names the channel that an agent's sink drains.
	Channel string
	// Priority ranks it in a failover group: the highest is preferred.
	Priority int
	// From names the streams that feed a topology's sink.
	From []string
}

// Batch sizes the batches that a sink gets. With none of it set, they come as the source made them.
type Batch struct {
	// MaxEvents is the most events in one batch, or 0 for no limit.
	MaxEvents int
	// MaxBytes is the most bytes of bodies in one batch, or 0 for no limit. A larger event goes alone.
	MaxBytes component.Size
	// MaxWait is how long an event may wait for others to fill its batch.
	MaxWait time.Duration
}
