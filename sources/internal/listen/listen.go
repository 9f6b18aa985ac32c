// Package listen opens the sockets that sources listen on, and holds the settings that they share.
//
// A source calls TCP or Unix in its constructor, so that an address that is taken fails the start. The
// Listener is a net.Listener, fit for an http.Server. It logs the address that was bound, as the field
// listen; speaks TLS if the settings ask for it; refuses connections past the limit; and waits out a
// shortage of descriptors, so that Accept fails only after Close. UDP and Unixgram open sockets
// for datagrams.
package listen

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"syscall"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/certs"
)

const accepting = "accepting connections"

// Settings are for a TCP source's settings to have inline, beside its own listen setting.
type Settings struct {
	TLS   *certs.Server `yaml:"tls" help:"Speak TLS, and nothing else."`
	Limit `yaml:",inline"`
}

// Limit is the part of Settings that a unix socket has too.
type Limit struct {
	MaxConnections int `yaml:"max_connections" default:"10000" min:"1" help:"How many connections may be open. Further ones are refused, with a warning."`
}

// Claim names an address for component.SourceDescription. network is tcp, udp or unix. Port 0 claims nothing.
func Claim(network, address string) []string {
	if _, port, _ := net.SplitHostPort(address); network != "unix" && port == "0" {
		return nil
	}
	return []string{network + " " + address}
}

// Listener accepts a bounded number of connections.
type Listener struct {
	// TLS is nil for plain text.
	TLS *tls.Config

	socket net.Listener
	limit  int64
	open   atomic.Int64
	report component.Reporter
	life   context.Context
	end    func()
}

// TCP listens on a port.
func TCP(address component.Listen, s Settings, env component.Env) (*Listener, error) {
	var conf *tls.Config
	if s.TLS != nil {
		var err error
		if conf, err = s.TLS.Config(env.Report); err != nil {
			return nil, err
		}
	}
	socket, err := net.Listen("tcp", string(address))
	if err != nil {
		return nil, explain(err)
	}
	l := newListener(socket, s.Limit, env)
	l.TLS = conf
	return l, nil
}

func newListener(socket net.Listener, limit Limit, env component.Env) *Listener {
	Announce(env, socket.Addr())
	l := &Listener{socket: socket, limit: int64(limit.MaxConnections), report: env.Report}
	l.life, l.end = context.WithCancel(context.Background())
	return l
}

// Announce logs an address that was bound. A Listener does so by itself.
func Announce(env component.Env, addr net.Addr) {
	env.Log.Info().Str("network", addr.Network()).Stringer("listen", addr).Msg("listening")
}

// PeerName returns the name in a sender's certificate, for the field peer_name, or "" if it has shown none.
func PeerName(chain []*x509.Certificate) string {
	switch {
	case len(chain) == 0:
		return ""
	case chain[0].Subject.CommonName == "" && len(chain[0].DNSNames) > 0:
		return chain[0].DNSNames[0]
	}
	return chain[0].Subject.CommonName
}

// explain adds the remedy to the error of a bind.
func explain(err error) error {
	switch {
	case errors.Is(err, syscall.EADDRINUSE):
		return fmt.Errorf("%w: stop the program that listens there, or change listen", err)
	case errors.Is(err, syscall.EACCES):
		return fmt.Errorf("%w: a port below 1024 needs CAP_NET_BIND_SERVICE, and a socket file a folder that the agent may write", err)
	case errors.Is(err, syscall.EADDRNOTAVAIL):
		return fmt.Errorf("%w: listen must be an address of this machine, or 0.0.0.0 for all of them", err)
	case errors.Is(err, syscall.ENOENT):
		return fmt.Errorf("%w: create the socket's folder", err)
	}
	return err
}

// Addr returns the address that was bound.
func (l *Listener) Addr() net.Addr { return l.socket.Addr() }

// Close stops listening, and leaves the connections open.
func (l *Listener) Close() error {
	l.end()
	return l.socket.Close()
}

// Accept returns the next connection: with TLS, a *tls.Conn before its handshake.
func (l *Listener) Accept() (net.Conn, error) {
	conn, err := l.AcceptPlain()
	switch {
	case err != nil:
		return nil, err
	case l.TLS != nil:
		return tls.Server(conn, l.TLS), nil
	}
	return conn, nil
}

// AcceptPlain is Accept for a caller that adds TLS by itself.
func (l *Listener) AcceptPlain() (*Conn, error) {
	var pause backoff.Backoff
	for troubled := false; ; {
		conn, err := l.socket.Accept()
		if errors.Is(err, net.ErrClosed) {
			return nil, err
		}
		if err != nil {
			troubled = true
			l.report.Trouble(accepting, fmt.Errorf("%w: raise the limit on open files (LimitNOFILE), or lower max_connections", err))
			_ = pause.Sleep(l.life) // after Close, the next Accept says so
			continue
		}
		if troubled {
			troubled = false
			l.report.Recovered(accepting)
		}
		if admitted := l.admit(conn); admitted != nil {
			return admitted, nil
		}
	}
}

// admit returns nil if it has refused the connection.
func (l *Listener) admit(conn net.Conn) *Conn {
	if l.open.Add(1) <= l.limit {
		return &Conn{Stream: conn.(Stream), listener: l}
	}
	l.open.Add(-1)
	l.report.Warn("refused", fmt.Errorf("refused a connection from %s, as %d are open: raise max_connections", conn.RemoteAddr(), l.limit))
	if tcp, ok := conn.(*net.TCPConn); ok {
		_ = tcp.SetLinger(0) // a reset fails the sender's very next write
	}
	_ = conn.Close()
	return nil
}

// Stream is what TCP and unix connections have in common.
type Stream interface {
	net.Conn
	syscall.Conn
	CloseWrite() error
}

// Conn counts towards its listener's limit until it is closed.
type Conn struct {
	Stream
	listener *Listener
	closed   sync.Once
}

// Close closes the connection.
func (c *Conn) Close() error {
	c.closed.Do(func() { c.listener.open.Add(-1) })
	return c.Stream.Close()
}
