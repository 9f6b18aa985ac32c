package plugins

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

// maxFlights bounds the batches whose Wait has not returned. Millrace's channel usually does so sooner.
const maxFlights = 4096

type sinkCall struct {
	*call
	sink     component.Sink
	flights  chan flight
	airborne sync.WaitGroup
	// broken is the sink's first error. Until it is recovered, that answers all that follows.
	broken atomic.Pointer[error]
	// held has the batches of the open transaction.
	held []*event.Batch
}

type flight struct {
	batch *event.Batch
	wait  component.Wait
}

func (c *call) runSink(sink component.Sink) {
	s := &sinkCall{call: c, sink: sink, flights: make(chan flight, maxFlights)}
	var landing sync.WaitGroup
	landing.Go(s.land)
	defer landing.Wait()
	defer close(s.flights)
	for r := range c.requests {
		if r.batch != nil {
			s.airborne.Add(1)
			s.flights <- flight{r.batch, s.start(r.batch)}
		} else {
			s.airborne.Wait()
			c.answer(s.transact(r.Request))
		}
	}
}

func (s *sinkCall) failure() error {
	if err := s.broken.Load(); err != nil {
		return *err
	}
	return s.ctx.Err()
}

func (s *sinkCall) note(err error) error {
	if _, rejected := errors.AsType[component.Rejected](err); err != nil && !rejected {
		s.broken.CompareAndSwap(nil, &err)
	}
	return err
}

func (s *sinkCall) start(b *event.Batch) component.Wait {
	err := s.failure()
	if err == nil {
		var wait component.Wait
		if wait, err = s.sink.Send(s.ctx, b); s.note(err) == nil && wait != nil {
			return wait
		}
	}
	return func(context.Context) error { return err }
}

func (s *sinkCall) land() {
	_, transactional := s.sink.(component.Transactor)
	for f := range s.flights {
		r := resultOf(s.note(f.wait(s.ctx)))
		if transactional {
			s.held = append(s.held, f.batch)
		} else if r.Error == "" {
			s.recycle(f.batch)
		}
		s.answer(r)
		s.airborne.Done()
	}
}

func (s *sinkCall) transact(req *wire.Request) *wire.Result {
	transactor, ok := s.sink.(component.Transactor)
	if !ok {
		return resultOf(component.Fatal(errors.New("the sink says that it is exactly-once, but has no transactions")))
	}
	defer func() { s.held = nil }()
	switch what := req.What.(type) {
	case *wire.Request_Recover:
		checkpoint, err := transactor.Recover(s.ctx)
		s.broken.Store(nil)
		r := resultOf(s.note(err))
		r.Checkpoint = checkpoint
		return r
	case *wire.Request_Commit:
		if err := s.failure(); err != nil {
			return resultOf(err)
		}
		err := s.note(transactor.Commit(s.ctx, what.Commit))
		for i := 0; err == nil && i < len(s.held); i++ {
			s.recycle(s.held[i])
		}
		return resultOf(err)
	}
	return resultOf(errUnfit)
}
