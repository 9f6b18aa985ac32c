// Package pluginwire is the plugin protocol in Go, for both sides: the messages of plugins/protocol/plugin.proto,
// which scripts/protocol generates, and the ways between them and Millrace's own types.
package pluginwire

import (
	"context"

	"github.com/hashicorp/go-plugin"
	"google.golang.org/grpc"
)

const (
	// Version is that of the protocol.
	Version = 1
	// Name is the one plugin, in go-plugin's sense, that each executable has.
	Name = "component"
	// SourceWindow is how many batches a source may have sent that are not taken yet.
	SourceWindow = 4
	// MaxMessage bounds a message in either direction.
	MaxMessage = 1 << 30
)

// Handshake returns what both sides must agree on.
func Handshake() plugin.HandshakeConfig {
	return plugin.HandshakeConfig{ProtocolVersion: Version, MagicCookieKey: "MILLRACE_PLUGIN", MagicCookieValue: "1"}
}

// Plugins returns the service as go-plugin wants it. The host has no server.
func Plugins(server PluginServer) plugin.PluginSet {
	return plugin.PluginSet{Name: &service{server: server}}
}

type service struct {
	plugin.NetRPCUnsupportedPlugin
	server PluginServer
}

func (s *service) GRPCServer(_ *plugin.GRPCBroker, to *grpc.Server) error {
	RegisterPluginServer(to, s.server)
	return nil
}

func (*service) GRPCClient(_ context.Context, _ *plugin.GRPCBroker, conn *grpc.ClientConn) (any, error) {
	return NewPluginClient(conn), nil
}
