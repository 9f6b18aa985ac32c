package kafka

import (
	"errors"
	"fmt"
	"net"
	"strconv"
	"strings"

	"github.com/millrace-io/millrace/internal/certs"
)

// Settings say how to reach a cluster.
type Settings struct {
	Brokers []Address     `yaml:"brokers" required:"true" help:"The brokers to ask first, as host:port. The port is 9092 if it is left out, and one value may list several with commas."`
	TLS     *certs.Client `yaml:"tls" help:"Connect with TLS. Write tls: {} to trust the system's authorities."`
	SASL    *SASL         `yaml:"sasl" help:"Log in with SASL."`
}

// Address is one broker's host:port, or several with commas between them.
type Address string

// UnmarshalText reads and completes the addresses.
func (a *Address) UnmarshalText(text []byte) error {
	var complete []string
	for addr := range strings.SplitSeq(string(text), ",") {
		addr = strings.TrimSpace(addr)
		if _, rest, found := strings.Cut(addr, "://"); found {
			return fmt.Errorf("a broker's address has no scheme: write %s", rest)
		}
		host, port, err := net.SplitHostPort(addr)
		if err != nil {
			host, port, err = net.SplitHostPort(addr + ":9092")
		}
		if n, bad := strconv.ParseUint(port, 10, 16); err != nil || bad != nil || n == 0 || host == "" || strings.ContainsAny(host, " /") {
			return fmt.Errorf("%q is not a broker's address: write it like 127.0.0.1:9092", addr)
		}
		complete = append(complete, net.JoinHostPort(host, port))
	}
	*a = Address(strings.Join(complete, ","))
	return nil
}

// Seeds returns the brokers' addresses one by one.
func (s *Settings) Seeds() []string {
	var addrs []string
	for _, a := range s.Brokers {
		addrs = append(addrs, strings.Split(string(a), ",")...)
	}
	return addrs
}

const maxTopicLength = 249

// CheckTopic returns an error if Kafka does not allow this name for a topic.
func CheckTopic(name string) error {
	if name == "" {
		return errors.New("a topic's name cannot be empty")
	}
	if len(name) > maxTopicLength {
		return fmt.Errorf("the topic %.40q... has a name longer than Kafka's %d characters", name, maxTopicLength)
	}
	illegal := strings.ContainsFunc(name, func(r rune) bool {
		return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '.' && r != '_' && r != '-'
	})
	if illegal || name == "." || name == ".." {
		return fmt.Errorf("%q cannot be a topic's name: Kafka allows letters, digits, '.', '_' and '-'", name)
	}
	return nil
}
