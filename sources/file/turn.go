package file

import (
	"slices"
	"time"

	"github.com/millrace-io/millrace/sources/file/internal/lines"
)

// maxUnpacking bounds the memory of compressed files that are being read.
const maxUnpacking = 2

func (s *source) enqueue(lg *log) {
	if lg != nil && !lg.queued {
		lg.queued = true
		s.queue = append(s.queue, lg)
	}
}

// next returns the next batch, or nil if there is nothing to send. The logs take turns, one block each.
func (s *source) next() *delivery {
	for turns := len(s.queue); turns > 0 && s.ctx.Err() == nil; turns-- {
		lg := s.queue[0]
		s.queue, lg.queued = s.queue[1:], false
		if d := s.turn(lg); d != nil {
			return s.withPositions(d)
		}
	}
	if len(s.changed) > 0 || len(s.notes) > 0 {
		return s.withPositions(&delivery{batch: s.in.NewBatch()})
	}
	return nil
}

func (s *source) withPositions(d *delivery) *delivery {
	for _, p := range s.notes {
		d.batch.AddPosition(p)
	}
	for g := range s.changed {
		d.batch.AddPosition(positionOf(g.id, &g.record))
	}
	if s.notes = nil; len(s.changed) > 64 {
		s.changed = map[*generation]bool{} // ranging over an emptied map costs what it once held
	}
	clear(s.changed)
	return d
}

// touch has a generation's position stored with the next batch.
func (s *source) touch(g *generation) {
	if g.id != "" {
		s.changed[g] = true
	}
}

// turn reads a block of the oldest generation that has something to send.
func (s *source) turn(lg *log) *delivery {
	// Sizes are taken newest first: whatever was written before a line that is read now is then seen too.
	upTo := slices.IndexFunc(lg.generations, func(g *generation) bool { return g.due && g.present() && !g.unreadable }) + 1
	if upTo == 0 {
		upTo = len(lg.generations)
	}
	for _, g := range slices.Backward(lg.generations[:upTo]) {
		if g.present() && !g.unreadable && (g.due || g.pending || g.content != nil) && s.open(g) {
			s.refresh(g)
		}
	}
	now := time.Now()
	for i, g := range lg.generations {
		if g.missing || g.foundIn != 0 {
			return nil // the scan that settles this queues the log again
		}
		if !g.present() || g.unreadable {
			continue
		}
		// Once the writer has moved on to a newer file, this one's last line will hardly be continued.
		superseded := (g.due || g.pending) && !g.live() && slices.ContainsFunc(lg.generations[i+1:], func(newer *generation) bool {
			return newer.due && newer.Live == g.Live
		})
		flush, flushAt := s.flushFor(g, superseded, now)
		if g.due || g.pending && flush > g.flushed {
			s.enqueue(lg)
			if g.Compressed && !s.mayUnpack(g, lg.generations[i+1:]) {
				return nil
			}
			return s.read(g, flush, now)
		}
		if s.Spool != nil && flush == lines.Finished && !g.pending && !g.due && !g.puttingBy && !g.unreadable {
			s.enqueue(lg)
			return s.finishSpooled(g)
		}
		if !flushAt.IsZero() && (g.pending || s.Spool != nil) {
			s.remind(lg, flushAt)
		}
		if g.pending && superseded && flush != lines.Finished {
			return nil // its last line comes before the next file's first
		}
	}
	return nil
}

// mayUnpack reports whether there is room to read a compressed file. The newer ones of its log give up
// theirs, as they wait for it.
func (s *source) mayUnpack(g *generation, newer []*generation) bool {
	if g.content != nil && g.content.stream != nil {
		return true
	}
	for _, waiting := range newer {
		if waiting.content != nil {
			waiting.content.rewind()
		}
	}
	return s.descriptors.unpacking() < maxUnpacking
}

// flushFor says how much of a generation's end is to go out now, and when that changes next.
func (s *source) flushFor(g *generation, superseded bool, now time.Time) (lines.Flush, time.Time) {
	finishAfter := s.timing.idle
	switch {
	case s.Spool != nil:
		finishAfter = s.Spool.Settle
	case s.env.Once:
		finishAfter = 0
	case superseded:
		finishAfter = s.timing.superseded
	case g.deleted:
		finishAfter = s.timing.deleted
	}
	silence, timeout := now.Sub(g.changedAt), s.decoder.Timeout()
	switch {
	case silence >= finishAfter:
		return lines.Finished, time.Time{}
	case timeout == 0 || timeout >= finishAfter:
		return lines.Growing, g.changedAt.Add(finishAfter)
	case silence >= timeout:
		return lines.Silent, g.changedAt.Add(finishAfter)
	}
	return lines.Growing, g.changedAt.Add(timeout)
}

// remind gives a log a turn at the given time.
func (s *source) remind(lg *log, at time.Time) {
	if before, waiting := s.reminders[lg]; !waiting || at.Before(before) {
		s.reminders[lg] = at
	}
	if s.remindAt.IsZero() || at.Before(s.remindAt) {
		s.remindAt = at
	}
}

func (s *source) queueReminded(now time.Time) {
	if s.remindAt.IsZero() || now.Before(s.remindAt) {
		return
	}
	s.remindAt = time.Time{}
	for lg, at := range s.reminders {
		if now.Before(at) {
			s.remind(lg, at)
		} else {
			delete(s.reminders, lg)
			s.enqueue(lg)
		}
	}
}
