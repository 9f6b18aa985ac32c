package status

import "slices"

// Bounds are the upper ends of a histogram's buckets, in milliseconds. One more bucket takes all above them.
// They are part of the format.
var Bounds = [...]int64{
	1, 2, 3, 5, 7, 10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500, 700,
	1e3, 1.5e3, 2e3, 3e3, 5e3, 7e3, 1e4, 1.5e4, 2e4, 3e4, 5e4, 7e4, 1e5, 1.5e5, 2e5, 3e5, 5e5, 7e5,
	1e6, 1.5e6, 2e6, 3e6, 5e6, 7e6, 1e7, 1.5e7, 2e7, 3e7, 5e7, 7e7, 1e8,
}

// Histogram counts events by how late they were. The zero Histogram is empty, and so is nil.
type Histogram struct {
	// Counts has a number for each bucket, up to the last that is not empty.
	Counts []int64 `json:"counts"`
	// MaxMillis is the greatest latency since the report before this one. At /status it is 0.
	MaxMillis float64 `json:"max_ms,omitempty"`
}

// Since returns what was counted after an earlier state of the same histogram.
func (h *Histogram) Since(earlier *Histogram) *Histogram {
	if h == nil || earlier == nil {
		return h
	}
	since := &Histogram{Counts: slices.Clone(h.Counts), MaxMillis: h.MaxMillis}
	for i := range min(len(since.Counts), len(earlier.Counts)) {
		since.Counts[i] = max(since.Counts[i]-earlier.Counts[i], 0)
	}
	return since
}

// Add adds another histogram's events.
func (h *Histogram) Add(other *Histogram) {
	if other == nil {
		return
	}
	for i, n := range other.Counts {
		if i == len(h.Counts) {
			h.Counts = append(h.Counts, 0)
		}
		h.Counts[i] += n
	}
	h.MaxMillis = max(h.MaxMillis, other.MaxMillis)
}

// Total returns the number of events.
func (h *Histogram) Total() (total int64) {
	if h != nil {
		for _, n := range h.Counts {
			total += n
		}
	}
	return total
}

// Quantile estimates, in milliseconds, the latency that the share q of the events kept within. It is 0 with no events.
func (h *Histogram) Quantile(q float64) float64 {
	rank := q * float64(h.Total())
	if rank <= 0 {
		return 0
	}
	low := 0.0
	for i, n := range h.Counts[:min(len(h.Counts), len(Bounds))] {
		high := float64(Bounds[i])
		if rank <= float64(n) {
			if h.MaxMillis > low {
				high = min(high, h.MaxMillis)
			}
			return low + (high-low)*rank/float64(n)
		}
		rank, low = rank-float64(n), high
	}
	return max(low, h.MaxMillis)
}
