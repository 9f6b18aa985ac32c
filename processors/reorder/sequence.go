package reorder

import (
	"container/heap"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/processors/internal/stored"
)

// A sequence is how far the events of one key have got. It is read from the state once in a call, and stored at its end.
type sequence struct {
	id string // the shortened key
	// last is the highest number that has gone on, once started is 1.
	started, last int64
	// lates counts the events that have been late in a row, from the time lateSince.
	lates, lateSince int64
	serial           int64
	waiting          tickets
}

func (s *sequence) isLate(number int64) bool { return s.started == 1 && number <= s.last }

// mayGo reports whether nothing is missing before a number.
func (s *sequence) mayGo(number int64) bool {
	return s.isLate(number) || s.started == 1 && number-1 == s.last
}

func (s *sequence) appendTo(dst []byte) []byte {
	dst = stored.AppendNumbers(dst, s.started, s.last, s.lates, s.lateSince, s.serial)
	for _, t := range s.waiting {
		dst = t.appendTo(dst)
	}
	return dst
}

func (s *sequence) read(value []byte) error {
	rest, err := stored.CutNumbers(value, &s.started, &s.last, &s.lates, &s.lateSince, &s.serial)
	if err != nil || len(rest)%ticketSize != 0 {
		return stored.ErrUnreadable
	}
	s.waiting = make(tickets, len(rest)/ticketSize)
	for i := range s.waiting {
		s.waiting[i] = readTicket(rest[i*ticketSize:])
	}
	return nil
}

// A ticket names an event that waits. The serial keeps those with one number apart, and in order.
type ticket struct{ number, serial int64 }

const ticketSize = 16

func (t ticket) appendTo(dst []byte) []byte {
	return component.AppendOrdered(component.AppendOrdered(dst, t.number), t.serial)
}

func readTicket(p []byte) ticket { return ticket{component.Ordered(p), component.Ordered(p[8:])} }

// tickets is a heap, and is stored as one.
type tickets []ticket

func (h *tickets) add(t ticket) {
	*h = append(*h, t)
	heap.Fix(h, len(*h)-1) // heap.Push would allocate
}

func (h *tickets) Len() int { return len(*h) }

func (h *tickets) Less(i, j int) bool {
	a, b := (*h)[i], (*h)[j]
	return a.number < b.number || a.number == b.number && a.serial < b.serial
}

func (h *tickets) Swap(i, j int) { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *tickets) Push(t any)    { *h = append(*h, t.(ticket)) }

func (h *tickets) Pop() any {
	*h = (*h)[:len(*h)-1]
	return nil
}
