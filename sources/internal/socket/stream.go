package socket

import (
	"context"
	"crypto/rand"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

// The times from a stop, which add up to what the engine allows.
const (
	// acceptTime lets in the connections that the kernel had accepted already.
	acceptTime = 50 * time.Millisecond
	drainTime  = 2 * time.Second
	replyTime  = 3 * time.Second
)

// Stream is a source that reads the connections of a listener.
type Stream struct {
	Listener *listen.Listener
	Format
	Limits
	// Reply answers each message with OK once it is durable.
	Reply bool
	Env   component.Env
}

// A server is a running Stream.
type server struct {
	*Stream
	collector *collector
	// These end one after the other.
	reading, draining, replying context.Context
}

// Run implements component.Source.
func (s *Stream) Run(ctx context.Context, in component.Intake) error {
	if s.Env.Once || ctx.Err() != nil {
		return s.Listener.Close()
	}
	ctx, stop := context.WithCancel(ctx)
	defer stop()
	accepting, endAccepting := after(ctx, acceptTime)
	defer endAccepting()
	draining, endDraining := after(ctx, drainTime)
	defer endDraining()
	replying, endReplying := after(ctx, replyTime)
	defer endReplying()

	srv := &server{Stream: s, collector: newCollector(draining, s, in), reading: ctx, draining: draining, replying: replying}
	var running sync.WaitGroup
	running.Go(func() {
		<-accepting.Done()
		_ = s.Listener.Close() // nothing depends on it
	})
	running.Go(srv.accept)
	err := srv.collector.run(stop)
	running.Wait()
	return err
}

// accept returns, and ends the collector, once the listener and all its connections are closed.
func (s *server) accept() {
	defer close(s.collector.turns)
	var open sync.WaitGroup
	defer open.Wait()
	run := rand.Text()[:12]
	for n := 1; ; n++ {
		socket, err := s.Listener.AcceptPlain()
		if err != nil {
			return
		}
		open.Go(newConn(s, socket, fmt.Sprint(run, "-", n)).serve)
	}
}
