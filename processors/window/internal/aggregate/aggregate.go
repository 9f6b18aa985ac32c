// Package aggregate has a window's aggregates: how they are written, added to, stored and merged.
//
// Invariants:
//   - A result does not depend on how the values were shared among Totals, nor on the order of merging.
//     The one exception is a top of more than topValues values.
//   - The limits of a Plan keep the stored form of Totals under 7.5 MiB.
package aggregate

import (
	"errors"
	"fmt"
	"slices"

	"github.com/millrace-io/millrace/component/expression"
	"github.com/millrace-io/millrace/event"
)

const (
	maxCalls = 64
	// version is the first byte of stored Totals.
	version = 1
)

// An accumulator is the running state of one aggregate.
type accumulator interface {
	reset()
	// add takes a value that its kind has fitted, and that is not null.
	add(v event.Value)
	appendTo(dst []byte) []byte
	// merge adds what appendTo has written.
	merge(r *reader)
	result(c *Call, b *event.Builder) event.Value
}

type kind struct {
	name string
	// most is how many different arguments one plan may have for it.
	most int
	// fit returns what is to be added for a value that is not null, or null for nothing.
	fit  func(event.Value) (event.Value, error)
	make func() accumulator
}

var (
	counts      = &kind{"count", maxCalls, fitCondition, func() accumulator { return new(count) }}
	sums        = &kind{"sum", maxCalls, fitNumber, func() accumulator { return new(sum) }}
	minima      = &kind{"min", maxCalls, fitOrdered, func() accumulator { return &extreme{sign: -1} }}
	maxima      = &kind{"max", maxCalls, fitOrdered, func() accumulator { return &extreme{sign: 1} }}
	distincts   = &kind{"distinct", maxCalls, fitAny, func() accumulator { return new(distinct) }}
	percentiles = &kind{"percentile", 8, fitNumber, func() accumulator { return newQuantiles() }}
	tops        = &kind{"top", 4, fitListed, func() accumulator { return new(top) }}
)

// A slot is what is kept for one or more calls: p50(x) and p99(x) share one, as do sum(x) and mean(x).
type slot struct {
	name      string
	kind      *kind
	evaluator *expression.Evaluator // nil for a count of all events
	field     event.Path
	plain     bool // the argument is field
}

// Plan computes a list of calls, for one goroutine at a time.
type Plan struct {
	calls   []Call
	slotOf  []int
	slots   []slot
	values  []event.Value // for each slot, of the event last read
	reader  reader
	builder event.Builder
}

// NewPlan fails if the calls are past a limit.
func NewPlan(calls []Call) (*Plan, error) {
	if len(calls) == 0 || len(calls) > maxCalls {
		return nil, fmt.Errorf("a window has from 1 to %d aggregates, not %d", maxCalls, len(calls))
	}
	p, used := &Plan{calls: calls}, map[*kind]int{}
	for _, c := range calls {
		at := slices.IndexFunc(p.slots, func(s slot) bool { return s.name == c.stores() })
		if at < 0 {
			if used[c.kind]++; used[c.kind] > c.kind.most {
				return nil, fmt.Errorf("%s can be taken of at most %d different arguments: move the others to a second window", c.kind.name, c.kind.most)
			}
			at, p.slots = len(p.slots), append(p.slots, newSlot(c))
		}
		p.slotOf = append(p.slotOf, at)
	}
	p.values = make([]event.Value, len(p.slots))
	return p, nil
}

func newSlot(c Call) slot {
	s := slot{name: c.stores(), kind: c.kind}
	if c.argument != nil {
		text := c.argument.String()
		s.evaluator, s.field = c.argument.NewEvaluator(), event.Field(text)
		s.plain = slices.Equal(c.Reads(), []string{text}) && !slices.Contains([]string{"body", "key", "time", "message"}, text)
	}
	return s
}

// Layout names all that decides what stored Totals mean.
func (p *Plan) Layout() (names []string) {
	for _, s := range p.slots {
		names = append(names, s.name)
	}
	return names
}

// Read takes an event's arguments for Add. After an error, none of them may be added.
func (p *Plan) Read(e event.Event) (err error) {
	for i := range p.slots {
		s, v := &p.slots[i], &p.values[i]
		switch {
		case s.evaluator == nil:
			*v = event.Bool(true)
			continue
		case s.plain:
			*v = e.Get(s.field)
		default:
			if *v, err = s.evaluator.Value(e); err != nil {
				return err
			}
		}
		if v.IsNull() {
			continue
		}
		if *v, err = s.kind.fit(*v); err != nil {
			return fmt.Errorf("cannot aggregate %s: %w", s.field, err)
		}
	}
	return nil
}

// Totals is the state of a plan's aggregates for some events.
type Totals []accumulator

// NewTotals returns the totals of no events.
func (p *Plan) NewTotals() Totals {
	t := make(Totals, len(p.slots))
	for i, s := range p.slots {
		t[i] = s.kind.make()
	}
	return t
}

// Add adds the event that was last read.
func (p *Plan) Add(t Totals) {
	for i, v := range p.values {
		if !v.IsNull() {
			t[i].add(v)
		}
	}
}

// Merge adds stored totals. After an error, t is of no use until it is reset.
func (p *Plan) Merge(t Totals, stored []byte) error {
	r := &p.reader
	*r = reader{rest: stored}
	if v := r.bytes(1); len(v) == 1 && v[0] > version {
		return errors.New("the totals were written by a later release: run that one")
	}
	for _, a := range t {
		a.merge(r)
	}
	if r.damaged || len(r.rest) > 0 {
		return errors.New("the totals are damaged, or were made for other aggregates")
	}
	return nil
}

// Result lends the result of a call, by its index, until the next Result.
func (p *Plan) Result(t Totals, call int) event.Value {
	p.builder.Reset()
	return t[p.slotOf[call]].result(&p.calls[call], &p.builder)
}

// Reset forgets the events.
func (t Totals) Reset() {
	for _, a := range t {
		a.reset()
	}
}

// AppendTo appends the stored form, which has at least two bytes.
func (t Totals) AppendTo(dst []byte) []byte {
	dst = append(dst, version)
	for _, a := range t {
		dst = a.appendTo(dst)
	}
	return dst
}
