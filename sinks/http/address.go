package http

import (
	"errors"
	"net/url"
	"regexp"
	"strings"

	"github.com/millrace-io/millrace/component"
)

// secretTemplate is a template that no error repeats, and in which %2F and the like stand for themselves.
type secretTemplate struct{ component.Template }

var percentEscape = regexp.MustCompile(`%(%|[0-9A-Fa-f]{2})`)

// UnmarshalText reads the template.
func (t *secretTemplate) UnmarshalText(text []byte) error {
	text = percentEscape.ReplaceAllFunc(text, func(match []byte) []byte {
		if match[1] == '%' {
			return match
		}
		return append([]byte("%"), match...)
	})
	return errors.Unwrap(t.Template.UnmarshalText(text))
}

// address is a URL in which only the path and the query may vary, so no event can choose the server.
type address struct {
	origin string // the scheme and the host
	user   *url.Userinfo
	rest   secretTemplate
}

var urlParts = regexp.MustCompile(`(?is)^(https?://[^/?#]+)([^#]*)$`)

// UnmarshalText reads the URL.
func (a *address) UnmarshalText(text []byte) error {
	parts := urlParts.FindStringSubmatch(strings.TrimSpace(string(text)))
	if parts == nil {
		return errors.New("write it like https://logs.example.com/ingest, with %23 for any #")
	}
	server, err := url.Parse(parts[1])
	if err != nil || server.Hostname() == "" {
		return errors.New("its user, host or port is not valid: fields and dates can only come after them")
	}
	a.origin, a.user = server.Scheme+"://"+server.Host, server.User
	if err := a.rest.UnmarshalText([]byte(parts[2])); err != nil {
		return err
	}
	_, err = a.with(sample(a.rest.String()))
	return err
}

func (a *address) secure() bool { return strings.HasPrefix(a.origin, "https:") }

// needsEncoding matches what an author may write although no URL has it. Left to net/url, it would
// have the whole path decoded and encoded anew, which turns a value's %2F into a slash.
var needsEncoding = regexp.MustCompile("[ \"<>\\\\^`{|}[:^ascii:]]")

// with returns the URL that has this path and query.
func (a *address) with(rest string) (*url.URL, error) {
	u, err := url.Parse(a.origin + needsEncoding.ReplaceAllStringFunc(rest, url.PathEscape))
	if err != nil {
		return nil, errors.New("the URL's path has a control character or a stray percent sign in it")
	}
	path, _, _ := strings.Cut(rest, "?")
	for name := range strings.SplitSeq(path, "/") {
		if name == "." || name == ".." {
			return nil, errors.New("the URL's path has . or .. as a part, which would lead elsewhere")
		}
	}
	return u, nil
}
