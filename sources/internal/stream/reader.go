package stream

import (
	"context"
	"errors"
	"io"
	"os"
	"time"

	"golang.org/x/sys/unix"
)

const (
	// pipeSize is the most that Linux lets a writer make a pipe hold.
	pipeSize = 1 << 20
	// finishTime is how long a stop waits for the end of a line.
	finishTime = 250 * time.Millisecond
	// After a read of less than trickle, a pause of linger lets a writer of single lines fill a batch.
	trickle = 8 << 10
	linger  = time.Millisecond
)

// A Reader reads a descriptor until its end, or until a stop. Then it still gives what a pipe holds,
// and the rest of a line that was begun. It leaves the descriptor's mode alone, which other processes
// may share.
type Reader struct {
	// Quiet, unless 0, is how long a silence may last before Read returns os.ErrDeadlineExceeded.
	Quiet time.Duration

	ctx     context.Context
	fd      int
	wake    *os.File // ends with ctx
	release func()
	// eager is for a descriptor that does not block. It is read before it is polled, since poll does
	// not tell of a named pipe's writer that has left before the pipe was opened.
	eager bool

	last     int // bytes in the latest read
	midLine  bool
	drain    int // bytes that may be taken after a stop
	deadline time.Time
}

// NewReader returns a Reader that stops when ctx is done.
func NewReader(ctx context.Context, fd int) (*Reader, error) {
	r := &Reader{ctx: ctx}
	if err := r.Reset(fd); err != nil {
		return nil, err
	}
	wake, waker, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	stop := context.AfterFunc(ctx, func() { _ = waker.Close() })
	r.wake, r.release = wake, func() {
		stop()
		_, _ = waker.Close(), wake.Close() // nothing was written
	}
	return r, nil
}

// Reset goes on with another descriptor.
func (r *Reader) Reset(fd int) error {
	var stat unix.Stat_t
	flags, err := unix.FcntlInt(uintptr(fd), unix.F_GETFL, 0)
	if err = errors.Join(err, unix.Fstat(fd, &stat)); err != nil {
		return err
	}
	r.fd, r.eager, r.last, r.midLine, r.drain = fd, flags&unix.O_NONBLOCK != 0, 0, false, pipeSize
	if stat.Mode&unix.S_IFMT == unix.S_IFREG {
		r.drain = 0
	}
	return nil
}

// Close frees the Reader, and leaves the descriptor open.
func (r *Reader) Close() { r.release() }

// Wait reports whether there is something to read or an end, before the limit or a stop. A negative
// limit is none.
func (r *Reader) Wait(limit time.Duration) bool {
	fds := []unix.PollFd{{Fd: int32(r.fd), Events: unix.POLLIN}, {Fd: int32(r.wake.Fd()), Events: unix.POLLIN}}
	poll(fds, limit)
	return fds[0].Revents != 0
}

func poll(fds []unix.PollFd, limit time.Duration) {
	for {
		if _, err := unix.Poll(fds, int(limit.Milliseconds())); !errors.Is(err, unix.EINTR) {
			return
		}
	}
}

func (r *Reader) Read(p []byte) (int, error) {
	// A pause on a named pipe could miss the moment between two writers.
	if !r.eager && 0 < r.last && r.last < trickle {
		time.Sleep(linger)
	}
	limit := r.Quiet
	if limit == 0 {
		limit = -time.Second
	}
	for ready := r.eager; r.ctx.Err() == nil; {
		if ready {
			if n, err := r.read(p); !errors.Is(err, unix.EAGAIN) {
				return n, err
			}
		}
		if ready = r.Wait(limit); !ready && r.Quiet > 0 && r.ctx.Err() == nil {
			return 0, os.ErrDeadlineExceeded
		}
	}
	return r.finish(p)
}

// finish is Read after a stop.
func (r *Reader) finish(p []byte) (n int, err error) {
	if r.drain > 0 && r.Wait(0) {
		n, err = r.read(p)
		if r.drain -= n; !errors.Is(err, unix.EAGAIN) {
			return n, err
		}
	}
	if r.deadline.IsZero() {
		r.drain, r.deadline = 0, time.Now().Add(finishTime)
	}
	// One byte at a time, so that whoever reads next begins with a whole line.
	for ; r.midLine && n < len(p); n++ {
		fds, left := []unix.PollFd{{Fd: int32(r.fd), Events: unix.POLLIN}}, time.Until(r.deadline)
		if poll(fds, max(left, 0)); left <= 0 || fds[0].Revents == 0 {
			break
		}
		if _, err := r.read(p[n : n+1]); err != nil {
			break
		}
	}
	if n < len(p) {
		return n, io.EOF
	}
	return n, nil
}

func (r *Reader) read(p []byte) (int, error) {
	for {
		n, err := unix.Read(r.fd, p)
		switch {
		case errors.Is(err, unix.EINTR):
			continue
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		}
		r.last, r.midLine = n, p[n-1] != '\n'
		return n, nil
	}
}
