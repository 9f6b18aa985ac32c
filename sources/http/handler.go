package http

import (
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/millrace-io/millrace/sources/internal/listen"
)

const tokenTrouble = "the token"

// refusal is any answer but 200.
type refusal struct {
	status int
	reason string
}

func refuse(status int, format string, args ...any) *refusal {
	return &refusal{status, fmt.Sprintf(format, args...)}
}

func notTaken(cause string) *refusal {
	return refuse(http.StatusServiceUnavailable, "%s; nothing was taken, so send it again", cause)
}

func notConfirmed(cause string) *refusal {
	return refuse(http.StatusServiceUnavailable, "%s; send them again, though they may then arrive twice", cause)
}

func (s *source) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	refused := s.take(w, req)
	if refused == nil {
		return
	}
	switch refused.status {
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	case http.StatusMethodNotAllowed:
		w.Header().Set("Allow", "POST, PUT")
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	}
	s.env.Report.Warn(http.StatusText(refused.status), fmt.Errorf("answered %d to %s: %s", refused.status, req.RemoteAddr, refused.reason))
	http.Error(w, refused.reason, refused.status)
}

// take returns nil once the request's events are durable.
func (s *source) take(w http.ResponseWriter, req *http.Request) *refusal {
	if refused := s.authorize(req); refused != nil {
		return refused
	}
	if req.Method != http.MethodPost && req.Method != http.MethodPut && (req.Method != http.MethodGet || s.Format != "flume") {
		return refuse(http.StatusMethodNotAllowed, "send events with POST or PUT")
	}
	u, refused := readBody(s.budget, w, req, s.MaxRequestSize)
	if refused != nil {
		return refused
	}
	peer, _, _ := net.SplitHostPort(req.RemoteAddr)
	r := &request{
		peer: peer, contentType: req.Header.Get("Content-Type"), encoding: req.Header.Get("Content-Encoding"),
		query: req.URL.RawQuery, upload: u, outcome: make(chan *refusal, 1),
	}
	if req.TLS != nil {
		r.peerName = listen.PeerName(req.TLS.PeerCertificates)
	}

	// The request's own context is of no use: it ends when a sender closes only its writing side.
	late := time.After(s.patience)
	select {
	case s.requests <- r:
	case <-late:
		u.Free()
		return notTaken("the channel is full")
	case <-s.stopping.Done():
		u.Free()
		return notTaken("the source is stopping")
	}
	select {
	case refused := <-r.outcome:
		return refused
	case <-late:
		return notConfirmed(fmt.Sprintf("the events are not durable after %s, as a sink is behind", s.patience))
	case <-s.life.Done():
		return notConfirmed("the source stopped before the events were durable")
	}
}

func (s *source) authorize(req *http.Request) *refusal {
	token, err := s.token()
	if err != nil {
		s.env.Report.Trouble(tokenTrouble, err)
		return notTaken("the source cannot read its token")
	}
	if token == "" {
		return nil
	}
	s.env.Report.Recovered(tokenTrouble)
	scheme, given, _ := strings.Cut(req.Header.Get("Authorization"), " ")
	// Digests have one length, so the time tells nothing of the token's.
	want, got := sha256.Sum256([]byte(strings.TrimSpace(token))), sha256.Sum256([]byte(strings.TrimSpace(given)))
	if !strings.EqualFold(scheme, "Bearer") || subtle.ConstantTimeCompare(want[:], got[:]) != 1 {
		return refuse(http.StatusUnauthorized, "the token is missing or wrong: send it as Authorization: Bearer TOKEN")
	}
	return nil
}
