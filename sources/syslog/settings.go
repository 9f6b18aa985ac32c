// Package syslog is the source that takes syslog messages over UDP, TCP, TLS and unix sockets.
package syslog

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
	"github.com/millrace-io/millrace/sources/internal/socket"
	"github.com/millrace-io/millrace/sources/syslog/internal/flume"
)

// Settings configure the source.
type Settings struct {
	Listen          address        `yaml:"listen" required:"true" help:"A host and port, or the absolute path of a unix socket. A port alone is on 127.0.0.1; 0.0.0.0:514 is open to other machines."`
	Protocol        string         `yaml:"protocol" enum:"udp,tcp,unix-datagram,unix-stream" help:"Take this alone. Without it, a port takes UDP and TCP, or with tls only TCP, and a path takes datagrams, as /dev/log does."`
	Timezone        component.Zone `yaml:"timezone" default:"Local" help:"The senders' zone, for dates that name none. It is not for flume-multiport, which takes them as UTC."`
	Parser          string         `yaml:"parser" default:"standard" enum:"standard,flume,flume-multiport" help:"flume gives the bodies and fields of Apache Flume's syslogtcp and syslogudp, and flume-multiport those of its multiport_syslogtcp."`
	KeepInBody      []string       `yaml:"keep_in_body" help:"With a Flume parser, what stays of the header: some of priority, version, timestamp and hostname, or all for the message as it was sent."`
	ResolvePeers    bool           `yaml:"resolve_peers" help:"Look up the name of each sender's address, as the field peer_host."`
	listen.File     `yaml:",inline"`
	framing.Limit   `yaml:",inline"`
	listen.Settings `yaml:",inline"`
	socket.Limits   `yaml:",inline"`
}

const (
	udp          = "udp"
	tcp          = "tcp"
	unixDatagram = "unix-datagram"
	unixStream   = "unix-stream"

	flumeParser     = "flume"
	multiportParser = "flume-multiport"
)

// An address is a host and port, or an absolute path.
type address string

// UnmarshalText reads an address.
func (a *address) UnmarshalText(text []byte) error {
	if filepath.IsAbs(string(text)) {
		*a = address(filepath.Clean(string(text)))
		return nil
	}
	var port component.Listen
	if err := port.UnmarshalText(text); err != nil {
		return fmt.Errorf("%q is neither an address like 127.0.0.1:5140 nor an absolute path like /run/millrace/log", text)
	}
	*a = address(port)
	return nil
}

func (a address) isPath() bool { return filepath.IsAbs(string(a)) }

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("syslog", "Takes and parses syslog messages, new and old style, over UDP, TCP, TLS or a unix socket.", open)
}

func (s *Settings) likeFlume() bool { return s.Parser == flumeParser || s.Parser == multiportParser }

// protocol is empty for both UDP and TCP.
func (s *Settings) protocol() string {
	switch {
	case s.Protocol != "":
		return s.Protocol
	case s.Listen.isPath():
		return unixDatagram
	case s.TLS != nil:
		return tcp
	}
	return ""
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	at := string(s.Listen)
	switch protocol := s.protocol(); protocol {
	case "":
		return component.SourceDescription{Claims: slices.Concat(listen.Claim(udp, at), listen.Claim(tcp, at))}
	case udp, tcp:
		return component.SourceDescription{Claims: listen.Claim(protocol, at)}
	}
	return component.SourceDescription{Claims: listen.Claim("unix", at)}
}

// Validate checks that the settings agree.
func (s *Settings) Validate() error {
	var problems []error
	protocol := s.protocol()
	if protocol == udp || protocol == unixDatagram {
		problems = append(problems, socket.CheckNoLimits(s.Limits, s.Settings.Limit))
	} else {
		problems = append(problems, socket.CheckLimits(s.Limits, s.Limit))
	}
	switch local := protocol == unixDatagram || protocol == unixStream; {
	case local && !s.Listen.isPath():
		problems = append(problems, component.Invalid("protocol", "%s needs a path in listen", protocol))
	case !local && s.Listen.isPath():
		problems = append(problems, component.Invalid("protocol", "%s needs a host and port in listen", protocol))
	case local:
		problems = append(problems, listen.CheckPath(string(s.Listen)))
	}
	if s.TLS != nil && protocol != tcp {
		problems = append(problems, component.Invalid("tls", "it goes with TCP alone, not with %s", protocol))
	}
	if _, err := flume.ReadKept(s.KeepInBody); err != nil {
		problems = append(problems, component.Invalid("keep_in_body", "%w", err))
	} else if len(s.KeepInBody) > 0 && !s.likeFlume() {
		problems = append(problems, component.Invalid("keep_in_body", "it goes with Flume's parsers alone, as the standard one keeps the whole body"))
	}
	if s.ResolvePeers && s.Listen.isPath() {
		problems = append(problems, component.Invalid("resolve_peers", "it needs a host and port in listen"))
	}
	if s.Mode != listen.DefaultMode && !s.Listen.isPath() {
		problems = append(problems, component.Invalid("mode", "it is for the file of a unix socket, and limits nobody on a port: remove it"))
	}
	if zone := s.Timezone.Location(); s.Parser == multiportParser && zone != time.Local && zone != time.UTC {
		problems = append(problems, component.Invalid("timezone", "flume-multiport takes a date without an offset as UTC: remove this, or choose another parser"))
	}
	return errors.Join(problems...)
}
