package kafka

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"sync"
	"time"

	"github.com/IBM/sarama"
	"golang.org/x/oauth2"
	"golang.org/x/oauth2/clientcredentials"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/certs"
)

const (
	tokenTimeout = 5 * time.Second
	// assumedTokenLife is for an endpoint that does not say when its token expires.
	assumedTokenLife = time.Minute
)

func (s *SASL) clientCredentials() (*clientcredentials.Config, error) {
	if s.TokenURL == "" {
		return nil, s.needs("token_file or token_url")
	}
	secret, err := s.secret("client_secret", s.ClientSecret, s.ClientSecretFile)
	if s.ClientID == "" {
		err = errors.Join(err, component.Invalid("token_url", "needs client_id"))
	}
	if u, bad := url.Parse(s.TokenURL); bad != nil || u.Host == "" || u.User != nil || u.Scheme != "https" && u.Scheme != "http" {
		err = errors.Join(err, component.Invalid("token_url", "write it like https://login.example.com/token, with no user or password in it"))
	}
	return &clientcredentials.Config{TokenURL: s.TokenURL, ClientID: s.ClientID, ClientSecret: secret, Scopes: s.Scopes}, err
}

// tokenCache shares one token among a client's connections. It is renewed halfway through its life,
// which leaves the other half to ride out an outage of the endpoint.
type tokenCache struct {
	mu             sync.Mutex
	token          string
	renew, expires time.Time
}

// get does not hold the lock while it fetches, so that no connection waits on another's context.
func (c *tokenCache) get(now time.Time, fetch func() (*oauth2.Token, error)) (string, error) {
	c.mu.Lock()
	token, renew, expires := c.token, c.renew, c.expires
	c.mu.Unlock()
	if now.Before(renew) {
		return token, nil
	}
	fresh, err := fetch()
	if err != nil {
		if now.Before(expires) {
			return token, nil
		}
		return "", err
	}
	life := assumedTokenLife
	if !fresh.Expiry.IsZero() {
		life = fresh.Expiry.Sub(now)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token, c.renew, c.expires = fresh.AccessToken, now.Add(life/2), now.Add(life)
	return c.token, nil
}

func (c *tokenCache) forget() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.token, c.renew, c.expires = "", time.Time{}, time.Time{}
}

// tokenProvider is asked when its connection logs in, and again before the session expires.
type tokenProvider struct {
	ctx context.Context
	*security
}

func (p tokenProvider) Token() (*sarama.AccessToken, error) {
	var token string
	var err error
	if file := p.settings.SASL.TokenFile; file != "" {
		token, err = certs.ReadSecret("token_file", file)
	} else {
		token, err = p.tokens.get(time.Now(), p.fetch)
	}
	return &sarama.AccessToken{Token: strings.TrimSpace(token)}, err
}

// fetch does not wrap its errors, lest the endpoint's hanging up be taken for the broker's.
func (p tokenProvider) fetch() (*oauth2.Token, error) {
	credentials, err := p.settings.SASL.clientCredentials()
	if err != nil {
		return nil, err
	}
	roots, err := x509.SystemCertPool()
	if err != nil {
		roots = x509.NewCertPool()
	}
	if t := p.settings.TLS; t != nil {
		if err := t.AddAuthorities(roots); err != nil {
			return nil, err
		}
	}
	client := &http.Client{
		Transport: &http.Transport{Proxy: http.ProxyFromEnvironment, DisableKeepAlives: true, TLSClientConfig: &tls.Config{RootCAs: roots}},
		// A redirect could take the secret to another host.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
	ctx, cancel := context.WithTimeout(p.ctx, tokenTimeout)
	defer cancel()
	token, err := credentials.Token(context.WithValue(ctx, oauth2.HTTPClient, client))
	if err == nil {
		return token, nil
	}
	reason := err.Error()
	if refusal, ok := errors.AsType[*oauth2.RetrieveError](err); ok {
		// The rest of the answer may quote the request.
		reason = strings.TrimSpace(refusal.Response.Status+" "+refusal.ErrorCode) + ": check token_url, client_id, the secret and scopes"
	}
	return nil, fmt.Errorf("get a token from %s: %s", credentials.TokenURL, reason)
}
