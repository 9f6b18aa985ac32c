package pluginhost

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/backoff"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
	"github.com/millrace-io/millrace/internal/wake"
)

const (
	sourceTrouble = "the plugin"
	// stopTime is what a source has to send the rest, and a little more.
	stopTime = 3500 * time.Millisecond
	// steadyAfter is how long a process must have run for its end to start the back-off anew.
	steadyAfter = 10 * time.Second
)

// source runs one process after another, until one of them says that the source has finished.
type source struct {
	settings *Settings
	env      component.Env
	stint    *stint // nil between two
	// positions are those of all that the engine has taken, from which a new process reads on.
	positions map[string][]byte
}

// A stint is the life of one process.
type stint struct {
	*session
	intake  atomic.Pointer[component.Intake]
	arrived chan *wire.Response // what was sent, and then its end
	flush   chan struct{}

	taken, durable atomic.Int64 // that the plugin has not been told of
	news           chan struct{}
}

func openSource(ctx context.Context, s *Settings, env component.Env) (component.Source, error) {
	p := &source{settings: s, env: env, positions: map[string][]byte{}}
	return p, p.open(ctx)
}

func (p *source) open(ctx context.Context) (err error) {
	s := &stint{arrived: make(chan *wire.Response, wire.SourceWindow+1), flush: make(chan struct{}, 1), news: make(chan struct{}, 1)}
	if s.session, err = openSession(ctx, p.settings, p.env, s.hear); err == nil {
		p.stint = s
	}
	return err
}

// hear must not wait, or the results behind a message would, and the plugin would seem to hang.
func (s *stint) hear(resp *wire.Response) error {
	in := s.intake.Load() // nil until it is started
	switch what := resp.What.(type) {
	case *wire.Response_Flush:
		wake.Poke(s.flush)
	case *wire.Response_Behind:
		if in != nil {
			(*in).SetBehind(what.Behind)
		}
	case *wire.Response_Pinned:
		if in != nil {
			(*in).SetPinned(what.Pinned)
		}
	default:
		select {
		case s.arrived <- resp:
		default:
			return breach(fmt.Errorf("it has sent more than %d batches that were not taken yet", wire.SourceWindow))
		}
	}
	return nil
}

func (p *source) Run(ctx context.Context, in component.Intake) error {
	p.note(in.Saved())
	defer forget(p.env.Report, sourceTrouble)
	for retries := new(backoff.Backoff); ; {
		var err error
		if p.stint == nil {
			err = p.open(ctx)
		}
		if began := time.Now(); err == nil {
			var finished bool
			if finished, err = p.serve(ctx, in); finished {
				return err
			} else if time.Since(began) > steadyAfter {
				retries.Reset()
			}
		}
		if ctx.Err() == nil {
			p.env.Report.Trouble(sourceTrouble, fmt.Errorf("%w; starting it again until it works", err))
		}
		if err := retries.Sleep(ctx); err != nil {
			return err
		}
	}
}

func (p *source) note(positions []event.Position) {
	for _, position := range positions {
		if p.positions[position.Key] = position.Value; position.Value == nil {
			delete(p.positions, position.Key)
		}
	}
}

// serve returns when the stint is over. Unless the source has finished, the error says why.
func (p *source) serve(ctx context.Context, in component.Intake) (finished bool, err error) {
	s := p.stint
	p.stint = nil
	var teller sync.WaitGroup
	defer teller.Wait()
	defer func() { _ = s.close(context.WithoutCancel(ctx)) }() // a source has no Close
	if ctx.Err() != nil {
		return true, ctx.Err()
	}
	start := new(wire.Positions)
	for _, key := range slices.Sorted(maps.Keys(p.positions)) {
		start.Positions = append(start.Positions, &wire.Position{Key: key, Value: p.positions[key]})
	}
	s.intake.Store(&in)
	if _, err := s.call(ctx, &wire.Request{What: &wire.Request_Start{Start: start}}); err != nil {
		return component.IsFatal(err), err
	}
	p.env.Report.Recovered(sourceTrouble)
	teller.Go(func() { s.tell(ctx) })
	for flush := false; ; {
		// What has arrived comes first, even from a plugin that has died since.
		if flush && len(s.arrived) == 0 {
			flush = false
			in.Flush()
		}
		select {
		case <-s.flush:
			flush = true
		case resp := <-s.arrived:
			if end := resp.GetEnded(); end != nil {
				return true, errorOf(end)
			}
			if err := p.pass(ctx, s, in, resp.GetSent()); err != nil {
				return s.over() == nil, err
			}
		case <-s.ended:
			if len(s.arrived) == 0 {
				return false, s.over()
			}
		}
	}
}

func (p *source) pass(ctx context.Context, s *stint, in component.Intake, sent *wire.Sent) error {
	b := in.NewBatch()
	if err := sent.GetBatch().AppendTo(b); err != nil {
		return s.expel(fmt.Errorf("a batch is faulty: %w", err))
	}
	for _, position := range sent.GetPositions() {
		b.AddPosition(position.Event())
	}
	b.Sweep()
	p.note(b.Positions())
	count := func(n *atomic.Int64) { n.Add(1); wake.Poke(s.news) }
	err := in.Send(context.WithoutCancel(ctx), b, func() { count(&s.durable) })
	count(&s.taken)
	return err
}

// tell keeps the plugin informed until its session ends. Each request shows too that it is alive.
func (s *stint) tell(ctx context.Context) {
	say := func(req *wire.Request) { s.post(context.WithoutCancel(ctx), req) }
	var overdue <-chan time.Time
	for stop, pings := ctx.Done(), time.Tick(s.spec.Timeout/2); ; {
		select {
		case <-s.news:
			for range s.taken.Swap(0) {
				say(&wire.Request{What: &wire.Request_Taken{Taken: new(wire.Empty)}})
			}
			for range s.durable.Swap(0) {
				say(&wire.Request{What: &wire.Request_Durable{Durable: new(wire.Empty)}})
			}
		case <-pings:
			say(&wire.Request{What: &wire.Request_Ping{Ping: new(wire.Empty)}})
		case <-stop:
			stop, overdue = nil, time.After(stopTime)
			say(&wire.Request{What: &wire.Request_Stop{Stop: &wire.Stop{Replaced: errors.Is(context.Cause(ctx), component.ErrReplaced)}}})
		case <-overdue:
			s.env.Log.Warn().Msg("the plugin has not stopped in time, and is killed")
			s.peer.Kill(errClosed)
		case <-s.ended:
			return
		}
	}
}
