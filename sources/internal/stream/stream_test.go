package stream

import (
	"context"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/framing"
)

// engine takes batches until it has an error to give.
type engine struct {
	component.Intake
	component.Reporter
	refusal       error
	offered, lost int
	batch         event.Batch
}

func (e *engine) NewBatch() *event.Batch                { return &e.batch }
func (e *engine) LostEvents(_ string, n int64, _ error) { e.lost += int(n) }

func (e *engine) Send(ctx context.Context, b *event.Batch, _ func()) error {
	e.offered += b.Len()
	return errors.Join(ctx.Err(), e.refusal)
}

func (e *engine) lines() *Lines {
	return &Lines{Env: component.Env{Report: e}, Limit: framing.Limit{MaxEventSize: 1000}}
}

func TestAfterAStopEachLineIsOfferedOrCountedAsLost(t *testing.T) {
	const lines = 100_000
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for _, refusal := range []error{nil, context.Canceled} {
		e := &engine{refusal: refusal}
		err := e.lines().Send(stopped, e, strings.NewReader(strings.Repeat("a line\n", lines)))
		if refused := refusal != nil; errors.Is(err, ErrRefused) != refused || e.offered+e.lost != lines || e.lost > 0 != refused {
			t.Errorf("with the refusal %v: %d offered, %d lost, error %v", refusal, e.offered, e.lost, err)
		}
	}
}

func TestAStopEndsAWriterThatNeverPausesAtTheEndOfALine(t *testing.T) {
	from, to, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _, _ = from.Close(), to.Close() }()
	go func() {
		for err := error(nil); err == nil; {
			_, err = to.WriteString(strings.Repeat("a line\n", 70)) // short enough to arrive whole
		}
	}()
	ctx, stop := context.WithCancel(t.Context())
	r, err := NewReader(ctx, int(from.Fd()))
	if err != nil {
		t.Fatal(err)
	}
	defer r.Close()
	if _, err := io.ReadFull(r, make([]byte, 3)); err != nil {
		t.Fatal(err)
	}
	stop()
	if rest, err := io.ReadAll(r); err != nil || len(rest)%7 != 4 {
		t.Errorf("got %d more bytes, and the error %v", len(rest), err)
	}
}

func BenchmarkLines(b *testing.B) {
	text := strings.Repeat(strings.Repeat("x", 119)+"\n", 100_000)
	e := new(engine)
	b.SetBytes(int64(len(text)))
	b.ReportAllocs()
	for b.Loop() {
		if err := e.lines().Send(b.Context(), e, strings.NewReader(text)); err != nil {
			b.Fatal(err)
		}
	}
}
