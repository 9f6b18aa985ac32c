package flume

import (
	"fmt"
	"net/netip"
	"regexp"
	"slices"
	"strings"
)

func avroSource(s section) []source {
	settings := s.component("flume-avro").set("listen", listenAt(s, s.need("bind"), s.need("port"), "port"))
	s.get("compression-type") // the source tells by itself
	s.tuning("threads")
	listenerTLS(s, settings)
	if !s.flag("ipFilter", false) {
		return []source{{mapping: settings}}
	}
	var access []string
	for rule := range strings.SplitSeq(s.need("ipFilterRules").text, ",") {
		verb, pattern, _ := strings.Cut(trim(rule), ":")
		networks := networksOf(pattern)
		if networks == nil && rule != "" {
			s.refuse("ipFilterRules", "%q is not carried over: senders are known by their addresses, so write it like allow:ip:10.1.*", trim(rule))
		}
		for _, network := range networks {
			access = append(access, verb+" "+network)
		}
	}
	// Flume allows a sender that no rule matches, and never gets past a rule for all.
	if all := slices.IndexFunc(access, func(rule string) bool { return strings.HasSuffix(rule, " all") }); all >= 0 && all < len(access)-1 {
		s.warn("ipFilterRules", "no sender gets past the rule for *, as in Flume, so those after it are left out")
		access = access[:all+1]
	} else if all < 0 && !slices.ContainsFunc(access, func(rule string) bool { return strings.HasPrefix(rule, "deny ") }) {
		s.warn("ipFilterRules", "no rule denies, so every sender is allowed, as in Flume: end them with deny:ip:*")
		access = append(access, "allow all")
	}
	return []source{{mapping: settings.set("access", access)}}
}

var octetsAndStars = regexp.MustCompile(`^ip:((?:\d{1,3}\.){1,3})\*(\.\*){0,2}$`)

// networksOf returns nil for a pattern that is no network.
func networksOf(pattern string) []string {
	if m := octetsAndStars.FindStringSubmatch(pattern); m != nil {
		octets := strings.Count(m[1], ".")
		return []string{fmt.Sprintf("%s0%s/%d", m[1], strings.Repeat(".0", 3-octets), 8*octets)}
	}
	if addr, err := netip.ParseAddr(strings.TrimPrefix(pattern, "ip:")); err == nil {
		return []string{addr.String()}
	}
	switch pattern {
	case "ip:*", "name:*":
		return []string{"all"}
	case "name:localhost":
		return []string{"127.0.0.0/8", "::1"}
	}
	return nil
}
