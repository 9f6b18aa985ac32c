package socket

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
)

const (
	batchSize = 256 << 10
	// linger is how long a batch waits for more, unless a sender waits for a reply.
	linger = 5 * time.Millisecond
)

// A peer is the other side of a socket, as far as it is known.
type peer struct {
	label    string // for messages, and the log of its events
	address  string
	port     uint16 // 0 unless it is wanted
	host     string // what address resolves to; empty unless it is wanted
	resolved time.Time
	name     string // in its certificate
	process  process
}

// A process is the sender on a unix socket. The zero process is not known.
type process struct {
	known    bool
	pid, uid uint32
}

// A batcher fills batches and sends them, for one goroutine.
type batcher struct {
	Format
	in     component.Intake
	report component.Reporter
	batch  *event.Batch // nil until there is something for it
	spare  *event.Batch // one that stayed empty
	parsed int          // events of the batch
	err    error        // of the first Send that failed
}

// begin starts a run of events from one peer.
func (b *batcher) begin(from *peer, stream string, now time.Time) {
	if b.batch == nil {
		if b.batch, b.spare, b.parsed = b.spare, nil, 0; b.batch == nil {
			b.batch = b.in.NewBatch()
		}
	}
	b.batch.Begin(from.label, stream, now)
	if from.address != "" {
		b.batch.SetCommon("peer", event.String(from.address))
		if b.PeerIsHost {
			b.batch.SetCommon("host", event.String(from.address))
		}
	}
	if from.port != 0 {
		b.batch.SetCommon("peer_port", event.Int(int64(from.port)))
	}
	if from.host != "" {
		b.batch.SetCommon("peer_host", event.String(from.host))
	}
	if from.name != "" {
		b.batch.SetCommon("peer_name", event.String(from.name))
	}
	if from.process.known {
		b.batch.SetCommon("peer_pid", event.Int(int64(from.process.pid)))
		b.batch.SetCommon("peer_uid", event.Int(int64(from.process.uid)))
	}
}

// added follows each use of a splitter.
func (b *batcher) added(from *peer, by *framing.Splitter) {
	if b.Parse != nil {
		b.Parse(b.batch, b.parsed)
		b.parsed = b.batch.Len()
	}
	if err := by.Warning(); err != nil {
		b.report.Warn("framing", fmt.Errorf("from %s: %w", from.label, err))
	}
}

func (b *batcher) full() bool { return b.batch != nil && b.batch.Size() >= batchSize }

// send waits for room whether the source has been stopped or not, since the events cannot be read again.
func (b *batcher) send(confirmed func()) {
	batch := b.batch
	if b.batch = nil; batch == nil {
		return
	}
	if batch.Len() == 0 {
		batch.Reset()
		b.spare = batch
		return
	}
	// After an error the engine takes no more, but counts it.
	b.err = cmp.Or(b.err, b.in.Send(context.Background(), batch, confirmed))
}
