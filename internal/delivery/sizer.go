package delivery

import (
	"context"
	"io"
	"math"
	"time"

	"github.com/millrace-io/millrace/config"
	"github.com/millrace-io/millrace/event"
)

// sizer cuts and joins a channel's batches to the size that a sink's batch setting asks for.
type sizer struct {
	channel *Channel
	limits  config.Batch
	pool    Pool

	input load // being copied from
	at    int

	output   *event.Batch // being filled
	bytes    int
	used     []load // inputs whose last event is in the output
	held     int64  // their weight
	deadline time.Time
}

// next returns the next load for the sink, or io.EOF once the channel is closed and empty. After
// ctx's error it can be called again, and has lost nothing.
func (s *sizer) next(ctx context.Context) (load, error) {
	if s.limits == (config.Batch{}) {
		return s.receive(ctx)
	}
	for {
		if s.input.batch == nil {
			var err error
			if s.output == nil {
				s.input, err = s.receive(ctx)
			} else if s.input, err = s.receiveInTime(ctx); err == nil && s.input.batch == nil {
				return s.emit(), nil
			}
			if err != nil {
				return load{}, err
			}
		}
		if s.fill() {
			return s.emit(), nil
		}
	}
}

func (s *sizer) receive(ctx context.Context) (load, error) {
	select {
	case l, open := <-s.channel.loads:
		if !open {
			return l, io.EOF
		}
		return l, nil
	case <-ctx.Done():
		return load{}, ctx.Err()
	}
}

// receiveInTime returns the zero load if the output should wait no longer.
func (s *sizer) receiveInTime(ctx context.Context) (load, error) {
	if s.held >= s.channel.capacity/2 {
		return load{}, nil // more might never fit in the channel
	}
	select {
	case l := <-s.channel.loads:
		return l, nil
	default:
	}
	select {
	case l := <-s.channel.loads:
		return l, nil
	case <-s.channel.hurry:
	case <-time.After(time.Until(s.deadline)):
	case <-ctx.Done():
		return load{}, ctx.Err()
	}
	return load{}, nil
}

// fill moves events from the input to the output, and reports whether that is full.
func (s *sizer) fill() (full bool) {
	if s.output == nil {
		s.output, s.deadline = s.pool.Get(), time.Now().Add(s.limits.MaxWait)
	}
	maxEvents, maxBytes := orNoLimit(s.limits.MaxEvents), orNoLimit(int(s.limits.MaxBytes))
	in, end := s.input.batch, s.at
	for events := s.output.Len(); end < in.Len() && events < maxEvents; events++ {
		size := len(in.At(end).Body())
		if events > 0 && size > maxBytes-s.bytes {
			break
		}
		s.bytes += size
		end++
	}
	s.output.AppendFrom(in, s.at, end)
	if s.at = end; end < in.Len() {
		return true
	}
	// Loads are confirmed in order, so the input's earlier parts are done when this one is.
	s.used, s.held = append(s.used, s.input), s.held+s.input.weight
	s.input, s.at = load{}, 0
	return s.output.Len() == maxEvents || s.bytes >= maxBytes
}

func (s *sizer) emit() load {
	b, used := s.output, s.used
	s.output, s.used, s.bytes, s.held = nil, nil, 0, 0
	return load{batch: b, done: func() {
		s.pool.Put(b)
		for _, l := range used {
			l.done()
		}
	}}
}

func orNoLimit(n int) int {
	if n == 0 {
		return math.MaxInt
	}
	return n
}
