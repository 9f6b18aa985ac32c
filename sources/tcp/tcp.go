// Package tcp is the source that reads messages from TCP connections.
package tcp

import (
	"context"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
	"github.com/millrace-io/millrace/sources/internal/socket"
)

// Settings configure the source.
type Settings struct {
	Listen          component.Listen `yaml:"listen" required:"true" help:"The host and port. A port alone is on 127.0.0.1; 0.0.0.0:5140 is open to other machines."`
	Framing         framing.Mode     `yaml:"framing" default:"newline" enum:"newline,lf,octet-counting,length-prefixed" help:"What sets messages apart: LF or CRLF after each; LF alone, so that a CR stays; its length in decimal and a space before it; or its length in four bytes, big-endian."`
	Reply           bool             `yaml:"reply" help:"Answer each message with the line OK once it is durable. The sender must read the answers."`
	framing.Limit   `yaml:",inline"`
	listen.Settings `yaml:",inline"`
	socket.Limits   `yaml:",inline"`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("tcp", "Reads lines or length-prefixed messages from TCP connections, with or without TLS.", open)
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Acknowledges: s.Reply, Claims: listen.Claim("tcp", string(s.Listen))}
}

// Validate checks that the limits agree.
func (s *Settings) Validate() error { return socket.CheckLimits(s.Limits, s.Limit) }

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	listener, err := listen.TCP(s.Listen, s.Settings, env)
	if err != nil {
		return nil, err
	}
	format := socket.Format{Framing: s.Framing, Limit: s.Limit}
	return &socket.Stream{Listener: listener, Format: format, Limits: s.Limits, Reply: s.Reply, Env: env}, nil
}
