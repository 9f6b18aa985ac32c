package http

import (
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	longestPause = 5 * time.Minute
	maxQuote     = 300
	// shortestSecret keeps words like "api" and "logs" in a URL or a header from being hidden in a quote.
	shortestSecret = 6
)

// refusal is an answer that blames what a request holds.
type refusal struct {
	error
	status int
}

// aboutTLS matches the pages with which Go, nginx and Apache answer 400 to a wrong use of TLS.
var aboutTLS = regexp.MustCompile(`^Client sent an HTTP request to an HTTPS server|` +
	`<title>400 (The plain HTTP request|No required SSL certificate|The SSL certificate error)|speaking plain HTTP to an SSL-enabled server port.<br`)

// judge explains an answer that is no success.
func (c *client) judge(status int, text string, req *http.Request, secret string) error {
	answer := strings.TrimSpace(fmt.Sprintf("%s answered %d %s", c.URL.origin, status, http.StatusText(status)))
	switch {
	case status == http.StatusUnauthorized, status == http.StatusForbidden, status == http.StatusProxyAuthRequired:
		return errors.New(answer + ": check the credentials")
	case status == http.StatusNotFound, status == http.StatusGone, status == http.StatusMethodNotAllowed:
		return errors.New(answer + ": check url and method")
	case status/100 == 3:
		return errors.New(answer + ": redirects are not followed, so set url to the final address")
	case status == http.StatusUnsupportedMediaType:
		return errors.New(answer + ": check format, compression and the Content-Type")
	case status == http.StatusBadRequest && aboutTLS.MatchString(text):
		return errors.New(answer + ": it wants an https:// url, or a valid certificate in tls")
	}
	if quote := strings.Join(strings.Fields(redact(text, req, secret)), " "); quote != "" {
		answer += fmt.Sprintf(": %.*q", maxQuote, quote)
	}
	switch status {
	case http.StatusBadRequest, http.StatusRequestEntityTooLarge, http.StatusUnprocessableEntity:
		return &refusal{errors.New(answer), status}
	case http.StatusRequestURITooLong, http.StatusRequestHeaderFieldsTooLarge:
		if len(c.routeReads()) > 0 {
			return &refusal{errors.New(answer), status}
		}
	}
	return errors.New(answer)
}

// redact hides whatever a text repeats of a request's path, query, headers and credentials.
func redact(text string, req *http.Request, secret string) string {
	// The short parts are hidden where they come as they were sent, and the longer ones anywhere.
	hidden := []string{secret, req.URL.RawQuery}
	if len(req.URL.Path) > 1 {
		hidden = append(hidden, req.URL.EscapedPath())
	}
	parts := strings.FieldsFunc(req.URL.RequestURI(), func(c rune) bool { return strings.ContainsRune("/?&=", c) })
	for name, values := range req.Header {
		if name != "Content-Type" && name != "Content-Encoding" && name != "User-Agent" {
			parts = append(parts, strings.FieldsFunc(values[0], func(c rune) bool { return strings.ContainsRune(` ;,="`, c) })...)
		}
	}
	for _, part := range parts {
		if len(part) >= shortestSecret {
			decoded, _ := url.PathUnescape(part)
			hidden = append(hidden, part, decoded)
		}
	}
	slices.SortFunc(hidden, func(a, b string) int { return len(b) - len(a) })
	var pairs []string
	for _, h := range hidden {
		if h != "" {
			pairs = append(pairs, h, "(secret)")
		}
	}
	return strings.NewReplacer(pairs...).Replace(text)
}

// retryAfter reads that header as seconds, or as a date on the server's own clock. It is 0 if there is none.
func retryAfter(h http.Header, now time.Time) time.Duration {
	text := h.Get("Retry-After")
	if seconds, _ := strconv.ParseFloat(text, 64); seconds > 0 {
		return time.Duration(min(seconds, longestPause.Seconds()) * float64(time.Second))
	}
	at, err := http.ParseTime(text)
	if err != nil {
		return 0
	}
	if sent, err := http.ParseTime(h.Get("Date")); err == nil {
		now = sent
	}
	return min(max(at.Sub(now), 0), longestPause)
}
