package layout

import (
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/certs"
	"github.com/millrace-io/millrace/internal/gate"
	"github.com/millrace-io/millrace/internal/kafka"
)

// Watch is how either daemon can be watched.
type Watch struct {
	Admin  *Admin  `yaml:"admin" help:"The port for metrics, health checks, millrace top and millrace tap. It is off when this is absent."`
	Report *Report `yaml:"report" help:"Tell the console of this daemon, through a topic of the cluster in kafka. Write report: {} for the defaults."`
}

// Admin is the port for health checks, metrics and taps.
type Admin struct {
	Listen    component.Listen  `yaml:"listen" required:"true" help:"The host:port to listen on. Without a host it is 127.0.0.1; 0.0.0.0 opens it to other machines."`
	Token     *component.Secret `yaml:"token" help:"A bearer token for all but the health checks, best written as '${NAME}'. Off loopback, tap and pprof need it."`
	TokenFile string            `yaml:"token_file" path:"file" help:"In place of token: a file that holds it, and is read for each request."`
	TLS       *certs.Server     `yaml:"tls" help:"Serve with TLS."`
	Tap       bool              `yaml:"tap" default:"true" help:"Let millrace tap sample events. With no token, every user of this machine can."`
	Pprof     bool              `yaml:"pprof" help:"Serve Go's profiles under /debug/pprof/."`
}

// Validate checks the token, and that profiles are not open to all.
func (a *Admin) Validate() error {
	secret := a.Secret()
	switch {
	case a.Token != nil && a.TokenFile != "":
		return component.Invalid("token_file", "it takes the place of token: remove one of them")
	case a.Token != nil && strings.TrimSpace(string(*a.Token)) == "":
		return component.Invalid("token", "it is empty: remove it, if the port needs none")
	case secret != nil:
		_, err := secret()
		return err
	case a.Pprof && !gate.Loopback(string(a.Listen)):
		return component.Invalid("pprof", "the port is open to other machines, so it needs token or token_file")
	}
	return nil
}

// Secret returns what gives the token, or nil if there is none.
func (a *Admin) Secret() gate.Secret {
	switch {
	case a.TokenFile != "":
		return func() (string, error) { return certs.ReadSecret("token_file", a.TokenFile) }
	case a.Token != nil:
		return func() (string, error) { return string(*a.Token), nil }
	}
	return nil
}

// Report says where and how often a daemon describes itself.
type Report struct {
	Topic    string        `yaml:"topic" default:"millrace-reports" help:"The topic. If it is missing, it is created with one partition and a day's retention."`
	Interval time.Duration `yaml:"interval" default:"10s" min:"1s" max:"5m" help:"How often a report is written."`
}

// Validate checks the topic's name.
func (r *Report) Validate() error {
	if err := kafka.CheckTopic(r.Topic); err != nil {
		return &component.SettingError{Setting: "topic", Err: err}
	}
	return nil
}
