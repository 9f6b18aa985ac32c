package socket

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
	"time"

	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

const (
	handshakeTime = 30 * time.Second
	// quietTime is how long a connection that is being closed must be silent. It lets in what was on its way.
	quietTime = 250 * time.Millisecond
)

// An outcome says how a connection's turn ended.
type outcome uint8

const (
	dry   outcome = iota // all that had arrived was read
	more                 // the turn was used up
	ended                // nothing more will be read
)

// A conn is one sender's connection.
type conn struct {
	server *server
	peer   peer
	stream string
	wire   wire
	text   io.ReadWriter // the wire, or TLS on it
	raw    syscall.RawConn
	done   chan struct{} // a turn is over

	replies replies

	// The collector has these during a turn.
	late    bool // its time is up, so it ends once it is dry
	outcome outcome
	heard   time.Time // when it last gave bytes

	// The collector alone has these.
	splitter   framing.Splitter
	held       []byte // the start of an unfinished message
	extraTurns int
}

func newConn(s *server, socket *listen.Conn, stream string) *conn {
	c := &conn{
		server: s, stream: stream, done: make(chan struct{}, 1),
		splitter: framing.NewSplitter(s.Framing, int(s.MaxEventSize)),
	}
	c.wire.Conn, c.text = socket, &c.wire
	c.raw, _ = socket.SyscallConn() // it fails only for a nil connection
	if from, ok := socket.RemoteAddr().(*net.TCPAddr); ok {
		c.peer = peer{label: from.String(), address: from.AddrPort().Addr().Unmap().String()}
	} else {
		c.peer = peer{label: s.Listener.Addr().String() + "#" + stream, process: processOf(c.raw)}
	}
	return c
}

func (c *conn) serve() {
	if c.server.ResolvePeers && c.peer.address != "" {
		c.peer.resolve()
	}
	s := c.server
	defer func() { _ = c.wire.Close() }()
	if s.Listener.TLS != nil && !c.handshake() {
		return
	}
	c.wire.prompt = true
	c.readUntil(s.reading, s.IdleTimeout, s.Reply)
	if c.outcome != ended {
		if !s.Reply {
			// Senders such as rsyslog look for this before they write, and connect anew.
			_ = c.wire.CloseWrite()
		}
		c.drain()
	}
	c.awaitReplies()
	if secure, ok := c.text.(*tls.Conn); ok && secure.CloseWrite() == nil {
		_ = c.wire.SetWriteDeadline(time.Now().Add(quietTime))
		_ = c.wire.flush() // the sender may be gone
	}
}

func (c *conn) handshake() (ok bool) {
	ctx, cancel := context.WithTimeout(c.server.draining, handshakeTime)
	defer cancel()
	secure := tls.Server(&c.wire, c.server.Listener.TLS)
	if err := secure.HandshakeContext(ctx); err != nil {
		// A health check connects and leaves.
		if !errors.Is(err, io.EOF) && !errors.Is(err, context.Canceled) {
			c.server.Env.Report.Warn("handshake", fmt.Errorf("no TLS handshake with %s: %w: check that it speaks TLS, and the certificates of both sides", c.peer.label, err))
		}
		return false
	}
	c.peer.name = listen.PeerName(secure.ConnectionState().PeerCertificates)
	c.text = secure
	return true
}

// drain reads what is still on its way, and then ends the reading.
func (c *conn) drain() {
	ctx, cancel := context.WithTimeout(c.server.draining, drainTime)
	defer cancel()
	c.readUntil(ctx, quietTime, false)
	for c.late = true; c.outcome != ended; {
		c.takeTurn()
	}
}

// readUntil has the connection read until it ends, ctx is done, or it has been silent for so long, if
// that is not 0. With patient, the wait for a reply is not silence.
func (c *conn) readUntil(ctx context.Context, silence time.Duration, patient bool) {
	defer context.AfterFunc(ctx, func() { _ = c.wire.SetReadDeadline(time.Now()) })()
	onReadable := func(fd uintptr) (stopWaiting bool) {
		c.turn(fd)
		return c.outcome != dry
	}
	start := time.Now()
	deadline := func() time.Time {
		switch {
		case silence == 0:
			return time.Time{}
		case patient:
			return latest(latest(start, c.heard), c.replies.lastWait()).Add(silence)
		}
		return latest(start, c.heard).Add(silence)
	}
	for c.outcome != ended {
		// ctx is looked at second, so that its wake-up cannot be overwritten unseen.
		if c.wire.SetReadDeadline(deadline()) != nil || ctx.Err() != nil {
			return
		}
		err := c.raw.Read(onReadable)
		if err == nil {
			continue
		}
		// The deadline may have passed in the wait for a full channel. Only a look tells.
		c.takeTurn()
		if !errors.Is(err, os.ErrDeadlineExceeded) || silence > 0 && time.Now().After(deadline()) {
			return
		}
	}
}

func latest(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

func (c *conn) takeTurn() {
	_ = c.raw.Control(c.turn) // it fails only after Close
}

// turn lends the descriptor to the collector.
func (c *conn) turn(fd uintptr) {
	c.wire.fd = int(fd)
	c.server.collector.turns <- c
	<-c.done
}
