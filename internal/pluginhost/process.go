package pluginhost

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hashicorp/go-hclog"
	"github.com/hashicorp/go-plugin"
	"github.com/hashicorp/go-plugin/runner"
	"github.com/rs/zerolog"
	"google.golang.org/grpc/status"

	wire "github.com/millrace-io/millrace/internal/pluginwire"
	"github.com/millrace-io/millrace/internal/spawn"
)

var (
	errClosed = errors.New("it has been closed")
	greeting  = regexp.MustCompile(`^1\|(\d+)\|`)
)

// A process is a plugin that has been started. It implements runner.Runner, so that go-plugin leaves the
// process itself to package spawn.
type process struct {
	wire.PluginClient
	spec      Spec
	log       zerolog.Logger
	client    *plugin.Client
	env       []string
	socketDir string
	peer      *spawn.Peer
	hello     string
	starting  context.Context // its end kills the process, until started is called
	started   func() bool
}

func start(ctx context.Context, spec Spec, log zerolog.Logger) (*process, error) {
	if err := spec.verify(); err != nil {
		return nil, spec.blame(err)
	}
	spec.Timeout = cmp.Or(spec.Timeout, DefaultTimeout)
	ctx, cancel := context.WithTimeoutCause(ctx, spec.Timeout, fmt.Errorf("it has not started within %s, and was killed: is it a Millrace plugin?", spec.Timeout))
	defer cancel()
	p := &process{spec: spec, log: log, starting: ctx, started: func() bool { return false }}
	defer func() { p.started() }()
	p.client = plugin.NewClient(&plugin.ClientConfig{
		HandshakeConfig: wire.Handshake(), Plugins: wire.Plugins(nil), AllowedProtocols: []plugin.Protocol{plugin.ProtocolGRPC},
		Logger: hclog.NewNullLogger(), SkipHostEnv: true, SyncStdout: printed{p}, SyncStderr: printed{p},
		RunnerFunc: func(_ hclog.Logger, cmd *exec.Cmd, socketDir string) (runner.Runner, error) {
			p.env, p.socketDir = slices.Concat(spec.Env, cmd.Env), socketDir
			return p, nil
		},
		GRPCDialOptions: wire.DialOptions(),
	})
	connection, err := p.client.Client()
	if err == nil {
		var service any
		if service, err = connection.Dispense(wire.Name); err == nil {
			p.PluginClient = service.(wire.PluginClient)
			return p, nil
		}
	}
	if p.hello != "" {
		err = cmp.Or(context.Cause(p.peer.Life()), err)
	}
	p.kill(err)
	return nil, spec.blame(err)
}

// kill ends the process for good. It may be called again.
func (p *process) kill(cause error) {
	if p.peer != nil {
		p.peer.Kill(cause)
	}
	p.client.Kill()
	p.connected()
}

// connected removes the socket's folder, which a daemon that is killed would leave behind.
func (p *process) connected() { _ = os.RemoveAll(p.socketDir) } // it is in the temporary folder

// explain is for an error of a call.
func (p *process) explain(err error) error {
	if s, ok := status.FromError(err); ok {
		err = fmt.Errorf("the connection to it has failed: %s", s.Message())
	} else if errors.Is(err, io.EOF) {
		err = errors.New("it has hung up")
	}
	return p.peer.Explain(err)
}

// Start returns once the program has said where it listens.
func (p *process) Start(context.Context) (err error) {
	if p.peer, err = spawn.StartPeer(append(slices.Clone(p.spec.Interpreter), p.spec.Path), p.spec.Dir, p.env, p.log); err != nil {
		if errors.Is(err, os.ErrNotExist) && len(p.spec.Interpreter) == 0 {
			return fmt.Errorf("%w (is the interpreter in its first line missing, or does that line end in CRLF?)", err)
		}
		return err
	}
	p.started = context.AfterFunc(p.starting, func() { p.peer.Kill(context.Cause(p.starting)) })
	for lines := bufio.NewReader(p.peer.Stdout); ; {
		line, _, err := lines.ReadLine()
		if err != nil {
			return fmt.Errorf("%w, and has not spoken as a Millrace plugin does", p.peer.Explain(errors.New("it has closed its output")))
		}
		version := greeting.FindSubmatch(line)
		if version == nil {
			p.peer.Output.Line(line)
			continue
		}
		if string(version[1]) != strconv.Itoa(wire.Version) {
			return fmt.Errorf("it speaks version %s of the plugin protocol, and this Millrace speaks version %d: use a plugin and a Millrace that go together", version[1], wire.Version)
		}
		// A sixth part is a certificate, on which go-plugin panics when it has no TLS.
		parts := strings.Split(string(line), "|")
		p.hello = strings.Join(parts[:min(len(parts), 5)], "|") + "\n"
		go p.peer.Output.Copy(lines)
		return nil
	}
}

func (p *process) Stdout() io.ReadCloser { return io.NopCloser(strings.NewReader(p.hello)) }
func (*process) Stderr() io.ReadCloser   { return io.NopCloser(strings.NewReader("")) }
func (p *process) Name() string          { return p.spec.Path }

func (*process) Diagnose(context.Context) string { return "" }

func (p *process) ID() string {
	if p.peer == nil {
		return ""
	}
	return strconv.Itoa(p.peer.ID())
}

func (p *process) Wait(context.Context) error {
	<-p.peer.Life().Done()
	return nil
}

func (p *process) Kill(context.Context) error {
	p.peer.Kill(errClosed)
	return nil
}

// PluginToHost keeps a plugin from pointing the daemon at the network.
func (*process) PluginToHost(network, address string) (string, string, error) {
	if network != "unix" {
		return "", "", fmt.Errorf("it listens on %s, and must do so on a unix socket", network)
	}
	return network, address, nil
}

func (*process) HostToPlugin(network, address string) (string, string, error) {
	return network, address, nil
}

// printed takes what a Go plugin prints, which go-plugin brings by a way of its own.
type printed struct{ *process }

func (p printed) Write(text []byte) (int, error) {
	p.peer.Output.Copy(bytes.NewReader(text))
	return len(text), nil
}
