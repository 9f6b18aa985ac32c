package component

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/millrace-io/millrace/event"
)

// A Bolt turns events into others, on any number of streams, in a topology. Calls to one instance come
// one at a time. A bolt with state has an instance for each partition, and any other for each worker.
//
// After an error or a panic, the engine undoes what the call has emitted and stored. An error means an
// outage: the call is made again later. After a panic the engine offers the events in smaller batches,
// and fails the one that causes it. What a bolt keeps in its own memory is neither undone nor moved.
type Bolt interface {
	// Process takes a batch that is not empty. Only what it emits goes on. It may Fail an event before it
	// has emitted or stored anything for it, and Drop one to have it counted as dropped. It must keep
	// nothing that in or t has lent.
	Process(ctx context.Context, in *event.Batch, t Task) error
	// Tick says that time or the watermark has moved. It is called as often as the setting tick says, when the
	// watermark has moved, and again at once while State.Due has more to give.
	Tick(ctx context.Context, t Task) error
}

// A Combiner is a bolt with state that aggregates before the shuffle. Its Process gets what Combine has
// emitted, in place of the events themselves.
type Combiner interface {
	// Combine is Process for an instance that has no state, and runs where the events are read. It emits
	// on the default stream. The Key of what it emits chooses the partition, in place of By.
	Combine(ctx context.Context, in *event.Batch, t Task) error
}

// A Gatherer is a bolt without state whose calls can take long however few events they have, as when it waits
// for something that works in periods. It is Pinned.
type Gatherer interface {
	// Gather is asked before each Process. After true, the call gets all the batches that wait for this worker from
	// one input, as one. What such a call emits is delivered at least once, even in an exactly-once topology.
	Gather() bool
}

// Closer may be implemented by a processor or a bolt that has something to free.
type Closer interface {
	// Close is called once, when no other call is running.
	Close(ctx context.Context) error
}

// DefaultStream is the stream that a bolt's name alone stands for in a from.
const DefaultStream = ""

// Task is the engine, as a bolt sees it during one call.
// To name a stream that the bolt has not declared is a panic.
type Task interface {
	// Emit puts a copy of e on a stream, and returns the copy, which may be edited.
	Emit(stream string, e event.Event) event.Event
	// Row puts a new event on a stream, and returns it. The fields that it is given are its body, as JSON.
	Row(stream string) event.Event
	// From names the spout or bolt, and its stream, that the batch has come from. Both are empty in a
	// tick, and behind a shuffle.
	From() (feeder, stream string)
	// State returns the state of the partition that the call is for, or nil if the bolt has none.
	State() State
	// Clock says how far time has got.
	Clock() Clock
}

// Clock is the time of one call. All but Now and Final are for a bolt with EventTime, and are the zero time
// while they are unknown.
type Clock struct {
	// Now is the time of day. A bolt uses it in place of time.Now, so that tests can control it.
	Now time.Time
	// Watermark is the event time that every input partition has reached, but for the idle ones. It is
	// kept with the state, and never goes back.
	Watermark time.Time
	// Latest is the highest event time that any input partition has reached. It is kept likewise.
	Latest time.Time
	// Quiet is set while all input partitions are idle: none had a backlog at that time of day.
	Quiet time.Time
	// Final is set for the ticks that end a run with --once. More input may come in a later run.
	Final bool
}

// Timer names one of the two timers that each key of a State has.
type Timer uint8

// The timers. They work alike: the names say what each is meant for.
const (
	EventTimer Timer = iota
	WallTimer
)

// MaxStateValue is the most bytes in a key and its value together.
const MaxStateValue = 8 << 20

// ErrStateFull is in the error of a Put that would take a bolt's state past its max_state.
var ErrStateFull = errors.New("the bolt's state is full")

// State is a bolt's keys and values for one partition. Its changes are committed together with the
// offsets of the input that made them, and it follows its partition from runner to runner.
// Values are lent for reading until the bolt's call returns.
type State interface {
	// Get returns nil if there is no such key.
	Get(key []byte) []byte
	// Put copies the key and the value, and leaves the key's timers as they are. After an error, which
	// is about size, nothing has changed. A value that is no larger than the former always fits.
	Put(key, value []byte) error
	// Delete removes a key and its timers.
	Delete(key []byte)
	// SetTimer sets a timer of a key that exists. The zero time clears it.
	SetTimer(key []byte, timer Timer, at time.Time)
	// Due yields the keys whose timer is not after until, with their values: the earliest first, and
	// equal ones in the order of their keys. It clears each timer before it yields, and the state may be
	// changed meanwhile. It may stop early, to bound what one call emits; the next Tick then follows at once.
	Due(timer Timer, until time.Time) iter.Seq2[[]byte, []byte]
	// Next returns the earliest time that this timer has for any key.
	Next(timer Timer) (at time.Time, found bool)
}

// BoltDescription is what the engine and check need to know of a bolt.
type BoltDescription struct {
	// Streams names its streams besides the default one.
	Streams []string
	// Rows says that its output is rows.
	Rows bool
	// Fields may name the fields of each stream's events in their order, for bolts that take them by position.
	Fields map[string][]string
	// Tick, unless 0, is the default of the setting tick.
	Tick time.Duration
	// Pinned says that it remembers keys in its own memory. The fields grouping then always gives a key to
	// the same worker; otherwise any free worker takes a key's next events.
	Pinned bool
	// State is nil for a bolt that keeps none.
	State *StateDescription
}

// StateDescription says how a bolt keeps state.
type StateDescription struct {
	// By names what makes an event's key, as AppendKey reads it. Events with the same key meet in one partition.
	// With no By and no ByOrigin, all events do.
	By []event.Path
	// ByOrigin keeps the events of each input partition together instead.
	ByOrigin bool
	// Layout says, in words for the user, all else that decides what the stored bytes mean, such as "size: 1m".
	// A topology is refused if its bolt's type, By or Layout is not the one that its state was made with.
	Layout string
	// Expiry, unless 0, is how long after its last Put a key is deleted.
	Expiry time.Duration
	// EventTime says that it needs the Clock's watermark.
	EventTime bool
	// Lag is the most by which the times of the events that it emits are behind the watermark.
	Lag time.Duration
	// Drains says that its state empties as time passes. At max_state its input then waits, and Put does not fail.
	Drains bool
}

// BoltDescriber may be implemented by the settings of a bolt, or of a processor for Pinned alone.
type BoltDescriber interface {
	DescribeBolt() BoltDescription
}
