// Package certs reads the TLS settings of clients and listeners, and the files that hold secrets. Each is
// read again when it is used, so a renewed one needs no restart.
package certs

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"strings"

	"github.com/millrace-io/millrace/component"
)

// readFile returns a setting's file, without the byte order mark that some editors add.
func readFile(setting, path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", &component.SettingError{Setting: setting, Err: err}
	}
	return strings.TrimPrefix(string(text), "\ufeff"), nil
}

// ReadSecret returns the one line of a setting's file. It keeps spaces, which a password may end with.
func ReadSecret(setting, path string) (string, error) {
	text, err := readFile(setting, path)
	text = strings.TrimRight(text, "\r\n")
	switch {
	case err != nil:
		return "", err
	case text == "":
		return "", component.Invalid(setting, "%s is empty", path)
	case strings.ContainsAny(text, "\r\n\x00"):
		return "", component.Invalid(setting, "%s must hold one line of UTF-8, with the secret alone", path)
	}
	return text, nil
}

func addCertificates(pool *x509.CertPool, setting, path string) error {
	text, err := readFile(setting, path)
	if err == nil && !pool.AppendCertsFromPEM([]byte(text)) {
		err = component.Invalid(setting, "%s holds no certificate in PEM: a JKS or PKCS#12 store must be converted", path)
	}
	return err
}

// readPair returns the certificate of cert_file and key_file, or none if both are empty.
func readPair(certFile, keyFile string) ([]tls.Certificate, error) {
	switch {
	case certFile == "" && keyFile == "":
		return nil, nil
	case keyFile == "":
		return nil, component.Invalid("cert_file", "needs key_file, which may name the same file")
	case certFile == "":
		return nil, component.Invalid("key_file", "needs cert_file, which may name the same file")
	}
	chain, badChain := readFile("cert_file", certFile)
	key, badKey := readFile("key_file", keyFile)
	switch {
	case badChain != nil || badKey != nil:
		return nil, errors.Join(badChain, badKey)
	case !x509.NewCertPool().AppendCertsFromPEM([]byte(chain)):
		return nil, component.Invalid("cert_file", "%s holds no certificate in PEM: a JKS or PKCS#12 store must be converted", certFile)
	case strings.Contains(key, "BEGIN ENCRYPTED") || strings.Contains(key, "4,ENCRYPTED"):
		return nil, component.Invalid("key_file", "%s is encrypted: decrypt it with `openssl pkey`", keyFile)
	}
	pair, err := tls.X509KeyPair([]byte(chain), []byte(key))
	if err != nil {
		return nil, component.Invalid("key_file", "%s is not the key of %s: %v", keyFile, certFile, err)
	}
	return []tls.Certificate{pair}, nil
}
