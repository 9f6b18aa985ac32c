package e2e

import (
	"fmt"
	"math/rand/v2"
	"net"
	"sync"
)

// These ports are below those that scripts/kafka and the kernel hand out, so a free one stays free.
const lowestPort, portCount = 12000, 7000

var (
	portsGuard sync.Mutex
	nextPort   = lowestPort + rand.IntN(portCount)
)

// unusedPorts returns the first of n consecutive ports that are free for TCP and UDP, and that no other test has been given.
func unusedPorts(n int) int {
	portsGuard.Lock()
	defer portsGuard.Unlock()
	for free := 0; free < n; nextPort++ {
		if nextPort == lowestPort+portCount {
			nextPort, free = lowestPort, 0
		}
		if free++; !portIsFree(nextPort) {
			free = 0
		}
	}
	return nextPort - n
}

func portIsFree(port int) bool {
	address := fmt.Sprint("127.0.0.1:", port)
	if l, err := net.Listen("tcp", address); err != nil || l.Close() != nil {
		return false
	}
	conn, err := net.ListenPacket("udp", address)
	return err == nil && conn.Close() == nil
}
