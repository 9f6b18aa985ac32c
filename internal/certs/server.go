package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
)

const (
	rereadEvery = time.Second
	trouble     = "the certificate"
)

// Server says which certificate a listener shows, and whose clients it lets in.
type Server struct {
	CertFile     string `yaml:"cert_file" path:"file" required:"true" help:"The listener's certificate and its chain, in PEM. A renewed one is picked up within a second."`
	KeyFile      string `yaml:"key_file" path:"file" required:"true" help:"The private key of cert_file, in PEM and not encrypted. It may be the same file."`
	ClientCAFile string `yaml:"client_ca_file" path:"file" help:"The certificates of some authorities, in PEM. With it, every sender must show a certificate that one of them has signed."`
}

// Validate reads the files.
func (s *Server) Validate() error {
	_, err := s.read()
	return err
}

func (s *Server) read() (*tls.Config, error) {
	conf := &tls.Config{MinVersion: tls.VersionTLS12}
	var badPair, badAuthorities error
	conf.Certificates, badPair = readPair(s.CertFile, s.KeyFile)
	if s.ClientCAFile != "" {
		conf.ClientAuth, conf.ClientCAs = tls.RequireAndVerifyClientCert, x509.NewCertPool()
		badAuthorities = addCertificates(conf.ClientCAs, "client_ca_file", s.ClientCAFile)
	}
	// A sender that never reads has a ticket unread when it closes. Its kernel then resets the
	// connection, and drops the lines that it has not sent yet.
	conf.SessionTicketsDisabled = true
	return conf, errors.Join(badPair, badAuthorities)
}

// Config returns a listener's configuration, which follows the files. While they are faulty, as in the
// middle of a renewal, the last good ones serve, and report is told.
func (s *Server) Config(report component.Reporter) (*tls.Config, error) {
	current, err := s.read()
	if err != nil {
		return nil, err
	}
	var mu sync.Mutex
	readAt := time.Now()
	return &tls.Config{MinVersion: tls.VersionTLS12, GetConfigForClient: func(*tls.ClientHelloInfo) (*tls.Config, error) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(readAt) < rereadEvery {
			return current, nil
		}
		readAt = time.Now()
		if renewed, err := s.read(); err != nil {
			report.Trouble(trouble, fmt.Errorf("%w; the former certificate still serves", err))
		} else {
			report.Recovered(trouble)
			current = renewed
		}
		return current, nil
	}}, nil
}
