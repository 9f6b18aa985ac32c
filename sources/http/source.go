package http

import (
	"context"
	"errors"
	"log"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/sources/internal/budget"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

const (
	maxHeaders    = 16 << 10
	headerTimeout = 10 * time.Second
	readTimeout   = time.Minute
	idleTimeout   = 2 * time.Minute
	// confirmTimeout is less than that of most senders, so that they get to hear the reason.
	confirmTimeout = 20 * time.Second
	// On a stop, requests have this long to be confirmed, and their answers a little longer to go out.
	stopPatience = 2500 * time.Millisecond
	lastAnswers  = 300 * time.Millisecond
)

type source struct {
	*Settings
	env      component.Env
	listener *listen.Listener
	budget   *budget.Budget
	decoder  *decoder
	patience time.Duration

	requests chan *request
	stopping context.Context // done when no further request is taken
	life     context.Context // done when no confirmation is waited for
}

// A request is a whole body, on its way from its handler to the one goroutine that sends.
type request struct {
	query                 string
	peer, peerName        string
	contentType, encoding string
	upload                *budget.Upload
	outcome               chan *refusal // nil for durable; it has room, and gets one value at most
}

func open(ctx context.Context, s *Settings, env component.Env) (component.Source, error) {
	d, err := newDecoder(ctx, s, env)
	if err != nil {
		return nil, err
	}
	l, err := listen.TCP(s.Listen, s.Settings, env)
	if err != nil {
		return nil, err
	}
	return &source{
		Settings: s, env: env, listener: l, decoder: d, patience: confirmTimeout,
		budget: budget.New(max(64<<20, 4*int(s.MaxRequestSize))), requests: make(chan *request),
	}, nil
}

func (s *source) Run(ctx context.Context, in component.Intake) error {
	if s.env.Once || ctx.Err() != nil {
		return s.listener.Close()
	}
	var stop, giveUp context.CancelFunc
	s.stopping, stop = context.WithCancel(ctx)
	s.life, giveUp = context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()

	// HTTP/1 has one request on a connection at a time, so max_connections bounds the requests too.
	var protocols http.Protocols
	protocols.SetHTTP1(true)
	server := &http.Server{
		Handler: s, Protocols: &protocols, MaxHeaderBytes: maxHeaders, ErrorLog: log.New(warnings{s.env.Report}, "", 0),
		ReadHeaderTimeout: headerTimeout, ReadTimeout: readTimeout, IdleTimeout: idleTimeout,
		WriteTimeout: readTimeout + confirmTimeout + headerTimeout,
	}
	var running sync.WaitGroup
	running.Go(func() { _ = server.Serve(s.listener) }) // Accept fails only after Close
	running.Go(func() {
		<-s.stopping.Done()
		defer time.AfterFunc(stopPatience, giveUp).Stop()
		closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), stopPatience+lastAnswers)
		defer cancel()
		_ = server.Shutdown(closing) // whoever is cut off has no 200, and sends again
		_ = server.Close()
		giveUp()
	})
	err := s.sendAll(in)
	stop()
	running.Wait()
	return err
}

func (s *source) sendAll(in component.Intake) error {
	var b *event.Batch
	for s.stopping.Err() == nil {
		select {
		case <-s.stopping.Done():
		case r := <-s.requests:
			if b == nil {
				b = in.NewBatch()
			}
			refused := s.decoder.decode(s.life, b, r)
			r.upload.Free()
			if refused != nil || b.Len() == 0 {
				b.Reset()
				r.outcome <- refused
				continue
			}
			err := in.Send(s.life, b, func() { r.outcome <- nil })
			if err != nil && !errors.Is(err, s.life.Err()) {
				return err
			}
			b = nil
			in.Flush()
		}
	}
	return nil
}

// warnings takes what net/http logs, such as a failed TLS handshake.
type warnings struct{ report component.Reporter }

func (w warnings) Write(line []byte) (int, error) {
	w.report.Warn("connection", errors.New(strings.TrimSpace(strings.TrimPrefix(string(line), "http: "))))
	return len(line), nil
}
