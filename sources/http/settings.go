// Package http is the source that takes events in HTTP requests.
//
// Invariants:
//   - A request is one batch, and is read and decoded to its end before any of it is sent.
//   - It is answered with 200 only after that batch was confirmed.
//   - Bodies wait as they came, within one budget. Only one at a time is inflated and decoded.
package http

import (
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/certs"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

// Settings configure the source.
type Settings struct {
	Listen          component.Listen  `yaml:"listen" required:"true" help:"The host:port to listen on. Without a host it is 127.0.0.1; 0.0.0.0 opens it to other machines."`
	Format          string            `yaml:"format" default:"auto" enum:"auto,lines,json,flume,blob" help:"lines makes an event of each line. json reads NDJSON, arrays of objects and Flume's arrays. auto is json if the Content-Type says so. flume reads Flume's arrays alone, as its JSONHandler does. blob makes one event of a request."`
	Token           *component.Secret `yaml:"token" help:"A bearer token that every request must have, best written as '${NAME}'."`
	TokenFile       string            `yaml:"token_file" path:"file" help:"In place of token: a file that holds it, and is read for each request."`
	MaxRequestSize  component.Size    `yaml:"max_request_size" default:"8MiB" min:"1KiB" max:"64MiB" help:"The largest request body, both as it comes and inflated."`
	framing.Limit   `yaml:",inline"`
	listen.Settings `yaml:",inline"`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("http", "Takes lines or JSON in HTTP requests, and answers 200 once they are durable.", open)
}

// Validate checks the token.
func (s *Settings) Validate() error {
	switch {
	case s.Token != nil && s.TokenFile != "":
		return component.Invalid("token_file", "it takes the place of token: remove one of them")
	case s.Token != nil && strings.TrimSpace(string(*s.Token)) == "":
		return component.Invalid("token", "it is empty: remove it, if anyone may send")
	}
	_, err := s.token()
	return err
}

// token returns the token as it is now, or nothing if none is needed.
func (s *Settings) token() (string, error) {
	switch {
	case s.TokenFile != "":
		token, err := certs.ReadSecret("token_file", s.TokenFile)
		if err == nil && strings.TrimSpace(token) == "" {
			return "", component.Invalid("token_file", "%s holds only white space: write the token into it", s.TokenFile)
		}
		return token, err
	case s.Token != nil:
		return string(*s.Token), nil
	}
	return "", nil
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Acknowledges: true, Claims: listen.Claim("tcp", string(s.Listen))}
}
