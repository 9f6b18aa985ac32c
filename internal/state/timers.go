package state

import "container/heap"

// timerHeap orders the entries that have one of the timers set. It implements heap.Interface.
type timerHeap struct {
	timer   int
	entries []*entry
}

// move sets an entry's timer.
func (h *timerHeap) move(e *entry, to int64) {
	from := e.timers[h.timer]
	switch {
	case from == to:
	case from == Never:
		e.timers[h.timer] = to
		heap.Push(h, e)
	case to == Never:
		heap.Remove(h, int(e.places[h.timer]))
		e.timers[h.timer] = to
	default:
		e.timers[h.timer] = to
		heap.Fix(h, int(e.places[h.timer]))
	}
}

func (h *timerHeap) Len() int { return len(h.entries) }

func (h *timerHeap) Less(i, j int) bool {
	a, b := h.entries[i], h.entries[j]
	if x, y := a.timers[h.timer], b.timers[h.timer]; x != y {
		return x < y
	}
	return a.key < b.key
}

func (h *timerHeap) Swap(i, j int) {
	h.entries[i], h.entries[j] = h.entries[j], h.entries[i]
	h.entries[i].places[h.timer], h.entries[j].places[h.timer] = int32(i), int32(j)
}

func (h *timerHeap) Push(x any) {
	e := x.(*entry)
	e.places[h.timer], h.entries = int32(len(h.entries)), append(h.entries, e)
}

func (h *timerHeap) Pop() any {
	last := len(h.entries) - 1
	h.entries[last], h.entries = nil, h.entries[:last]
	return nil
}
