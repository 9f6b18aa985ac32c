package config

import (
	"net"
	"net/netip"
	"slices"
	"strconv"
	"strings"
)

// A claim is one of a source's Claims. That of a port is split, to compare the port apart from the host.
type claim struct {
	what string // a network and a port, or any other claim's whole text
	host string
}

func claimOf(text string) claim {
	network, address, _ := strings.Cut(text, " ")
	host, port, err := net.SplitHostPort(address)
	number, bad := strconv.ParseUint(port, 10, 16)
	if network != "tcp" && network != "udp" || err != nil || bad != nil {
		return claim{what: text}
	}
	if ip, err := netip.ParseAddr(host); err == nil && ip.Unmap().IsUnspecified() {
		host = "" // Go listens on every address of both families for either spelling
	} else if err == nil {
		host = ip.Unmap().String()
	}
	return claim{network + " " + strconv.FormatUint(number, 10), strings.ToLower(host)}
}

// collide reports whether two claims are sure to need the same thing.
func collide(one, other string) bool {
	a, b := claimOf(one), claimOf(other)
	return a.what == b.what && (a.host == b.host || a.host == "" || b.host == "")
}

// MayCollide reports whether two sources with these claims may need the same thing: a host's name can stand for any address.
func MayCollide(held, needed []string) bool {
	return slices.ContainsFunc(held, func(a string) bool {
		return slices.ContainsFunc(needed, func(b string) bool { return claimOf(a).what == claimOf(b).what })
	})
}

// checkClaims refuses a source that needs what another has, or the admin port.
func (a *agentLoader) checkClaims() {
	if len(a.Problems) > 0 {
		return // settings that are not valid cannot describe themselves
	}
	type held struct{ claim, by string }
	var taken []held
	if a.Admin != nil && !strings.HasSuffix(string(a.Admin.Listen), ":0") {
		taken = append(taken, held{"tcp " + string(a.Admin.Listen), "admin"})
	}
	for _, source := range a.Sources {
		s := a.owners[source.Name]
		for _, needed := range source.Describe().Claims {
			if i := slices.IndexFunc(taken, func(h held) bool { return collide(h.claim, needed) }); i >= 0 {
				a.Report(s, s.Place, "%s already uses %s", taken[i].by, taken[i].claim)
			}
			taken = append(taken, held{needed, s.Owner})
		}
	}
}
