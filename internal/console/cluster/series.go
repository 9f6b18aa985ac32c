package cluster

import "time"

const (
	// graceIntervals is how long a record may wait for a commit before it is overdue. At the usual interval that
	// is 75 s, so a reader that commits once a minute is healthy.
	graceIntervals = 15
	// tolerance is the share by which consuming may differ from producing without a mark.
	tolerance = 0.1
)

// The marks of a point.
const (
	Under = "under"
	Over  = "over"
)

// Point is a span of a chart, with rates in offsets per second.
type Point struct {
	Time     time.Time `json:"time"`
	Seconds  float64   `json:"seconds"`
	Produced float64   `json:"produced"`
	Consumed *float64  `json:"consumed,omitempty"`
	Lag      *int64    `json:"lag,omitempty"`
	Mark     string    `json:"mark,omitempty"`
}

func (s *span) point(produced int64, consumed *amount) Point {
	p := Point{Time: s.end, Seconds: s.length.Seconds(), Produced: s.rate(produced)}
	if consumed != nil {
		p.Consumed, p.Lag = new(s.rate(consumed.offsets)), &consumed.lag
	}
	return p
}

// Total returns the history of the whole cluster.
func (s *Snapshot) Total() []Point {
	points := make([]Point, len(s.history.spans))
	for i, span := range s.history.spans {
		points[i] = span.point(span.produced, &span.consumed)
	}
	return points
}

// Produced returns the history of the writing to some topics.
func (s *Snapshot) Produced(topics []string) []Point {
	points := make([]Point, len(s.history.spans))
	for i, produced := range s.history.sums(topics, writing) {
		points[i] = s.history.spans[i].point(produced.offsets, nil)
	}
	return points
}

// Consumed returns the history of a group's reading of some topics, with marks.
//
// Rates alone would mark every reader, since commits come in steps. So a mark also needs an overdue backlog:
// more lag than was produced in the time of grace. Only a rewind needs none, as a healthy reader has no such step.
func (s *Snapshot) Consumed(group string, topics []string) []Point {
	h := s.history
	produced, consumed := h.sums(topics, writing), h.sums(topics, func(topic string) flow { return reading(group, topic) })
	points := make([]Point, len(h.spans))
	grace, wasOverdue := graceIntervals*h.interval, false
	var toReread int64
	for i, span := range h.spans {
		var window time.Duration
		var in, out int64
		for j := i; j >= 0 && window < grace; j-- {
			window, in, out = window+h.spans[j].length, in+produced[j].offsets, out+consumed[j].offsets
		}
		overdue := window >= grace && consumed[i].lag > in
		points[i] = span.point(produced[i].offsets, &consumed[i])
		switch {
		case wasOverdue && float64(consumed[i].offsets) > (1+tolerance)*float64(produced[i].offsets) && out > in:
			points[i].Mark = Over
		case overdue && float64(out) <= (1-tolerance)*float64(in):
			points[i].Mark = Under
		case toReread > 0 && consumed[i].offsets > 0:
			points[i].Mark = Over
		}
		wasOverdue, toReread = overdue, max(toReread-consumed[i].offsets, 0)+consumed[i].rewound
	}
	return points
}

// sums adds up some topics' flows for each span.
func (h history) sums(topics []string, flowOf func(topic string) flow) []amount {
	sums := make([]amount, len(h.spans))
	for _, topic := range topics {
		f := flowOf(topic)
		for i, s := range h.spans {
			sums[i] = sums[i].plus(s.flows[f])
		}
	}
	return sums
}
