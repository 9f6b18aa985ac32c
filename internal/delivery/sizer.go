package delivery

import (
	"context"
	"math"
	"time"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/config"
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
	volatile bool
	deadline time.Time
}

// next returns the next load for the sink, or io.EOF once the channel is closed and empty. After
// ctx's error it can be called again, and has lost nothing.
func (s *sizer) next(ctx context.Context) (load, error) {
	if s.limits == (config.Batch{}) {
		return s.channel.receive(ctx)
	}
	for {
		if s.input.batch == nil {
			var err error
			if s.output == nil {
				s.input, err = s.channel.receive(ctx)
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

// receiveInTime returns the zero load if the output should wait no longer.
func (s *sizer) receiveInTime(ctx context.Context) (load, error) {
	if s.held >= s.channel.capacity.Load()/2 {
		return load{}, nil // more might never fit in the channel
	}
	if l := s.channel.poll(); l.batch != nil {
		return l, nil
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
	s.volatile = s.volatile || s.input.Volatile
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
	out := load{Sender{Volatile: s.volatile}, b, s.held, func() {
		s.pool.Put(b)
		for _, l := range used {
			l.done()
		}
	}}
	s.output, s.used, s.bytes, s.held, s.volatile = nil, nil, 0, 0, false
	return out
}

// leftovers returns what was taken from the channel and not passed on.
func (s *sizer) leftovers() (loads []load) {
	if s.output != nil {
		loads = append(loads, s.emit())
	}
	if rest := s.input; rest.batch != nil {
		rest.batch = new(event.Batch)
		rest.batch.AppendFrom(s.input.batch, s.at, s.input.batch.Len())
		loads = append(loads, rest)
	}
	s.input, s.at = load{}, 0
	return loads
}

func orNoLimit(n int) int {
	if n == 0 {
		return math.MaxInt
	}
	return n
}
