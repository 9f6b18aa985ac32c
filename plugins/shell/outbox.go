package shell

import (
	"io"
	"sync"

	"github.com/millrace-io/millrace/internal/wake"
)

// An outbox writes to the child, so that nobody else waits for it to read.
type outbox struct {
	wake chan struct{}

	mu      sync.Mutex
	answers []byte
	queue   [][]byte // each is whole messages
}

// post takes messages over.
func (o *outbox) post(messages []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, messages)
	wake.Poke(o.wake)
}

// answer copies task ids, which go ahead of the queue: the child is waiting for them.
func (o *outbox) answer(tasks []byte) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.answers = append(o.answers, tasks...)
	wake.Poke(o.wake)
}

// take appends what is to be written next.
func (o *outbox) take(dst []byte) []byte {
	o.mu.Lock()
	defer o.mu.Unlock()
	if len(o.answers) > 0 {
		dst, o.answers = append(dst, o.answers...), o.answers[:0]
	} else if len(o.queue) > 0 {
		dst = append(dst, o.queue[0]...)
		o.queue[0], o.queue = nil, o.queue[1:]
	}
	return dst
}

// write has no error to return: a child that does not read is found to have ended, or to hang.
func (o *outbox) write(w io.Writer, stop <-chan struct{}) {
	var next []byte
	for {
		if next = o.take(next[:0]); len(next) > 0 {
			if _, err := w.Write(next); err != nil {
				return
			}
			continue
		}
		select {
		case <-o.wake:
		case <-stop:
			return
		}
	}
}
