package browse

import (
	"errors"
	"slices"

	"github.com/IBM/sarama"

	"github.com/millrace-io/millrace/internal/kafka"
	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

// A lane is one partition's part in a page. Its places lie between offsets: n is just before offset n.
type lane struct {
	kafka.Partition
	start, end int64
	// The records from origin to edge have been looked at, and found has the matches that the page has not taken.
	origin, edge int64
	found        []Message
	err          error

	// These grow with each look, so that many lanes cost little and a busy one needs few looks.
	keep, bytes int
	// span is how far before the edge a look backwards begins, since Kafka reads only forwards.
	span int64
}

func newLane(p kafka.Partition, limit, lanes int) *lane {
	keep := min(limit, 2*limit/lanes+1)
	return &lane{Partition: p, keep: keep, span: 2 * int64(keep), bytes: max(256<<10/lanes, 16<<10)}
}

func (l *lane) more(backwards bool) bool {
	return l.err == nil && (backwards && l.edge > l.start || !backwards && l.edge < l.end)
}

// place is where the next page goes on.
func (l *lane) place(backwards bool) int64 {
	switch {
	case len(l.found) == 0:
		return l.edge
	case backwards:
		return l.found[0].Offset + 1
	}
	return l.found[0].Offset
}

func (l *lane) look(backwards bool) consumer.Look {
	from := l.edge
	if backwards {
		from = max(l.start, l.edge-l.span)
	}
	return consumer.Look{Partition: l.Partition, From: from, Bytes: l.bytes}
}

// take moves a lane through the view that begins at from.
func (r *reader) take(l *lane, from int64, view consumer.View) {
	asked := l.bytes
	l.bytes = min(4*l.bytes, consumer.MaxLookBytes)
	switch {
	case errors.Is(view.Err, consumer.ErrNoBatch):
		until, past := l.end, l.end
		if r.Backwards {
			until, past = l.edge, from
		}
		l.edge, l.span, r.moved = past, min(16*(until-from), 1<<58), true
		r.warn("offsets %d to %d of partition %d are left out: %v", from, until-1, l.ID, view.Err)
	case errors.Is(view.Err, sarama.ErrOffsetOutOfRange):
		r.overtaken(l, from, view.Err)
	case view.Err != nil:
		l.err = view.Err
	case len(view.Batches) == 0:
	case r.Backwards:
		r.takeBackwards(l, from, view.Batches, asked)
	default:
		for _, b := range view.Batches {
			if l.edge = max(l.edge, min(b.From, l.end)); l.edge == l.end || !r.scan(l, b) {
				break
			}
		}
	}
}

// overtaken follows retention, which may delete a lane's start at any time.
func (r *reader) overtaken(l *lane, from int64, cause error) {
	starts, _ := r.peeker.Offsets([]kafka.Partition{l.Partition}, sarama.ReadCommitted, sarama.OffsetOldest) // none reads as 0
	if starts[l.Partition] <= from {
		l.err = cause
	} else if l.start = starts[l.Partition]; !r.Backwards {
		l.edge = l.start
	}
}

// takeBackwards can use only a view that reaches the edge, and fits the span to what one view holds.
func (r *reader) takeBackwards(l *lane, from int64, batches []consumer.Batch, asked int) {
	if reached := batches[len(batches)-1].Until; reached < l.edge {
		if asked == l.bytes {
			l.span = max(min((l.edge-from)/2, reached-from), 1)
		}
		return
	}
	batches = slices.DeleteFunc(batches, func(b consumer.Batch) bool { return b.From >= l.edge })
	size := 1
	for _, b := range batches {
		size += b.Bytes
	}
	growth := min(0.75*float64(l.bytes)/float64(size), 16)
	l.span = int64(min(max(float64(l.edge-from)*growth, 1), 1<<60))
	for _, b := range slices.Backward(batches) {
		if l.edge = min(l.edge, b.Until); !r.scan(l, b) {
			return
		}
	}
	l.edge, r.moved = min(l.edge, from), true
}

// scan moves the edge through a batch, and reports whether the lane may go on to the next.
func (r *reader) scan(l *lane, b consumer.Batch) bool {
	records, err := r.peeker.Unpack(b)
	if err != nil {
		r.warn("offsets %d to %d of partition %d are left out: %v", b.From, b.Until-1, l.ID, err)
	}
	r.left.inflated -= records.Bytes
	low, high, past := l.edge, l.end, min(b.Until, l.end)
	if r.Backwards {
		low, high, past = l.start, l.edge, max(b.From, l.start)
	}
	r.moved = true
	for i := range records.Len() {
		if r.Backwards {
			i = records.Len() - 1 - i
		}
		record := records.At(i)
		if record.Offset < low || record.Offset >= high {
			continue
		}
		if r.search.matches(record) {
			// Stopping before a match, and not after one, leaves no marker between a page and the end.
			if len(l.found) == l.keep {
				if l.edge, l.keep = record.Offset, min(4*l.keep, r.limit); r.Backwards {
					l.edge++
				}
				return false
			}
			l.found = append(l.found, r.cuts.message(l.ID, record))
		}
		r.Scanned, r.Reached = r.Scanned+1, timeOf(record.Time)
	}
	l.edge = past
	return r.spent() == ""
}
