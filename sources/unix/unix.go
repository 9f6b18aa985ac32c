// Package unix is the source that reads messages from a unix socket.
package unix

import (
	"context"
	"errors"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
	"github.com/millrace-io/millrace/sources/internal/socket"
)

// Settings configure the source.
type Settings struct {
	Listen        string       `yaml:"listen" required:"true" path:"file" help:"The socket's file, in a folder that exists."`
	Framing       framing.Mode `yaml:"framing" default:"newline" enum:"newline,octet-counting,length-prefixed,datagram" help:"As for the tcp source. datagram opens a datagram socket instead of a stream socket, and makes one event of each."`
	Reply         bool         `yaml:"reply" help:"Answer each message with the line OK once it is durable. The sender must read the answers."`
	listen.File   `yaml:",inline"`
	framing.Limit `yaml:",inline"`
	Connections   listen.Limit `yaml:",inline"`
	socket.Limits `yaml:",inline"`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("unix", "Reads lines, length-prefixed messages or datagrams from a unix socket.", open)
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Acknowledges: s.Reply, Claims: listen.Claim("unix", s.Listen)}
}

// Validate checks the path, and that the settings agree.
func (s *Settings) Validate() error {
	if s.Framing != framing.Datagram {
		return errors.Join(listen.CheckPath(s.Listen), socket.CheckLimits(s.Limits, s.Limit))
	}
	var noReply error
	if s.Reply {
		noReply = component.Invalid("reply", "a datagram cannot be answered: choose another framing")
	}
	return errors.Join(listen.CheckPath(s.Listen), socket.CheckNoLimits(s.Limits, s.Connections), noReply)
}

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	format := socket.Format{Framing: s.Framing, Limit: s.Limit}
	if s.Framing == framing.Datagram {
		conn, err := listen.Unixgram(s.Listen, s.Mode)
		if err != nil {
			return nil, err
		}
		return socket.Unixgram(conn, format, env), nil
	}
	listener, err := listen.Unix(s.Listen, s.Mode, s.Connections, env)
	if err != nil {
		return nil, err
	}
	return &socket.Stream{Listener: listener, Format: format, Limits: s.Limits, Reply: s.Reply, Env: env}, nil
}
