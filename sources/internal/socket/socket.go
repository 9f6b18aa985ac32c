// Package socket turns what arrives on a socket into batches, for the tcp, udp, unix and syslog sources.
//
// Invariants:
//   - One goroutine reads all of a listener's connections, in turns of bounded size, into one buffer and
//     one batch. It never waits for a sender, so none can hold up another. While it waits for a full
//     channel it reads nothing, and the kernel holds the senders back.
//   - A connection's own goroutine only waits: for data, for its turn, and for its end. Between turns a
//     connection keeps nothing but the start of an unfinished message.
//   - Replies are a count, not a queue. One is due only when its message is durable.
//   - What was read is sent, or counted as lost.
package socket

import (
	"context"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

// Format says how a socket's bytes become events.
type Format struct {
	Framing framing.Mode
	framing.Limit
	// Parse, unless it is nil, edits the events that were just added to b, which begin at the index from.
	// One goroutine calls it.
	Parse func(b *event.Batch, from int)
	// PeerIsHost makes the sender's address the field host too.
	PeerIsHost bool
	// PeerPort adds the port of a UDP sender, as the field peer_port.
	PeerPort bool
	// ResolvePeers adds the name of the sender's address, as the field peer_host.
	ResolvePeers bool
}

// Limits are a stream socket's, for a source's settings to have inline.
type Limits struct {
	IdleTimeout time.Duration  `yaml:"idle_timeout" default:"1h" min:"0s" help:"Close a connection that has been silent for this long; 0s never does. Waiting for a full channel or for a reply is not silence."`
	MaxBuffer   component.Size `yaml:"max_buffer" default:"32MiB" min:"64KiB" help:"The memory for the unfinished messages of all connections together. Past it, the longest of them goes out in parts."`
}

// CheckNoLimits is for a source that takes only datagrams, and refuses the limits of connections. Their
// defaults pass, as they cannot be told from absent ones.
func CheckNoLimits(l Limits, connections listen.Limit) error {
	const why = "it is only for connections, and this source takes only datagrams: remove it"
	switch {
	case l.IdleTimeout != time.Hour && l.IdleTimeout != 0:
		return component.Invalid("idle_timeout", why)
	case l.MaxBuffer != 32<<20:
		return component.Invalid("max_buffer", why)
	case connections.MaxConnections != 10_000:
		return component.Invalid("max_connections", why)
	}
	return nil
}

// CheckLimits says whether a message of the largest size fits, with the room that its buffer takes to grow.
func CheckLimits(l Limits, size framing.Limit) error {
	if l.MaxBuffer < 2*size.MaxEventSize {
		return component.Invalid("max_buffer", "must be at least twice max_event_size, which is %s: raise it, or lower that", size.MaxEventSize)
	}
	return nil
}

// after returns a context that ends some time after ctx has.
func after(ctx context.Context, delay time.Duration) (context.Context, func()) {
	later, cancel := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() { time.AfterFunc(delay, cancel) })
	return later, func() { stop(); cancel() }
}
