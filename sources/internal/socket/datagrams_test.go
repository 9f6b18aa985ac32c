package socket

import (
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

func startUDP(t *testing.T, mode framing.Mode) *rig {
	t.Parallel()
	r, format := newRig(t), lines()
	conn, err := listen.UDP("127.0.0.1:0")
	must(t, err)
	format.Framing = mode
	return r.run(UDP(conn, format, r.env()), conn.LocalAddr())
}

func TestEachDatagramIsOneEventWithAnOriginOfItsOwn(t *testing.T) {
	r := startUDP(t, framing.Datagram)
	conn, largest := r.dial(), strings.Repeat("x", 9000)
	for _, text := range []string{"a\nb\n", "", "\ufeffc\r\n", largest} {
		r.write(conn, text)
	}
	r.want("a\nb", "c", largest)
	events := r.awaitEvents(3)
	if first, second := events[0].Origin(), events[1].Origin(); first.End != second.Start || first.Stream != second.Stream {
		t.Errorf("the origins are %v and %v", first, second)
	}
	if peer := events[2].Get(event.Field("peer")).String(); peer != "127.0.0.1" {
		t.Errorf("the peer is %q", peer)
	}
}

func TestAFaultyDatagramDoesNotSpoilTheNext(t *testing.T) {
	r := startUDP(t, framing.OctetCounting)
	conn := r.dial()
	for _, text := range []string{"1 a9 b", "none", "1 c1 d"} {
		r.write(conn, text)
	}
	r.want("a", "b+", "none", "c", "d")
}

func TestEveryDatagramIsDeliveredOrCounted(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells a socket's drops")
	}
	r := startUDP(t, framing.Datagram)
	r.set(func() { r.full = true })
	const sent = 1000
	conn, text := r.dial(), strings.Repeat("x", 60_000)
	for range sent {
		r.write(conn, text)
	}
	r.await("drops to be counted while the channel is full", func() bool { return r.lost["overrun"] > 0 })
	r.stop()
	r.set(func() { r.full = false })
	r.finish()
	if len(r.events)+int(r.lost["overrun"]) != sent {
		t.Errorf("%d were delivered, and the losses are %v", len(r.events), r.lost)
	}
}

func TestAUnixSendersProcessIsKnown(t *testing.T) {
	if runtime.GOOS != "linux" {
		t.Skip("only Linux tells the sender")
	}
	packets, stream := newRig(t), newRig(t)
	conn, err := listen.Unixgram(socketPath(t), 0o600)
	must(t, err)
	packets.run(Unixgram(conn, lines(), packets.env()), conn.LocalAddr())
	listener, err := listen.Unix(socketPath(t), 0o600, listen.Limit{MaxConnections: 1}, stream.env())
	must(t, err)
	stream.run(&Stream{Listener: listener, Format: lines(), Env: stream.env()}, listener.Addr())
	for _, r := range []*rig{packets, stream} {
		r.write(r.dial(), "a\n")
		e := r.awaitEvents(1)[0]
		if e.Get(event.Field("peer_pid")) != event.Int(int64(os.Getpid())) || e.Get(event.Field("peer_uid")) != event.Int(int64(os.Getuid())) {
			t.Errorf("got %s", e.AppendJSON(nil))
		}
	}
}
