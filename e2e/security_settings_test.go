package e2e

import (
	"strings"
	"testing"
)

func TestCheckFindsMistakesInSecuritySettingsAndTheirFiles(t *testing.T) {
	t.Parallel()
	f := newFolder(t)
	writeCertificates(f)
	f.write("text", "s3cr3t\n")
	f.write("lines", "s3cr3t\nmore\n")
	f.write("empty", "\r\n")
	f.write("krb5.conf", "[libdefaults]\n")
	f.write("torn.keytab", "\x05\x02\x00\x00\x01\x00s3cr3t")
	f.write("torn.ccache", "\x05\x04\x00")
	f.write("locked.pem", "-----BEGIN ENCRYPTED PRIVATE KEY-----\n")
	const (
		plain  = "sasl: {mechanism: plain, username: u, "
		oauth  = "sasl: {mechanism: oauthbearer, "
		gssapi = "sasl: {mechanism: gssapi, krb5_file: krb5.conf, "
	)
	// The mistake is after the |, which becomes a new line.
	for settings, want := range map[string]string{
		"tls: {|ca_file: absent}":                               "no such file",
		"tls: {|ca_file: text}":                                 "holds no certificate in PEM",
		"tls: {|cert_file: admin.pem}":                          "needs key_file",
		"tls: {cert_file: admin.pem, |key_file: stranger.pem}":  "is not the key of",
		"tls: {cert_file: admin.pem, |key_file: locked.pem}":    "is encrypted",
		"sasl: {|mechanism: scram}":                             "write plain, scram-sha-256",
		"sasl: {|mechanism: plain, password: s3cr3t}":           "plain needs username",
		"sasl: {|mechanism: plain, username: u}":                "plain needs password or password_file",
		plain + "password: s3cr3t, |password_file: text}":       "keep one of them",
		plain + "|password: %s3cr3t}":                           "in single quotes",
		plain + "|password: *s3cr3t}":                           "in single quotes",
		plain + "password: a,|s3cr3t}":                          "in single quotes",
		"sasl: |u:s3cr3t":                                       "expected a mapping",
		plain + "|password_file: empty}":                        "is empty",
		plain + "|password_file: lines}":                        "must hold one line",
		plain + "password: s3cr3t, |client_secret: s3cr3t}":     "client_secret: does not go with plain",
		"sasl: {|mechanism: oauthbearer}":                       "needs token_file or token_url",
		oauth + "token_file: text, |scopes: read}":              "does not go with token_file",
		oauth + "|token_url: 'http://u:s3cr3t@127.0.0.1:1/'}":   "no user or password in it",
		gssapi + "|keytab_file: text}":                          "needs principal",
		gssapi + "principal: u@R, |keytab_file: torn.keytab}":   "is not a keytab",
		gssapi + "|ccache_file: torn.ccache}":                   "is not a credential cache",
		gssapi + "ccache_file: torn.ccache, |password: s3cr3t}": "does not go with ccache_file",
	} {
		f.write("agent.yaml", "kafka: {brokers: '127.0.0.1:1', "+strings.Replace(settings, "|", "\n  ", 1)+"}\n"+
			"sources: {app: {type: file, paths: app.log}}\nsinks: {out: {type: kafka, topic: logs}}\n")
		report := f.command("millrace", "check", "agent.yaml").run(2).stderr.String()
		wantText(t, report, "agent.yaml:2:", want)
		wantNoSecret(t, report)
	}
}
