package socket

import (
	"context"
	"net"
	"slices"
	"strings"
	"time"
)

const (
	resolveTime = time.Second
	// nameLife is for senders on UDP. A connection keeps its name.
	nameLife = 10 * time.Minute
)

// resolve finds the peer's host, which without a name is its address. Whoever has an address can give
// it any name, so one counts only if it leads back there.
func (p *peer) resolve() {
	ctx, cancel := context.WithTimeout(context.Background(), resolveTime)
	defer cancel()
	p.host, p.resolved = p.address, time.Now()
	names, _ := net.DefaultResolver.LookupAddr(ctx, p.address) // it may give valid names beside an error
	for _, name := range names {
		if addresses, err := net.DefaultResolver.LookupHost(ctx, name); err == nil && slices.Contains(addresses, p.address) {
			p.host = strings.TrimSuffix(name, ".")
			return
		}
	}
}
