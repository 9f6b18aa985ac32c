package agentcli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/rs/zerolog"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"github.com/millrace-io/millrace/internal/pluginhost"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
	"github.com/millrace-io/millrace/internal/spawn"
)

// A processCheck gets a plugin that listens on a socket. The host would hide these faults, as it kills what it is done with.
type processCheck func(ctx context.Context, peer *spawn.Peer, socket string) error

var processRules = []struct {
	text  string
	check processCheck
}{
	{"ends its call when the requests end", endsItsCall},
	{"exits when its standard input closes", exitsWithItsInput},
}

func checkProcess(ctx context.Context, spec pluginhost.Spec, check processCheck) error {
	dir, err := os.MkdirTemp("", "plugin-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(dir) }()
	handshake := wire.Handshake()
	env := append(slices.Clone(spec.Env), handshake.MagicCookieKey+"="+handshake.MagicCookieValue,
		"PLUGIN_PROTOCOL_VERSIONS="+strconv.Itoa(wire.Version), "PLUGIN_UNIX_SOCKET_DIR="+dir)
	peer, err := spawn.StartPeer(append(slices.Clone(spec.Interpreter), spec.Path), spec.Dir, env, zerolog.Nop())
	if err != nil {
		return err
	}
	defer peer.Kill(context.Canceled)
	ctx, cancel := context.WithTimeoutCause(ctx, spec.Timeout, fmt.Errorf("it has not done so within %s", spec.Timeout))
	defer cancel()
	defer context.AfterFunc(ctx, func() { peer.Kill(context.Cause(ctx)) })()
	for lines := bufio.NewReader(peer.Stdout); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return peer.Explain(errors.New("it has closed its output before the handshake"))
		}
		if parts := strings.Split(string(line), "|"); len(parts) > 3 && parts[0] == "1" && parts[2] == "unix" {
			go peer.Output.Copy(lines)
			return check(ctx, peer, parts[3])
		}
	}
}

func endsItsCall(ctx context.Context, _ *spawn.Peer, socket string) error {
	conn, err := grpc.NewClient("unix:"+socket, grpc.WithTransportCredentials(insecure.NewCredentials()))
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	call, err := wire.NewPluginClient(conn).Run(ctx)
	if err != nil {
		return err
	}
	for err = call.CloseSend(); err == nil; {
		_, err = call.Recv()
	}
	return context.Cause(ctx) // any status is an end
}

func exitsWithItsInput(ctx context.Context, peer *spawn.Peer, _ string) error {
	if err := peer.Stdin.Close(); err != nil {
		return err
	}
	<-peer.Life().Done()
	return context.Cause(ctx)
}
