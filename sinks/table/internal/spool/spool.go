// Package spool keeps an agent's rows on disk from their confirmation until they are published.
//
// Invariants:
//   - Only what is fsynced is read.
//   - An instance never appends to another's segment, nor to anything after a failed write. So a torn frame is
//     the last of its segment.
//   - Segments are deleted oldest first, and the one that a Mark names only when the others are durably gone. So a
//     Mark that names no segment means that nothing here has been published.
//   - The label has a schema that covers all the rows.
package spool

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync"

	"github.com/millrace-io/millrace/internal/atomicfile"
	"github.com/millrace-io/millrace/internal/wake"
)

// Mark is a place in a spool: a segment's tag, and an offset. The zero Mark is before everything.
type Mark int64

func markAt(tag int32, offset int64) Mark { return Mark(int64(tag)<<32 | offset) }
func (m Mark) tag() int32                 { return int32(m >> 32) }
func (m Mark) offset() int64              { return int64(uint32(m)) }

// Spool has one goroutine that appends, one that syncs, and one Reader.
type Spool struct {
	// Synced is poked when there is more to read.
	Synced chan struct{}

	dir                  string
	maxSize, segmentSize int64
	freed                chan struct{}
	label                label

	syncing sync.Mutex // comes before mu, and keeps file open
	mu      sync.Mutex
	// file, unless nil, is the last of the segments.
	file            *os.File
	segments        []*segment
	number          int64
	size            int64
	written, synced int64 // bytes, by this instance
	frames          []byte
	broken          error
}

// Open opens or creates the spool in a folder. Append waits while it has maxSize bytes.
func Open(dir, host string, maxSize int64) (*Spool, error) {
	s := &Spool{dir: dir, maxSize: maxSize, segmentSize: maxSize / 32, Synced: make(chan struct{}, 1), freed: make(chan struct{}, 1)}
	err := atomicfile.MakeDir(dir)
	if err == nil {
		s.segments, err = listSegments(dir)
	}
	if err == nil {
		s.label, err = readLabel(dir, host, len(s.segments) == 0)
	}
	if err != nil {
		return nil, s.explain(err)
	}
	for _, seg := range s.segments {
		s.size, s.number = s.size+seg.size, seg.number
	}
	return s, nil
}

func (s *Spool) explain(err error) error { return fmt.Errorf("the spool in %s: %w", s.dir, err) }

// Size returns the bytes that it has on disk.
func (s *Spool) Size() int64 {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.size
}

// Append writes rows, and returns what to give to Sync.
func (s *Spool) Append(ctx context.Context, rows []byte) (ticket int64, err error) {
	for s.Size() >= s.maxSize {
		select {
		case <-s.freed:
		case <-ctx.Done():
			return 0, context.Cause(ctx)
		}
	}
	if err := s.sealIf(func(last *segment) bool { return last.size >= s.segmentSize }); err != nil {
		return 0, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.broken == nil && s.file == nil {
		s.fail(s.begin())
	}
	if s.broken != nil {
		return 0, s.broken
	}
	s.frames = appendFrame(s.frames[:0], rows)
	if _, err := s.file.Write(s.frames); err != nil {
		s.fail(err)
		return 0, s.broken
	}
	n := int64(len(s.frames))
	s.segments[len(s.segments)-1].size += n
	s.size, s.written = s.size+n, s.written+n
	return s.written, nil
}

func (s *Spool) fail(err error) {
	if err != nil && s.broken == nil {
		s.broken = s.explain(err)
	}
}

func (s *Spool) begin() error {
	s.number++
	seg := &segment{number: s.number}
	for seg.tag == 0 || s.find(seg.tag) >= 0 {
		seg.tag = rand.Int32N(math.MaxInt32)
	}
	file, err := os.OpenFile(filepath.Join(s.dir, seg.name()), os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	s.file, s.segments = file, append(s.segments, seg)
	return atomicfile.SyncDir(s.dir)
}

// sealIf ends the segment that is being written, if there is one and it is due.
func (s *Spool) sealIf(due func(last *segment) bool) error {
	isDue := func() bool { return s.file != nil && s.broken == nil && due(s.segments[len(s.segments)-1]) }
	s.mu.Lock()
	worthWaiting := isDue()
	s.mu.Unlock()
	if !worthWaiting {
		return nil
	}
	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if isDue() {
		last := s.segments[len(s.segments)-1]
		if s.fail(errors.Join(s.file.Sync(), s.file.Close())); s.broken == nil {
			last.synced, s.synced = last.size, s.written
			wake.Poke(s.Synced)
		}
		s.file = nil
	}
	return s.broken
}

// Sync makes what was appended up to a ticket durable, and with it all that has been appended since.
func (s *Spool) Sync(ticket int64) error {
	s.syncing.Lock()
	defer s.syncing.Unlock()
	s.mu.Lock()
	defer s.mu.Unlock()
	if ticket <= s.synced {
		return nil
	}
	if s.broken != nil {
		return s.broken
	}
	file, last := s.file, s.segments[len(s.segments)-1]
	size, written := last.size, s.written
	s.mu.Unlock()
	err := file.Sync()
	s.mu.Lock()
	if s.fail(err); err != nil {
		return s.broken
	}
	last.synced, s.synced = size, written
	wake.Poke(s.Synced)
	return nil
}

// Close frees the spool. What has not been synced is cut off, because it will be sent again.
func (s *Spool) Close() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.file == nil {
		return nil
	}
	return errors.Join(s.file.Truncate(s.segments[len(s.segments)-1].synced), s.file.Close())
}

// Release deletes what is before a mark, as far as whole segments allow.
func (s *Spool) Release(m Mark) error {
	defer wake.Poke(s.freed)
	// If it cannot be sealed, that is for Append to say.
	_ = s.sealIf(func(last *segment) bool { return markAt(last.tag, last.size) == m })
	s.mu.Lock()
	defer s.mu.Unlock()
	i := s.find(m.tag())
	if i < 0 {
		return nil
	}
	err := s.remove(i)
	if err == nil && m.offset() >= s.segments[0].size && (len(s.segments) > 1 || s.file == nil) {
		err = s.remove(1)
	}
	return err
}

func (s *Spool) remove(n int) error {
	if n == 0 {
		return nil
	}
	for range n {
		if err := os.Remove(filepath.Join(s.dir, s.segments[0].name())); err != nil && !errors.Is(err, os.ErrNotExist) {
			return s.explain(err)
		}
		s.size, s.segments = s.size-s.segments[0].size, s.segments[1:]
	}
	return atomicfile.SyncDir(s.dir)
}

func (s *Spool) find(tag int32) int {
	for i, seg := range s.segments {
		if seg.tag == tag {
			return i
		}
	}
	return -1
}
