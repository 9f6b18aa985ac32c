package stamp

import (
	"context"
	"fmt"
	"net"
	"net/netip"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
)

const lookupTimeout = 5 * time.Second

// thisHost returns the address that the machine's name resolves to, or that address's name. A machine whose
// name does not resolve still has logs to ship, so it gets the next best.
func thisHost(ctx context.Context, what string, env component.Env) string {
	ctx, cancel := context.WithTimeout(ctx, lookupTimeout)
	defer cancel()
	name, err := os.Hostname()
	var addresses []netip.Addr
	if err == nil {
		addresses, err = net.DefaultResolver.LookupNetIP(ctx, "ip", name)
	}
	if err != nil || len(addresses) == 0 {
		if what == "address" {
			name = interfaceAddress()
		}
		env.Report.Warn("lookup", fmt.Errorf("this machine's name does not resolve, so events get %q: add the name to /etc/hosts: %w", name, err))
		return name
	}
	isV4 := func(a netip.Addr) bool { return a.Unmap().Is4() }
	address := addresses[max(slices.IndexFunc(addresses, isV4), 0)].Unmap().String()
	if what == "address" {
		return address
	}
	if names, _ := net.DefaultResolver.LookupAddr(ctx, address); len(names) > 0 {
		return strings.TrimSuffix(names[0], ".")
	}
	return address
}

func interfaceAddress() string {
	addresses, _ := net.InterfaceAddrs() // without any, there is loopback
	for _, a := range addresses {
		if network, is := a.(*net.IPNet); is && network.IP.IsGlobalUnicast() {
			return network.IP.String()
		}
	}
	return "127.0.0.1"
}
