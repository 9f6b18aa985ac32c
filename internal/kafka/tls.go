package kafka

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"strings"

	"github.com/millrace-io/millrace/component"
)

// TLS says whom to trust, and which certificate to show.
type TLS struct {
	CAFile     string `yaml:"ca_file" path:"file" help:"The certificates of the authorities to trust, in PEM. Without it, the system's are trusted."`
	CertFile   string `yaml:"cert_file" path:"file" help:"The client's certificate and its chain, in PEM, for brokers that ask for one."`
	KeyFile    string `yaml:"key_file" path:"file" help:"The private key of cert_file, in PEM and not encrypted. It may be the same file."`
	ServerName string `yaml:"server_name" help:"The name that every broker's certificate must have, if it is not the host in the broker's address."`
}

// Validate reads the files.
func (t *TLS) Validate() error {
	_, badCertificate := t.certificate()
	return errors.Join(t.addAuthorities(x509.NewCertPool()), badCertificate)
}

// config reads the files as they are now.
func (t *TLS) config() (*tls.Config, error) {
	conf := &tls.Config{ServerName: t.ServerName, MinVersion: tls.VersionTLS12}
	if t.CAFile != "" {
		conf.RootCAs = x509.NewCertPool()
		if err := t.addAuthorities(conf.RootCAs); err != nil {
			return nil, err
		}
	}
	var err error
	conf.Certificates, err = t.certificate()
	return conf, err
}

func (t *TLS) addAuthorities(pool *x509.CertPool) error {
	if t.CAFile == "" {
		return nil
	}
	text, err := readFile("ca_file", t.CAFile)
	if err == nil && !pool.AppendCertsFromPEM([]byte(text)) {
		err = component.Invalid("ca_file", "%s holds no certificate in PEM: a JKS or PKCS#12 store must be converted", t.CAFile)
	}
	return err
}

// certificate returns the client's certificate, or none.
func (t *TLS) certificate() ([]tls.Certificate, error) {
	switch {
	case t.CertFile == "" && t.KeyFile == "":
		return nil, nil
	case t.KeyFile == "":
		return nil, component.Invalid("cert_file", "needs key_file, which may name the same file")
	case t.CertFile == "":
		return nil, component.Invalid("key_file", "needs cert_file, which may name the same file")
	}
	chain, badChain := readFile("cert_file", t.CertFile)
	key, badKey := readFile("key_file", t.KeyFile)
	switch {
	case badChain != nil || badKey != nil:
		return nil, errors.Join(badChain, badKey)
	case !x509.NewCertPool().AppendCertsFromPEM([]byte(chain)):
		return nil, component.Invalid("cert_file", "%s holds no certificate in PEM: a JKS or PKCS#12 store must be converted", t.CertFile)
	case strings.Contains(key, "BEGIN ENCRYPTED") || strings.Contains(key, "4,ENCRYPTED"):
		return nil, component.Invalid("key_file", "%s is encrypted: decrypt it with `openssl pkey`", t.KeyFile)
	}
	pair, err := tls.X509KeyPair([]byte(chain), []byte(key))
	if err != nil {
		return nil, component.Invalid("key_file", "%s is not the key of %s: %v", t.KeyFile, t.CertFile, err)
	}
	return []tls.Certificate{pair}, nil
}

// readFile returns a setting's file, without the byte order mark that some editors add.
func readFile(setting, path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", &component.SettingError{Setting: setting, Err: err}
	}
	return strings.TrimPrefix(string(text), "\ufeff"), nil
}
