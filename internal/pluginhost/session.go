package pluginhost

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"google.golang.org/grpc/status"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/internal/guard"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

const (
	// closeTime is how long a component may take to close.
	closeTime = 1500 * time.Millisecond
	// maxSubjects bounds what a plugin's reports can add to the daemon's troubles and metrics.
	maxSubjects = 256
)

func errHung(timeout time.Duration) error {
	return fmt.Errorf("it has not answered for %s, and was killed: if it is only slow, raise plugin.timeout", timeout)
}

// A session is one instance of a component, in a process of its own.
type session struct {
	*process
	env      component.Env
	stream   wire.Plugin_RunClient
	ended    chan struct{} // closed when all responses have been taken
	closing  error         // of the component, once ended is closed
	overhear func(*wire.Response) error
	subjects map[string]bool // of its reports, and whether each is a trouble now

	printing atomic.Bool // the responses wait for the daemon's standard output, which is no fault of the plugin

	sending sync.Mutex
	shut    atomic.Bool // no more requests will come

	mu       sync.Mutex
	pending  []chan *wire.Result
	watchdog *time.Timer // runs while something is pending
}

// openSession starts the plugin, and opens its component. overhear takes a source's messages, or is nil.
func openSession(ctx context.Context, settings *Settings, env component.Env, overhear func(*wire.Response) error) (*session, error) {
	p, err := start(ctx, settings.spec, env.Log)
	if err != nil {
		return nil, err
	}
	s := &session{process: p, env: env, ended: make(chan struct{}), overhear: overhear, subjects: map[string]bool{}}
	s.watchdog = time.AfterFunc(p.spec.Timeout, s.overdue)
	stop := context.AfterFunc(ctx, func() { p.peer.Kill(context.Cause(ctx)) })
	defer stop()
	if s.stream, err = p.Run(p.peer.Life()); err != nil {
		s.watchdog.Stop()
		defer p.kill(err)
		return nil, p.spec.blame(p.explain(err))
	}
	p.connected()
	go s.listen()
	if _, err = s.call(ctx, &wire.Request{What: &wire.Request_Open{Open: &wire.Open{
		Kind: wire.KindOf(settings.kind), Settings: settings.text,
		Name: env.Name, Host: env.Host, DataDir: env.DataDir, Once: env.Once, Place: wire.PlaceOf(env.Place),
	}}}); err != nil {
		_ = s.close(ctx) // the first error says more
		return nil, err
	}
	env.Log.Info().Str("plugin", p.spec.Path).Int("pid", p.peer.ID()).Msg("started the plugin")
	return s, nil
}

func (s *session) overdue() {
	if s.printing.Load() {
		s.watchdog.Reset(s.spec.Timeout)
	} else {
		s.peer.Kill(errHung(s.spec.Timeout))
	}
}

// over returns why the session is of no more use, or nil.
func (s *session) over() error {
	if life := s.peer.Life(); life.Err() != nil {
		return s.spec.blame(context.Cause(life))
	}
	return nil
}

// expel kills a plugin that has broken the protocol, and returns the error to report.
func (s *session) expel(fault error) error {
	s.peer.Kill(breach(fault))
	return s.over()
}

func breach(fault error) error {
	return fmt.Errorf("it has broken the protocol, and was killed: %w", fault)
}

// listen stops at the first response that it cannot take: a later one could confirm what that one had.
func (s *session) listen() {
	defer close(s.ended)
	defer s.watchdog.Stop()
	for {
		resp, err := s.stream.Recv()
		if err != nil {
			s.finish(err)
			return
		}
		if err := s.take(resp); err != nil {
			s.peer.Kill(err)
			return
		}
	}
}

func (s *session) finish(err error) {
	if s.shut.Load() {
		if !errors.Is(err, io.EOF) && s.over() == nil {
			s.closing = s.spec.blame(errors.New(status.Convert(err).Message()))
		}
		return
	}
	s.peer.Kill(s.explain(err))
}

func (s *session) take(resp *wire.Response) error {
	switch what := resp.What.(type) {
	case *wire.Response_Result:
		s.mu.Lock()
		defer s.mu.Unlock()
		if len(s.pending) == 0 {
			return breach(errors.New("it has sent a result that nothing asked for"))
		}
		s.pending[0] <- what.Result
		if s.pending = s.pending[1:]; len(s.pending) == 0 {
			s.watchdog.Stop()
		} else {
			s.watchdog.Reset(s.spec.Timeout)
		}
	case *wire.Response_Report:
		s.report(what.Report)
	case *wire.Response_Stdout:
		return s.print(what.Stdout)
	case nil: // of a later release
	default:
		if s.overhear == nil {
			return breach(errors.New("it has sent what only a source may"))
		}
		return s.overhear(resp)
	}
	return nil
}

// print leaves a write behind when the plugin is gone, since one to a full pipe cannot be interrupted.
func (s *session) print(text []byte) error {
	s.printing.Store(true)
	defer s.printing.Store(false)
	written := make(chan error, 1)
	go func() {
		_, err := s.env.Stdout.Write(text)
		written <- err
	}()
	select {
	case err := <-written:
		if err != nil {
			return fmt.Errorf("it was killed, as what it prints cannot be written: %w", err)
		}
		return nil
	case <-s.peer.Life().Done():
		return errClosed
	}
}

func (s *session) report(r *wire.Report) {
	subject, err := fmt.Sprintf("%.100s", r.Subject), fmt.Errorf("%.2000s", r.Message)
	if _, known := s.subjects[subject]; !known && len(s.subjects) >= maxSubjects {
		subject = "other"
	}
	s.subjects[subject] = s.subjects[subject] || r.What == wire.Report_WHAT_TROUBLE
	switch to := s.env.Report; r.What {
	case wire.Report_WHAT_TROUBLE:
		to.Trouble(subject, err)
	case wire.Report_WHAT_RECOVERED:
		delete(s.subjects, subject)
		to.Recovered(subject)
	case wire.Report_WHAT_WARNING:
		to.Warn(subject, err)
	case wire.Report_WHAT_LOSS:
		if r.Events > 0 {
			to.LostEvents(subject, r.Events, err)
		} else {
			to.Lost(subject, err)
		}
	}
}

// post sends a request, and returns what waits for its result. The request is not used once it has returned.
func (s *session) post(ctx context.Context, req *wire.Request) (wait func(context.Context) (*wire.Result, error)) {
	answer := make(chan *wire.Result, 1)
	s.sending.Lock()
	defer s.sending.Unlock()
	if s.shut.Load() {
		return func(context.Context) (*wire.Result, error) { return nil, errClosed }
	}
	s.mu.Lock()
	if s.pending = append(s.pending, answer); len(s.pending) == 1 {
		s.watchdog.Reset(s.spec.Timeout)
	}
	s.mu.Unlock()
	// A send that the plugin does not take can be ended only with the plugin.
	sent := make(chan struct{})
	defer close(sent)
	defer context.AfterFunc(ctx, func() {
		select {
		case <-sent:
		case <-time.After(closeTime):
			s.peer.Kill(errors.New("it was killed, as it takes no more and the daemon cannot wait"))
		}
	})()
	if err := s.stream.Send(req); err != nil && !errors.Is(err, io.EOF) { // after io.EOF, Recv tells the cause
		s.peer.Kill(s.explain(err))
	}
	return func(ctx context.Context) (*wire.Result, error) {
		select {
		case r := <-answer:
			return r, errorOf(r)
		case <-ctx.Done():
			return nil, ctx.Err()
		case <-s.ended:
		}
		if len(answer) > 0 {
			r := <-answer
			return r, errorOf(r)
		}
		return nil, cmp.Or(s.over(), errClosed)
	}
}

func (s *session) call(ctx context.Context, req *wire.Request) (*wire.Result, error) {
	return s.post(ctx, req)(ctx)
}

func errorOf(r *wire.Result) error {
	switch err := fmt.Errorf("%.4000s", r.Error); {
	case r.Error == "":
		return nil
	case r.Severity == wire.Result_SEVERITY_FATAL:
		return component.Fatal(err)
	case r.Severity == wire.Result_SEVERITY_PANIC:
		return guard.Panicked(err)
	default:
		return err
	}
}

// close lets the component close, and then ends the process.
func (s *session) close(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, closeTime)
	defer cancel()
	defer context.AfterFunc(ctx, func() { s.peer.Kill(errClosed) })()
	s.sending.Lock()
	s.shut.Store(true)
	_ = s.stream.CloseSend() // it never fails
	s.sending.Unlock()
	if <-s.ended; s.closing == nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		s.closing = s.spec.blame(errors.New("it has not closed in time, and was killed"))
	}
	s.kill(errClosed)
	for subject, troubled := range s.subjects {
		if troubled {
			forget(s.env.Report, subject)
		}
	}
	return s.closing
}

// forget ends a trouble of a plugin that is gone, which is no recovery. Only a daemon's reporter keeps troubles.
func forget(report component.Reporter, with string) {
	if keeper, ok := report.(interface{ Forget(with string) }); ok {
		keeper.Forget(with)
	}
}
