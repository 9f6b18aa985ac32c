package http

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/backoff"
	"github.com/millrace-io/millrace/internal/certs"
)

const (
	trouble = "the server"
	// maxAnswer bounds what is read of an answer's headers, and of its body.
	maxAnswer = 64 << 10
)

// client gets one request after another accepted. It uses a bare Transport, which follows no redirect and
// puts no URL in its errors.
type client struct {
	*Settings
	report    component.Reporter
	transport *http.Transport
	// pack returns new memory, as a Transport may go on reading a body after its answer has come.
	pack func(body []byte) []byte
}

func newClient(s *Settings, report component.Reporter) (*client, error) {
	c := &client{Settings: s, report: report, pack: bytes.Clone}
	switch s.Compression {
	case "gzip":
		z := gzip.NewWriter(nil)
		c.pack = func(body []byte) []byte {
			var out bytes.Buffer
			z.Reset(&out)
			_, _ = z.Write(body) // a Buffer does not fail
			_ = z.Close()
			return out.Bytes()
		}
	case "zstd":
		z, err := zstd.NewWriter(nil, zstd.WithEncoderConcurrency(1), zstd.WithWindowSize(1<<20))
		if err != nil {
			return nil, err
		}
		c.pack = func(body []byte) []byte { return z.EncodeAll(body, nil) }
	}
	return c, nil
}

func (c *client) connect() error {
	conf, err := cmp.Or(c.TLS, new(certs.Client)).Config()
	if err == nil {
		c.transport = &http.Transport{
			Proxy: http.ProxyFromEnvironment, TLSClientConfig: conf, ForceAttemptHTTP2: true,
			TLSHandshakeTimeout: c.Timeout, IdleConnTimeout: time.Minute, MaxResponseHeaderBytes: maxAnswer,
		}
	}
	return err
}

func (c *client) disconnect() {
	if c.transport != nil {
		c.transport.CloseIdleConnections()
		c.transport = nil
	}
}

// deliver sends a body until it is accepted. Its error is a *refusal, or ctx's.
func (c *client) deliver(ctx context.Context, r *route, body []byte) error {
	body = c.pack(body)
	var retries backoff.Backoff
	for {
		asked, err := c.try(ctx, r, body)
		if _, refused := errors.AsType[*refusal](err); refused || err == nil {
			c.report.Recovered(trouble)
			return err
		}
		if ctx.Err() != nil {
			return ctx.Err()
		}
		// A connection that the server has closed, or one 503, is routine. A timeout has lasted already.
		pause := max(retries.Next(), asked)
		if asked > 0 {
			c.report.Trouble(trouble, fmt.Errorf("%w; retrying in %s, as it asks", err, asked))
		} else if retries.Lasting() || errors.Is(err, errTimeout) {
			c.report.Trouble(trouble, fmt.Errorf("%w; retrying until it works", err))
		}
		c.disconnect() // so the next attempt has the certificates and the address as they are then
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

var errTimeout = errors.New("no answer")

// try makes one request, and returns the pause that the server asks for.
func (c *client) try(ctx context.Context, r *route, body []byte) (asked time.Duration, err error) {
	authorization, secret, err := c.authorization()
	if err == nil && c.transport == nil {
		err = c.connect()
	}
	if err != nil {
		return 0, err
	}
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	req, err := http.NewRequestWithContext(ctx, c.Method, "", bytes.NewReader(body))
	if err != nil {
		return 0, err
	}
	req.URL, req.Host, req.Header = r.url, r.header.Get("Host"), r.header.Clone()
	if authorization != "" {
		req.Header.Set("Authorization", authorization)
	}
	if c.Compression != "none" {
		req.Header.Set("Content-Encoding", c.Compression)
	}

	resp, err := c.transport.RoundTrip(req)
	switch {
	case err != nil && ctx.Err() != nil:
		return 0, fmt.Errorf("%w from %s within the timeout of %s", errTimeout, c.URL.origin, c.Timeout)
	case err != nil:
		return 0, fmt.Errorf("send to %s: %s", c.URL.origin, redact(err.Error(), req, secret))
	}
	// The status decides, even if the rest of the answer breaks off.
	text, _ := io.ReadAll(io.LimitReader(resp.Body, maxAnswer))
	_ = resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		return 0, nil
	}
	return retryAfter(resp.Header, time.Now()), c.judge(resp.StatusCode, string(text), req, secret)
}
