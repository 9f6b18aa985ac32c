package agent

import (
	"net"
	"slices"
	"strconv"
	"strings"
)

// overlap reports whether two sources with these claims may need the same thing.
func overlap(held, needed []string) bool {
	return slices.ContainsFunc(held, func(a string) bool {
		return slices.ContainsFunc(needed, func(b string) bool { return claimed(a) == claimed(b) })
	})
}

// claimed leaves the host out of a claim of a port, since 0.0.0.0 overlaps with every address, and a name may
// stand for any. Any other claim is only its text.
func claimed(claim string) string {
	network, address, _ := strings.Cut(claim, " ")
	_, port, err := net.SplitHostPort(address)
	number, bad := strconv.ParseUint(port, 10, 16)
	if network != "tcp" && network != "udp" || err != nil || bad != nil {
		return claim
	}
	return network + " :" + strconv.FormatUint(number, 10)
}
