package pluginwire

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

// KindOf returns the protocol's word for a kind of component.
func KindOf(k component.Kind) Kind { return Kind(Kind_value["KIND_"+strings.ToUpper(string(k))]) }

// Component undoes KindOf. It is empty for a kind that this release does not know.
func (k Kind) Component() component.Kind {
	if _, known := Kind_name[int32(k)]; !known || k == Kind_KIND_UNSPECIFIED {
		return ""
	}
	return component.Kind(strings.ToLower(strings.TrimPrefix(k.String(), "KIND_")))
}

// Text makes any text fit for a string of the protocol.
func Text(s string) string { return strings.ToValidUTF8(s, "\uFFFD") }

// FailuresOf converts failures.
func FailuresOf(failures []event.Failure) (all []*Failure) {
	for _, f := range failures {
		all = append(all, &Failure{Index: uint32(f.Index), Reason: Text(fmt.Sprint(f.Err))})
	}
	return all
}

// Failed returns the failures among so many events.
func (r *Result) Failed(events int) (all []event.Failure, err error) {
	seen := map[uint32]bool{}
	for _, f := range r.Failures {
		if uint64(f.Index) >= uint64(events) || seen[f.Index] {
			return nil, fmt.Errorf("it fails the event %d of %d, which is not there or has failed already", f.Index, events)
		}
		seen[f.Index], all = true, append(all, event.Failure{Index: int(f.Index), Err: errors.New(f.Reason)})
	}
	return all, nil
}

// PositionsOf converts positions.
func PositionsOf(positions []event.Position) (all []*Position) {
	for _, p := range positions {
		all = append(all, &Position{Key: p.Key, Value: p.Value})
	}
	return all
}

// Event undoes PositionsOf for one.
func (p *Position) Event() event.Position { return event.Position{Key: p.Key, Value: p.Value} }

// PlaceOf converts a place, which may be nil.
func PlaceOf(p *component.Place) *Place {
	if p == nil {
		return nil
	}
	wires := func(from []component.Wire) (to []*Wire) {
		for _, w := range from {
			to = append(to, &Wire{From: w.From, Stream: w.Stream, To: w.To, Grouping: w.Grouping, GroupBy: w.GroupBy, Fields: w.Fields})
		}
		return to
	}
	m := &Place{Topology: p.Topology, Tick: int64(p.Tick), Worker: int32(p.Worker), Workers: map[string]int32{}, Inputs: wires(p.Inputs), Outputs: wires(p.Outputs)}
	for name, n := range p.Workers {
		m.Workers[name] = int32(n)
	}
	return m
}

// Component undoes PlaceOf.
func (m *Place) Component() *component.Place {
	if m == nil {
		return nil
	}
	wires := func(from []*Wire) (to []component.Wire) {
		for _, w := range from {
			to = append(to, component.Wire{From: w.From, Stream: w.Stream, To: w.To, Grouping: w.Grouping, GroupBy: w.GroupBy, Fields: w.Fields})
		}
		return to
	}
	p := &component.Place{Topology: m.Topology, Tick: time.Duration(m.Tick), Worker: int(m.Worker), Workers: map[string]int{}, Inputs: wires(m.Inputs), Outputs: wires(m.Outputs)}
	for name, n := range m.Workers {
		p.Workers[name] = int(n)
	}
	return p
}
