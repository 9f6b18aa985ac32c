// Package gate decides who may see what a port serves: with no secret, this machine alone.
package gate

import (
	"crypto/sha256"
	"crypto/subtle"
	"net"
	"net/http"
	"net/netip"
	"strings"
)

// Secret returns the token or password as it is now.
type Secret func() (string, error)

// Loopback reports whether a host, with or without a port, can only be this machine.
func Loopback(addr string) bool {
	host, _, err := net.SplitHostPort(addr)
	if err != nil {
		host = strings.Trim(addr, "[]")
	}
	ip, err := netip.ParseAddr(host)
	return err == nil && ip.IsLoopback() || strings.EqualFold(host, "localhost")
}

// Guard lets through the requests that have the secret: as a bearer token, or as the password of any user.
// With a nil secret, which is only for a port on loopback, it lets through those that call the port by a
// loopback name. Any other name may be one that a web page has pointed at this machine.
func Guard(secret Secret, next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if secret == nil {
			if !Loopback(r.Host) {
				http.Error(w, "With no password or token set, this port answers only as localhost or 127.0.0.1.", http.StatusForbidden)
				return
			}
		} else if wanted, err := secret(); err != nil {
			http.Error(w, "The file of this port's password or token cannot be read.", http.StatusServiceUnavailable)
			return
		} else if !same(offered(r), wanted) {
			w.Header().Set("WWW-Authenticate", `Basic realm="Millrace", charset="UTF-8"`)
			http.Error(w, "This needs the port's password or token.", http.StatusUnauthorized)
			return
		}
		next.ServeHTTP(w, r)
	})
}

func offered(r *http.Request) string {
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return token
	}
	_, password, _ := r.BasicAuth()
	return password
}

// same compares digests, so that the time it takes does not tell the secret's length either.
func same(offered, wanted string) bool {
	a, b := sha256.Sum256([]byte(offered)), sha256.Sum256([]byte(wanted))
	return subtle.ConstantTimeCompare(a[:], b[:]) == 1 && wanted != ""
}
