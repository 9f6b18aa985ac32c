package disk

import (
	"context"
	"fmt"
	"io"
	"path/filepath"
	"strings"

	"github.com/millrace-io/millrace/event"
	"github.com/millrace-io/millrace/internal/backoff"
)

type reader struct {
	scanner
	decoder
}

// Read waits for the next confirmed frame, puts its events in the empty b, and returns its last
// sequence. It belongs to one goroutine. b stays empty for a frame of positions only, and for a damaged
// stretch, so that the sequence still moves on. Its errors are ctx's, and io.EOF once CloseWrite has
// returned and all is read; a disk that fails is tried again without end.
func (l *Log) Read(ctx context.Context, b *event.Batch) (seq uint64, err error) {
	r, part := &l.reader, l.options.Part
	var pause backoff.Backoff
	for {
		from, err := l.aim(ctx)
		if err != nil {
			return 0, err
		}
		p, err := r.next()
		if err != nil {
			part.Trouble(withReading, fmt.Errorf("cannot read the channel (check the disk; deleting the file gives up its events): %w", err))
			if err := pause.Sleep(ctx); err != nil {
				return 0, err
			}
			continue
		}
		part.Recovered(withReading)
		if p.end.seq <= from.seq {
			continue
		}
		var cause error
		if !p.damaged {
			cause = r.decode(&p.header, p.body, from.seq, b)
		}
		if !l.advance(from, p.end) {
			b.Reset()
			continue
		}
		if p.damaged || cause != nil {
			l.setAside(&r.segment, &p, describe(&r.segment, &p, from.seq, cause))
		}
		part.Out.AddBatch(b)
		return p.end.seq, nil
	}
}

// aim waits until there is something to read, and points the scanner at its segment.
func (l *Log) aim(ctx context.Context) (cursor tally, err error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for {
		if err := ctx.Err(); err != nil {
			return cursor, err
		}
		if waiting := above(l.segments, l.cursor.seq); len(waiting) > 0 {
			if seg := waiting[0]; seg.name == l.reader.segment.name {
				l.reader.segment = seg
			} else {
				l.reader.begin(l.folder, seg)
			}
			return l.cursor, nil
		}
		if l.ended {
			return cursor, io.EOF
		}
		l.await(ctx.Done(), nil)
	}
}

// advance moves the cursor, unless DropOldest has moved it meanwhile and counted those events.
func (l *Log) advance(from, to tally) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.cursor != from {
		return false
	}
	l.cursor = to
	return true
}

// Damage is a stretch of a segment that cannot be read.
type Damage struct {
	Segment      string
	Offset, Size int64
	// First and Last are the sequences that it held, and Events is how many of them were events.
	First, Last, Events uint64
	// Cause is nil when a checksum is wrong or bytes are missing.
	Cause error
}

func describe(seg *segment, p *piece, after uint64, cause error) Damage {
	from := p.placeAfter(after)
	return Damage{seg.name, p.offset, p.size, from.seq + 1, p.end.seq, p.end.events - from.events, cause}
}

func (d Damage) String() string {
	what := fmt.Sprintf("%d bytes at offset %d of %s are damaged", d.Size, d.Offset, d.Segment)
	if d.Size == 0 {
		what = fmt.Sprintf("frames are missing after offset %d of %s", d.Offset, d.Segment)
	}
	if d.Cause != nil {
		what += " (" + d.Cause.Error() + ")"
	}
	return fmt.Sprintf("%s: %d events are lost, sequences %d to %d", what, d.Events, d.First, d.Last)
}

const damagedSuffix = ".damaged"

func (l *Log) setAside(seg *segment, p *piece, d Damage) {
	note := ""
	if p.size > 0 {
		name := fmt.Sprintf("%s.%d%s", seg.name, p.offset, damagedSuffix)
		note = "; the bytes are kept in " + filepath.Join(l.options.Dir, name)
		if err := l.copyAside(seg, p, name); err != nil {
			note = "; the bytes are not kept: " + err.Error()
		}
	}
	l.options.Part.Lost("damaged", fmt.Errorf("%s%s; check the disk", d, note))
}

func (l *Log) copyAside(seg *segment, p *piece, name string) error {
	sizes, err := l.folder.list()
	if err != nil {
		return err
	}
	var kept int64
	for other, size := range sizes {
		if strings.HasSuffix(other, damagedSuffix) && other != name {
			kept += size
		}
	}
	if kept >= l.options.MaxSize/8 || l.free()-p.size < l.limits.reserve {
		return fmt.Errorf("there is no room for more %s files in %s", damagedSuffix, l.options.Dir)
	}
	data := make([]byte, p.size)
	n, err := l.folder.readAt(seg.name, data, p.offset)
	if n == 0 {
		return err
	}
	return writeFile(l.folder, name, data[:n])
}
