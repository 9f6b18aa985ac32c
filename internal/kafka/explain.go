package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"syscall"
	"time"

	"github.com/IBM/sarama"
	"github.com/jcmturner/gokrb5/v8/krberror"
)

// explainDial adds the cause and the remedy to the error of a connection that could not be opened.
func (c *Client) explainDial(ctx context.Context, addr string, d *dialer, err error) error {
	var text string
	switch {
	case d.stage == connecting && !slices.Contains(c.seeds, addr):
		text = fmt.Sprintf("%v; the cluster gave this address: if the broker is up, correct its advertised.listeners", err)
	case d.answeredWithTLS:
		text = "it speaks TLS: add `tls: {}` to the kafka settings, with ca_file for a private authority"
	case d.tls != nil && !d.answered && d.stage != connecting:
		text = d.explainTLS(err)
	case d.answered:
		text = c.explainLogin(ctx, addr, err)
	case isHangUp(err):
		text = fmt.Sprintf("it hung up without an answer (%v): it is stopping, expects TLS, or is not Kafka", err)
	}
	if text == "" {
		return err
	}
	return &explained{text, err}
}

func (d *dialer) explainTLS(err error) string {
	if wrong, ok := errors.AsType[x509.HostnameError](err); ok {
		names := slices.Clone(wrong.Certificate.DNSNames)
		for _, ip := range wrong.Certificate.IPAddresses {
			names = append(names, ip.String())
		}
		if len(names) == 0 {
			return "its certificate has no subject alternative name: issue one for " + wrong.Host
		}
		return fmt.Sprintf("its certificate is for %s, not %s: use that name in the address, or as tls.server_name", strings.Join(names, ", "), wrong.Host)
	}
	if unknown, ok := errors.AsType[x509.UnknownAuthorityError](err); ok {
		return fmt.Sprintf("its certificate is from an unknown authority (%s): put that authority's certificate in tls.ca_file", unknown.Cert.Issuer)
	}
	if bad, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return fmt.Sprintf("%v: check this host's clock, or renew the broker's certificate", bad.Err)
	}
	_, notTLS := errors.AsType[tls.RecordHeaderError](err)
	switch {
	// In TLS 1.3, a client's certificate is refused only after the handshake, and often by a reset.
	case d.certificateAsked && len(d.tls.Certificates) == 0:
		return fmt.Sprintf("it asks for a client certificate (%v): set tls.cert_file and tls.key_file", err)
	case d.certificateAsked:
		own := d.tls.Certificates[0].Leaf
		return fmt.Sprintf("it did not accept the client certificate (%v), which is from %s and ends on %s: the broker's truststore must hold that authority",
			err, own.Issuer, own.NotAfter.Format(time.DateOnly))
	case d.stage == shakingHands && (notTLS || isHangUp(err)):
		return fmt.Sprintf("it did not answer in TLS (%v): use the port of a TLS listener, or remove the tls setting", err)
	case d.stage == shakingHands:
		return fmt.Sprintf("TLS handshake: %v", err)
	}
	return ""
}

func (c *Client) explainLogin(ctx context.Context, addr string, err error) string {
	sasl := c.security.settings.SASL
	if sasl == nil {
		return ""
	}
	if _, ok := errors.AsType[krberror.Krberror](err); ok {
		return fmt.Sprintf("get a Kerberos ticket: %v; check the keytab or run kinit, and check service_name, krb5_file and the clock", err)
	}
	switch {
	case errors.Is(err, sarama.ErrIllegalSASLState):
		return "it does not use SASL on this port: use the port of a SASL listener, or remove the sasl setting"
	case errors.Is(err, sarama.ErrUnsupportedSASLMechanism):
		text := fmt.Sprintf("it has not enabled %s: change sasl.mechanism, or the broker's sasl.enabled.mechanisms", sasl.Mechanism)
		if enabled := c.mechanisms(ctx, addr); enabled != "" {
			text += " (it offers " + enabled + ")"
		}
		return text
	case !errors.Is(err, sarama.ErrSASLAuthenticationFailed):
		return ""
	// The broker's own words are left out, since a login module may quote what it was sent.
	case sasl.Mechanism == oauthBearer:
		c.security.tokens.forget()
		return "authentication failed: it refused the token: check the token's expiry, scope, audience and issuer; the broker's log has the reason"
	case sasl.Mechanism == gssapi:
		return "authentication failed: it refused the Kerberos ticket: check service_name and the clock; the broker's log has the reason"
	}
	return fmt.Sprintf("authentication failed: it refused the password of %q: check the username and password, and that the user exists for %s", sasl.Username, sasl.Mechanism)
}

// explainHangUp recognises a SASL listener, which lets a client connect and then drops it without a word.
func (c *Client) explainHangUp(ctx context.Context, addr string, err error) error {
	if c.security.settings.SASL != nil || !isHangUp(err) {
		return err
	}
	enabled := c.mechanisms(ctx, addr)
	if enabled == "" || !c.dropsRequests(ctx, addr) {
		return err
	}
	return &explained{fmt.Sprintf("the broker at %s requires SASL: add sasl to the kafka settings (it offers %s)", addr, enabled), err}
}

func isHangUp(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, syscall.EPIPE)
}
