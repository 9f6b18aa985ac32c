package socket

import (
	"context"
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"go.uber.org/goleak"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 60 * time.Second

// A rig stands in for the engine.
type rig struct {
	t    *testing.T
	addr net.Addr
	tls  bool
	stop func() // tells the source to
	done chan struct{}

	mu          sync.Mutex
	events      []event.Event
	unconfirmed []func()
	late        bool  // batches wait for confirm
	full        bool  // Send waits
	refusal     error // and then returns this
	blocked     bool
	flushes     int
	reports     []string
	lost        map[string]int64
}

func newRig(t *testing.T) *rig { return &rig{t: t, lost: map[string]int64{}} }

func (r *rig) env() component.Env { return component.Env{Report: r} }

func (r *rig) run(source component.Source, addr net.Addr) *rig {
	ctx, stop := context.WithCancel(context.Background())
	r.addr, r.stop, r.done = addr, stop, make(chan struct{})
	go func() {
		defer close(r.done)
		if err := source.Run(ctx, r); (err != nil) != (locked(r, func() error { return r.refusal }) != nil) {
			r.t.Errorf("Run returned %v", err)
		}
	}()
	r.t.Cleanup(func() {
		r.set(func() { r.full = false })
		r.confirm()
		r.finish()
	})
	return r
}

func (r *rig) finish() {
	r.stop()
	select {
	case <-r.done:
	case <-time.After(patience):
		r.t.Fatal("the source has not stopped")
	}
}

func lines() Format {
	return Format{Framing: framing.Newline, Limit: framing.Limit{MaxEventSize: 1 << 20}}
}

// overTCPAndTLS runs a test for both. start takes changes to the settings.
func overTCPAndTLS(t *testing.T, test func(t *testing.T, start func(func(*Stream)) *rig)) {
	t.Parallel()
	for _, name := range []string{"tcp", "tls"} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, func(change func(*Stream)) *rig { return startStream(t, name == "tls", change) })
		})
	}
}

func startStream(t *testing.T, secure bool, change func(*Stream)) *rig {
	r := newRig(t)
	listener, err := listen.TCP("127.0.0.1:0", listen.Settings{Limit: listen.Limit{MaxConnections: 1000}}, r.env())
	must(t, err)
	if r.tls = secure; secure {
		listener.TLS = serverTLS(t)
	}
	s := &Stream{Listener: listener, Format: lines(), Limits: Limits{MaxBuffer: 32 << 20}, Env: r.env()}
	if change != nil {
		change(s)
	}
	return r.run(s, listener.Addr())
}

func serverTLS(t *testing.T) *tls.Config {
	public, key, err := ed25519.GenerateKey(nil)
	must(t, err)
	der, err := x509.CreateCertificate(rand.Reader, new(x509.Certificate), new(x509.Certificate), public, key)
	must(t, err)
	return &tls.Config{Certificates: []tls.Certificate{{Certificate: [][]byte{der}, PrivateKey: key}}, SessionTicketsDisabled: true}
}

func socketPath(t *testing.T) string {
	dir, err := os.MkdirTemp("", "s") //nolint:usetesting // A test's name makes the path too long for a socket.
	must(t, err)
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	return filepath.Join(dir, "socket")
}

func (r *rig) dial() net.Conn {
	r.t.Helper()
	conn, err := net.Dial(r.addr.Network(), r.addr.String())
	must(r.t, err)
	must(r.t, conn.SetDeadline(time.Now().Add(patience)))
	r.t.Cleanup(func() { _ = conn.Close() })
	if r.tls {
		secure := tls.Client(conn, &tls.Config{InsecureSkipVerify: true})
		must(r.t, secure.Handshake())
		return secure
	}
	return conn
}

func (r *rig) write(conn net.Conn, text string) net.Conn {
	r.t.Helper()
	_, err := io.WriteString(conn, text)
	must(r.t, err)
	return conn
}

func (r *rig) rest(conn net.Conn) string {
	r.t.Helper()
	text, err := io.ReadAll(conn)
	must(r.t, err)
	return string(text)
}

func closeWrite(t *testing.T, conn net.Conn) {
	must(t, conn.(interface{ CloseWrite() error }).CloseWrite())
}

func locked[T any](r *rig, get func() T) T {
	r.mu.Lock()
	defer r.mu.Unlock()
	return get()
}

func (r *rig) set(change func()) { locked(r, func() bool { change(); return true }) }

// await calls holds under the lock.
func (r *rig) await(what string, holds func() bool) {
	r.t.Helper()
	for deadline := time.Now().Add(patience); !locked(r, holds); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			r.t.Fatalf("gave up waiting for %s; reports: %q", what, locked(r, func() []string { return r.reports }))
		}
	}
}

func (r *rig) awaitEvents(n int) []event.Event {
	r.t.Helper()
	r.await(fmt.Sprint(n, " events"), func() bool { return len(r.events) >= n })
	return locked(r, func() []event.Event { return slices.Clone(r.events) })
}

func (r *rig) awaitReport(text string) {
	r.t.Helper()
	r.await(text, func() bool { return strings.Contains(strings.Join(r.reports, "\n"), text) })
}

// want checks all the bodies so far. A partial one ends with +.
func (r *rig) want(bodies ...string) {
	r.t.Helper()
	var got []string
	for _, e := range r.awaitEvents(len(bodies)) {
		body := string(e.Body())
		if _, partial := framing.Part(e); partial {
			body += "+"
		}
		got = append(got, body)
	}
	if !slices.Equal(got, bodies) {
		r.t.Fatalf("got %d events, %.60q; want %d", len(got), got[:min(len(got), 10)], len(bodies))
	}
}

func (r *rig) confirm() {
	r.set(func() {
		for _, confirmed := range r.unconfirmed {
			confirmed()
		}
		r.unconfirmed, r.late = nil, false
	})
}

func (r *rig) Send(_ context.Context, b *event.Batch, confirmed func()) (err error) {
	for locked(r, func() bool { r.blocked = r.full; return r.full }) {
		time.Sleep(time.Millisecond)
	}
	r.set(func() {
		if err = r.refusal; err != nil {
			r.lost["refused"] += int64(b.Len())
			return
		}
		for i := range b.Len() {
			r.events = append(r.events, b.At(i))
		}
		if confirmed != nil && r.late {
			r.unconfirmed = append(r.unconfirmed, confirmed)
		} else if confirmed != nil {
			confirmed()
		}
	})
	return err
}

func (*rig) Saved() []event.Position          { return nil }
func (*rig) NewBatch() *event.Batch           { return new(event.Batch) }
func (r *rig) Flush()                         { r.set(func() { r.flushes++ }) }
func (*rig) SetBehind(int64)                  {}
func (*rig) SetPinned(int64)                  {}
func (*rig) Recovered(string)                 {}
func (r *rig) Trouble(with string, err error) { r.Warn(with, err) }
func (r *rig) Lost(cause string, err error)   { r.Warn("lost "+cause, err) }

func (r *rig) Warn(kind string, err error) {
	r.set(func() { r.reports = append(r.reports, kind+": "+err.Error()) })
}

func (r *rig) LostEvents(cause string, events int64, err error) {
	r.set(func() { r.lost[cause] += events })
	r.Lost(cause, err)
}

func numbered(prefix string, n int) (bodies []string, text string) {
	for i := range n {
		bodies = append(bodies, fmt.Sprint(prefix, i))
	}
	return bodies, strings.Join(bodies, "\n") + "\n"
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
