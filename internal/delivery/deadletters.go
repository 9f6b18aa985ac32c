package delivery

import (
	"context"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/letter"
	"github.com/millrace-io/millrace/internal/monitor"
)

// DeadLetters turns failed events into letters, which an ordinary sink then delivers.
type DeadLetters struct {
	// Place names where they end up, for the log.
	Place string
	// MaxBytes, unless 0, is the size past which a letter leaves out the fields and most of the body.
	// It is for events that can be read again at their origin.
	MaxBytes int
	Channel  *Channel
	// Hold, unless nil, takes the letters over in place of the channel. The caller sees to it that they are
	// durable before the failed events' position moves.
	Hold func(letters *event.Batch)

	pool Pool
}

// write returns once the letters are durable.
func (d *DeadLetters) write(ctx context.Context, by *monitor.Part, b *event.Batch, failures []event.Failure) error {
	letters, now := d.pool.Get(), time.Now().UTC()
	letters.Begin(by.Name, "", now)
	for _, f := range failures {
		text, err := letter.Of(b.At(f.Index), string(by.Kind), by.Name, f.Err, now).Marshal(d.MaxBytes)
		if err != nil {
			return component.Fatal(fmt.Errorf("write a dead letter: %w", err))
		}
		letters.Add(text, 0, 0)
	}
	if d.Hold != nil {
		d.Hold(letters)
		return nil
	}
	durable := make(chan struct{})
	if err := d.pool.Dispatch(ctx, Sender{}, letters, []*Channel{d.Channel}, func() { close(durable) }); err != nil {
		return err
	}
	select {
	case <-durable:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
