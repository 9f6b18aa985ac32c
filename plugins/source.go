package plugins

import (
	"context"
	"errors"
	"sync"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

// intake implements component.Intake.
type intake struct {
	*call
	saved  []event.Position
	window chan struct{} // has one for each batch that is not taken yet

	encoding sync.Mutex
	encoder  wire.Encoder

	mu       sync.Mutex
	confirms []func() // of the batches that are not durable yet; one may be nil
}

func (c *call) runSource(source component.Source) {
	in := &intake{call: c, window: make(chan struct{}, wire.SourceWindow)}
	reading, stop := context.WithCancelCause(c.ctx)
	var running sync.WaitGroup
	start := sync.OnceFunc(func() {
		running.Go(func() {
			err := source.Run(reading, in)
			if reading.Err() != nil && (errors.Is(err, reading.Err()) || errors.Is(err, context.Cause(reading))) {
				err = nil
			}
			c.send(&wire.Response{What: &wire.Response_Ended{Ended: resultOf(err)}})
		})
	})
	for r := range c.requests {
		var err error
		switch what := r.What.(type) {
		case *wire.Request_Start:
			for _, p := range what.Start.Positions {
				in.saved = append(in.saved, p.Event())
			}
			start()
		case *wire.Request_Taken:
			<-in.window
		case *wire.Request_Durable:
			in.confirmOldest()
		case *wire.Request_Stop:
			if what.Stop.Replaced {
				stop(component.ErrReplaced)
			}
			stop(nil)
		case *wire.Request_Ping:
		default:
			err = errUnfit
		}
		c.answer(resultOf(err))
	}
	stop(nil)
	start() // only Run frees what the source holds
	running.Wait()
}

func (in *intake) confirmOldest() {
	in.mu.Lock()
	confirm := in.confirms[0]
	in.confirms[0], in.confirms = nil, in.confirms[1:]
	in.mu.Unlock()
	if confirm != nil {
		confirm()
	}
}

func (in *intake) Saved() []event.Position { return in.saved }

var errEnded = errors.New("the daemon is ending")

func (in *intake) Send(ctx context.Context, b *event.Batch, confirmed func()) error {
	defer in.recycle(b)
	select {
	case in.window <- struct{}{}: // as in the daemon, ctx bounds only a wait
	default:
		select {
		case in.window <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		case <-in.ctx.Done():
			return errEnded
		}
	}
	in.encoding.Lock()
	defer in.encoding.Unlock()
	in.mu.Lock()
	in.confirms = append(in.confirms, confirmed)
	in.mu.Unlock()
	b.Sweep()
	in.send(&wire.Response{What: &wire.Response_Sent{Sent: &wire.Sent{Batch: in.encoder.Encode(b), Positions: wire.PositionsOf(b.Positions())}}})
	if in.ctx.Err() != nil {
		return errEnded
	}
	return nil
}

func (in *intake) Flush() {
	in.send(&wire.Response{What: &wire.Response_Flush{Flush: new(wire.Empty)}})
}

func (in *intake) SetBehind(bytes int64) {
	in.send(&wire.Response{What: &wire.Response_Behind{Behind: bytes}})
}

func (in *intake) SetPinned(bytes int64) {
	in.send(&wire.Response{What: &wire.Response_Pinned{Pinned: bytes}})
}
