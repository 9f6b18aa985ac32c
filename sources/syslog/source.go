package syslog

import (
	"context"
	"errors"
	"strings"
	"syscall"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
	"github.com/millrace-io/millrace/sources/internal/socket"
	"github.com/millrace-io/millrace/sources/syslog/internal/flume"
	"github.com/millrace-io/millrace/sources/syslog/internal/message"
)

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	port, path := component.Listen(s.Listen), string(s.Listen)
	switch s.protocol() {
	case udp:
		conn, err := listen.UDP(port)
		if err != nil {
			return nil, err
		}
		return socket.UDP(conn, s.format(framing.Datagram), env), nil
	case tcp:
		listener, err := listen.TCP(port, s.Settings, env)
		if err != nil {
			return nil, err
		}
		return s.stream(listener, env), nil
	case unixStream:
		listener, err := listen.Unix(path, s.Mode, s.Settings.Limit, env)
		if err != nil {
			return nil, err
		}
		return s.stream(listener, env), nil
	case unixDatagram:
		conn, err := listen.Unixgram(path, s.Mode)
		if err != nil {
			return nil, err
		}
		return socket.Unixgram(conn, s.format(framing.Datagram), env), nil
	}
	return s.openBoth(env)
}

// openBoth binds UDP and TCP on one port. The port that the kernel picks for one may be taken for the other.
func (s *Settings) openBoth(env component.Env) (component.Source, error) {
	const attempts = 10
	for attempt := 1; ; attempt++ {
		conn, err := listen.UDP(component.Listen(s.Listen))
		if err != nil {
			return nil, err
		}
		listener, err := listen.TCP(component.Listen(conn.LocalAddr().String()), s.Settings, env)
		if err == nil {
			return both{socket.UDP(conn, s.format(framing.Datagram), env), s.stream(listener, env)}, nil
		}
		_ = conn.Close()
		if !errors.Is(err, syscall.EADDRINUSE) || !strings.HasSuffix(string(s.Listen), ":0") || attempt == attempts {
			return nil, err
		}
	}
}

func (s *Settings) stream(listener *listen.Listener, env component.Env) component.Source {
	return &socket.Stream{Listener: listener, Format: s.format(framing.Syslog), Limits: s.Limits, Env: env}
}

func (s *Settings) format(mode framing.Mode) socket.Format {
	if s.likeFlume() {
		kept, _ := flume.ReadKept(s.KeepInBody) // Validate has read it
		parser := &flume.Parser{Multiport: s.Parser == multiportParser, Kept: kept, Zone: s.Timezone.Location()}
		return socket.Format{Framing: framing.FilledLF, Limit: s.Limit, Parse: parser.ParseFrom, ResolvePeers: s.ResolvePeers}
	}
	parser := message.NewParser(s.Timezone.Location(), s.Listen.isPath())
	return socket.Format{Framing: mode, Limit: s.Limit, Parse: parser.ParseFrom, PeerIsHost: true, ResolvePeers: s.ResolvePeers}
}

type both struct{ datagrams, connections component.Source }

// Run keeps the UDP socket until the connections have ended. No successor can open one before that, and
// unlike a sender on TCP, one on UDP does not try again.
func (b both) Run(ctx context.Context, in component.Intake) error {
	receiving, stopReceiving := context.WithCancel(context.WithoutCancel(ctx))
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return b.datagrams.Run(receiving, in) })
	group.Go(func() error {
		defer stopReceiving()
		return b.connections.Run(ctx, in)
	})
	return group.Wait()
}
