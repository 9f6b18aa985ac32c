package e2e

import (
	"strings"
	"testing"
	"time"

	"github.com/millrace-io/millrace/internal/kafkatest"
)

const (
	trusting   = "tls: {ca_file: ca.pem}, "
	oauthLogin = "sasl: {mechanism: oauthbearer, token_url: '${TOKEN_URL}', client_id: logs, client_secret_file: password, scopes: [read, write]}"
)

func plainLogin(user string) string {
	return trusting + "sasl: {mechanism: PLAIN, username: " + user + ", password: '${PASSWORD}'}"
}

func TestSecurityOnRealKafka(t *testing.T) {
	t.Parallel()
	k := startSecuredKafka(t)
	for name, test := range map[string]func(*testing.T){
		"every login carries lines":                    k.testLogins,
		"failures are explained":                       k.testFailures,
		"tokens are shared and renewed":                k.testTokenRenewal,
		"mended files need no restart":                 k.testMendedFiles,
		"the ACLs that check lists suffice":            k.testListedACLs,
		"a topic forbidden for a while loses nothing":  k.testForbiddenTopic,
		"connect tells a missing topic's fate":         k.testMissingTopics,
		"connect names a wrong advertised address":     k.testAdvertisedAddress,
		"connect tries the cluster of each sink apart": k.testSeveralClusters,
		"the console names the ACLs that it lacks":     k.testConsoleWithFewACLs,
		"the console needs only the documented ACLs":   k.testConsoleWithDocumentedACLs,
		"a Flume file logs in over SASL_SSL":           k.testFlumeLogin,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

func (k *securedKafka) skipWithoutKerberos(t *testing.T, security string) {
	if strings.Contains(security, "gssapi") && !k.kerberos {
		kafkatest.Skip(t, "MIT Kerberos (Debian: krb5-kdc, krb5-admin-server and krb5-user)")
	}
}

func wantNoSecret(t *testing.T, text string) {
	t.Helper()
	if strings.Contains(text, "s3cr3t") || strings.Contains(text, "eyJ") { // as every token starts
		t.Errorf("a secret is in:\n%s", text)
	}
}

func (k *securedKafka) testLogins(t *testing.T) {
	for name, c := range map[string]struct{ listener, security string }{
		"TLS":                {"tls", "tls: {ca_file: ca.pem, server_name: broker.test}"},
		"the system's roots": {"tls", "tls: {}"},
		"client certificate": {"mutual", "tls: {ca_file: ca.pem, cert_file: admin.pem, key_file: admin.pem}"},
		"PLAIN":              {"sasl", plainLogin("admin")},
		"SCRAM-SHA-256":      {"sasl", trusting + "sasl: {mechanism: scram-sha-256, username: admin, password_file: password}"},
		"SCRAM-SHA-512":      {"sasl", trusting + "sasl: {mechanism: SCRAM-SHA-512, username: admin, password_file: password}"},
		"SCRAM without TLS":  {"bare", "sasl: {mechanism: scram-sha-512, username: admin, password_file: password}"},
		"token file":         {"sasl", trusting + "sasl: {mechanism: oauthbearer, token_file: token}"},
		"client credentials": {"sasl", trusting + oauthLogin},
		"keytab":             {"sasl", trusting + "sasl: {mechanism: gssapi, krb5_file: krb5.conf, keytab_file: admin.keytab, principal: admin@MILLRACE.TEST}"},
		"credential cache":   {"sasl", trusting + "sasl: {mechanism: gssapi, krb5_file: krb5.conf, ccache_file: admin.ccache}"},
	} {
		t.Run(name, func(t *testing.T) {
			k.skipWithoutKerberos(t, c.security)
			r := k.trial(t, c.listener, c.security, "")
			serveTokens(r.folder, time.Hour)
			r.write("token", unsignedToken(time.Hour)+"\n")
			if c.security == "tls: {}" {
				r.setenv("SSL_CERT_FILE", r.path("ca.pem"))
			}
			wantNoSecret(t, r.shipBothWays())
			wantText(t, r.connect("agent.yaml", 0), "ok seed", "ok broker 1", "ok topic "+r.topic)
		})
	}
}

func (k *securedKafka) testFailures(t *testing.T) {
	const wrong = "username: admin, password: not-s3cr3t}"
	for name, c := range map[string]struct{ listener, security, want string }{
		"plaintext to TLS":      {"tls", "", "it speaks TLS: add `tls: {}`"},
		"TLS to plaintext":      {"plaintext", trusting, "remove the tls setting"},
		"unknown authority":     {"tls", "tls: {}", "unknown authority (CN=ca): put that authority's certificate in tls.ca_file"},
		"wrong name":            {"tls", "tls: {ca_file: ca.pem, server_name: other.test}", "is for broker.test, 127.0.0.1, not other.test"},
		"no client certificate": {"mutual", trusting, "set tls.cert_file and tls.key_file"},
		"a stranger's":          {"mutual", "tls: {ca_file: ca.pem, cert_file: stranger.pem, key_file: stranger.pem}", "which is from CN=stranger"},
		"wrong PLAIN password":  {"sasl", trusting + "sasl: {mechanism: plain, " + wrong, `refused the password of "admin"`},
		"wrong SCRAM password":  {"sasl", trusting + "sasl: {mechanism: scram-sha-256, " + wrong, `refused the password of "admin"`},
		"mechanism not enabled": {"bare", "sasl: {mechanism: plain, " + wrong, "sasl.enabled.mechanisms (it offers scram-sha-512)"},
		"SASL required":         {"bare", "", "requires SASL: add sasl to the kafka settings (it offers scram-sha-512)"},
		"SASL required in TLS":  {"sasl", trusting, "requires SASL"},
		"SASL not used":         {"tls", plainLogin("admin"), "remove the sasl setting"},
		"expired token":         {"sasl", trusting + "sasl: {mechanism: oauthbearer, token_file: token}", "refused the token"},
		"wrong client secret": {
			"sasl", trusting + strings.Replace(oauthLogin, "client_secret_file: password", "client_secret: not-s3cr3t", 1), "401 Unauthorized invalid_client",
		},
		"unknown service": {
			"sasl", trusting + "sasl: {mechanism: gssapi, krb5_file: krb5.conf, ccache_file: admin.ccache, service_name: other}", "check service_name",
		},
	} {
		t.Run(name, func(t *testing.T) {
			k.skipWithoutKerberos(t, c.security)
			r := k.trial(t, c.listener, c.security, "")
			serveTokens(r.folder, time.Hour)
			r.write("token", unsignedToken(-time.Hour))
			report := r.connect("agent.yaml", 1)
			wantText(t, report, "FAILED seed "+k.addresses[c.listener], c.want)

			r.write("app.log", numbered(1, 1))
			agent := r.agent().start()
			agent.awaitLog(strings.ReplaceAll(c.want, `"`, `\"`))
			wantNoSecret(t, report+agent.stderr.String())
		})
	}
}

func (k *securedKafka) testTokenRenewal(t *testing.T) {
	r := k.trial(t, "sasl", trusting+oauthLogin, "")
	tokens := serveTokens(r.folder, time.Hour)
	r.write("app.log", numbered(1, 100))
	// A broker that has just started may refuse the first producer, and a sink that is opened anew fetches anew.
	r.agent("--once").run(0)
	tokens.Store(0)
	r.append("app.log", numbered(101, 200))
	r.agent("--once").run(0)
	if n := tokens.Load(); n != 1 {
		t.Errorf("the agent's connections have fetched %d tokens, want one that they share", n)
	}

	tokens = serveTokens(r.folder, 3*time.Second)
	agent, n := r.agent().start(), 200
	agent.await("the fourth token", func() bool {
		r.append("app.log", numbered(n+1, n+100))
		n += 100
		return tokens.Load() >= 4
	})
	agent.await("every line", func() bool { return r.kafka.count(r.topic) >= n })
	agent.terminate()
	wantExactly(t, r.kafka.lines(r.topic), 1, n)
}

func (k *securedKafka) testMendedFiles(t *testing.T) {
	r := k.trial(t, "sasl", "tls: {ca_file: trusted.pem}, sasl: {mechanism: scram-sha-512, username: admin, password_file: secret}", "")
	r.write("trusted.pem", r.read("stranger.pem"))
	r.write("secret", "old")
	r.write("app.log", numbered(1, 100))
	agent := r.agent("--once").start()
	agent.awaitLog("unknown authority")
	r.write("trusted.pem", r.read("ca.pem"))
	r.write("secret", kafkaPassword)
	agent.wait(0)
	wantExactly(t, r.kafka.lines(r.topic), 1, 100)
}
