package cli

import (
	"context"
	"os"
	"runtime/debug"
	"runtime/metrics"
	"time"
)

// agentGarbage is how much garbage, in percent of the live heap, an agent lets gather. Its events are in
// buffers that are used again, so there is little, and a collection is short.
const agentGarbage = 30

// CollectEarly keeps an agent's heap small, unless GOGC says otherwise.
func CollectEarly() {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(agentGarbage)
	}
}

// returnMemory gives memory back to the system after a burst, such as a start with thousands of files.
// A process that then allocates little would keep it for many minutes, until its next collections.
func returnMemory(ctx context.Context) {
	const (
		every = 5 * time.Second
		quiet = 16 << 20 // bytes allocated in that time
		worth = 24 << 20 // bytes held beyond those held after the last time
	)
	samples := []metrics.Sample{
		{Name: "/gc/heap/allocs:bytes"}, {Name: "/memory/classes/total:bytes"}, {Name: "/memory/classes/heap/released:bytes"},
	}
	read := func() (allocated, held uint64) {
		metrics.Read(samples)
		return samples[0].Value.Uint64(), samples[1].Value.Uint64() - samples[2].Value.Uint64()
	}
	var before, floor uint64
	for tick := time.Tick(every); ; {
		select {
		case <-ctx.Done():
			return
		case <-tick:
		}
		allocated, held := read()
		if allocated-before < quiet && held > floor+worth {
			debug.FreeOSMemory()
			_, floor = read()
		}
		before = allocated
	}
}
