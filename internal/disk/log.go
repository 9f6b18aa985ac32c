// Package disk is the storage of a disk channel: an append-only log of frames, in segment files.
//
// Invariants:
//   - A frame is confirmed only after an fsync of its bytes and of its file's name. The reader sees
//     only confirmed frames, and confirmed bytes never change.
//   - A frame holds events together with the positions that they reach, so a crash keeps both or neither.
//   - After a crash, unconfirmed frames are kept only up to the first torn one. No position gets past
//     events that were not stored.
//   - A seal is written after each fsync. Bad bytes before a seal are damage, which is set aside and
//     counted; bad bytes with no seal after them are a torn tail, which is cut off.
//   - A file is never written again once a write or an fsync of it has failed. Its unconfirmed frames
//     go to a new segment, and a segment ends where the next one begins, whatever else its file holds.
//   - Sequences count events, from 1. A frame without events takes one.
//   - Memory does not grow with the backlog, but for one name per segment.
//
// Appenders encode and queue frames (append.go). One goroutine writes, confirms and deletes
// (writer.go, space.go), and one reads (read.go).
package disk

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/millrace-io/millrace/internal/monitor"
	"github.com/millrace-io/millrace/internal/wake"
)

// WhenFull says what a log does when it has no room.
type WhenFull string

// The policies.
const (
	Block      WhenFull = "block"
	DropOldest WhenFull = "drop-oldest"
	DropNewest WhenFull = "drop-newest"
)

// Options are the settings of a log.
type Options struct {
	Dir string
	// MaxSize caps the segments, and is at least 1 MiB. MinFree is what to leave free on the disk.
	MaxSize, MinFree int64
	WhenFull         WhenFull
	Part             *monitor.Part
}

// limits are the sizes and pauses that follow from the options.
type limits struct {
	segment int64         // a segment ends with the frame that takes it to this size
	reserve int64         // the size of the reserve file
	queue   int           // bytes that may wait while the previous group is written
	poll    time.Duration // how often to look at free space, which changes without notice
	grace   time.Duration // how long CloseWrite and Close wait for the disk
}

func limitsFor(maxSize int64) limits {
	return limits{
		segment: min(maxSize/16, 32<<20), reserve: min(maxSize/4, 2<<20), queue: 4 << 20,
		poll: 250 * time.Millisecond, grace: 2 * time.Second,
	}
}

// Log is an open disk channel. The caller makes sure that only one process opens a folder.
type Log struct {
	options   Options
	limits    limits
	folder    folder
	delivered uint64 // as of Open

	encoders  sync.Pool
	turnstile chan struct{} // held by the one appender that may wait for room, so that none starves
	wake      chan struct{} // tells the writer to look again
	stop      chan struct{} // closed by Close
	stopOnce  sync.Once
	stopped   chan struct{} // closed by the writer, after it has set stopErr
	stopErr   error
	reader    reader

	// confirming is held while durable functions run, so that none runs after CloseWrite.
	confirming sync.Mutex

	mu        sync.Mutex
	changed   chan struct{} // closed and forgotten when anything below changes
	segments  []segment     // oldest first; only the writer changes them
	used      int64         // the sum of their sizes
	queue     group         // appended, and not yet taken by the writer
	promised  int64         // disk space for the frames that are appended and not confirmed
	pending   int           // appends that are not confirmed
	appended  tally         // the end of the last frame that was appended
	confirmed tally         // the end of the last that was confirmed
	cursor    tally         // the end of what was read or dropped
	released  uint64
	refused   int64 // the space that an appender lacked, until there is that much
	short     bool  // an appender has found no room since the last deletion
	reserved  bool  // the reserve file exists
	closing   bool  // no more appends
	ended     bool  // no more confirmations
}

// Open opens or creates the log in a folder, and cuts off a torn tail. delivered is the sequence up to
// which the sink has confirmed: reading and numbering go on above it. The segments below it are kept
// for Positions, until Release is called or their space is needed.
func Open(o Options, delivered uint64) (*Log, error) {
	return open(osFolder(o.Dir), o, limitsFor(o.MaxSize), delivered)
}

func open(f folder, o Options, lim limits, delivered uint64) (*Log, error) {
	l := &Log{
		options: o, limits: lim, folder: f, delivered: delivered,
		turnstile: make(chan struct{}, 1), wake: make(chan struct{}, 1),
		stop: make(chan struct{}), stopped: make(chan struct{}),
	}
	if err := l.recover(); err != nil {
		return nil, fmt.Errorf("open the disk channel in %s: %w", o.Dir, err)
	}
	go (&writer{Log: l}).run()
	return l, nil
}

// Release notes that all up to seq is delivered, and that this is saved. The segments that hold nothing
// else are deleted soon after, and at the latest by Close.
func (l *Log) Release(seq uint64) {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.released = max(l.released, seq)
	l.wakeWriter()
}

// Used returns the size of the segments.
func (l *Log) Used() int64 {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.used
}

// Sync returns once all that was appended is confirmed, or ctx is done.
func (l *Log) Sync(ctx context.Context) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for l.pending > 0 && ctx.Err() == nil {
		l.await(ctx.Done(), nil)
	}
}

// CloseWrite ends appending. It returns once all that was appended is confirmed, or is given up because
// the disk keeps failing. No durable function is called after that.
func (l *Log) CloseWrite() {
	deadline := time.NewTimer(l.limits.grace)
	defer deadline.Stop()
	l.mu.Lock()
	l.closing = true
	l.announce()
	for late := false; l.pending > 0 && !l.ended && !late; {
		late = !l.await(nil, deadline.C)
	}
	l.mu.Unlock()

	l.confirming.Lock()
	defer l.confirming.Unlock()
	l.mu.Lock()
	defer l.mu.Unlock()
	if !l.ended && l.pending > 0 {
		l.options.Part.Log.Warn().Uint64("events", l.appended.events-l.confirmed.events).
			Msg("stopping before the disk has taken these events; a source that keeps positions will read them again")
	}
	l.ended = true
	l.announce()
}

// Close calls CloseWrite, deletes what was released, and lets go of the folder.
func (l *Log) Close() error {
	l.CloseWrite()
	l.stopOnce.Do(func() { close(l.stop) })
	select {
	case <-l.stopped:
		return l.stopErr
	case <-time.After(l.limits.grace):
		return errors.New("close the disk channel in " + l.options.Dir + ": the disk does not answer")
	}
}

func (l *Log) wakeWriter() { wake.Poke(l.wake) }

// announce wakes all who await a change. The caller holds mu.
func (l *Log) announce() {
	if l.changed != nil {
		close(l.changed)
		l.changed = nil
	}
}

// await lets go of mu until something changes, or reports false if done or timeout comes first.
func (l *Log) await(done <-chan struct{}, timeout <-chan time.Time) bool {
	if l.changed == nil {
		l.changed = make(chan struct{})
	}
	changed := l.changed
	l.mu.Unlock()
	defer l.mu.Lock()
	select {
	case <-changed:
		return true
	case <-done:
	case <-timeout:
	}
	return false
}
