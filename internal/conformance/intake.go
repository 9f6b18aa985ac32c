package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
)

const (
	// glance is how long a source that nothing feeds has to show input of its own.
	glance = 500 * time.Millisecond
	// remembered bounds the memory that a source with much input can cost.
	remembered = 100_000
)

var errRefused = errors.New("the engine is ending")

// sighting identifies an event that a source has sent.
type sighting struct {
	stream, body string
	start        int64
}

func (s sighting) String() string {
	return fmt.Sprintf("%.60q (at %d in %q)", s.body, s.start, s.stream)
}

// intake is the engine during one run of a source.
type intake struct {
	*trial
	saved              []event.Position
	withholds, refuses bool
	stopRun            context.CancelFunc
	ended              chan struct{}
	result             error // of Run, once it has ended
	changed            chan struct{}

	mu      sync.Mutex
	batches int
	events  map[sighting]bool
	ids     map[string]bool
	// positions are the stored ones, and initial those that were stored before the first event.
	positions, initial map[string][]byte
	fault              error
}

func (t *trial) newIntake(saved map[string][]byte) *intake {
	in := &intake{
		trial: t, ended: make(chan struct{}), changed: make(chan struct{}, 1),
		events: map[sighting]bool{}, ids: map[string]bool{}, positions: map[string][]byte{},
	}
	for _, key := range slices.Sorted(maps.Keys(saved)) {
		in.saved = append(in.saved, event.Position{Key: key, Value: slices.Clone(saved[key])})
	}
	return in
}

func (t *trial) resumes() bool {
	d, ok := t.configured.Settings.(component.SourceDescriber)
	return ok && d.DescribeSource().Resumes
}

func (in *intake) start(once bool) error {
	source, err := open[component.Source](in.trial, once)
	if err != nil {
		return err
	}
	var ctx context.Context
	ctx, in.stopRun = context.WithCancel(in.ctx)
	go func() {
		defer close(in.ended)
		in.result = <-start(ctx, "Run", func(ctx context.Context) error { return source.Run(ctx, in) })
	}()
	return nil
}

// end waits for Run to return. allowed is the error that it may return.
func (in *intake) end(when string, limit time.Duration, allowed error) error {
	defer in.stopRun()
	select {
	case <-in.ended:
	case <-time.After(limit):
		return fmt.Errorf("its Run has not returned within %s %s", limit, when)
	}
	in.mu.Lock()
	defer in.mu.Unlock()
	if _, broken := errors.AsType[breach](in.result); !broken && (errors.Is(in.result, allowed) || in.refuses) {
		return in.fault
	}
	return cmp.Or(in.result, in.fault)
}

func (in *intake) stop() error {
	in.stopRun()
	return in.end("of the end of its context", in.stopTime(), context.Canceled)
}

func (in *intake) runOnce() error {
	if err := in.start(true); err != nil {
		return err
	}
	return in.end("with Env.Once", in.Patience, nil)
}

// until waits for a condition, which it tests under the lock.
func (in *intake) until(what string, limit time.Duration, holds func() bool) error {
	timeout := time.After(limit)
	for over := false; ; {
		in.mu.Lock()
		held := holds()
		in.mu.Unlock()
		if held {
			return nil
		}
		if over {
			return fmt.Errorf("it has not sent %s", what)
		}
		select {
		case <-in.changed:
		case <-in.ended:
			over = true
		case <-timeout:
			over = true
		}
	}
}

// awaitEvents waits for the events with these ids, or else for any.
func (in *intake) awaitEvents(ids []string) error {
	holds := func() bool {
		return len(in.events) > 0 && !slices.ContainsFunc(ids, func(id string) bool { return id != "" && !in.ids[id] })
	}
	if in.Feed == nil {
		_ = in.until("", glance, holds) // it may have no input
		return nil
	}
	return in.until("all the lines that it was fed", in.Patience, holds)
}

func (in *intake) awaitRefusal() error {
	limit := in.Patience
	if in.Feed == nil {
		limit = glance
	}
	if err := in.until("a batch", limit, func() bool { return in.batches > 0 }); err != nil {
		return cmp.Or(in.stop(), error(skipped("it has sent no batch")))
	}
	return in.end("of an error from Send", in.stopTime(), errRefused)
}

func (in *intake) Saved() []event.Position { return in.saved }
func (in *intake) NewBatch() *event.Batch  { return new(event.Batch) }
func (in *intake) Flush()                  {}
func (in *intake) SetBehind(int64)         {}
func (in *intake) SetPinned(int64)         {}

func (in *intake) Send(_ context.Context, b *event.Batch, confirmed func()) error {
	in.mu.Lock()
	defer in.mu.Unlock()
	defer func() {
		select {
		case in.changed <- struct{}{}:
		default:
		}
	}()
	if in.batches++; in.refuses {
		return errRefused
	}
	select {
	case <-in.ended:
		in.fault = errors.New("it has sent a batch after Run had returned")
	default:
	}
	in.note(b)
	(&loan{Batch: b}).reuse()
	if confirmed != nil && !in.withholds {
		in.fault = cmp.Or(in.fault, in.call("confirmed", func(context.Context) error { confirmed(); return nil }))
	}
	return nil
}

func (in *intake) note(b *event.Batch) {
	for i := range b.Len() {
		origin, body := b.At(i).Origin(), string(b.At(i).Body())
		if origin.Log == poison {
			in.fault = errors.New("it has used a batch again after Send had taken it over: get each from NewBatch")
		}
		if len(in.events) < remembered {
			in.events[sighting{origin.Stream, body[:min(len(body), 200)], origin.Start}] = true
		}
		in.ids[idPattern.FindString(body)] = true
	}
	for _, p := range b.Positions() {
		if !utf8.ValidString(p.Key) {
			in.fault = fmt.Errorf("the key %q of a position is not UTF-8", p.Key)
		}
		if in.positions[p.Key] = slices.Clone(p.Value); p.Value == nil {
			delete(in.positions, p.Key)
		}
	}
	if len(in.events) == 0 {
		in.initial = maps.Clone(in.positions)
	}
}
