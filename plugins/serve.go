// Package plugins makes a plugin of a component: a program of its own, which Millrace starts and talks to.
// The component is written just as a built-in one is, against package component.
//
//	func main() { plugins.Serve(component.DefineSink("mine", "Delivers events.", open)) }
package plugins

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/rs/zerolog"
	"google.golang.org/grpc"

	"github.com/millrace-io/millrace/component"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

// Serve is the whole main function of a plugin, and does not return. A plugin has one component of each kind at most.
// What it prints joins the daemon's log. Its standard input is Millrace's: when that ends, so does the plugin.
func Serve(definitions ...component.Definition) {
	s := &server{definitions: map[wire.Kind]component.Definition{}, log: zerolog.New(os.Stderr)}
	for _, d := range definitions {
		if _, twice := s.definitions[wire.KindOf(d.Kind)]; twice {
			fmt.Fprintf(os.Stderr, "a plugin has one %s at most: make a program of each\n", d.Kind)
			os.Exit(2)
		}
		s.definitions[wire.KindOf(d.Kind)] = d
	}
	handshake := wire.Handshake()
	if os.Getenv(handshake.MagicCookieKey) != handshake.MagicCookieValue {
		fmt.Fprintf(os.Stderr, "This is a plugin for Millrace, which starts it. `millrace components %s` explains it.\n", os.Args[0])
		os.Exit(1)
	}
	signal.Ignore(os.Interrupt)
	go func() {
		_, _ = io.Copy(io.Discard, os.Stdin) // an error is an end too
		os.Exit(0)
	}()
	plugin.Serve(&plugin.ServeConfig{
		HandshakeConfig: handshake, Plugins: wire.Plugins(s), Logger: hclog.NewNullLogger(),
		GRPCServer: func(options []grpc.ServerOption) *grpc.Server {
			return grpc.NewServer(append(options, wire.ServerOptions()...)...)
		},
	})
	os.Exit(0)
}

type server struct {
	wire.UnimplementedPluginServer
	definitions map[wire.Kind]component.Definition
	log         zerolog.Logger
}

func (s *server) Describe(context.Context, *wire.DescribeRequest) (*wire.DescribeResponse, error) {
	resp := new(wire.DescribeResponse)
	for kind := range wire.Kind(len(wire.Kind_name)) {
		if d, has := s.definitions[kind]; has {
			resp.Components = append(resp.Components, &wire.Component{Kind: kind, Summary: d.Summary, Settings: describeSettings(d.NewSettings())})
		}
	}
	return resp, nil
}

func (s *server) Check(_ context.Context, req *wire.CheckRequest) (*wire.CheckResponse, error) {
	configured, problems := s.configure(req.Kind, req.Settings)
	if len(problems) > 0 {
		return &wire.CheckResponse{Problems: problems}, nil
	}
	return describeBehaviour(configured.Settings), nil
}
