// Package live has the commands that watch a running daemon through its admin port.
package live

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/certs"
	"github.com/millrace-io/millrace/internal/cli"
	"github.com/millrace-io/millrace/internal/config"
	"github.com/millrace-io/millrace/internal/daemon"
)

const (
	defaultPort   = "127.0.0.1:9310"
	tokenVariable = "MILLRACE_ADMIN_TOKEN"
	portHelp      = `The daemon needs an admin port, as in admin: {listen: 9310}. With -c, the port, its token and its
certificate are the file's. Else a token comes from --token-file or ` + tokenVariable + `.`
)

// Commands returns top and tap.
func Commands(catalog cli.Catalog) []*cobra.Command {
	return []*cobra.Command{topCommand(catalog), tapCommand(catalog)}
}

// portFlags say where an admin port is, and how to get in.
type portFlags struct {
	address, config, tokenFile string
	tls                        certs.Client
}

func (f *portFlags) add(cmd *cobra.Command) {
	flags := cmd.Flags()
	flags.StringVar(&f.address, "admin", defaultPort, "the admin port's `ADDR`: a port, host:port, or an https:// URL")
	flags.StringVarP(&f.config, "config", "c", "", "take the admin port from the daemon's configuration `FILE`")
	flags.StringVar(&f.tokenFile, "token-file", "", "a `FILE` with the port's token")
	flags.StringVar(&f.tls.CAFile, "ca-file", "", "a `FILE` with the authorities to trust, in PEM")
	flags.StringVar(&f.tls.CertFile, "cert-file", "", "a `FILE` with a client's certificate, if the port asks for one")
	flags.StringVar(&f.tls.KeyFile, "key-file", "", "a `FILE` with that certificate's key")
	cmd.MarkFlagsMutuallyExclusive("admin", "config")
}

// A port is a daemon's admin port, from outside.
type port struct {
	url, token string
	client     http.Client
}

func (f *portFlags) open(catalog cli.Catalog) (*port, error) {
	p := &port{token: os.Getenv(tokenVariable)}
	secure, err := f.tls.Config()
	switch {
	case err != nil:
	case f.config != "":
		err = p.readFrom(catalog, f.config, secure)
	default:
		p.url, err = urlOf(f.address, f.tls != certs.Client{})
	}
	if err == nil && f.tokenFile != "" {
		p.token, err = certs.ReadSecret("--token-file", f.tokenFile)
	}
	if err != nil {
		return nil, daemon.Misconfigured(err)
	}
	const patience = 10 * time.Second
	p.client.Transport = &http.Transport{
		TLSClientConfig: secure, DialContext: (&net.Dialer{Timeout: patience}).DialContext, TLSHandshakeTimeout: patience, ResponseHeaderTimeout: patience,
	}
	return p, nil
}

func urlOf(address string, secure bool) (string, error) {
	scheme := "http://"
	if address = strings.TrimPrefix(address, scheme); secure || strings.HasPrefix(address, "https://") {
		scheme = "https://"
	}
	var listen component.Listen
	if listen.UnmarshalText([]byte(strings.TrimSuffix(strings.TrimPrefix(address, scheme), "/"))) != nil {
		return "", errors.New("--admin is written like 9310, host:9310 or https://host:9310")
	}
	return scheme + string(listen), nil
}

func (p *port) readFrom(catalog cli.Catalog, path string, secure *tls.Config) error {
	file, err := catalog.Load(path)
	if err != nil {
		return err
	}
	var admin *config.Admin
	if file.Agent != nil {
		admin = file.Agent.Admin
	} else {
		admin = file.Topology.Admin
	}
	if admin == nil {
		return fmt.Errorf("%s has no admin port: add admin: {listen: 9310}, and restart the daemon", path)
	}
	host, number, _ := net.SplitHostPort(string(admin.Listen))
	if number == "0" {
		return fmt.Errorf("%s leaves the admin port to the system: take it from the daemon's log, and give it with --admin", path)
	}
	if net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if p.url = "http://" + net.JoinHostPort(host, number); admin.TLS != nil {
		p.url = "https://" + net.JoinHostPort(host, number)
		err = pin(secure, admin.TLS)
	}
	if secret := admin.Secret(); secret != nil && err == nil {
		p.token, err = secret()
	}
	return err
}

// pin trusts the port's own certificate alone, as that need not name the address that it is reached by.
func pin(secure *tls.Config, server *certs.Server) error {
	own, err := (&certs.Client{CertFile: server.CertFile, KeyFile: server.KeyFile}).Config()
	if err != nil {
		return err
	}
	secure.InsecureSkipVerify = true
	secure.VerifyConnection = func(c tls.ConnectionState) error {
		if !bytes.Equal(c.PeerCertificates[0].Raw, own.Certificates[0].Certificate[0]) {
			return fmt.Errorf("it shows another certificate than %s", server.CertFile)
		}
		return nil
	}
	return nil
}

// get returns the body of an answer that is OK.
func (p *port) get(ctx context.Context, path string) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, p.url+path, nil)
	if err != nil {
		return nil, err
	}
	if p.token != "" {
		request.Header.Set("Authorization", "Bearer "+p.token)
	}
	answer, err := p.client.Do(request)
	if failure, is := errors.AsType[*url.Error](err); is {
		return nil, fmt.Errorf("reach the admin port at %s: %w; does the daemon run, with admin.listen set?", p.url, failure.Err)
	}
	if answer.StatusCode == http.StatusOK {
		return answer.Body, nil
	}
	defer func() { _ = answer.Body.Close() }()
	text, _ := io.ReadAll(io.LimitReader(answer.Body, 4<<10)) // the status says enough
	if answer.StatusCode == http.StatusUnauthorized {
		text = []byte("the admin port needs its token: give -c, --token-file or " + tokenVariable)
	}
	if err = errors.New(printable(cmp.Or(strings.TrimSpace(string(text)), answer.Status))); answer.StatusCode <= http.StatusNotFound {
		return nil, daemon.Misconfigured(err)
	}
	return nil, err
}

// printable keeps text from steering the terminal.
func printable(text string) string {
	return strings.Map(func(r rune) rune {
		if !unicode.IsGraphic(r) {
			return ' '
		}
		return r
	}, text)
}
