package socket

import (
	"errors"
	"io"
	"sync"
	"syscall"

	"github.com/millrace-io/millrace/sources/internal/listen"
)

// maxUnsent bounds what a sender that does not read can make TLS queue for it.
const maxUnsent = 64 << 10

// errDry is a temporary net.Error, so crypto/tls can go on after it in the middle of a record.
var errDry error = syscall.EAGAIN

// A wire is a connection that never blocks once prompt is set. That goes for Write too, since crypto/tls
// may write in the middle of a Read, and holds a lock while it does.
type wire struct {
	*listen.Conn
	prompt bool
	fd     int // valid during a turn

	mu     sync.Mutex
	unsent []byte
}

func (w *wire) Read(p []byte) (int, error) {
	if !w.prompt {
		return w.Conn.Read(p)
	}
	for {
		n, err := syscall.Read(w.fd, p)
		switch {
		case errors.Is(err, syscall.EINTR):
		case err != nil:
			return 0, err
		case n == 0:
			return 0, io.EOF
		default:
			return n, nil
		}
	}
}

// Write keeps p for flush.
func (w *wire) Write(p []byte) (int, error) {
	if !w.prompt {
		return w.Conn.Write(p)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.unsent) > maxUnsent {
		return 0, syscall.ENOBUFS
	}
	w.unsent = append(w.unsent, p...)
	return len(p), nil
}

// flush blocks until what was written has gone out. Calls come one at a time.
func (w *wire) flush() error {
	w.mu.Lock()
	unsent := w.unsent
	w.unsent = nil
	w.mu.Unlock()
	_, err := w.Conn.Write(unsent)
	return err
}
