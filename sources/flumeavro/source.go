package flumeavro

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/budget"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

const (
	// maxUnanswered is how many calls of one connection may wait for their answers.
	maxUnanswered = 64
	// callTimeout is for a call to arrive once it has begun, and for an answer to be taken.
	callTimeout = time.Minute
	// On a stop, calls have this long to be confirmed.
	stopPatience = 2500 * time.Millisecond
)

type source struct {
	*Settings
	env      component.Env
	rules    []rule
	listener *listen.Listener
	budget   *budget.Budget

	in       component.Intake
	stopping context.Context // done when no further call is taken
	life     context.Context // done when no confirmation is waited for

	turn     chan struct{} // held while a call is decoded and sent
	instance string
	calls    int64
}

// An answer goes out once durable is closed.
type answer struct {
	frame   []byte
	durable chan struct{}
}

// An ending is the engine's error, as against a sender's fault.
type ending struct{ error }

func open(_ context.Context, s *Settings, env component.Env) (component.Source, error) {
	rules, err := s.rules()
	if err != nil {
		return nil, err
	}
	l, err := listen.TCP(s.Listen, s.Settings, env)
	if err != nil {
		return nil, err
	}
	return &source{
		Settings: s, env: env, rules: rules, listener: l, budget: budget.New(max(64<<20, 4*int(s.MaxRequestSize))),
		turn: make(chan struct{}, 1), instance: rand.Text()[:12],
	}, nil
}

func (s *source) Run(ctx context.Context, in component.Intake) error {
	if s.env.Once {
		return s.listener.Close()
	}
	var connections *errgroup.Group
	var giveUp context.CancelFunc
	connections, s.stopping = errgroup.WithContext(ctx)
	s.life, giveUp = context.WithCancel(context.WithoutCancel(ctx))
	defer giveUp()
	s.in = in
	context.AfterFunc(s.stopping, func() {
		_ = s.listener.Close() // it only listens
		time.AfterFunc(stopPatience, giveUp)
	})
	for {
		conn, err := s.listener.AcceptPlain()
		if err != nil { // it is closed
			return connections.Wait()
		}
		connections.Go(func() error { return s.serve(conn) })
	}
}

// serve closes a connection after any fault. Its sender then sends again what has had no answer.
func (s *source) serve(conn net.Conn) error {
	hangUp := func() { _ = conn.Close() } // what it had to say has been written
	defer hangUp()
	defer context.AfterFunc(s.life, hangUp)()
	peer := conn.RemoteAddr().(*net.TCPAddr).AddrPort().Addr().Unmap()
	if !allows(s.rules, peer) {
		s.env.Report.Warn("access", fmt.Errorf("refused a connection from %s, as access denies it", peer))
		return nil
	}
	defer context.AfterFunc(s.stopping, func() { _ = conn.SetReadDeadline(time.Now()) })()
	stream, err := unwrap(conn, s.listener.TLS)
	if err == nil {
		answers := make(chan answer, maxUnanswered)
		var answering sync.WaitGroup
		answering.Go(func() { s.answerAll(stream, answers, hangUp) })
		for first := true; err == nil; first = false {
			err = s.take(stream, peer, first, answers)
		}
		close(answers)
		defer answering.Wait()
	}
	if end, is := errors.AsType[ending](err); is && !errors.Is(end.error, s.life.Err()) {
		return end.error
	}
	if s.stopping.Err() == nil && !hasLeft(err) {
		s.env.Report.Warn("connection", fmt.Errorf("closed the connection from %s, and took nothing of its last call: %w", peer, err))
	}
	return nil
}

// hasLeft reports whether a sender has hung up between two calls. It need not end its zlib stream first.
func hasLeft(err error) bool {
	return errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, syscall.ECONNRESET) || errors.Is(err, net.ErrClosed)
}

// deadline sets that of reading, unless a stop has.
func (s *source) deadline(conn net.Conn, at time.Time) error {
	_ = conn.SetReadDeadline(at) // a closed connection shows in the next read
	return s.stopping.Err()
}

// take reads one call, and sends its events.
func (s *source) take(stream *layer, peer netip.Addr, first bool, answers chan<- answer) error {
	if err := s.deadline(stream, time.Time{}); err != nil {
		return err
	}
	if _, err := stream.in.Peek(1); err != nil {
		return err
	}
	call := frame{from: stream, room: int64(s.MaxRequestSize)}
	err := s.deadline(stream, time.Now().Add(callTimeout))
	if err == nil {
		err = call.begin()
	}
	if err != nil {
		return err
	}
	upload := s.budget.Begin(func() { _ = stream.SetReadDeadline(time.Now()) })
	defer upload.Free()
	if err = upload.Fill(&call, int(s.MaxRequestSize)); upload.Arrived() || errors.Is(err, budget.ErrNoMemory) {
		return errors.New("too many calls are waiting, or this one comes too slowly")
	} else if err != nil {
		return err
	}
	reply, durable, err := s.send(upload, peer, first)
	if err == nil {
		answers <- answer{framed(call.serial, reply), durable}
	}
	return err
}

func (s *source) send(upload *budget.Upload, peer netip.Addr, first bool) (reply []byte, durable chan struct{}, err error) {
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-s.stopping.Done():
		return nil, nil, s.stopping.Err()
	}
	s.calls++
	b := s.in.NewBatch()
	b.Begin("calls from "+peer.String(), s.instance+"-"+strconv.FormatInt(s.calls, 10), time.Now())
	reply, err = decode(b, upload.Data, first)
	if upload.Free(); err != nil {
		return nil, nil, err
	}
	durable = make(chan struct{})
	if err := s.in.Send(s.life, b, func() { close(durable) }); err != nil {
		return nil, nil, ending{err}
	}
	s.in.Flush()
	return reply, durable, nil
}

func (s *source) answerAll(stream *layer, answers <-chan answer, hangUp func()) {
	var err error
	for a := range answers {
		if err != nil {
			continue
		}
		select {
		case <-a.durable:
			_ = stream.SetWriteDeadline(time.Now().Add(callTimeout)) // a closed connection shows in the write
			_, err = stream.Write(a.frame)
		case <-s.life.Done():
			err = s.life.Err()
		}
		if err != nil {
			hangUp()
		}
	}
}
