package e2e

import (
	"net"
	"sync"
	"testing"

	"github.com/millrace-io/millrace/internal/broker"
)

// embeddedKafka starts a broker for this test alone, which can go away and come back.
func embeddedKafka(t *testing.T) *cluster {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	g := &gate{Listener: listener}
	embedded, err := broker.Serve(g, "")
	must(t, err)
	t.Cleanup(embedded.Close)
	c := newCluster(t, listener.Addr().String())
	c.gate = g
	return c
}

// gate makes an outage by hanging up on every client. It keeps the port, which another test could else get.
type gate struct {
	net.Listener

	mu    sync.Mutex
	away  bool
	conns []net.Conn
}

func (g *gate) Accept() (net.Conn, error) {
	for {
		conn, err := g.Listener.Accept()
		if err != nil || g.admit(conn) {
			return conn, err
		}
		_ = conn.Close()
	}
}

func (g *gate) admit(conn net.Conn) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.away {
		g.conns = append(g.conns, conn)
	}
	return !g.away
}

func (g *gate) goAway() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, conn := range g.conns {
		_ = conn.Close()
	}
	g.away, g.conns = true, nil
}

func (g *gate) comeBack() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.away = false
}

// wasUsed reports whether any client has connected since the last outage.
func (g *gate) wasUsed() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.conns) > 0
}
