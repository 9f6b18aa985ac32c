package kafka

import (
	"cmp"
	"errors"
	"io"
	"io/fs"
	"strings"

	"github.com/IBM/sarama"
	krb5 "github.com/jcmturner/gokrb5/v8/config"
	"github.com/jcmturner/gokrb5/v8/credentials"
	"github.com/jcmturner/gokrb5/v8/keytab"

	"github.com/millrace-io/millrace/component"
)

// kerberos checks the files, which sarama then reads for itself.
func (s *SASL) kerberos() (sarama.GSSAPIConfig, error) {
	conf := sarama.GSSAPIConfig{
		KerberosConfigPath: cmp.Or(s.Krb5File, "/etc/krb5.conf"),
		ServiceName:        cmp.Or(s.ServiceName, "kafka"),
		DisablePAFXFAST:    true, // Active Directory does not answer this negotiation
	}
	var err error
	switch {
	case s.CCacheFile != "":
		err = s.useCCache(&conf)
	case s.KeytabFile != "":
		err = s.useKeytab(&conf)
	default:
		return conf, s.needs("keytab_file or ccache_file")
	}
	if _, bad := krb5.Load(conf.KerberosConfigPath); bad != nil {
		err = errors.Join(err, &component.SettingError{Setting: "krb5_file", Err: bad})
	}
	return conf, err
}

func (s *SASL) useCCache(conf *sarama.GSSAPIConfig) error {
	cache, err := loadKeys("ccache_file", s.CCacheFile, "a credential cache of the type FILE", loadCCache)
	if err != nil {
		return err
	}
	conf.AuthType, conf.CCachePath = sarama.KRB5_CCACHE_AUTH, s.CCacheFile
	conf.Username, conf.Realm = cache.GetClientPrincipalName().PrincipalNameString(), cache.GetClientRealm()
	return nil
}

func loadCCache(path string) (*credentials.CCache, error) {
	cache, err := credentials.LoadCCache(path)
	if err == nil && cache.GetClientRealm() == "" {
		err = io.ErrUnexpectedEOF
	}
	return cache, err
}

func (s *SASL) useKeytab(conf *sarama.GSSAPIConfig) error {
	conf.AuthType, conf.KeyTabPath = sarama.KRB5_KEYTAB_AUTH, s.KeytabFile
	conf.Username, conf.Realm, _ = strings.Cut(s.Principal, "@")
	if conf.Username == "" || conf.Realm == "" {
		return component.Invalid("keytab_file", "needs principal, written like logs@EXAMPLE.COM")
	}
	table, err := loadKeys("keytab_file", s.KeytabFile, "a keytab", keytab.Load)
	if err != nil {
		return err
	}
	for _, entry := range table.Entries {
		if strings.Join(entry.Principal.Components, "/") == conf.Username && entry.Principal.Realm == conf.Realm {
			return nil
		}
	}
	return component.Invalid("principal", "%s has no key for %s: `klist -k` lists those that it has", s.KeytabFile, s.Principal)
}

// loadKeys guards against gokrb5's parsers, which quote the keys in their errors, and panic on a short file.
func loadKeys[T any](setting, path, kind string, load func(string) (T, error)) (keys T, err error) {
	defer func() {
		if unreadable, ok := errors.AsType[*fs.PathError](err); ok {
			err = &component.SettingError{Setting: setting, Err: unreadable}
		} else if recover() != nil || err != nil {
			err = component.Invalid(setting, "%s is not %s", path, kind)
		}
	}()
	return load(path)
}
