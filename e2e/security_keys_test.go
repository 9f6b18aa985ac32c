package e2e

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"sync/atomic"
	"time"
)

// writeCertificates writes ca.pem; broker.pem and admin.pem, which it has signed; and stranger.pem,
// which it has not. All but the first have their key too.
func writeCertificates(f *folder) {
	var authority *x509.Certificate
	var authorityKey *ecdsa.PrivateKey
	for _, name := range []string{"ca", "broker", "admin", "stranger"} {
		key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
		must(f.t, err)
		cert := &x509.Certificate{
			Subject: pkix.Name{CommonName: name}, IsCA: name == "ca", BasicConstraintsValid: true,
			NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(time.Hour),
			DNSNames: []string{name + ".test"}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		}
		if name == "ca" || name == "stranger" {
			authority, authorityKey = cert, key
		}
		der, err := x509.CreateCertificate(rand.Reader, cert, authority, key.Public(), authorityKey)
		must(f.t, err)
		f.write(name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})))
		if !cert.IsCA {
			der, err = x509.MarshalPKCS8PrivateKey(key)
			must(f.t, err)
			f.append(name+".pem", string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})))
		}
	}
}

// unsignedToken returns a token for admin, as Kafka's unsecured validator takes it.
func unsignedToken(life time.Duration) string {
	claims := fmt.Sprintf(`{"sub":"admin","exp":%.3f}`, float64(time.Now().Add(life).UnixMilli())/1000)
	encode := base64.RawURLEncoding.EncodeToString
	return encode([]byte(`{"alg":"none"}`)) + "." + encode([]byte(claims)) + "."
}

// serveTokens starts a token endpoint at ${TOKEN_URL}, whose certificate is added to ca.pem. It returns
// the count of the tokens given out.
func serveTokens(f *folder, life time.Duration) *atomic.Int32 {
	var given atomic.Int32
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		secret := r.FormValue("client_secret")
		if r.FormValue("client_id") != "logs" || secret != kafkaPassword || r.FormValue("scope") != "read write" {
			w.WriteHeader(http.StatusUnauthorized)
			fmt.Fprintf(w, `{"error":"invalid_client","error_description":"no client has the secret %s"}`, secret)
			return
		}
		given.Add(1)
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":%.0f}`, unsignedToken(life), life.Seconds())
	}))
	f.t.Cleanup(server.Close)
	f.append("ca.pem", string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})))
	f.setenv("TOKEN_URL", server.URL)
	return &given
}

func haveKerberos() bool {
	for _, program := range []string{"krb5kdc", "kdb5_util", "kadmin.local", "kinit"} {
		if _, err := exec.LookPath(program); err != nil {
			return false
		}
	}
	return true
}

// startKDC runs MIT's KDC, and writes krb5.conf, kafka.keytab, admin.keytab and admin.ccache.
func startKDC(f *folder, port int) {
	addr, home := fmt.Sprint("127.0.0.1:", port), newFolder(f.t)
	f.write("krb5.conf", `[libdefaults]
default_realm = MILLRACE.TEST
dns_lookup_kdc = false
dns_lookup_realm = false
dns_canonicalize_hostname = false
udp_preference_limit = 1
[realms]
MILLRACE.TEST = {
  kdc = `+addr+`
}
`)
	home.write("kdc.conf", fmt.Sprintf(`[realms]
MILLRACE.TEST = {
  kdc_listen = %[1]s
  kdc_tcp_listen = %[1]s
  database_name = %[2]s/principals
  key_stash_file = %[2]s/stash
}
[logging]
default = FILE:%[2]s/log
`, addr, home.dir))
	command := func(args ...string) *exec.Cmd {
		cmd := exec.Command(args[0], args[1:]...)
		cmd.Dir, cmd.Env = f.dir, append(os.Environ(), "KRB5_CONFIG="+f.path("krb5.conf"), "KRB5_KDC_PROFILE="+home.path("kdc.conf"))
		return cmd
	}
	for _, args := range [][]string{
		{"kdb5_util", "create", "-s", "-P", "master"},
		{"kadmin.local", "addprinc", "-randkey", "kafka/127.0.0.1"},
		{"kadmin.local", "addprinc", "-randkey", "+requires_preauth", "admin"},
		{"kadmin.local", "ktadd", "-k", "kafka.keytab", "kafka/127.0.0.1"},
		{"kadmin.local", "ktadd", "-k", "admin.keytab", "admin"},
	} {
		if out, err := command(args...).CombinedOutput(); err != nil {
			f.t.Fatalf("%s: %v\n%s", args, err, out)
		}
	}
	kdc := command("krb5kdc", "-n")
	must(f.t, kdc.Start())
	f.t.Cleanup(func() {
		_ = kdc.Process.Kill() // it may have ended
		_ = kdc.Wait()         // it reports the signal
	})
	eventually(f.t, "a ticket from the KDC", func() bool {
		return command("kinit", "-k", "-t", "admin.keytab", "-c", "FILE:admin.ccache", "admin").Run() == nil
	})
}
