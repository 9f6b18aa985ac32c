package socket

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/millrace-io/millrace/component"
	"github.com/millrace-io/millrace/sources/internal/framing"
	"github.com/millrace-io/millrace/sources/internal/listen"
)

const (
	// receiveBuffer is what a UDP socket asks the kernel for. Linux doubles it for its own overhead.
	receiveBuffer = 16 << 20
	// leastOverhead is less than any datagram takes of that buffer beyond its bytes.
	leastOverhead = 256
	countEvery    = time.Second
)

// Datagrams is a source that reads a UDP or a unix datagram socket.
type Datagrams struct {
	socket receiver
	raw    syscall.RawConn
	format Format
	env    component.Env
}

// A receiver is a datagram socket.
type receiver interface {
	net.Conn
	syscall.Conn
	// receive lends the next datagram. It returns the same pointer while the sender is the same.
	receive() ([]byte, *peer, error)
}

// UDP returns a source that owns the socket.
func UDP(conn *net.UDPConn, format Format, env component.Env) *Datagrams {
	d := newDatagrams(newUDPReceiver(conn, format), format, env)
	if !forceReceiveBuffer(d.raw, receiveBuffer) {
		// Linux takes what it allows of this; other systems refuse too much.
		for size := receiveBuffer; size > 0; size /= 2 {
			if conn.SetReadBuffer(size) == nil {
				break
			}
		}
	}
	return d
}

// Unixgram returns a source that owns the socket.
func Unixgram(conn listen.UnixgramConn, format Format, env component.Env) *Datagrams {
	d := newDatagrams(newUnixReceiver(conn, env.Report), format, env)
	askForProcesses(d.raw)
	return d
}

func newDatagrams(socket receiver, format Format, env component.Env) *Datagrams {
	listen.Announce(env, socket.LocalAddr())
	raw, _ := socket.SyscallConn() // it fails only for a nil connection
	return &Datagrams{socket: socket, raw: raw, format: format, env: env}
}

// Run implements component.Source.
func (d *Datagrams) Run(ctx context.Context, in component.Intake) error {
	defer func() { _ = d.socket.Close() }()
	if d.env.Once {
		return nil
	}
	var counting sync.WaitGroup
	defer counting.Wait()
	finished := make(chan struct{})
	defer close(finished)
	counting.Go(func() { d.countDrops(finished) })

	r := &datagramReader{
		Datagrams: d, batcher: batcher{Format: d.format, in: in, report: d.env.Report},
		splitter: framing.NewSplitter(d.format.Framing, int(d.format.MaxEventSize)), stream: rand.Text()[:12],
	}
	err := r.readUntil(ctx)
	if err == nil {
		err = r.drain()
	}
	r.send(nil)
	return errors.Join(err, r.err)
}

// countDrops runs beside the reader, which is waiting for a full channel just when there are most.
func (d *Datagrams) countDrops(finished <-chan struct{}) {
	var counted uint32
	for tick := time.Tick(countEvery); tick != nil; {
		select {
		case <-tick:
		case <-finished:
			tick = nil
		}
		if drops, known := dropsOf(d.raw); known && drops != counted {
			d.env.Report.LostEvents("overrun", int64(drops-counted), fmt.Errorf(
				"the kernel dropped %d datagrams, as they came faster than a channel took them: use TCP, a disk channel, or a larger net.core.rmem_max", drops-counted))
			counted = drops
		}
	}
}

type datagramReader struct {
	*Datagrams
	batcher
	splitter framing.Splitter
	stream   string
	from     *peer     // of the batch's current run
	began    time.Time // the batch
}

func (r *datagramReader) readUntil(ctx context.Context) error {
	defer context.AfterFunc(ctx, func() { _ = r.socket.SetReadDeadline(time.Now()) })()
	for r.err == nil {
		// ctx is looked at after each change of the deadline, so that its wake-up cannot be overwritten unseen.
		if err := r.socket.SetReadDeadline(time.Time{}); err != nil || ctx.Err() != nil {
			return err
		}
		_, err := r.read()
		if err == nil {
			err = r.socket.SetReadDeadline(r.began.Add(linger))
		}
		for err == nil && !r.full() {
			_, err = r.read()
		}
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		r.send(nil)
	}
	return nil
}

// drain reads what the kernel holds, but no more than it can have held at the stop.
func (r *datagramReader) drain() error {
	for left := 2 * receiveBuffer; r.pending(); {
		if left <= 0 {
			r.report.Lost("stopped", errors.New("datagrams were still arriving when the socket was closed"))
			return nil
		}
		_ = r.socket.SetReadDeadline(time.Now().Add(quietTime)) // the read fails too if this does
		n, err := r.read()
		if err != nil && !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		}
		if left -= n + leastOverhead; r.full() {
			r.send(nil)
		}
	}
	return nil
}

func (r *datagramReader) pending() (is bool) {
	_ = r.raw.Control(func(fd uintptr) { // it fails only after Close
		_, _, err := syscall.Recvfrom(int(fd), make([]byte, 1), syscall.MSG_PEEK)
		is = err == nil
	})
	return is
}

// read adds one datagram to the batch, and returns its size.
func (r *datagramReader) read() (int, error) {
	data, from, err := r.socket.receive()
	if err != nil {
		return 0, err
	}
	if r.batch == nil {
		r.began, r.from = time.Now(), nil
	}
	if from != r.from {
		r.from = from
		r.begin(from, r.stream, r.began)
	}
	r.splitter.Restart(r.Framing)
	r.splitter.Split(r.batch, data, true)
	r.added(from, &r.splitter)
	return len(data), nil
}
