package reorder

import (
	"container/heap"
	"context"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/processors/internal/keys"
)

const (
	// maxWaiting keeps a sequence's tickets within one value of the state.
	maxWaiting = 250_000
	// restartLates is how many events must have been late in a row before the next may start the numbering anew.
	restartLates = 3
)

// The state has:
//
//	's', id:          a sequence. Its event timer is the time of day at which it was last stored.
//	'e', ticket, id:  an event. Its wall timer ends its wait.
type byNumber struct {
	outlet
	field           event.Path
	maxWait, expiry time.Duration

	// These are for the current call.
	task      component.Task
	state     component.State
	now       time.Time
	sequences map[string]*sequence
	touched   []*sequence

	one            event.Batch
	id, key, value []byte
}

func (b *byNumber) begin(t component.Task) {
	b.task, b.state, b.now = t, t.State(), t.Clock().Now
	b.sequences, b.touched = map[string]*sequence{}, nil
}

func (b *byNumber) find(id []byte) (*sequence, error) {
	if s := b.sequences[string(id)]; s != nil {
		return s, nil
	}
	s := &sequence{id: string(id)}
	b.sequences[s.id], b.touched = s, append(b.touched, s)
	return s, s.read(b.state.Get(b.sequenceKey(s)))
}

func (b *byNumber) save() error {
	for _, s := range b.touched {
		key := b.sequenceKey(s)
		b.value = s.appendTo(b.value[:0])
		if err := b.state.Put(key, b.value); err != nil {
			return err
		}
		b.state.SetTimer(key, component.EventTimer, b.now)
	}
	return nil
}

func (b *byNumber) sequenceKey(s *sequence) []byte {
	b.key = append(append(b.key[:0], 's'), s.id...)
	return b.key
}

func (b *byNumber) eventKey(s *sequence, t ticket) []byte {
	b.key = append(t.appendTo(append(b.key[:0], 'e')), s.id...)
	return b.key
}

func (b *byNumber) Process(_ context.Context, in *event.Batch, t component.Task) error {
	b.begin(t)
	for i := range in.Len() {
		e := in.At(i)
		number, err := b.numberOf(e)
		if err != nil {
			e.Fail(err)
			continue
		}
		b.id = keys.Shorten(component.AppendKey(b.id[:0], e, b.by))
		s, err := b.find(b.id)
		if err != nil {
			return err
		}
		if b.watchForRestart(s, number); s.mayGo(number) {
			b.pass(s, e, number)
		} else {
			b.hold(s, e, number)
		}
		if err := b.release(s, func(int64) bool { return len(s.waiting) > maxWaiting }); err != nil {
			return err
		}
	}
	return b.save()
}

func (b *byNumber) numberOf(e event.Event) (int64, error) {
	v := component.ValueOf(e, b.field)
	switch f := v.Float(); {
	case v.Kind() == event.KindInt:
		return v.Int(), nil
	case v.Kind() == event.KindFloat && f == math.Trunc(f) && math.Abs(f) <= 1<<53:
		return int64(f), nil
	case v.Kind() == event.KindString:
		if n, err := strconv.ParseInt(string(v.Bytes()), 10, 64); err == nil {
			return n, nil
		}
	}
	return 0, fmt.Errorf("the sequence field %s is %.40s, not a whole number: route such events past this bolt", b.field, v.AppendJSON(nil))
}

// watchForRestart forgets how far a sequence has got once it has had only late events for max_wait. Stragglers
// and repeats come among events that are in time; a producer that numbers anew sends nothing else.
func (b *byNumber) watchForRestart(s *sequence, number int64) {
	switch now := b.now.UnixNano(); {
	case !s.isLate(number):
		s.lates = 0
	case s.lates == 0:
		s.lates, s.lateSince = 1, now
	case s.lates >= restartLates && now-s.lateSince >= int64(b.maxWait) && len(s.waiting) == 0:
		s.lates, s.started = 0, 0
	default:
		s.lates++
	}
}

func (b *byNumber) pass(s *sequence, e event.Event, number int64) {
	late := s.isLate(number)
	if b.emit(b.task, e, late); !late {
		s.started, s.last = 1, number
	}
}

func (b *byNumber) hold(s *sequence, e event.Event, number int64) {
	b.one.Reset()
	b.one.Append(e)
	b.value, _ = b.one.AppendEvents(b.value[:0])
	t := ticket{number, s.serial}
	key := b.eventKey(s, t)
	if err := b.state.Put(key, b.value); err != nil {
		e.Fail(err)
		return
	}
	b.state.SetTimer(key, component.WallTimer, b.now.Add(b.maxWait))
	s.waiting.add(t)
	s.serial++
}

// release passes the lowest of the waiting events for as long as it is their turn, or they can wait no longer.
func (b *byNumber) release(s *sequence, overdue func(number int64) bool) error {
	for len(s.waiting) > 0 {
		t := s.waiting[0]
		if !s.mayGo(t.number) && !overdue(t.number) {
			break
		}
		key := b.eventKey(s, t)
		if err := b.one.DecodeEvents(b.state.Get(key)); err != nil {
			return err
		}
		b.state.Delete(key)
		heap.Pop(&s.waiting)
		b.pass(s, b.one.At(0), t.number)
	}
	return nil
}

func (b *byNumber) Tick(_ context.Context, t component.Task) error {
	b.begin(t)
	until := b.now
	if t.Clock().Final {
		until = forever
	}
	for key := range b.state.Due(component.WallTimer, until) {
		s, err := b.find(key[1+ticketSize:])
		if err != nil {
			return err
		}
		due := readTicket(key[1:]).number
		if err := b.release(s, func(number int64) bool { return number <= due }); err != nil {
			return err
		}
	}
	if err := b.save(); err != nil {
		return err
	}
	for key, value := range b.state.Due(component.EventTimer, b.now.Add(-b.expiry)) {
		var s sequence
		if err := s.read(value); err != nil {
			return err
		}
		if len(s.waiting) == 0 { // else the release sets the timer again
			b.state.Delete(key)
		}
	}
	return nil
}
