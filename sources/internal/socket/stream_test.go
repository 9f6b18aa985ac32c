package socket

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

type starter = func(func(*Stream)) *rig

func replying(s *Stream) { s.Reply = true }

func TestEachConnectionsLinesArriveOnceAndInOrder(t *testing.T) {
	overTCPAndTLS(t, func(t *testing.T, start starter) {
		const senders, each = 12, 3000
		r := start(nil)
		bodies, text := numbered(strings.Repeat("x", 50), each)
		bodies, text = append(bodies, strings.Repeat("long", 50_000), "last"), text+strings.Repeat("long", 50_000)+"\r\nlast"
		var sending sync.WaitGroup
		for i := range senders {
			conn := r.dial()
			sending.Go(func() {
				for chunk := range slices.Chunk([]byte(text), 999+i*9001) {
					if _, err := conn.Write(chunk); err != nil {
						t.Error(err)
					}
				}
				_ = conn.Close()
			})
		}
		sending.Wait()
		logs := map[string][]string{}
		for _, e := range r.awaitEvents(senders * len(bodies)) {
			logs[e.Origin().Log] = append(logs[e.Origin().Log], string(e.Body()))
			if peer := e.Get(event.Field("peer")).String(); peer != "127.0.0.1" {
				t.Fatalf("the peer is %q", peer)
			}
		}
		for log, got := range logs {
			if !slices.Equal(got, bodies) {
				t.Errorf("%s has %d lines, which are not those that were sent", log, len(got))
			}
		}
	})
}

func TestAReplyComesOnlyOnceItsLineIsDurable(t *testing.T) {
	overTCPAndTLS(t, func(t *testing.T, start starter) {
		r := start(func(s *Stream) { s.Reply, s.MaxEventSize = true, 4 })
		r.set(func() { r.late = true })
		conn := r.write(r.dial(), "a\n\nin parts\nlast")
		closeWrite(t, conn)
		r.want("a", "", "in p+", "arts", "last")
		r.await("a flush", func() bool { return r.flushes > 0 })
		must(t, conn.SetReadDeadline(time.Now().Add(50*time.Millisecond)))
		if n, err := conn.Read(make([]byte, 1)); n > 0 || !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Fatalf("read %d bytes and %v before the confirmation", n, err)
		}
		r.confirm()
		must(t, conn.SetReadDeadline(time.Now().Add(patience)))
		if got := r.rest(conn); got != strings.Repeat(reply, 4) {
			t.Errorf("got %q", got)
		}
	})
}

func TestASenderThatDoesNotReadItsRepliesHoldsUpNobody(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	listener, err := listen.Unix(socketPath(t), 0o600, listen.Limit{MaxConnections: 2}, r.env())
	must(t, err)
	r.run(&Stream{Listener: listener, Format: lines(), Limits: Limits{MaxBuffer: 1 << 20}, Reply: true, Env: r.env()}, listener.Addr())
	const unread = 300_000 // more than a unix socket holds
	deaf := r.write(r.dial(), strings.Repeat("\n", unread))
	r.awaitEvents(unread)

	other := r.write(r.dial(), "a\n")
	closeWrite(t, other)
	if got := r.rest(other); got != reply {
		t.Errorf("the other sender got %q", got)
	}
	closeWrite(t, deaf)
	if got := r.rest(deaf); got != strings.Repeat(reply, unread) {
		t.Errorf("got %d bytes of replies in the end", len(got))
	}
}

// crypto/tls answers a bad record from within Read, and for that needs the lock of a Write that is under way.
func TestABadTLSRecordBehindUnreadRepliesHoldsUpNobody(t *testing.T) {
	t.Parallel()
	r := newRig(t)
	listener, err := listen.Unix(socketPath(t), 0o600, listen.Limit{MaxConnections: 2}, r.env())
	must(t, err)
	listener.TLS, r.tls = serverTLS(t), true
	r.run(&Stream{Listener: listener, Format: lines(), Limits: Limits{MaxBuffer: 1 << 20}, Reply: true, Env: r.env()}, listener.Addr())
	const unread = 300_000
	deaf := r.write(r.dial(), strings.Repeat("\n", unread))
	r.awaitEvents(unread)
	r.write(deaf.(*tls.Conn).NetConn(), "no TLS record")
	r.awaitReport("broke")

	other := r.write(r.dial(), "a\n")
	closeWrite(t, other)
	if got := r.rest(other); got != reply {
		t.Errorf("the other sender got %q", got)
	}
}

func TestAFullChannelHoldsSendersBackAndIsNotIdleTime(t *testing.T) {
	overTCPAndTLS(t, func(t *testing.T, start starter) {
		const idle = 2 * time.Second
		r := start(func(s *Stream) { s.IdleTimeout = idle })
		bodies, text := numbered(strings.Repeat("x", 1000), 40_000)
		r.set(func() { r.full = true })
		conn, written := r.dial(), make(chan error, 1)
		go func() {
			_, err := io.WriteString(conn, text)
			written <- err
		}()
		r.await("a blocked Send", func() bool { return r.blocked })
		select {
		case err := <-written:
			t.Fatalf("the sender was not held back: %v", err)
		case <-time.After(idle + quietTime + drainTime):
		}
		r.set(func() { r.full = false })
		must(t, <-written)
		r.want(bodies...)
	})
}

func TestAnIdleConnectionIsClosedAndItsUnfinishedLineSent(t *testing.T) {
	overTCPAndTLS(t, func(_ *testing.T, start starter) {
		r := start(func(s *Stream) { s.IdleTimeout = time.Second })
		r.rest(r.write(r.dial(), "a\nb"))
		r.want("a", "b+")
	})
}

func TestWaitingForAReplyIsNotIdleTime(t *testing.T) {
	t.Parallel()
	const idle = time.Second
	r := startStream(t, false, func(s *Stream) { s.Reply, s.IdleTimeout = true, idle })
	r.set(func() { r.late = true })
	conn := r.write(r.dial(), "a\n")
	r.want("a")
	time.Sleep(2 * idle)
	r.write(conn, "b\n")
	r.want("a", "b")
	r.confirm()
	if got := r.rest(conn); got != reply+reply {
		t.Errorf("got %q", got)
	}
}

func TestAFullBufferCutsTheLongestLineAndNoOther(t *testing.T) {
	overTCPAndTLS(t, func(t *testing.T, start starter) {
		r := start(func(s *Stream) { s.MaxEventSize, s.MaxBuffer = 100_000, 200_000 })
		modest := r.write(r.dial(), "first\nhalf")
		r.want("first")
		long := strings.Repeat("é", 45_000)
		conns := []net.Conn{modest}
		for range 5 {
			conns = append(conns, r.write(r.dial(), long))
		}
		r.awaitReport("fill max_buffer")
		for _, conn := range conns {
			r.write(conn, "!\n")
			must(t, conn.Close())
		}
		r.await("the end of each line", func() bool {
			ends := 0
			for _, e := range r.events {
				ends += bytes.Count(e.Body(), []byte("!"))
			}
			return ends == len(conns)
		})
		r.finish()
		joined := map[string]string{}
		for _, e := range r.events[1:] {
			joined[e.Origin().Stream] += strings.ToValidUTF8(string(e.Body()), "?")
			if part, _ := framing.Part(e); part > 0 && e.Origin().Log == modest.LocalAddr().String() {
				t.Error("the short line was cut")
			}
		}
		for _, line := range joined {
			if line != long+"!" && line != "half!" || len(joined) != len(conns) {
				t.Errorf("one of %d lines has %d bytes", len(joined), len(line))
			}
		}
	})
}

func TestEndlessAndSilentSendersLeaveRoomForOthers(t *testing.T) {
	overTCPAndTLS(t, func(t *testing.T, start starter) {
		r := start(func(s *Stream) { s.Reply, s.Framing = true, framing.Syslog })
		stuck, err := net.Dial("tcp", r.addr.String())
		must(t, err)
		defer func() { _ = stuck.Close() }()
		r.write(stuck, "\x16\x03") // half the header of a TLS record
		endless, stopped := r.dial(), make(chan struct{})
		go func() {
			defer close(stopped)
			for blank, err := []byte(strings.Repeat("\n", 1<<20)), error(nil); err == nil; {
				_, err = endless.Write(blank)
			}
		}()
		conn := r.dial()
		for range 20 {
			r.write(conn, "a\n")
			_, err := io.ReadFull(conn, make([]byte, len(reply)))
			must(t, err)
		}
		r.finish()
		<-stopped
	})
}

func TestAStopDeliversWhatWasOnItsWay(t *testing.T) {
	overTCPAndTLS(t, func(t *testing.T, start starter) {
		r := start(replying)
		conn := r.write(r.dial(), "a\n")
		r.want("a")
		r.set(func() { r.late = true })
		r.write(conn, "b\nc")
		r.stop()
		r.want("a", "b", "c+")
		r.confirm()
		if got := r.rest(conn); got != reply+reply {
			t.Errorf("got %q", got)
		}
	})
}

func TestAStopDoesNotWaitForConfirmationsThatNeverCome(t *testing.T) {
	t.Parallel()
	r := startStream(t, false, replying)
	r.set(func() { r.late = true })
	conn := r.write(r.dial(), "a\n")
	r.want("a")
	r.finish()
	if got := r.rest(conn); got != "" {
		t.Errorf("got %q", got)
	}
}

func TestAnEngineThatIsEndingIsStillShownAllThatWasRead(t *testing.T) {
	t.Parallel()
	r := startStream(t, false, nil)
	conn := r.write(r.dial(), "a\n")
	r.want("a")
	r.set(func() { r.full = true })
	r.write(conn, "b\n")
	r.await("a blocked Send", func() bool { return r.blocked })
	r.write(conn, "c\nd\ne")
	r.set(func() { r.full, r.refusal = false, errors.New("ending") })
	<-r.done
	if r.lost["refused"] != 4 || r.lost["stopped"] != 0 {
		t.Errorf("the losses are %v", r.lost)
	}
}

func TestALineThatAResetCutsShortIsMarked(t *testing.T) {
	t.Parallel()
	r := startStream(t, false, nil)
	conn := r.write(r.dial(), "a\nb")
	r.want("a")
	must(t, conn.(*net.TCPConn).SetLinger(0))
	must(t, conn.Close())
	r.want("a", "b+")
	r.awaitReport("broke")
}

func TestASenderThatIsWrongAboutTLSIsExplained(t *testing.T) {
	t.Parallel()
	for secure, want := range map[bool]string{true: "check that it speaks TLS", false: "set tls"} {
		r := startStream(t, secure, nil)
		r.tls = false
		r.write(r.dial(), map[bool]string{true: "hello there\n", false: tlsHello}[secure])
		r.awaitReport(want)
	}
}

func TestARunThatHasNothingToDoFreesTheAddress(t *testing.T) {
	done, cancel := context.WithCancel(t.Context())
	cancel()
	for once, ctx := range map[bool]context.Context{true: t.Context(), false: done} {
		r, path := newRig(t), socketPath(t)
		env := r.env()
		env.Once = once
		listener, err := listen.Unix(path, 0o600, listen.Limit{MaxConnections: 1}, env)
		must(t, err)
		must(t, (&Stream{Listener: listener, Env: env}).Run(ctx, r))
		conn, err := listen.Unixgram(path, 0o600)
		must(t, err)
		must(t, Unixgram(conn, lines(), env).Run(ctx, r))
		if _, err := os.Lstat(path); err == nil {
			t.Error("the socket's file is left")
		}
	}
}

func TestAConnectionKeepsNoBufferAfterALongLine(t *testing.T) {
	const conns = 200
	r := startStream(t, false, nil)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	before := heap()
	for range conns {
		r.write(r.dial(), fmt.Sprintf("%200000s\nnext", ""))
		r.awaitEvents(1)
		r.set(func() { r.events = nil })
	}
	if each := (heap() - before) / conns; each > 12<<10 {
		t.Errorf("a connection holds %d bytes, with its sender", each)
	}
}
