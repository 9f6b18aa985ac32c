package socket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"time"
	"unicode/utf8"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
)

const (
	// turnSize is how much is read from one connection before the next has its turn.
	turnSize = 64 << 10
	// headroom is for the start of an unfinished message, before what is read. A longer one is added to
	// where it is, so that a slow sender does not have it copied again and again.
	headroom = 16 << 10

	tlsHello = "\x16\x03\x01"
)

// A collector reads the connections that have something, one at a time, into shared batches.
type collector struct {
	batcher
	turns     chan *conn
	buf       []byte
	reply     bool
	owed      []debt // for the batch
	holders   map[*conn]struct{}
	held      int // bytes, by all holders
	maxBuffer int
	overtime  overtime
}

// A debt is the replies that one connection is owed for a batch.
type debt struct {
	to      *conn
	replies int64
}

func newCollector(draining context.Context, s *Stream, in component.Intake) *collector {
	return &collector{
		batcher: batcher{Format: s.Format, in: in, report: s.Env.Report},
		turns:   make(chan *conn), buf: make([]byte, headroom+turnSize),
		reply: s.Reply, holders: map[*conn]struct{}{}, maxBuffer: int(s.MaxBuffer),
		overtime: overtime{draining: draining},
	}
}

// run returns once turns is closed. It calls stop if the engine takes no more.
func (k *collector) run(stop func()) error {
	timer := time.NewTimer(linger)
	defer timer.Stop()
	for open := true; open; {
		var c *conn
		if c, open = <-k.turns; open {
			k.serve(c)
		}
		if k.batch == nil {
			continue
		}
		timer.Reset(linger)
		for open && !k.full() {
			if c, open = k.next(timer.C); c == nil {
				break
			}
			k.serve(c)
		}
		if k.dispatch(); k.err != nil {
			stop()
		}
	}
	return k.err
}

// next returns the connection whose turn it is, or nil if the batch should wait no longer.
func (k *collector) next(lingered <-chan time.Time) (c *conn, open bool) {
	if len(k.owed) > 0 {
		select {
		case c, open = <-k.turns:
			return c, open
		default:
			return nil, true
		}
	}
	select {
	case c, open = <-k.turns:
		return c, open
	case <-lingered:
		return nil, true
	}
}

func (k *collector) dispatch() {
	owed, size := k.owed, int64(0)
	if k.owed = nil; k.batch.Len() > 0 {
		size = int64(k.batch.Size())
	}
	k.overtime.unconfirmed.Add(size)
	k.send(func() {
		k.overtime.unconfirmed.Add(-size)
		now := time.Now()
		for _, d := range owed {
			d.to.confirm(d.replies, now)
		}
	})
	if owed != nil {
		k.in.Flush()
	}
}

// serve gives a connection one turn.
func (k *collector) serve(c *conn) {
	defer func() { c.done <- struct{}{} }()
	late := c.late || k.overtime.begun()
	// A sender that gets replies repeats what has none, so more reading would only make repeats.
	cutOff := late && (k.reply || !k.overtime.grant(c))
	room := k.buf[headroom:]
	if cutOff {
		room = room[:1] // to learn whether there is more
	}
	var n int
	var err error
	for err == nil && n < len(room) {
		var got int
		got, err = c.text.Read(room[n:])
		n += got
	}
	switch {
	case cutOff && n > 0:
		if c.outcome, n, err = ended, 0, nil; !k.reply {
			k.report.Lost("stopped", fmt.Errorf("the connection from %s was closed while it had more to read", c.peer.label))
		}
	case err == nil:
		c.outcome = more
	case errors.Is(err, errDry) && !late:
		c.outcome = dry
	default:
		c.outcome = ended
	}
	finished := errors.Is(err, io.EOF)
	if n > 0 || c.outcome == ended && len(c.held) > 0 {
		k.take(c, n, finished)
	}
	// A health check may reset its connection, and has sent nothing.
	if err != nil && !finished && !errors.Is(err, errDry) && !c.heard.IsZero() {
		k.report.Warn("broken", fmt.Errorf("the connection from %s broke, so what it sent last may be missing: %w", c.peer.label, err))
	}
}

// take adds the n bytes that were read to the batch, or to what the connection holds.
func (k *collector) take(c *conn, n int, finished bool) {
	data := k.buf[headroom : headroom+n]
	if c.heard.IsZero() && bytes.HasPrefix(data, []byte(tlsHello)) {
		k.report.Warn("handshake", fmt.Errorf("%s seems to speak TLS, and this source does not: set tls", c.peer.label))
	}
	inPlace := len(c.held) > headroom
	if inPlace {
		k.hold(c, append(c.held, data...))
		data = c.held
	} else {
		data = k.buf[headroom-len(c.held) : headroom+n]
		copy(data, c.held)
	}
	c.heard = time.Now()
	k.begin(&c.peer, c.stream, c.heard)
	before := c.splitter.Messages()
	rest := data[c.splitter.Split(k.batch, data, finished):]
	if c.outcome == ended && len(rest) > 0 {
		c.splitter.Cut(k.batch, rest)
		rest = nil
	}
	k.added(&c.peer, &c.splitter)
	if whole := c.splitter.Messages() - before; k.reply && whole > 0 {
		c.replies.owe(whole)
		k.owed = append(k.owed, debt{c, whole})
	}
	if !inPlace || len(rest) < len(data) {
		k.keep(c, rest)
	}
	for cut := true; cut && k.held > k.maxBuffer; {
		cut = k.cutLongest(c.heard)
	}
}

// keep makes a copy of rest all that the connection holds.
func (k *collector) keep(c *conn, rest []byte) {
	const spare = 512
	switch {
	case len(rest) == 0:
		k.hold(c, nil)
	case cap(c.held) > len(rest)+spare:
		k.hold(c, bytes.Clone(rest))
	default:
		k.hold(c, append(c.held[:0], rest...))
	}
}

func (k *collector) hold(c *conn, held []byte) {
	k.held += cap(held) - cap(c.held)
	if c.held = held; held == nil {
		delete(k.holders, c)
	} else {
		k.holders[c] = struct{}{}
	}
}

// cutLongest sends on the longest unfinished message as a part, and reports whether there was one.
func (k *collector) cutLongest(now time.Time) bool {
	var longest *conn
	for c := range k.holders {
		if longest == nil || len(c.held) > len(longest.held) {
			longest = c
		}
	}
	held := longest.held
	if len(held) <= framing.Slack {
		return false
	}
	// The last character stays: it may be incomplete, or the CR of a line ending.
	n := len(held) - 1
	for n > len(held)-utf8.UTFMax && !utf8.RuneStart(held[n]) {
		n--
	}
	k.begin(&longest.peer, longest.stream, now)
	longest.splitter.Cut(k.batch, held[:n])
	k.added(&longest.peer, &longest.splitter)
	k.hold(longest, bytes.Clone(held[n:]))
	k.report.Warn("buffer", fmt.Errorf("unfinished messages fill max_buffer, so the longest, of %d bytes from %s, goes out in parts", len(held), longest.peer.label))
	return true
}
