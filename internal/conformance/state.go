package conformance

import (
	"bytes"
	"cmp"
	"fmt"
	"iter"
	"time"

	"github.com/millrace-io/millrace/component"
)

// state is the plainest component.State.
type state map[string]entry

type entry struct {
	value  []byte
	timers [2]time.Time
}

func (s state) Get(key []byte) []byte { return s[string(key)].value }
func (s state) Delete(key []byte)     { delete(s, string(key)) }

func (s state) Put(key, value []byte) error {
	if size := len(key) + len(value); size > component.MaxStateValue {
		return fmt.Errorf("a key and its value have %d bytes, and may have %d", size, component.MaxStateValue)
	}
	s[string(key)] = entry{append([]byte{}, value...), s[string(key)].timers}
	return nil
}

func (s state) SetTimer(key []byte, timer component.Timer, at time.Time) {
	if e, found := s[string(key)]; found {
		e.timers[timer] = at
		s[string(key)] = e
	}
}

func (s state) earliest(timer component.Timer) (key []byte, at time.Time) {
	for k, e := range s {
		if due := e.timers[timer]; !due.IsZero() && (at.IsZero() || cmp.Or(due.Compare(at), bytes.Compare([]byte(k), key)) < 0) {
			key, at = []byte(k), due
		}
	}
	return key, at
}

func (s state) Next(timer component.Timer) (time.Time, bool) {
	_, at := s.earliest(timer)
	return at, !at.IsZero()
}

func (s state) Due(timer component.Timer, until time.Time) iter.Seq2[[]byte, []byte] {
	return func(yield func(key, value []byte) bool) {
		for {
			key, at := s.earliest(timer)
			if at.IsZero() || at.After(until) {
				return
			}
			s.SetTimer(key, timer, time.Time{})
			if !yield(key, s.Get(key)) {
				return
			}
		}
	}
}
