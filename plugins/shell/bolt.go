package shell

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/backoff"
)

const (
	// finalTicks is the most ticks that end a run with --once.
	finalTicks = 10
	// exitTime is how long a child may take to exit at the end of its input.
	exitTime = time.Second
)

// A bolt is one worker, with one child at a time.
type bolt struct {
	*Settings
	env    component.Env
	layout *layout

	child    *child // nil if there is none
	died     bool   // the last child has, so the next one waits
	restarts backoff.Backoff
	lastID   int64
	lastTick int64
	tickedAt time.Time // by Process
	gathers  bool
	noted    map[string]bool

	blank event.Batch
}

func open(_ context.Context, s *Settings, env component.Env) (component.Bolt, error) {
	b := &bolt{Settings: s, env: env, layout: newLayout(s, env.Name, env.Place), noted: map[string]bool{}}
	_, err := b.layout.handshake("")
	return b, err
}

// Gather implements component.Gatherer.
func (b *bolt) Gather() bool { return b.gathers }

func (b *bolt) holds(shown bool) {
	if shown && !b.gathers {
		b.gathers = true
		b.env.Log.Info().Msg("the program holds tuples back, so it now gets all that wait at once; what it emits is delivered at least once")
	}
}

// note warns once of something that the program does.
func (b *bolt) note(text string) {
	if !b.noted[text] {
		b.noted[text] = true
		b.env.Log.Warn().Msg(text)
	}
}

// revive sees to it that there is a child. Its error is an outage.
func (b *bolt) revive(ctx context.Context, t component.Task) error {
	if b.child != nil && b.child.Life().Err() != nil { // no tuple is to blame for that
		r := b.newRound(0)
		r.await(ctx, b.Timeout, func() bool { return false })
		b.release(r, t, nil)
		b.bury(cmp.Or(r.death, context.Cause(b.child.Life())))
	}
	if b.child != nil {
		return nil
	}
	if b.died {
		if err := b.restarts.Sleep(ctx); err != nil {
			return err
		}
	}
	b.died = false // after an outage the engine pauses
	if err := b.start(ctx, t); err != nil {
		return fmt.Errorf("start %s: %w", b.Command[0], err)
	}
	return nil
}

func (b *bolt) start(ctx context.Context, t component.Task) error {
	pidDir, err := os.MkdirTemp("", "millrace-shell-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(pidDir) }() // only the handshake uses it
	if b.child, err = startChild(b.Settings, b.layout, b.env, pidDir); err != nil {
		return err
	}
	r := b.newRound(0)
	if !r.await(ctx, b.Timeout, func() bool { return r.greeted }) && r.death == nil {
		r.death = fmt.Errorf("it has not answered the handshake within %s: is it a multilang bolt?", b.Timeout)
	}
	// Adapters answer the handshake before the bolt initializes, and if that fails pystorm still sends one sync.
	r.catchUp(ctx)
	r.catchUp(ctx)
	if err := cmp.Or(ctx.Err(), r.death); err != nil {
		b.child.stop(err)
		b.child = nil
		return r.because(err)
	}
	b.env.Log.Info().Int("pid", b.child.ID()).Int("worker", b.env.Place.Worker).Msg("the program has started")
	b.release(r, t, nil)
	return nil
}

func (b *bolt) bury(cause error) {
	b.env.Report.Warn("restart", fmt.Errorf("%s is restarted, and its open tuples are replayed: %w", b.Command[0], cause))
	b.child.stop(cause)
	b.child, b.died = nil, true
}

// release emits what stands of a round. eventOf gives the event of a tuple.
func (b *bolt) release(r *round, t component.Task, eventOf func(int) event.Event) {
	blankOf := -1
	for i := range r.emits {
		m, anchor := &r.emits[i], int(r.emits[i].id)
		var row event.Event
		switch {
		case anchor < 0:
			row = t.Row(m.to.stream)
		case !r.stands(anchor):
			continue
		default:
			if anchor != blankOf { // all but the time and the origin would be copied for each emit, in vain
				b.blank.Reset()
				e := b.blank.Append(eventOf(anchor))
				e.ClearFields()
				e.SetKey(nil)
				e.SetBody(nil)
				e.SetRow()
				blankOf = anchor
			}
			row = t.Emit(m.to.stream, b.blank.At(0))
		}
		data := m.data
		for _, name := range m.to.fields { // SetFields would leave nulls out
			var v event.Value
			v, data, _ = event.CutValue(data)
			row.SetField([]byte(name), v)
		}
	}
}

func (b *bolt) sendTick() {
	b.lastTick--
	b.child.post(tickTuple(b.lastTick, b.env.Place.Tick))
}

// Tick implements component.Bolt. No tuple is open, so it is for a child that acks first and emits later.
func (b *bolt) Tick(ctx context.Context, t component.Task) error {
	final := t.Clock().Final
	justTicked := time.Since(b.tickedAt) < b.env.Place.Tick/2
	if b.tickedAt = (time.Time{}); justTicked && !final {
		return nil
	}
	if err := b.revive(ctx, t); err != nil {
		return err
	}
	r := b.newRound(0)
	for range finalTicks { // a bolt may flush only on every so many
		r.tickClosed = false
		b.sendTick()
		r.catchUp(ctx)
		// An asynchronous child answers a heartbeat before it is done with the tick.
		if !final || !r.await(ctx, holdTime, func() bool { return r.tickClosed }) || len(r.emits) > 0 {
			break
		}
	}
	if b.release(r, t, nil); r.death != nil {
		b.bury(r.because(r.death))
	} else {
		b.restarts.Reset()
	}
	return nil
}

// Close implements component.Closer.
func (b *bolt) Close(ctx context.Context) error {
	if b.child == nil {
		return nil
	}
	b.child.closing.Store(true)
	_ = b.child.Stdin.Close() // the child is killed in any case
	select {
	case <-b.child.Life().Done():
	case <-time.After(exitTime):
	case <-ctx.Done():
	}
	b.child.stop(errors.New("it was stopped"))
	b.child = nil
	return nil
}
