package file

import (
	"context"
	"maps"
	"slices"
	"sync"

	"github.com/millrace-io/millrace/event"
)

// intake stands in for the engine, and outlives a source as its data folder and its sink do.
type intake struct {
	mu        sync.Mutex
	positions map[string][]byte
	delivered []sentLine
	waiting   []sentBatch // taken, but not yet durable
	late      bool        // batches wait for confirm
	stalled   chan struct{}
	blocked   bool // a Send waits for the stall to end
	behind    int64
	pinned    int64

	troubles  []string
	recovered []string
	losses    []string
}

type sentLine struct {
	body, file string
	event.Origin
}

type sentBatch struct {
	lines     []sentLine
	positions []event.Position
	confirmed func()
}

func newIntake() *intake { return &intake{positions: map[string][]byte{}} }

// locked returns what get reads of the intake.
func locked[T any](in *intake, get func() T) T {
	in.mu.Lock()
	defer in.mu.Unlock()
	return get()
}

func (in *intake) update(change func()) {
	in.mu.Lock()
	defer in.mu.Unlock()
	change()
}

func (in *intake) Saved() (saved []event.Position) {
	in.update(func() {
		for _, key := range slices.Sorted(maps.Keys(in.positions)) {
			saved = append(saved, event.Position{Key: key, Value: in.positions[key]})
		}
	})
	return saved
}

func (*intake) NewBatch() *event.Batch   { return new(event.Batch) }
func (in *intake) SetBehind(bytes int64) { in.update(func() { in.behind = bytes }) }
func (in *intake) Flush()                {}

func (in *intake) Warn(kind string, err error) { in.Trouble(kind, err) }

func (in *intake) LostEvents(cause string, _ int64, err error) { in.Lost(cause, err) }

func (in *intake) SetPinned(bytes int64) { in.update(func() { in.pinned = bytes }) }

func (in *intake) Trouble(_ string, err error) {
	in.update(func() { in.troubles = append(in.troubles, err.Error()) })
}

func (in *intake) Recovered(with string) {
	in.update(func() { in.recovered = append(in.recovered, with) })
}

func (in *intake) Lost(cause string, err error) {
	in.update(func() { in.losses = append(in.losses, cause+": "+err.Error()) })
}

// Send, like the engine's, stores positions that travel alone even while the sink is away.
func (in *intake) Send(ctx context.Context, b *event.Batch, confirmed func()) error {
	if stalled := locked(in, func() chan struct{} { return in.stalled }); stalled != nil && b.Len() > 0 {
		in.update(func() { in.blocked = true })
		defer in.update(func() { in.blocked = false })
		select {
		case <-stalled:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	sent := sentBatch{positions: slices.Clone(b.Positions()), confirmed: confirmed}
	for i := range b.Len() {
		e := b.At(i)
		sent.lines = append(sent.lines, sentLine{string(e.Body()), e.Get(event.Field("file")).String(), e.Origin()})
	}
	if locked(in, func() bool {
		in.waiting = append(in.waiting, sent)
		return !in.late || len(in.waiting) == 1 && b.Len() == 0
	}) {
		in.confirm(1)
	}
	return nil
}

// confirm makes the oldest n batches durable, or all if there are fewer.
func (in *intake) confirm(n int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	n = min(n, len(in.waiting))
	for _, sent := range in.waiting[:n] {
		in.delivered = append(in.delivered, sent.lines...)
		for _, p := range sent.positions {
			if in.positions[p.Key] = p.Value; p.Value == nil {
				delete(in.positions, p.Key)
			}
		}
		if sent.confirmed != nil {
			sent.confirmed()
		}
	}
	in.waiting = in.waiting[n:]
}

// crash drops what is not durable, as an aborted transaction does, and returns its lines.
func (in *intake) crash() (dropped []sentLine) {
	in.update(func() {
		for _, sent := range in.waiting {
			dropped = append(dropped, sent.lines...)
		}
		in.waiting = nil
	})
	return dropped
}

// stall blocks Send until the returned function is called.
func (in *intake) stall() (resume func()) {
	stalled := make(chan struct{})
	in.update(func() { in.stalled = stalled })
	return func() {
		in.update(func() { in.stalled = nil })
		close(stalled)
	}
}

func (in *intake) bodies() (bodies []string) {
	in.update(func() {
		for _, line := range in.delivered {
			bodies = append(bodies, line.body)
		}
	})
	return bodies
}
