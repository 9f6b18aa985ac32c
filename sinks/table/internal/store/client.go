package store

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"time"

	"github.com/minio/minio-go/v7"
	"github.com/minio/minio-go/v7/pkg/credentials"

	"github.com/millrace-io/millrace/internal/certs"
)

const (
	connectTimeout = 10 * time.Second
	// stallTimeout ends a request that moves no byte. It is long, since a server is silent while it copies.
	stallTimeout = 2 * time.Minute
)

func openBucket(s *S3, scratch string) (Store, error) {
	name, prefix, err := s.place()
	if err != nil {
		return nil, err
	}
	server, err := s.server()
	if err != nil {
		return nil, err
	}
	transport := &http.Transport{
		DialContext:         dial,
		DialTLSContext:      func(ctx context.Context, _, address string) (net.Conn, error) { return dialTLS(ctx, address, s.TLS) },
		MaxIdleConnsPerHost: atOnce,
		IdleConnTimeout:     30 * time.Second,
		DisableCompression:  true,
	}
	client, err := minio.NewCore(server.Host, &minio.Options{
		Creds: credentials.New(keyring{s}), Region: s.Region, Secure: server.Scheme == "https",
		Transport: transport, MaxRetries: 1,
	})
	if err != nil {
		return nil, err
	}
	client.SetS3EnableDualstack(false) // or the library would turn to another of Amazon's hosts
	return &bucket{client: client, transport: transport, name: name, prefix: prefix, scratch: scratch}, nil
}

func dial(ctx context.Context, network, address string) (net.Conn, error) {
	conn, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, address)
	if err != nil {
		return nil, err
	}
	return watchedConn{conn}, nil
}

func dialTLS(ctx context.Context, address string, trust *certs.Client) (net.Conn, error) {
	if trust == nil {
		trust = &certs.Client{}
	}
	config, err := trust.Config()
	if err != nil {
		return nil, err
	}
	if config.ServerName == "" {
		config.ServerName, _, _ = net.SplitHostPort(address)
	}
	ctx, cancel := context.WithTimeout(ctx, connectTimeout)
	defer cancel()
	conn, err := dial(ctx, "tcp", address)
	if err != nil {
		return nil, err
	}
	secure := tls.Client(conn, config)
	if err := secure.HandshakeContext(ctx); err != nil {
		_ = conn.Close()
		return nil, err
	}
	return secure, nil
}

// A watchedConn fails when nothing has moved either way for stallTimeout.
type watchedConn struct{ net.Conn }

func (c watchedConn) Read(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Read(p)
}

func (c watchedConn) Write(p []byte) (int, error) {
	_ = c.SetDeadline(time.Now().Add(stallTimeout))
	return c.Conn.Write(p)
}

// A keyring gives the keys of the settings. They always count as expired, so that renewed files are read.
type keyring struct{ settings *S3 }

func (keyring) IsExpired() bool { return true }

func (k keyring) Retrieve() (credentials.Value, error) {
	access, secret, err := k.settings.keys()
	return credentials.Value{AccessKeyID: access, SecretAccessKey: secret, SignerType: credentials.SignatureV4}, err
}

func (k keyring) RetrieveWithCredContext(*credentials.CredContext) (credentials.Value, error) {
	return k.Retrieve()
}
