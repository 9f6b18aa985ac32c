package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
)

// Client says whom a client trusts, and which certificate it shows.
type Client struct {
	CAFile     string `yaml:"ca_file" path:"file" help:"The certificates of the authorities to trust, in PEM. Without it, the system's are trusted."`
	CertFile   string `yaml:"cert_file" path:"file" help:"The client's certificate and its chain, in PEM, for servers that ask for one."`
	KeyFile    string `yaml:"key_file" path:"file" help:"The private key of cert_file, in PEM and not encrypted. It may be the same file."`
	ServerName string `yaml:"server_name" help:"The name that every server's certificate must have, if it is not the host in the server's address."`
}

// Validate reads the files.
func (c *Client) Validate() error {
	_, err := c.Config()
	return err
}

// Config reads the files as they are now. Call it for each connection.
func (c *Client) Config() (*tls.Config, error) {
	conf := &tls.Config{ServerName: c.ServerName, MinVersion: tls.VersionTLS12}
	if c.CAFile != "" {
		conf.RootCAs = x509.NewCertPool()
	}
	var badPair error
	conf.Certificates, badPair = readPair(c.CertFile, c.KeyFile)
	return conf, errors.Join(c.AddAuthorities(conf.RootCAs), badPair)
}

// AddAuthorities adds the certificates of ca_file, if there is one.
func (c *Client) AddAuthorities(pool *x509.CertPool) error {
	if c.CAFile == "" {
		return nil
	}
	return addCertificates(pool, "ca_file", c.CAFile)
}
