package socket

import (
	"context"
	"sync/atomic"
)

const (
	// overtimeTurns is 4 MiB, the most that Linux lets a sender queue by default.
	overtimeTurns = 64
	// overtimeMemory is no more than the engine can set aside in the time that it has.
	overtimeMemory = 8 << 20
)

// overtime bounds the reading after the time for draining. That may all have gone in the wait for a full
// channel, while the kernel holds lines that no sender will repeat. But a daemon that has given up its
// sinks keeps in memory whatever it is sent, so the reading has to keep pace with the confirmations.
type overtime struct {
	draining    context.Context
	unconfirmed atomic.Int64 // bytes of batches
	ceiling     int64        // for those; 0 until the overtime begins
}

func (o *overtime) begun() bool {
	if o.ceiling == 0 && o.draining.Err() != nil {
		o.ceiling = o.unconfirmed.Load() + overtimeMemory
	}
	return o.ceiling > 0
}

// grant reports whether a connection whose time is up gets one more turn.
func (o *overtime) grant(c *conn) bool {
	c.extraTurns++
	return c.extraTurns <= overtimeTurns && (!o.begun() || o.unconfirmed.Load() < o.ceiling)
}
