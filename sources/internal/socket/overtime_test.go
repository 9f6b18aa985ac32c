package socket

import (
	"net"
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/sources/internal/listen"
)

// stopBehindAFullChannel has senders leave a text in the kernel, and the channel make room only after the
// time for draining. Unlike TCP, a unix socket has all that was written at hand.
func stopBehindAFullChannel(t *testing.T, senders int, text string, change func(*rig, *Stream)) *rig {
	r := newRig(t)
	listener, err := listen.Unix(socketPath(t), 0o600, listen.Limit{MaxConnections: senders}, r.env())
	must(t, err)
	s := &Stream{Listener: listener, Format: lines(), Limits: Limits{MaxBuffer: 32 << 20}, Env: r.env()}
	change(r, s)
	r.run(s, listener.Addr())
	conns := make([]net.Conn, senders)
	for i := range conns {
		conns[i] = r.write(r.dial(), "accepted\n")
		must(t, conns[i].(*net.UnixConn).SetWriteBuffer(2*len(text)))
	}
	r.awaitEvents(senders)
	r.set(func() { r.events, r.full = nil, true })
	r.write(conns[0], "waits\n")
	r.await("a blocked Send", func() bool { return r.blocked })
	for _, conn := range conns {
		closeWrite(t, r.write(conn, text))
	}
	r.stop()
	time.Sleep(drainTime)
	time.Sleep(quietTime) // on its own, so that a stall cannot end it together with the time for draining
	r.set(func() { r.full = false })
	r.finish()
	return r
}

const backlogSenders, backlogLines = 100, 1500

var backlog = strings.Repeat(strings.Repeat("x", 99)+"\n", backlogLines)

func TestAStopBehindAFullChannelReadsWhatTheKernelHolds(t *testing.T) {
	t.Parallel()
	r := stopBehindAFullChannel(t, backlogSenders, backlog, func(*rig, *Stream) {})
	if want := 1 + backlogSenders*backlogLines; len(r.events) != want || len(r.reports) > 0 {
		t.Errorf("got %d of %d events, and %d reports", len(r.events), want, len(r.reports))
	}
}

func TestAStopReadsLittleMoreWhileNothingIsConfirmed(t *testing.T) {
	t.Parallel()
	r := stopBehindAFullChannel(t, 2*backlogSenders, backlog, func(r *rig, _ *Stream) { r.late = true })
	if read := len(r.events) * 100; read > overtimeMemory {
		t.Errorf("%d bytes were read", read)
	}
	r.awaitReport("had more to read")
}

func TestAStopLeavesWhatItCannotAnswerToItsSender(t *testing.T) {
	t.Parallel()
	r := stopBehindAFullChannel(t, 1, backlog, func(_ *rig, s *Stream) { s.Reply = true })
	if r.want("waits"); len(r.reports) > 0 {
		t.Errorf("the reports are %q", r.reports)
	}
}
