package browse

import (
	"fmt"
	"slices"
	"time"

	"github.com/millrace-io/millrace/internal/kafka/consumer"
)

const maxWarnings = 10

// A budget is what a call may spend. It is overdrawn by one batch at most, and by what it takes to get on at all.
type budget struct {
	records           int64
	fetched, inflated int
	time              time.Duration
}

var pageBudget = budget{records: 1_000_000, fetched: 64 << 20, inflated: 256 << 20, time: 5 * time.Second}

// A reader makes one page.
type reader struct {
	Page
	peeker *consumer.Peeker
	lanes  []*lane
	scope  uint32
	cuts   cuts
	search *search
	limit  int

	left     budget
	deadline time.Time
	moved    bool // a lane has got on
}

// spent says which part of the budget is used up, if any.
func (r *reader) spent() Stop {
	switch {
	case !r.moved:
		return ""
	case r.Scanned >= r.left.records:
		return StopRecords
	case r.left.fetched <= 0 || r.left.inflated <= 0:
		return StopBytes
	case time.Now().After(r.deadline):
		return StopTime
	}
	return ""
}

// fill merges the lanes by time. It takes a message only when every lane has shown its next one, or the budget is
// spent: then what was found is given, though a later page may have messages that belong before it.
func (r *reader) fill() {
	r.deadline = time.Now().Add(r.left.time)
	var spent Stop
	for len(r.Messages) < r.limit {
		var hungry []*lane
		var next *lane
		for _, l := range r.lanes {
			if len(l.found) > 0 {
				if next == nil || l.found[0].Time.Before(next.found[0].Time) != r.Backwards {
					next = l
				}
			} else if l.more(r.Backwards) {
				hungry = append(hungry, l)
			}
		}
		if len(hungry) > 0 && spent == "" {
			if spent = r.spent(); spent == "" {
				r.feed(hungry)
				continue
			}
		}
		if next == nil {
			break
		}
		r.Messages, next.found = append(r.Messages, next.found[0]), next.found[1:]
	}
	switch {
	case !slices.ContainsFunc(r.lanes, func(l *lane) bool { return len(l.found) > 0 || l.more(r.Backwards) }):
		r.Stopped = StopEnd
	case spent != "":
		r.Stopped = spent
	default:
		r.Stopped = StopLimit
	}
}

func (r *reader) feed(lanes []*lane) {
	// Those that have had the fewest turns go first, in case the budget does not last for all.
	slices.SortStableFunc(lanes, func(a, b *lane) int { return a.bytes - b.bytes })
	looks := make([]consumer.Look, len(lanes))
	for i, l := range lanes {
		looks[i] = l.look(r.Backwards)
	}
	r.peeker.Peek(looks, func(i int, view consumer.View) bool {
		r.take(lanes[i], looks[i].From, view)
		r.left.fetched -= view.Bytes
		return r.spent() == ""
	})
}

func (r *reader) warn(format string, args ...any) {
	if len(r.Warnings) < maxWarnings {
		r.Warnings = append(r.Warnings, fmt.Sprintf(format, args...))
	} else if len(r.Warnings) == maxWarnings {
		r.Warnings = append(r.Warnings, "there are more warnings than these")
	}
}
