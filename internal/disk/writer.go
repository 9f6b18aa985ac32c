package disk

import (
	"errors"
	"fmt"
	"time"

	"github.com/millrace-io/millrace/internal/backoff"
)

// The writer is the goroutine that changes the folder. It may read the log's segments without the lock.
type writer struct {
	*Log
	active file // the last segment, while it takes frames
	taken  group
	rest   group // the part of taken that is not confirmed
}

func (w *writer) run() {
	defer close(w.stopped)
	poll := time.NewTicker(w.limits.poll)
	defer poll.Stop()
	var (
		pause backoff.Backoff
		retry <-chan time.Time
	)
	for {
		if w.tidy() {
			retry = nil // the space may be what a write was waiting for
		}
		if retry == nil && w.take() {
			err := w.commit()
			if err == nil {
				pause.Reset()
				w.options.Part.Recovered(withWriting)
				continue
			}
			w.failed(err)
			retry = time.After(min(pause.Next(), 4*w.limits.poll))
		}
		select {
		case <-w.wake:
		case <-retry:
			retry = nil
		case <-poll.C:
			w.watchSpace()
		case <-w.stop:
			w.finish()
			return
		}
	}
}

// take reports whether there is something to commit, and fetches the queue if need be.
func (w *writer) take() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	if len(w.rest.entries) == 0 && len(w.queue.entries) > 0 {
		clear(w.taken.entries)
		w.taken, w.queue = w.queue, group{w.taken.data[:0], w.taken.entries[:0]}
		w.rest = w.taken
		w.announce()
	}
	return len(w.rest.entries) > 0 && !w.ended
}

// commit makes durable and confirms as many entries as one segment takes.
func (w *writer) commit() error {
	if len(w.rest.data) == 0 {
		w.confirm(len(w.rest.entries), 0, 0)
		return nil
	}
	if err := w.makeReserve(); err != nil {
		return err
	}
	if w.active == nil {
		if err := w.startSegment(w.rest.entries[0].header.start); err != nil {
			return err
		}
	}
	seg := &w.segments[len(w.segments)-1]
	n, size := 0, int64(0)
	for ; n < len(w.rest.entries) && seg.size+size < w.limits.segment; n++ {
		if e := &w.rest.entries[n]; e.frameSize() > 0 {
			e.header.put(w.rest.data[size:], seg.salt)
			size += e.frameSize()
		}
	}
	if _, err := w.active.WriteAt(w.rest.data[:size], seg.size); err != nil {
		return err
	}
	if err := w.active.Sync(); err != nil {
		return err
	}
	// The next fsync covers the seal. If it is lost, whole frames are still recovered.
	grown := size
	if writeSeal(w.active, seg, w.rest.entries[n-1].header.end(), seg.size+size) == nil {
		grown += headerSize
	}
	if grown == size || seg.size+grown >= w.limits.segment {
		w.closeActive()
	}
	w.confirm(n, size, grown)
	return nil
}

// confirm tells the appenders of the first n entries, and then the reader. Their frames have size
// bytes, and the last segment has grown by those and a seal.
func (w *writer) confirm(n int, size, grown int64) {
	done := w.rest.entries[:n]
	w.rest = group{w.rest.data[size:], w.rest.entries[n:]}
	w.confirming.Lock()
	defer w.confirming.Unlock()
	if w.ended { // it changes only under both locks
		return
	}
	var space int64
	for i := range done {
		space += done[i].space()
		done[i].durable(done[i].header.end().seq)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.confirmed = done[n-1].header.end()
	if grown > 0 {
		seg := &w.segments[len(w.segments)-1]
		seg.end, seg.size = w.confirmed, seg.size+grown
	}
	w.used, w.promised, w.pending = w.used+grown, w.promised-space, w.pending-n
	w.announce()
}

func (w *writer) startSegment(start tally) error {
	// Segments are ordered by their starts, so an earlier attempt at this one must go first.
	for n := len(w.segments); n > 0 && w.segments[n-1].start.seq == start.seq; n-- {
		if err := w.delete(n - 1); err != nil {
			return err
		}
	}
	seg := newSegment(start)
	w.mu.Lock()
	w.segments = append(w.segments, seg)
	w.mu.Unlock()
	f, err := w.folder.open(seg.name)
	if err != nil {
		return err
	}
	w.active = f
	return w.folder.sync()
}

// failed abandons the active segment: after a failure, the page cache may show bytes that the disk
// will never have.
func (w *writer) failed(err error) {
	if w.active != nil {
		_ = w.active.Truncate(w.segments[len(w.segments)-1].size) // only to free space: the next segment overrides the rest
		w.closeActive()
	}
	remedy := "check the disk"
	if isFull(err) {
		remedy = "free some space there"
		w.giveUpReserve()
	}
	w.options.Part.Trouble(withWriting, fmt.Errorf("cannot write to %s, so its sources are held back (%s): %w", w.options.Dir, remedy, err))
}

func (w *writer) closeActive() {
	if w.active != nil {
		_ = w.active.Close() // all that counts in it has been synced
		w.active = nil
	}
}

func (w *writer) finish() {
	w.tidy()
	if w.active != nil {
		if err := errors.Join(unlessMissing(w.active.Sync()), w.active.Close()); err != nil {
			w.stopErr = fmt.Errorf("close the disk channel in %s: %w", w.options.Dir, err)
		}
	}
}
