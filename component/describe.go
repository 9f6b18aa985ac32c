package component

import (
	"time"

	"github.com/millrace-io/millrace/event"
)

// AnyField stands in a FieldUse for fields whose names are not known beforehand, or for all of them.
const AnyField = "*"

// FieldUse says which top-level fields a component touches. The event's own parts are named body,
// key and time.
type FieldUse struct {
	Reads, Writes, Removes []string
}

// FieldUser may be implemented by the settings of a processor or a sink, so that check can warn of
// edits that reach no sink. A component without it is taken to read everything and to edit nothing.
type FieldUser interface {
	FieldUse() FieldUse
}

// Description is what the engine and check need to know of a sink.
type Description struct {
	// Guarantee says in a phrase how often each event arrives.
	Guarantee string
	// MaxEvents, unless 0, is the default of its batch.max_events.
	MaxEvents int
	// Topics are the Kafka topics that it writes, which may be templates.
	Topics []string
	// ExactlyOnce says that the sink is a Transactor, whose transactions stay open for CommitEvery at
	// most. CheckpointTopic is where it keeps its checkpoints, if that is in Kafka.
	ExactlyOnce     bool
	CommitEvery     time.Duration
	CheckpointTopic string
	// OwnOffsets says that the sink is a Lander.
	OwnOffsets bool
	// Audit says that the sink writes the audit's header, for which the agent links its events.
	Audit bool
}

// Describer may be implemented by the settings of a sink.
type Describer interface {
	Describe() Description
}

// Renderer may be implemented by the settings of a sink that does more to an event than an Encoding does, so
// that `millrace test` can compare what it would send.
type Renderer interface {
	// Render appends what the sink would send for an event. An error says that it would reject the event.
	Render(dst []byte, e event.Event) ([]byte, error)
}

// SourceDescription says what becomes of a source's events if the agent dies before they are durable.
// With none of it set, they are lost.
type SourceDescription struct {
	// Resumes says that the source reads on from its stored positions, so it can deliver exactly once.
	Resumes bool
	// Acknowledges says that the other side learns what is durable, and can send the rest again.
	Acknowledges bool
	// Claims names what no other source can use at the same time, such as "standard input". A port is
	// written "tcp HOST:PORT" or "udp HOST:PORT": 0.0.0.0 then stands for every host, and a reload waits for
	// the port whatever the host.
	Claims []string
}

// SourceDescriber may be implemented by the settings of a source.
type SourceDescriber interface {
	DescribeSource() SourceDescription
}

// Masker may be implemented by the settings of a processor. If Masks reports true, an event that fails
// is set aside by default, never passed on with what should have been hidden.
type Masker interface {
	Masks() bool
}

// Progress is one position of a source, as `millrace positions` shows it.
type Progress struct {
	Key string
	// Name says what is read, such as a file's path.
	Name string
	// Offset is how many bytes have been delivered, and Remaining how many follow.
	Offset, Remaining int64
	Note              string
}

// PositionLister may be implemented by the settings of a source.
type PositionLister interface {
	ListPositions(saved []event.Position) ([]Progress, error)
}
