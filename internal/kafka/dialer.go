package kafka

import (
	"cmp"
	"context"
	"crypto/tls"
	"io"
	"net"
)

// stage is how far a connection has come.
type stage int

const (
	connecting stage = iota
	shakingHands
	talking
)

// dialer makes one socket, with TLS if that is set, and notes what would explain a failure. The notes
// may be read once sarama's Connected has returned.
type dialer struct {
	ctx    context.Context // closes the socket
	tls    *tls.Config
	stream io.ReadWriter // the socket, or a tap on it

	stage            stage
	certificateAsked bool
	answered         bool
	answeredWithTLS  bool
}

func (c *Client) newDialer(ctx context.Context) (d *dialer, err error) {
	d = &dialer{ctx: ctx}
	if t := c.security.settings.TLS; t != nil {
		d.tls, err = t.Config()
	}
	return d, err
}

func (d *dialer) Dial(network, addr string) (net.Conn, error) {
	socket, err := (&net.Dialer{Timeout: dialTimeout}).DialContext(d.ctx, network, addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(d.ctx, func() { _ = socket.Close() })
	secured := socket
	if d.tls != nil {
		d.stage = shakingHands
		if secured, err = d.shakeHands(socket, addr); err != nil {
			return nil, err
		}
	}
	d.stage, d.stream = talking, secured
	return watched{secured, d}, nil
}

func (d *dialer) shakeHands(socket net.Conn, addr string) (net.Conn, error) {
	host, _, _ := net.SplitHostPort(addr) // it has just been dialled
	d.tls.ServerName = cmp.Or(d.tls.ServerName, host)
	d.tls.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
		d.certificateAsked = true
		if len(d.tls.Certificates) == 0 {
			return &tls.Certificate{}, nil
		}
		return &d.tls.Certificates[0], nil
	}
	ctx, cancel := context.WithTimeout(d.ctx, dialTimeout)
	defer cancel()
	conn := tls.Client(socket, d.tls)
	return conn, conn.HandshakeContext(ctx)
}

// watched notes the first bytes that arrive: a TLS listener answers anything else with an alert.
type watched struct {
	net.Conn
	dialer *dialer
}

func (w watched) Write(p []byte) (int, error) { return w.dialer.stream.Write(p) }

func (w watched) Read(p []byte) (int, error) {
	const alert, majorVersion = 21, 3
	n, err := w.dialer.stream.Read(p)
	if d := w.dialer; n > 0 && !d.answered {
		d.answered, d.answeredWithTLS = true, n > 1 && p[0] == alert && p[1] == majorVersion
	}
	return n, err
}
