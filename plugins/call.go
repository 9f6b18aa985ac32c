package plugins

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/guard"
	wire "github.com/millrace-io/millrace/internal/pluginwire"
)

const closeTimeout = time.Second

// A call is the life of the component. It implements component.Reporter, and is the Env's Stdout.
type call struct {
	// ctx is done when the requests have ended.
	ctx      context.Context
	requests chan request
	batches  sync.Pool

	sending sync.Mutex
	stream  wire.Plugin_RunServer
}

// A request has its batch decoded, while the component works on earlier ones.
type request struct {
	*wire.Request
	batch *event.Batch
}

func (s *server) Run(stream wire.Plugin_RunServer) error {
	first, err := stream.Recv()
	if err != nil {
		return err
	}
	open := first.GetOpen()
	configured, problems := s.configure(open.GetKind(), open.GetSettings())
	ctx, end := context.WithCancel(stream.Context())
	defer end()
	c := &call{ctx: ctx, requests: make(chan request, 1), stream: stream}
	if len(problems) > 0 {
		c.answer(resultOf(fmt.Errorf("it does not take its settings: %s %s", problems[0].Setting, problems[0].Message)))
		return nil
	}
	go func() {
		defer close(c.requests)
		defer end()
		c.receive()
	}()
	env := component.Env{
		Name: open.Name, Host: open.Host, DataDir: open.DataDir, Once: open.Once, Place: open.Place.Component(), Stdout: c, Log: s.log, Report: c,
	}
	switch configured.Definition.Kind {
	case component.KindSource:
		return serve(c, configured, env, c.runSource)
	case component.KindProcessor:
		return serve(c, configured, env, c.runProcessor)
	case component.KindBolt:
		return serve(c, configured, env, func(b component.Bolt) { c.runBolt(b, configured.Settings) })
	}
	return serve(c, configured, env, c.runSink)
}

func serve[C any](c *call, configured component.Configured, env component.Env, run func(C)) error {
	instance, err := component.Open[C](c.ctx, configured, env)
	if c.answer(resultOf(err)); err != nil {
		return nil // it is in the result
	}
	run(instance)
	if closer, ok := any(instance).(component.Closer); ok {
		ctx, cancel := context.WithTimeout(context.WithoutCancel(c.ctx), closeTimeout)
		defer cancel()
		return closer.Close(ctx)
	}
	return nil
}

func (c *call) receive() {
	var inbox wire.Inbox
	for {
		req, err := inbox.Receive(c.stream)
		if err != nil {
			return
		}
		r := request{Request: req}
		if work := req.GetWork(); work != nil {
			if r.batch = c.NewBatch(); work.Batch.AppendTo(r.batch) != nil {
				return
			}
			work.Batch = nil // it was lent
		}
		select {
		case c.requests <- r:
		case <-c.ctx.Done():
			return
		}
	}
}

func (c *call) NewBatch() *event.Batch {
	if b, ok := c.batches.Get().(*event.Batch); ok {
		return b
	}
	return new(event.Batch)
}

func (c *call) recycle(b *event.Batch) {
	b.Reset()
	c.batches.Put(b)
}

// send has no error to return: after one, the requests end too.
func (c *call) send(resp *wire.Response) {
	c.sending.Lock()
	defer c.sending.Unlock()
	_ = c.stream.Send(resp)
}

func (c *call) answer(r *wire.Result) { c.send(&wire.Response{What: &wire.Response_Result{Result: r}}) }

func resultOf(err error) *wire.Result {
	if rejected, ok := errors.AsType[component.Rejected](err); ok || err == nil {
		return &wire.Result{Failures: wire.FailuresOf(rejected)}
	}
	r := &wire.Result{Error: cmp.Or(wire.Text(err.Error()), "an error with no text")}
	if component.IsFatal(err) {
		r.Severity = wire.Result_SEVERITY_FATAL
	} else if errors.Is(err, guard.ErrPanic) {
		r.Severity = wire.Result_SEVERITY_PANIC
	}
	return r
}

var errUnfit = errors.New("the request is not one for this kind of component")

func (c *call) Write(p []byte) (int, error) {
	c.send(&wire.Response{What: &wire.Response_Stdout{Stdout: p}})
	return len(p), c.ctx.Err()
}

func (c *call) report(what wire.Report_What, subject string, events int64, err error) {
	r := &wire.Report{What: what, Subject: wire.Text(subject), Events: events}
	if err != nil {
		r.Message = wire.Text(err.Error())
	}
	c.send(&wire.Response{What: &wire.Response_Report{Report: r}})
}

func (c *call) Trouble(with string, err error) { c.report(wire.Report_WHAT_TROUBLE, with, 0, err) }
func (c *call) Recovered(with string)          { c.report(wire.Report_WHAT_RECOVERED, with, 0, nil) }
func (c *call) Warn(kind string, err error)    { c.report(wire.Report_WHAT_WARNING, kind, 0, err) }
func (c *call) Lost(cause string, err error)   { c.LostEvents(cause, 0, err) }

func (c *call) LostEvents(cause string, events int64, err error) {
	c.report(wire.Report_WHAT_LOSS, cause, events, err)
}
