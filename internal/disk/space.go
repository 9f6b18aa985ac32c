package disk

import (
	"crypto/rand"
	"fmt"
	"math"
	"slices"
	"syscall"

	"github.com/dustin/go-humanize"
)

// The troubles that a log can have.
const (
	withCap      = "room in the channel"
	withFloor    = "free disk space"
	withWriting  = "writing to disk"
	withReading  = "reading from disk"
	withDeleting = "deleting delivered segments"
)

// The reserve is a file that only holds space. Segments are released after the positions are saved,
// which needs space on the same disk: without a reserve to give up, a full disk would stay full.
const reserveName = "reserve"

func (l *Log) free() int64 {
	free, err := l.folder.free()
	if err != nil {
		return math.MaxInt64 // a write will tell
	}
	return free
}

// lack says why there is no room for a frame, if there is none. The caller holds mu.
func (l *Log) lack(space int64) (with string, err error) {
	o := &l.options
	if held := l.used + l.promised; held > 0 && held+space > o.MaxSize {
		return withCap, fmt.Errorf("the channel has reached its max_size of %s, so %s until its sink catches up",
			humanize.IBytes(uint64(o.MaxSize)), o.WhenFull.effect())
	}
	floor := max(o.MinFree, l.limits.reserve)
	if !l.reserved {
		floor += l.limits.reserve
	}
	if free := l.free(); free-l.promised-space < floor {
		return withFloor, fmt.Errorf("the disk of %s has %s free and the channel leaves %s (min_free), so %s; free some space there",
			o.Dir, humanize.IBytes(uint64(max(free, 0))), humanize.IBytes(uint64(floor)), o.WhenFull.effect())
	}
	return "", nil
}

// foundRoom ends a lack of free space. The caller holds mu.
func (l *Log) foundRoom() {
	l.short, l.refused = false, 0
	l.options.Part.Recovered(withFloor)
}

func (w WhenFull) effect() string {
	switch w {
	case DropOldest:
		return "its oldest events are dropped"
	case DropNewest:
		return "new events are dropped"
	default:
		return "its sources are held back"
	}
}

// canDelete reports whether the oldest segment is done with. The last is kept while it is tiny and no
// space is needed, or a trickle of lines would cost a new file each. The caller holds mu.
func (l *Log) canDelete() bool {
	if len(l.segments) == 0 || l.segments[0].end.seq > l.released {
		return false
	}
	return len(l.segments) > 1 || l.short || !l.reserved || l.segments[0].size >= l.limits.segment/32
}

// tidy deletes the segments that are done with, and reports whether that freed any space.
func (w *writer) tidy() (freed bool) {
	for {
		w.mu.Lock()
		if w.short && w.options.WhenFull == DropOldest && len(w.segments) > 0 && !w.closing {
			w.dropThrough(w.segments[0].end)
		}
		can := w.canDelete()
		w.mu.Unlock()
		if !can {
			return freed
		}
		size := w.segments[0].size
		if err := w.delete(0); err != nil {
			w.options.Part.Trouble(withDeleting, err)
			return freed
		}
		w.options.Part.Recovered(withDeleting)
		freed = freed || size > 0
	}
}

// dropThrough moves the reader on. What it has read already is with the sink, and is not counted.
func (l *Log) dropThrough(end tally) {
	if l.cursor.seq < end.seq {
		l.options.Part.Dropped.Add(int(end.events-l.cursor.events), int(end.bytes-l.cursor.bytes))
		l.cursor = end
	}
	l.released = max(l.released, end.seq)
}

func (w *writer) delete(i int) error {
	if i == len(w.segments)-1 {
		w.closeActive()
	}
	if err := w.folder.remove(w.segments[i].name); err != nil {
		return err
	}
	// Deletions must last in order: a segment that outlived the next would show its abandoned tail.
	if err := w.folder.sync(); unlessMissing(err) != nil {
		return err
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	w.used -= w.segments[i].size
	w.segments = slices.Delete(w.segments, i, i+1)
	// A channel that is refilled as fast as it drains has one long trouble, not one for each segment.
	if w.used+w.promised <= w.options.MaxSize/2 {
		w.options.Part.Recovered(withCap)
	}
	w.short = false
	w.announce()
	return nil
}

// watchSpace gives up the reserve when something else has filled the disk, which no write of ours may
// be there to notice, and takes it again afterwards. Nor may an append be there to notice new room.
func (w *writer) watchSpace() {
	switch {
	case !w.reserved:
		_ = w.makeReserve() // the next commit tries again, and reports
	case w.free() < w.limits.reserve/2:
		w.giveUpReserve()
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.refused > 0 {
		if _, lack := w.lack(w.refused); lack == nil {
			w.foundRoom()
		}
	}
}

func (w *writer) giveUpReserve() {
	if w.reserved && w.folder.remove(reserveName) == nil {
		w.setReserved(false)
	}
}

// makeReserve comes before every write, so that frames never take the space that the reserve gave up.
func (w *writer) makeReserve() error {
	if w.reserved {
		return nil
	}
	if err := w.folder.remove(reserveName); err != nil { // one of another size
		return err
	}
	if w.free() < 2*w.limits.reserve {
		return syscall.ENOSPC
	}
	filler := make([]byte, w.limits.reserve)
	rand.Read(filler) // zeros take no space on a file system that compresses
	if err := writeFile(w.folder, reserveName, filler); err != nil {
		return err
	}
	w.setReserved(true)
	return nil
}

func (w *writer) setReserved(is bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reserved = is
	w.announce()
}
