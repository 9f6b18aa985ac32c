package runner

import (
	"slices"
	"sync"

	"github.com/millrace-io/millrace/internal/monitor"
)

// ages keeps the timestamps of a partition's records until the topology has done with them.
type ages struct {
	latency *monitor.Latency // nil for a shuffle

	mu      sync.Mutex
	waiting []aging
}

type aging struct {
	next   int64
	stamps monitor.Stamps
}

// received notes the records up to an offset. They take the place of any that were read before a rewind.
func (a *ages) received(stamps monitor.Stamps, next int64) {
	if len(stamps) == 0 {
		return
	}
	a.mu.Lock()
	defer a.mu.Unlock()
	a.waiting = append(a.waiting[:a.before(next)], aging{next, stamps})
}

// confirmed counts the latency of the records up to an offset.
func (a *ages) confirmed(next int64) {
	a.mu.Lock()
	defer a.mu.Unlock()
	done := a.before(next + 1)
	for _, batch := range a.waiting[:done] {
		a.latency.Observe(batch.stamps)
	}
	clear(a.waiting[:done])
	a.waiting = a.waiting[done:]
}

// before returns how many batches end before an offset.
func (a *ages) before(offset int64) int {
	i, _ := slices.BinarySearchFunc(a.waiting, offset, func(batch aging, offset int64) int { return int(batch.next - offset) })
	return i
}
