package socket

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"sync"
	"time"
)

const (
	reply          = "OK\n"
	repliesAtATime = 1024
	// unreadTime is how long a sender that has finished may leave its replies unread.
	unreadTime = 30 * time.Second
)

var manyReplies = bytes.Repeat([]byte(reply), repliesAtATime)

// replies counts what a connection is owed. A goroutine writes them while any are due, so a sender that
// does not read blocks that alone.
type replies struct {
	mu        sync.Mutex
	waiting   int64 // messages that are not durable yet
	due       int64
	confirmed time.Time
	writing   bool
	broken    bool
	settled   chan struct{} // made when the reading has ended, and closed when nothing is owed
}

func (r *replies) owe(n int64) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting += n
}

// lastWait returns when the sender last had to wait for a reply.
func (r *replies) lastWait() time.Time {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.waiting > 0 {
		return time.Now()
	}
	return r.confirmed
}

// confirm makes n replies due. It does not block.
func (c *conn) confirm(n int64, now time.Time) {
	r := &c.replies
	r.mu.Lock()
	defer r.mu.Unlock()
	r.waiting, r.due, r.confirmed = r.waiting-n, r.due+n, now
	if !r.writing && !r.broken {
		r.writing = true
		go c.writeReplies()
	}
}

func (c *conn) writeReplies() {
	var err error
	for n := c.nextReplies(nil); n > 0; n = c.nextReplies(err) {
		if _, err = c.text.Write(manyReplies[:n*len(reply)]); err == nil {
			err = c.wire.flush()
		}
	}
	if errors.Is(err, os.ErrDeadlineExceeded) {
		c.server.Env.Report.Warn("replies", fmt.Errorf("%s does not read its replies: if no sender does, turn reply off", c.peer.label))
	}
}

// nextReplies returns how many to write, after a write that ended with err. With 0, the writer must end.
func (c *conn) nextReplies(err error) int {
	r := &c.replies
	r.mu.Lock()
	defer r.mu.Unlock()
	r.broken = r.broken || err != nil
	if n := min(r.due, repliesAtATime); n > 0 && !r.broken {
		if r.due -= n; r.settled != nil {
			_ = c.wire.SetWriteDeadline(time.Now().Add(unreadTime))
		}
		return int(n)
	}
	if r.writing = false; r.settled != nil && (r.broken || r.waiting == 0) {
		close(r.settled)
	}
	return 0
}

// awaitReplies follows the last turn. It returns once no reply is owed or none can be given.
func (c *conn) awaitReplies() {
	r := &c.replies
	r.mu.Lock()
	if !r.writing && (r.broken || r.waiting == 0) {
		r.mu.Unlock()
		return
	}
	r.settled = make(chan struct{})
	_ = c.wire.SetWriteDeadline(time.Now().Add(unreadTime))
	r.mu.Unlock()

	// Closing ends a write that is blocked.
	defer context.AfterFunc(c.server.replying, func() {
		_ = c.wire.Close()
		r.mu.Lock()
		defer r.mu.Unlock()
		if !r.writing && !r.broken && r.waiting > 0 {
			close(r.settled)
		}
		r.broken = true
	})()
	<-r.settled
}
