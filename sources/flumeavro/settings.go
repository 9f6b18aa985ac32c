// Package flumeavro is the source that speaks Apache Flume's Avro RPC, as its avro sinks and log4j appenders do.
//
// Invariants:
//   - A call is one batch, and is read and decoded to its end before any of it is sent.
//   - It is answered with OK only after that batch was confirmed. A connection's answers keep the calls' order.
//   - Calls wait as they came, within one budget. Only one at a time is decoded.
package flumeavro

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

// Settings configure the source.
type Settings struct {
	Listen          component.Listen `yaml:"listen" required:"true" help:"The host:port to listen on. Without a host it is 127.0.0.1; 0.0.0.0 opens it to other machines."`
	Access          []string         `yaml:"access" help:"Rules like allow 10.0.0.0/8, deny 10.1.2.3 or deny all. The first that matches a sender counts; one that none matches is allowed, so end a list of allow rules with deny all."`
	MaxRequestSize  component.Size   `yaml:"max_request_size" default:"16MiB" min:"1KiB" max:"64MiB" help:"The largest call, once it is inflated."`
	listen.Settings `yaml:",inline"`
}

// Definition returns the source's definition.
func Definition() component.Definition {
	return component.DefineSource("flume-avro", "Takes events from Flume's avro sinks and log4j appenders, and answers OK once they are durable.", open)
}

// Validate checks the rules, and refuses those that only seem to decide something.
func (s *Settings) Validate() error {
	rules, err := s.rules()
	if err != nil || len(rules) == 0 {
		return err
	}
	switch all := slices.IndexFunc(rules, func(r rule) bool { return !r.senders.IsValid() }); {
	case all >= 0 && all < len(rules)-1:
		return component.Invalid(fmt.Sprintf("access[%d]", all+1), "no sender gets past %q to this rule: put the rule for all last", s.Access[all])
	case all < 0 && !slices.ContainsFunc(rules, func(r rule) bool { return !r.allow }):
		return component.Invalid("access", "it keeps nobody out, as a sender that no rule matches is allowed: end it with deny all")
	}
	return nil
}

// DescribeSource implements component.SourceDescriber.
func (s *Settings) DescribeSource() component.SourceDescription {
	return component.SourceDescription{Acknowledges: true, Claims: listen.Claim("tcp", string(s.Listen))}
}

type rule struct {
	allow   bool
	senders netip.Prefix // not valid for all
}

func (s *Settings) rules() (rules []rule, _ error) {
	for i, text := range s.Access {
		verb, whom, _ := strings.Cut(strings.Join(strings.Fields(text), " "), " ")
		senders, err := netip.ParsePrefix(whom)
		if addr, bad := netip.ParseAddr(whom); bad == nil {
			senders, err = addr.Prefix(addr.BitLen())
		}
		if verb != "allow" && verb != "deny" || err != nil && whom != "all" {
			return nil, component.Invalid(fmt.Sprintf("access[%d]", i), "%q is no rule: write allow or deny, and an address, a network like 10.0.0.0/8, or all", text)
		}
		rules = append(rules, rule{verb == "allow", senders})
	}
	return rules, nil
}

func allows(rules []rule, sender netip.Addr) bool {
	for _, r := range rules {
		if !r.senders.IsValid() || r.senders.Contains(sender.Unmap().WithZone("")) {
			return r.allow
		}
	}
	return true
}
