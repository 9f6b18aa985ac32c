package disk

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/millrace-io/millrace/event"
)

// A survey is what a folder holds. Making one reads two segments at most, and changes nothing.
type survey struct {
	segments []segment // the last one's size leaves out a torn tail
	torn     int64     // the size of that tail
	sealed   int64     // where the last seal of the last segment ends
	reserve  int64     // the size of the reserve file
	// next is the place of the first waiting sequence, and end that after the last.
	next, end tally
}

func takeSurvey(f folder, delivered uint64) (survey, error) {
	sizes, err := f.list()
	if err != nil {
		return survey{}, err
	}
	s := survey{reserve: sizes[reserveName]}
	if s.segments, err = parseSegments(sizes); err != nil {
		return s, err
	}
	if len(s.segments) > 0 {
		if err := s.findEnd(f, &s.segments[len(s.segments)-1]); err != nil {
			return s, err
		}
	}
	s.end.seq = max(s.end.seq, delivered)
	s.next = s.end
	return s, walk(f, s.segments, delivered, func(_ *segment, p *piece) bool {
		s.next = p.placeAfter(delivered)
		return false
	})
}

// findEnd ends the last segment at the first bad byte that no seal follows. Whole frames beyond that
// byte were never confirmed, and keeping them would move positions past the torn one's events.
func (s *survey) findEnd(f folder, last *segment) error {
	var scan scanner
	scan.begin(f, *last)
	size, end, broken := int64(0), last.start, false
	for {
		p, err := scan.next()
		if errors.Is(err, io.EOF) {
			break
		}
		if err != nil {
			return err
		}
		if p.damaged {
			broken = true
		} else if p.header.isSeal() {
			broken, s.sealed = false, p.offset+p.size
		}
		if !broken {
			size, end = p.offset+p.size, p.end
		}
	}
	s.torn, s.end = last.size-size, end
	last.size, last.end = size, end
	return nil
}

func (l *Log) recover() error {
	if err := l.folder.make(); err != nil {
		return err
	}
	s, err := takeSurvey(l.folder, l.delivered)
	if err != nil {
		return err
	}
	l.reserved = s.reserve == l.limits.reserve
	if len(s.segments) > 0 {
		err := l.settle(&s)
		if isFull(err) && l.folder.remove(reserveName) == nil {
			l.reserved, err = false, l.settle(&s)
		}
		if err != nil {
			return err
		}
	}
	l.segments, l.cursor, l.confirmed, l.appended = s.segments, s.next, s.end, s.end
	for _, seg := range l.segments {
		l.used += seg.size
	}
	if s.torn > 0 {
		l.options.Part.Log.Info().Int64("bytes", s.torn).Msg("cut off a write that the last run did not finish")
	}
	l.reportMissing(l.delivered, s.next.seq)
	return nil
}

// reportMissing reports the sequences in a gap before the first frame or after the last, if there is one.
func (l *Log) reportMissing(after, last uint64) {
	if last > after && l.options.WhenFull != DropOldest {
		l.options.Part.Lost("missing", fmt.Errorf("sequences %d to %d were not delivered, as far as the saved positions tell, and their frames are gone from %s",
			after+1, last, l.options.Dir))
	}
}

// settle makes the last segment durable as the survey found it. Its last seal and all after that may be
// in the page cache only, even marked as clean by a failed fsync, so they are written again.
func (l *Log) settle(s *survey) (err error) {
	last := &s.segments[len(s.segments)-1]
	if s.torn == 0 && s.sealed == last.size {
		return nil
	}
	from := max(s.sealed-headerSize, 0)
	unsure := make([]byte, last.size-from)
	if _, err := l.folder.readAt(last.name, unsure, from); err != nil && len(unsure) > 0 {
		return err
	}
	f, err := l.folder.open(last.name)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, f.Close()) }()
	if err := f.Truncate(last.size); err != nil {
		return err
	}
	if _, err := f.WriteAt(unsure, from); err != nil {
		return err
	}
	if err := errors.Join(f.Sync(), l.folder.sync()); err != nil {
		return err
	}
	if s.sealed < last.size && writeSeal(f, last, last.end, last.size) == nil { // whole frames do without one
		last.size += headerSize
	}
	return nil
}

func writeSeal(f file, seg *segment, place tally, offset int64) error {
	var seal [headerSize]byte
	(&header{start: place, written: time.Now().UnixNano()}).put(seal[:], seg.salt)
	_, err := f.WriteAt(seal[:], offset)
	return err
}

// Positions calls apply with the positions of each frame above after, oldest first, and returns the
// log's last sequence. It is for the start, before any Append or Release. apply may keep the positions.
// Those of a damaged frame are left out, so its source goes on from an earlier or a later one.
//
// after is a sequence that was confirmed. If the log ends below it, that is reported as a loss, and
// numbering goes on from last.
func (l *Log) Positions(after uint64, apply func(source string, positions []event.Position)) (last uint64, err error) {
	l.mu.Lock()
	segments, last := slices.Clone(l.segments), l.confirmed.seq
	l.mu.Unlock()
	l.reportMissing(last, after)
	err = walkPositions(l.folder, segments, after, apply)
	if err != nil {
		return 0, fmt.Errorf("read the positions in the disk channel in %s: %w", l.options.Dir, err)
	}
	return last, nil
}

func walkPositions(f folder, segments []segment, after uint64, apply func(source string, positions []event.Position)) error {
	return walk(f, segments, after, func(_ *segment, p *piece) bool {
		if source, positions, err := decodeNotes(p.body[:p.header.notesSize]); err == nil && len(positions) > 0 {
			apply(source, positions)
		}
		return true
	})
}
