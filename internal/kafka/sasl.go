package kafka

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/certs"
)

// SASL says how to log in.
type SASL struct {
	Mechanism Mechanism `yaml:"mechanism" required:"true" help:"plain, scram-sha-256, scram-sha-512, oauthbearer or gssapi (Kerberos), in either case."`

	Username     string           `yaml:"username" help:"For plain and scram: the user."`
	Password     component.Secret `yaml:"password" help:"For plain and scram: the password, best written as '${NAME}'."`
	PasswordFile string           `yaml:"password_file" path:"file" help:"In place of password: a file that holds it."`

	TokenFile        string           `yaml:"token_file" path:"file" help:"For oauthbearer: a file with a token, which something else keeps fresh."`
	TokenURL         string           `yaml:"token_url" help:"In place of token_file: the endpoint that gives tokens for client credentials."`
	ClientID         string           `yaml:"client_id" help:"With token_url: the client."`
	ClientSecret     component.Secret `yaml:"client_secret" help:"With token_url: the client's secret, best written as '${NAME}'."`
	ClientSecretFile string           `yaml:"client_secret_file" path:"file" help:"In place of client_secret: a file that holds it."`
	Scopes           []string         `yaml:"scopes" help:"With token_url: the scopes to ask for."`

	KeytabFile  string `yaml:"keytab_file" path:"file" help:"For gssapi: a keytab."`
	Principal   string `yaml:"principal" help:"With keytab_file: who to log in as, like logs@EXAMPLE.COM."`
	CCacheFile  string `yaml:"ccache_file" path:"file" help:"In place of keytab_file: a credential cache, which kinit keeps fresh."`
	Krb5File    string `yaml:"krb5_file" path:"file" help:"For gssapi: the Kerberos configuration, if it is not /etc/krb5.conf."`
	ServiceName string `yaml:"service_name" help:"For gssapi: the brokers' sasl.kerberos.service.name, if it is not kafka."`
}

// Mechanism is the name of a SASL mechanism, in lower case.
type Mechanism string

const (
	plain       Mechanism = "plain"
	scramSHA256 Mechanism = "scram-sha-256"
	scramSHA512 Mechanism = "scram-sha-512"
	oauthBearer Mechanism = "oauthbearer"
	gssapi      Mechanism = "gssapi"
)

// UnmarshalText reads a mechanism's name in either case.
func (m *Mechanism) UnmarshalText(text []byte) error {
	*m = Mechanism(strings.ToLower(string(text)))
	if !slices.Contains([]Mechanism{plain, scramSHA256, scramSHA512, oauthBearer, gssapi}, *m) {
		return fmt.Errorf("unknown mechanism %q: write plain, scram-sha-256, scram-sha-512, oauthbearer or gssapi", text)
	}
	return nil
}

// Validate checks that the settings go with the mechanism, and reads the files.
func (s *SASL) Validate() error {
	var err error
	var takes string
	way := string(s.Mechanism)
	switch {
	case s.Mechanism == oauthBearer && s.TokenFile != "":
		way, takes = "token_file", "token_file"
		_, err = certs.ReadSecret("token_file", s.TokenFile)
	case s.Mechanism == oauthBearer:
		takes = "token_url client_id client_secret client_secret_file scopes"
		_, err = s.clientCredentials()
	case s.Mechanism == gssapi && s.CCacheFile != "":
		way, takes = "ccache_file", "ccache_file krb5_file service_name"
		_, err = s.kerberos()
	case s.Mechanism == gssapi:
		takes = "keytab_file principal krb5_file service_name"
		_, err = s.kerberos()
	default:
		takes = "username password password_file"
		_, err = s.password()
	}
	problems := []error{err}
	for name, value := range map[string]string{
		"username": s.Username, "password": string(s.Password), "password_file": s.PasswordFile,
		"token_file": s.TokenFile, "token_url": s.TokenURL, "client_id": s.ClientID, "scopes": strings.Join(s.Scopes, " "),
		"client_secret": string(s.ClientSecret), "client_secret_file": s.ClientSecretFile,
		"keytab_file": s.KeytabFile, "principal": s.Principal, "ccache_file": s.CCacheFile,
		"krb5_file": s.Krb5File, "service_name": s.ServiceName,
	} {
		if value != "" && !slices.Contains(strings.Fields(takes), name) {
			problems = append(problems, component.Invalid(name, "does not go with %s: remove it", way))
		}
	}
	return errors.Join(problems...)
}

func (s *SASL) password() (string, error) {
	password, err := s.secret("password", s.Password, s.PasswordFile)
	if s.Username == "" {
		err = errors.Join(s.needs("username"), err)
	}
	return password, err
}

// secret returns a secret that may be given as name or as name_file.
func (s *SASL) secret(name string, value component.Secret, file string) (string, error) {
	switch {
	case value != "" && file != "":
		return "", component.Invalid(name+"_file", "does not go with %s: keep one of them", name)
	case file != "":
		return certs.ReadSecret(name+"_file", file)
	case value == "":
		return "", s.needs(name + " or " + name + "_file")
	}
	return string(value), nil
}

func (s *SASL) needs(what string) error {
	return component.Invalid("mechanism", "%s needs %s", s.Mechanism, what)
}
