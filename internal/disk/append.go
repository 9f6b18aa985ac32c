package disk

import (
	"context"
	"errors"
	"time"
	"unsafe"

	"github.com/millrace-io/millrace/event"
)

// A group is the appends that came while the writer was busy. One fsync confirms them all.
type group struct {
	data    []byte // the frames, with blanks for the headers: those depend on the segment
	entries []entry
}

// An entry is one append. If its events were dropped it has no frame, and its header only a start.
type entry struct {
	header  header
	durable func(seq uint64)
}

func (e *entry) frameSize() int64 {
	if e.header.size == 0 {
		return 0
	}
	return headerSize + int64(e.header.size)
}

// space is the most that the entry takes on disk: it may be the one that a seal follows.
func (e *entry) space() int64 {
	if e.header.size == 0 {
		return 0
	}
	return e.frameSize() + headerSize
}

func (g *group) memory() int { return len(g.data) + len(g.entries)*int(unsafe.Sizeof(entry{})) }

// Append adds a frame with b's events, if any, and the positions that they reach. It may be called from
// any goroutine, and keeps nothing of b or positions. It waits while the log is full or the disk fails,
// and returns an error only when ctx is done or CloseWrite has been called.
//
// durable gets the frame's last sequence, after the fsync and before Read can return the frame. The
// calls come from one goroutine, in the order of the appends, and must not block. When DropNewest has
// dropped the events, durable gets the sequence of the frame before.
func (l *Log) Append(ctx context.Context, source string, b *event.Batch, positions []event.Position, durable func(seq uint64)) error {
	enc, ok := l.encoders.Get().(*encoder)
	if !ok {
		enc = new(encoder)
	}
	defer l.encoders.Put(enc)
	h, body := enc.encode(source, b, positions)
	e := entry{h, durable}

	select {
	case l.turnstile <- struct{}{}:
	default: // an append that need not wait succeeds even if ctx is done
		select {
		case l.turnstile <- struct{}{}:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	defer func() { <-l.turnstile }()
	l.mu.Lock()
	defer l.mu.Unlock()
	fits, err := l.awaitRoom(ctx, e.space())
	if err != nil {
		return err
	}
	part := l.options.Part
	part.In.Add(int(h.events), int(h.bodyBytes))
	if fits {
		var blank [headerSize]byte
		l.queue.data = append(append(l.queue.data, blank[:]...), body...)
	} else {
		part.Dropped.Add(int(h.events), int(h.bodyBytes))
		e.header = header{}
	}
	e.header.start, e.header.written = l.appended, time.Now().UnixNano()
	l.queue.entries = append(l.queue.entries, e)
	l.appended = e.header.end()
	l.promised += e.space()
	l.pending++
	l.wakeWriter()
	return nil
}

// awaitRoom waits until the queue can take an entry, and reports whether its frame is to be kept.
func (l *Log) awaitRoom(ctx context.Context, space int64) (fits bool, err error) {
	for {
		if l.closing {
			return false, errors.New("the disk channel is closed")
		}
		if l.queue.memory() < l.limits.queue {
			with, lack := l.lack(space)
			if lack == nil {
				l.foundRoom()
				return true, nil
			}
			l.short, l.refused = true, space
			l.released = max(l.released, l.delivered)
			l.wakeWriter()
			if !l.canDelete() {
				l.options.Part.Trouble(with, lack)
				if l.options.WhenFull == DropNewest {
					return false, nil
				}
			}
		}
		if l.await(ctx.Done(), time.After(l.limits.poll)); ctx.Err() != nil {
			l.short = false
			return false, ctx.Err()
		}
	}
}
