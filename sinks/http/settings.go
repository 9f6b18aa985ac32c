// Package http is the sink that sends events in HTTP requests.
//
// Invariants:
//   - Requests go one at a time, in order. One that fails is tried again here: the engine would send
//     the whole batch again, with the parts that were accepted.
//   - Only an answer that blames a request's content can reject an event.
//   - Of the URL, only the scheme and the host reach an error. Headers and credentials never do.
package http

import (
	"encoding/base64"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/certs"
)

// Settings configure the sink.
type Settings struct {
	URL         address                                   `yaml:"url" required:"true" help:"Where to send. Its path and query are a template."`
	Method      string                                    `yaml:"method" default:"POST" enum:"POST,PUT,PATCH" help:"The method of the requests."`
	Format      string                                    `yaml:"format" enum:"lines,ndjson,json" help:"How a batch is sent. lines, the default, is the bodies; ndjson is the fields and the time, an object on each line; json is an array of such objects."`
	Body        *component.Template                       `yaml:"body" help:"In place of format: a template that makes one request for each event. Values are escaped for the Content-Type."`
	Headers     component.Mapping[string, secretTemplate] `yaml:"headers" help:"Headers for each request, as templates."`
	Compression string                                    `yaml:"compression" default:"none" enum:"none,gzip,zstd" help:"The Content-Encoding of the requests."`
	Timeout     time.Duration                             `yaml:"timeout" default:"30s" min:"10ms" help:"How long one request may take, before it is sent again."`
	Timezone    component.Zone                            `yaml:"timezone" default:"UTC" help:"The zone of the dates in url, headers and body."`

	Username     string           `yaml:"username" help:"The user, for basic authentication."`
	Password     component.Secret `yaml:"password" help:"With username: the password, best written as '${NAME}'."`
	PasswordFile string           `yaml:"password_file" path:"file" help:"In place of password: a file that holds it."`
	Token        component.Secret `yaml:"token" help:"A bearer token, best written as '${NAME}'."`
	TokenFile    string           `yaml:"token_file" path:"file" help:"In place of token: a file that holds it, and is read for each request."`
	TLS          *certs.Client    `yaml:"tls" help:"For an https URL: whom to trust, and which certificate to show."`
}

// Definition returns the sink's definition.
func Definition() component.Definition {
	return component.DefineSink("http", "Sends events over HTTP, in batches or as a webhook.", open)
}

// Validate checks the settings that go together, and reads the files with secrets.
func (s *Settings) Validate() error {
	errs := []error{s.validateHeaders(), s.validateCredentials()}
	if s.TLS != nil && !s.URL.secure() {
		errs = append(errs, component.Invalid("tls", "it needs a url that starts with https://"))
	}
	if s.Body != nil && s.Format != "" {
		errs = append(errs, component.Invalid("format", "it is for batches, and body sends each event by itself: remove one of them"))
	}
	dated := slices.Contains(s.routeReads(), "time") || s.Body != nil && slices.Contains(s.Body.Reads(), "time")
	if s.Timezone.Location() != time.UTC && !dated {
		errs = append(errs, component.Invalid("timezone", "it is only for the dates in url, headers and body, which have none: remove it"))
	}
	if s.Body != nil {
		errs = append(errs, checkBody(s.Body.String(), s.contentType()))
	}
	return errors.Join(errs...)
}

var headerName = regexp.MustCompile("^[-!#$%&'*+.^_`|~0-9A-Za-z]+$")

func (s *Settings) validateHeaders() error {
	var errs []error
	for _, h := range s.Headers {
		text, whole := h.Value.Literal()
		switch name := strings.ToLower(h.Key); {
		case !headerName.MatchString(name):
			errs = append(errs, component.Invalid("headers", "a header's name has only letters, digits and signs like '-': write them as {Name: value}"))
		case slices.Contains([]string{"content-length", "content-encoding", "transfer-encoding"}, name):
			errs = append(errs, component.Invalid("headers", "%s is set by the sink itself", h.Key))
		case strings.ContainsFunc(text, isControl):
			errs = append(errs, component.Invalid("headers", "%s has a line break or another control character in it", h.Key))
		case !whole && (name == "host" || name == "content-type"):
			errs = append(errs, component.Invalid("headers", "%s cannot have a field or a date in it", h.Key))
		}
	}
	return errors.Join(errs...)
}

func (s *Settings) validateCredentials() error {
	_, inHeader := s.header("Authorization")
	hasToken := s.Token != "" || s.TokenFile != ""
	ways := slices.DeleteFunc([]bool{s.Username != "", hasToken, inHeader, s.URL.user != nil}, func(used bool) bool { return !used })
	switch {
	case len(ways) > 1:
		return errors.New("choose one of username, token, an Authorization header, and a user in the url")
	case s.Password != "" && s.PasswordFile != "":
		return component.Invalid("password_file", "it takes the place of password: remove one of them")
	case s.Token != "" && s.TokenFile != "":
		return component.Invalid("token_file", "it takes the place of token: remove one of them")
	case s.Username == "" && (s.Password != "" || s.PasswordFile != ""):
		return errors.New("a password needs a username")
	case strings.Contains(s.Username, ":"):
		return component.Invalid("username", "basic authentication allows no colon in it")
	case strings.ContainsFunc(string(s.Token), isControl):
		return component.Invalid("token", "it has a line break or another control character in it")
	}
	_, _, err := s.authorization()
	return err
}

// authorization returns that header's value, if any, and the secret in it, as the files are now.
func (s *Settings) authorization() (header, secret string, err error) {
	user, secret := s.Username, string(s.Password+s.Token)
	switch {
	case s.PasswordFile != "":
		secret, err = certs.ReadSecret("password_file", s.PasswordFile)
	case s.TokenFile != "":
		secret, err = certs.ReadSecret("token_file", s.TokenFile)
	case s.URL.user != nil:
		user = s.URL.user.Username()
		secret, _ = s.URL.user.Password()
	}
	switch {
	case user != "" || s.URL.user != nil:
		header = "Basic " + base64.StdEncoding.EncodeToString([]byte(user+":"+secret))
	case secret != "":
		header = "Bearer " + secret
	}
	return header, secret, err
}

func (s *Settings) header(name string) (literal string, found bool) {
	for _, h := range s.Headers {
		if strings.EqualFold(h.Key, name) {
			literal, _ = h.Value.Literal()
			return literal, true
		}
	}
	return "", false
}

var startsJSON = regexp.MustCompile(`^\s*(\{\s*"|\[\s*["{])`)

func (s *Settings) contentType() string {
	switch given, found := s.header("Content-Type"); {
	case found:
		return given
	case s.Format == ndjson:
		return "application/x-ndjson"
	case s.Format == jsonArray, s.Body != nil && startsJSON.MatchString(s.Body.String()):
		return "application/json"
	}
	return "text/plain; charset=utf-8"
}

func (s *Settings) encoding() component.Encoding {
	if s.Format == ndjson || s.Format == jsonArray {
		return component.JSON
	}
	return component.Raw
}

// routeReads returns what the URL and the headers read of an event.
func (s *Settings) routeReads() []string {
	reads := s.URL.rest.Reads()
	for _, h := range s.Headers {
		reads = append(reads, h.Value.Reads()...)
	}
	return reads
}

// Describe implements component.Describer.
func (s *Settings) Describe() component.Description {
	d := component.Description{Guarantee: "at least once, in order for each URL"}
	if s.Body != nil {
		d.MaxEvents = 1 // a batch is confirmed only whole, and each event is a request anyway
	}
	return d
}

// FieldUse implements component.FieldUser.
func (s *Settings) FieldUse() component.FieldUse {
	if s.Body != nil {
		return component.FieldUse{Reads: append(s.routeReads(), s.Body.Reads()...)}
	}
	return component.FieldUse{Reads: append(s.routeReads(), s.encoding().Reads()...)}
}

const (
	ndjson    = "ndjson"
	jsonArray = "json"
)
