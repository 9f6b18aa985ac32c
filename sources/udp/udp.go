// Package udp is the source that reads UDP datagrams.
package udp

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
	"github.com/millrace-io/millrace/sources/internal/socket"
)

// Settings configure the source.
type Settings struct {
	Listen        component.Listen `yaml:"listen" required:"true" help:"The host and port. A port alone is on 127.0.0.1; 0.0.0.0:5140 is open to other machines."`
	Framing       framing.Mode     `yaml:"framing" default:"datagram" enum:"datagram,newline,lf,octet-counting,length-prefixed" help:"datagram makes one event of each. The others cut it into several, as the tcp source does."`
	PeerPort      bool             `yaml:"peer_port" help:"Add the sender's port, as the field peer_port."`
	framing.Limit `yaml:",inline"`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("udp", "Reads UDP datagrams, and counts those that the kernel drops.", open)
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Claims: listen.Claim("udp", string(s.Listen))}
}

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	conn, err := listen.UDP(s.Listen)
	if err != nil {
		return nil, err
	}
	return socket.UDP(conn, socket.Format{Framing: s.Framing, Limit: s.Limit, PeerPort: s.PeerPort}, env), nil
}
