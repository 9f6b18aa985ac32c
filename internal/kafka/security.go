package kafka

import (
	"context"
	"strings"

	"github.com/IBM/sarama"
	"github.com/xdg-go/scram"
)

// security holds what a client needs to prove who it is. Files are read for each connection, so a
// renewed certificate or secret needs no restart.
type security struct {
	settings *Settings
	tokens   tokenCache
}

// setLogin fills in sarama's SASL settings, for a connection that lasts as long as ctx.
func (s *security) setLogin(ctx context.Context, conf *sarama.Config) (err error) {
	from, to := s.settings.SASL, &conf.Net.SASL
	if from == nil {
		return nil
	}
	to.Enable, to.Mechanism = true, sarama.SASLMechanism(strings.ToUpper(string(from.Mechanism)))
	switch from.Mechanism {
	case oauthBearer:
		to.TokenProvider = tokenProvider{ctx, s}
		return nil
	case gssapi:
		to.GSSAPI, err = from.kerberos()
		return err
	case scramSHA256:
		to.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramLogin{hash: scram.SHA256} }
	case scramSHA512:
		to.SCRAMClientGeneratorFunc = func() sarama.SCRAMClient { return &scramLogin{hash: scram.SHA512} }
	}
	to.User = from.Username
	to.Password, err = from.password()
	return err
}

type scramLogin struct {
	hash scram.HashGeneratorFcn
	*scram.ClientConversation
}

// Begin leaves out SASLprep, as Kafka does when it stores a password.
func (l *scramLogin) Begin(user, password, actingAs string) error {
	client, err := l.hash.NewClientUnprepped(user, password, actingAs)
	if err == nil {
		l.ClientConversation = client.NewConversation()
	}
	return err
}
