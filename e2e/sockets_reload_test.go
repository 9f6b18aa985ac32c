package e2e

import (
	"bufio"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"os"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
)

// socketsFlow writes numbered lines to one connection, and counts the replies.
type socketsFlow struct {
	answered atomic.Int64
	finish   atomic.Bool
	sent     int           // once it has ended
	ended    chan struct{} // the agent has closed the connection
}

// socketsKeepSending writes ahead of the replies, so that lines are on their way at any time.
func socketsKeepSending(conn net.Conn, first int) *socketsFlow {
	const chunk, ahead = 100, 20
	flow, window := &socketsFlow{ended: make(chan struct{})}, make(chan struct{}, ahead)
	deaf := make(chan struct{})
	go func() {
		defer close(deaf)
		for replies := bufio.NewScanner(conn); replies.Scan() && replies.Text() == "OK"; {
			if flow.answered.Add(1)%chunk == 0 {
				<-window
			}
		}
	}()
	go func() {
		defer close(flow.ended)
		for err := error(nil); err == nil && !flow.finish.Load(); flow.sent += chunk {
			select {
			case window <- struct{}{}:
			case <-deaf:
				return
			}
			_, err = io.WriteString(conn, numbered(first+flow.sent, first+flow.sent+chunk-1))
		}
		_ = conn.(*net.TCPConn).CloseWrite() // the agent may have closed it
		<-deaf
	}()
	return flow
}

func (f *socketsFlow) awaitProgress(agent *process) {
	agent.t.Helper()
	before := f.answered.Load()
	agent.await("more replies", func() bool { return f.answered.Load() > before+5000 })
}

// end returns how many lines were sent, and checks that all were answered.
func (f *socketsFlow) end(t *testing.T) int {
	t.Helper()
	f.finish.Store(true)
	if <-f.ended; f.answered.Load() != int64(f.sent) {
		t.Fatalf("%d of %d lines were answered", f.answered.Load(), f.sent)
	}
	return f.sent
}

// change replaces a text in the agent's file, and waits for the answer to a reload.
func (r *socketsRig) change(from, to, answer string) {
	r.t.Helper()
	text := r.read("agent.yaml")
	wantText(r.t, text, from)
	r.write("agent.yaml", strings.Replace(text, from, to, 1))
	r.running.hangUp(answer)
}

// awaitListeners waits until so many sockets have been bound since the start.
func (r *socketsRig) awaitListeners(n int) {
	r.t.Helper()
	r.running.await("a new socket", func() bool { return strings.Count(r.running.stderr.String(), `"message":"listening"`) >= n })
}

func TestSocketsKeepTheirConnectionsWhileProcessorsAndSinksChange(t *testing.T) {
	t.Parallel()
	r := socketsStart(t, "type: tcp, listen: 0, reply: true", "compression: none")
	other := r.kafka.createTopic(unique("sockets"), 3)
	flow := socketsKeepSending(r.dial("tcp"), 1)
	for _, step := range [][2]string{
		{"reply: true", `reply: true, processors: {type: filter, keep: 'body != ""'}`},
		{"compression: none", "compression: lz4"},
		{`type: filter, keep: 'body != ""'`, "type: replace, pattern: absent, with: x"},
		{r.topic, other},
	} {
		flow.awaitProgress(r.running)
		r.change(step[0], step[1], applied)
	}
	r.running.await("lines in the other topic", func() bool { return r.kafka.count(other) > 0 })
	flow.awaitProgress(r.running)
	sent := flow.end(t)
	r.running.kill()
	wantExactly(t, slices.Concat(r.kafka.lines(r.topic), r.kafka.lines(other)), 1, sent)
}

func TestSocketsThatChangeOnOnePortLoseNothingOfASenderThatRepeats(t *testing.T) {
	t.Parallel()
	r := socketsStart(t, fmt.Sprint("type: tcp, reply: true, listen: ", unusedPorts(1)), "")
	before := socketsKeepSending(r.dial("tcp"), 1)
	before.awaitProgress(r.running)
	r.change("reply: true", "reply: true, idle_timeout: 5m", applied)
	<-before.ended
	r.awaitListeners(2)

	answered := int(before.answered.Load())
	after := socketsKeepSending(r.dial("tcp"), answered+1)
	after.awaitProgress(r.running)
	last := answered + after.end(t)
	r.running.terminate()
	// The start of a line that the close has cut short is an event too.
	lines := slices.DeleteFunc(r.kafka.lines(r.topic), func(line string) bool { return !strings.HasSuffix(line, "hello") })
	wantAtLeastOnce(t, lines, 1, last)
}

func TestSocketsRefuseAReloadThatNamesATakenPort(t *testing.T) {
	t.Parallel()
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer func() { _ = taken.Close() }()
	r := socketsStart(t, "type: tcp, listen: 0, reply: true", "")
	flow := socketsKeepSending(r.dial("tcp"), 1)
	flow.awaitProgress(r.running)
	r.change("listen: 0", "listen: "+taken.Addr().String(), refused)
	wantText(t, r.running.stderr.String(), "stop the program that listens there")

	// What a refused reload has opened is closed again.
	r.change("sources:\n", "sources:\n  added: {type: unix, listen: '${SOCKET}'}\n", refused)
	r.awaitListeners(2)
	for _, variable := range r.env {
		if path, is := strings.CutPrefix(variable, "SOCKET="); is {
			if _, err := os.Lstat(path); err == nil {
				t.Error("the refused source's socket is left")
			}
		}
	}
	flow.awaitProgress(r.running)
	sent := flow.end(t)
	wantExactly(t, r.records(sent), 1, sent)
}

func TestSocketsShowARenewedCertificateWithoutAReload(t *testing.T) {
	t.Parallel()
	r := socketsStart(t, "type: tcp, listen: 0, reply: true, tls: {cert_file: broker.pem, key_file: broker.pem}", "")
	conf := &tls.Config{ServerName: "127.0.0.1", RootCAs: x509.NewCertPool()}
	conf.RootCAs.AppendCertsFromPEM([]byte(r.read("ca.pem")))
	shown := func() string {
		conn := tls.Client(r.dial("tcp"), conf)
		must(t, conn.Handshake())
		defer func() { _ = conn.Close() }()
		return conn.ConnectionState().PeerCertificates[0].Subject.CommonName
	}
	send := func(conn net.Conn, n int) {
		_, err := io.WriteString(conn, numbered(n, n))
		must(t, err)
		_, err = io.ReadFull(conn, make([]byte, len("OK\n")))
		must(t, err)
	}
	open := tls.Client(r.dial("tcp"), conf)
	send(open, 1)

	renewed := r.read("admin.pem")
	r.write("broker.pem", renewed[:len(renewed)/2])
	r.running.await("a warning about the half-written file", func() bool {
		wantLines(t, []string{shown()}, "broker")
		return strings.Contains(r.running.stderr.String(), "the former certificate still serves")
	})
	r.write("broker.pem", renewed)
	r.running.await("the renewed certificate", func() bool { return shown() == "admin" })
	r.running.awaitLog("recovered: the certificate")
	send(open, 2)
	wantExactly(t, r.records(2), 1, 2)
}
